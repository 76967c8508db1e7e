# Four workers with two 80 GB cards each, through Dynamic Resource Allocation and NVIDIA's driver.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: two-large-cards
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly:
            deviceClassName: gpu.nvidia.com
            count: 2
            selectors:
              - cel:
                  expression: device.capacity['gpu.nvidia.com'].memory.isGreaterThan(quantity('70Gi'))
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  template:
    metadata:
      annotations:
        muster.dev/gang: "true"
    spec:
      schedulerName: muster
      restartPolicy: Never
      resourceClaims:
        - name: cards
          resourceClaimTemplateName: two-large-cards
      containers:
        - name: worker
          image: busybox:1.37
          command: [sleep, "60"]
          resources:
            claims:
              - name: cards
