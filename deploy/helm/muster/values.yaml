image:
  # Required. No image is published: docs/install.md says how to build and push one.
  repository: ""
  # Empty: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One leads and the others stand by.
replicas: 2

# The values of spec.schedulerName that this release serves. The first also names its Lease.
schedulerNames: [muster]

# Group objects that Muster neither reads nor writes, such as [volcano] while Volcano still runs.
disabledDialects: []

# Minimal CRDs for the PodGroups that operators create. A CRD that exists is left as it is,
# and none is ever removed.
standInCRDs:
  volcano: false
  schedulerPlugins: false

# Lets Muster lift the scheduling gate muster.dev/gang. That takes the right to patch any pod.
schedulingGate: false

# The flags of `muster serve`, in camel case. See `muster serve --help`.
serve:
  placementTimeout: 20s
  commitTimeout: 60s
  contactTimeout: 30s
  recoveryTimeout: 10m
  reserveAfter: 1h
  reservationTimeout: 6h
  maxReservations: 4
  leaseRenewDeadline: 10s
  evictions: "on"
  defaultDisruptionMode: single
  pdbMode: prefer
  trustGroupPriority: false
  logFormat: json
  logLevel: info
# Any other flags, each as --name=value.
extraArgs: []

# Extended resources that neither Muster nor its kube-scheduler counts.
ignoredResources: []

# The ConfigMap, in the release's namespace, that can pause evictions. Empty: the release's name.
# The chart does not create it, so that an upgrade cannot lift a pause.
controlConfigMap: ""

# Whether the built-in roles view, edit and admin extend to PodGroups.
aggregateRoles: true

ports:
  verbs: 8888
  status: 9090

resources:
  requests: {cpu: 100m, memory: 128Mi}

kubeScheduler:
  # false runs Muster alone, for a kube-scheduler of yours. That needs tls.secretName and replicas: 1.
  enabled: true
  image:
    repository: registry.k8s.io/kube-scheduler
    # Empty: the cluster's version at the time of the install or upgrade.
    tag: ""
    pullPolicy: IfNotPresent
  # No event wakes a member with affinity to a parked sibling, and the flag's own default is 5m.
  # Kubernetes has deprecated the flag; empty leaves it out.
  podMaxInUnschedulablePodsDuration: 30s
  extraArgs: []
  resources:
    requests: {cpu: 100m, memory: 256Mi}

tls:
  # Only without kubeScheduler. A Secret with tls.crt, tls.key, and the clients' authority in ca.crt.
  secretName: ""
  # The common names that a caller's certificate may have. Empty: system:kube-scheduler.
  clientNames: []

# Empty: a class of the release's own, which neither preempts a job nor is preempted by one.
priorityClassName: ""
podAnnotations: {}
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
# Empty: replicas prefer different nodes.
affinity: {}

monitoring:
  # These two need the Prometheus operator's CRDs.
  serviceMonitor:
    enabled: false
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"
