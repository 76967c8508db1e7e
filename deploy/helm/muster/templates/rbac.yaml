apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "muster.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name | quote }}
  labels:
    {{- include "muster.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes, namespaces, persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  # delete preempts, releases a broken gang, and undoes a commit that cannot be finished.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, delete]
  {{- if .Values.schedulingGate }}
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
  {{- end }}
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
  # To wake and nominate a pod, to keep records on it, and to say why it is deleted.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  # create and delete are for the groups that come from a Workload's templates.
  - apiGroups: [muster.dev]
    resources: [podgroups, compositepodgroups]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [muster.dev]
    resources: [workloads]
    verbs: [get]
  # For the size of a gang that has no group object.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [get, list, watch]
  - apiGroups: [muster.dev]
    resources: [podgroups/status, compositepodgroups/status]
    verbs: [patch]
  - apiGroups: [scheduling.k8s.io]
    resources: [podgroups, compositepodgroups, workloads]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [podgroups/status, compositepodgroups/status]
    verbs: [patch]
  - apiGroups: [scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.x-k8s.io]
    resources: [podgroups/status]
    verbs: [patch]
  # These have no status subresource. Muster writes nothing else of them.
  - apiGroups: [scheduling.sigs.k8s.io, scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csidrivers]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceslices, devicetaintrules, resourceclaims]
    verbs: [list, watch]
  # To deallocate a claim that a failed start has stranded, and take its finalizer off.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaims/status, resourceclaims/binding]
    verbs: [patch]
  # To make the claims that a PodGroup shares.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [create]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaimtemplates]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Name | quote }}
  labels:
    {{- include "muster.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ .Release.Name | quote }}
{{ include "muster.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "muster.metadata" . | nindent 2 }}
rules:
  # It can pause evictions, and need not exist.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ include "muster.controlConfigMap" . | quote }}]
    verbs: [list, watch]
  {{- if .Values.kubeScheduler.enabled }}
  # To learn whether the kube-scheduler beside it leads.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ include "muster.lease" . | quote }}]
    verbs: [get]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "muster.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ .Release.Name | quote }}
{{ include "muster.subjects" . }}
