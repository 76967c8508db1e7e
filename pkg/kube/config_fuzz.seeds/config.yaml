apiVersion: v1
kind: Config
current-context: a
contexts:
  - {name: a, context: &a {cluster: c, user: plugin, namespace: ml}}
  - {name: b, context: {<<: *a, user: static}}
clusters:
  - name: c
    cluster:
      server: https://cluster.invalid:6443/
      tls-server-name: api
      certificate-authority-data: UEVN
      insecure-skip-tls-verify: false
      extensions: [{name: client.authentication.k8s.io/exec, extension: {a: 1}}]
users:
  - {name: static, user: {token: t, tokenFile: t, client-certificate-data: UEVN, client-key: k}}
  - name: plugin
    user:
      exec:
        apiVersion: client.authentication.k8s.io/v1
        command: ./login
        args: [a, "b"]
        env: [{name: A, value: b}]
        provideClusterInfo: true
        interactiveMode: Never
