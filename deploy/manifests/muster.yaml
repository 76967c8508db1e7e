# Rendered from deploy/helm/muster by `make manifests`. Do not edit.
---
# Source: muster/crds/compositepodgroup.yaml
# The spec is that of scheduling.k8s.io/v1alpha3 in Kubernetes 1.37, field for field.
# The rules use only what the CEL of Kubernetes 1.29 has.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: compositepodgroups.muster.dev
spec:
  group: muster.dev
  scope: Namespaced
  names:
    kind: CompositePodGroup
    listKind: CompositePodGroupList
    plural: compositepodgroups
    singular: compositepodgroup
    categories: [muster]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Min, type: integer, jsonPath: .spec.schedulingPolicy.gang.minGroupCount}
        - {name: Members, type: integer, jsonPath: .status.members}
        - {name: Bound, type: integer, jsonPath: .status.bound}
        - {name: Parent, type: string, jsonPath: .spec.parentCompositePodGroupName, priority: 1}
        - {name: Position, type: integer, jsonPath: .status.queuePosition, priority: 1}
        - {name: Start, type: string, jsonPath: .status.estimatedStartTime, priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, jsonPath: .status.message}
      schema:
        openAPIV3Schema:
          description: >-
            Groups that are scheduled together. A PodGroup, or another CompositePodGroup, joins with
            spec.parentCompositePodGroupName.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: Nothing may change after creation.
              type: object
              required: [schedulingPolicy]
              x-kubernetes-validations:
                - rule: "!has(self.priority)"
                  fieldPath: .priority
                  message: priority comes only from the class; set priorityClassName instead
                - rule: self == oldSelf
                  message: the spec of a CompositePodGroup is immutable
              properties:
                schedulingPolicy:
                  description: Exactly one of basic and gang.
                  type: object
                  x-kubernetes-validations:
                    - rule: has(self.basic) != has(self.gang)
                      message: set exactly one of basic and gang
                  properties:
                    basic:
                      description: Each child starts as soon as it can.
                      type: object
                    gang:
                      description: No pod is bound until minGroupCount children can start.
                      type: object
                      required: [minGroupCount]
                      properties:
                        minGroupCount:
                          description: How many children must be able to run at once.
                          type: integer
                          format: int32
                          minimum: 1
                          maximum: 2147483647
                workloadRef:
                  description: The Workload template that this group was made from.
                  type: object
                  required: [workloadName, templateName]
                  properties:
                    workloadName: &subdomain
                      type: string
                      maxLength: 253
                      pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                    templateName:
                      type: string
                      maxLength: 63
                      pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                parentCompositePodGroupName:
                  <<: *subdomain
                  description: The CompositePodGroup that this group belongs to.
                schedulingConstraints:
                  description: Where the pods of all children may run, taken together.
                  type: object
                  properties:
                    topology:
                      description: They all run on nodes that share one value of this label.
                      type: array
                      maxItems: 1
                      x-kubernetes-list-type: atomic
                      items:
                        type: object
                        required: [key]
                        properties:
                          key:
                            type: string
                            maxLength: 317
                            pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'
                            x-kubernetes-validations:
                              - rule: self.indexOf('/') <= 253
                                message: the prefix of a label key has at most 253 characters
                disruptionMode:
                  # No default here: it would hide that the user made no choice.
                  description: Whether preemption takes the children one by one or all together.
                  type: object
                  x-kubernetes-validations:
                    - rule: has(self.single) != has(self.all)
                      message: set exactly one of single and all
                  properties:
                    single: {type: object}
                    all: {type: object}
                priorityClassName:
                  <<: *subdomain
                  description: The PriorityClass of the group.
                priority:
                  # Declared, so that it is refused with a reason instead of silently dropped.
                  description: Must not be set; use priorityClassName.
                  type: integer
                  format: int32
                preemptionPolicy:
                  description: Whether the group may preempt pods of lower priority.
                  type: string
                  maxLength: 20
                  enum: [PreemptLowerPriority, Never]
            status:
              description: Written by Muster.
              type: object
              properties:
                phase:
                  description: >-
                    Gathering, Waiting, Preempting, Placing, Committing, Running, Degraded, Finished
                    or Invalid.
                  type: string
                message:
                  description: Why the group is in this phase.
                  type: string
                members:
                  description: How many pods of the groups below it are pending or bound.
                  type: integer
                  format: int32
                bound:
                  description: How many of those are bound to a node.
                  type: integer
                  format: int32
                queuePosition:
                  description: Its place among the gangs that wait for room, to within a tenth.
                  type: integer
                  format: int32
                estimatedStartTime:
                  description: When it should start, if the run times that decide that are known.
                  type: string
                  format: date-time
                queuedTime:
                  description: From when its age in the queue counts. Preemption does not reset it.
                  type: string
                  format: date-time
                lastRunSucceeded:
                  description: The group's last run ended well, so its siblings do not wait for it.
                  type: boolean
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string, maxLength: 316}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string, minLength: 1, maxLength: 1024}
                      message: {type: string, maxLength: 32768}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer, format: int64, minimum: 0}

---
# Source: muster/crds/podgroup.yaml
# The spec is that of scheduling.k8s.io/v1beta1 in Kubernetes 1.37, field for field.
# The rules use only what the CEL of Kubernetes 1.29 has.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podgroups.muster.dev
spec:
  group: muster.dev
  scope: Namespaced
  names:
    kind: PodGroup
    listKind: PodGroupList
    plural: podgroups
    singular: podgroup
    categories: [muster]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Min, type: integer, jsonPath: .spec.schedulingPolicy.gang.minCount}
        - {name: Members, type: integer, jsonPath: .status.members}
        - {name: Bound, type: integer, jsonPath: .status.bound}
        - {name: Parent, type: string, jsonPath: .spec.parentCompositePodGroupName, priority: 1}
        - {name: Position, type: integer, jsonPath: .status.queuePosition, priority: 1}
        - {name: Start, type: string, jsonPath: .status.estimatedStartTime, priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, jsonPath: .status.message}
      schema:
        openAPIV3Schema:
          description: >-
            Pods that are scheduled together. A pod joins with the label muster.dev/pod-group.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: Only schedulingPolicy.gang.minCount may change after creation.
              type: object
              required: [schedulingPolicy]
              x-kubernetes-validations:
                - rule: "!has(self.priority)"
                  fieldPath: .priority
                  message: priority comes only from the class; set priorityClassName instead
                # Not `self.?x == oldSelf.?x`: the API server cannot bound its cost, and refuses it.
                - rule: >-
                    has(self.workloadRef) == has(oldSelf.workloadRef) &&
                    (!has(self.workloadRef) ||
                    self.workloadRef == oldSelf.workloadRef)
                  message: workloadRef is immutable
                - rule: >-
                    has(self.parentCompositePodGroupName) == has(oldSelf.parentCompositePodGroupName) &&
                    (!has(self.parentCompositePodGroupName) ||
                    self.parentCompositePodGroupName == oldSelf.parentCompositePodGroupName)
                  message: parentCompositePodGroupName is immutable
                - rule: >-
                    has(self.schedulingConstraints) == has(oldSelf.schedulingConstraints) &&
                    (!has(self.schedulingConstraints) ||
                    self.schedulingConstraints == oldSelf.schedulingConstraints)
                  message: schedulingConstraints is immutable
                - rule: >-
                    has(self.resourceClaims) == has(oldSelf.resourceClaims) &&
                    (!has(self.resourceClaims) ||
                    self.resourceClaims == oldSelf.resourceClaims)
                  message: resourceClaims is immutable
                - rule: >-
                    has(self.disruptionMode) == has(oldSelf.disruptionMode) &&
                    (!has(self.disruptionMode) ||
                    self.disruptionMode == oldSelf.disruptionMode)
                  message: disruptionMode is immutable
                - rule: >-
                    has(self.priorityClassName) == has(oldSelf.priorityClassName) &&
                    (!has(self.priorityClassName) ||
                    self.priorityClassName == oldSelf.priorityClassName)
                  message: priorityClassName is immutable
                - rule: >-
                    has(self.preemptionPolicy) == has(oldSelf.preemptionPolicy) &&
                    (!has(self.preemptionPolicy) ||
                    self.preemptionPolicy == oldSelf.preemptionPolicy)
                  message: preemptionPolicy is immutable
              properties:
                schedulingPolicy:
                  description: Exactly one of basic and gang.
                  type: object
                  x-kubernetes-validations:
                    - rule: has(self.basic) != has(self.gang)
                      message: set exactly one of basic and gang
                    - rule: has(self.gang) == has(oldSelf.gang)
                      message: the policy is immutable, except for gang.minCount
                  properties:
                    basic:
                      description: Each member is bound as soon as it fits.
                      type: object
                    gang:
                      description: No member is bound until minCount of them can be.
                      type: object
                      required: [minCount]
                      properties:
                        minCount:
                          description: How many members must be able to run at once.
                          type: integer
                          format: int32
                          minimum: 1
                          maximum: 2147483647
                workloadRef:
                  description: The Workload template that this group was made from.
                  type: object
                  required: [workloadName, templateName]
                  properties:
                    workloadName: &subdomain
                      type: string
                      maxLength: 253
                      pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                    templateName: &label
                      type: string
                      maxLength: 63
                      pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                parentCompositePodGroupName:
                  <<: *subdomain
                  description: The CompositePodGroup that this group belongs to.
                schedulingConstraints:
                  description: Where the members may run, taken together.
                  type: object
                  properties:
                    topology:
                      description: All members run on nodes that share one value of this label.
                      type: array
                      maxItems: 1
                      x-kubernetes-list-type: atomic
                      items:
                        type: object
                        required: [key]
                        properties:
                          key:
                            type: string
                            maxLength: 317
                            pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'
                            x-kubernetes-validations:
                              - rule: self.indexOf('/') <= 253
                                message: the prefix of a label key has at most 253 characters
                resourceClaims:
                  description: Claims that the members share.
                  type: array
                  maxItems: 4
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    x-kubernetes-validations:
                      - rule: has(self.resourceClaimName) != has(self.resourceClaimTemplateName)
                        message: set exactly one of resourceClaimName and resourceClaimTemplateName
                    properties:
                      name: *label
                      resourceClaimName: *subdomain
                      resourceClaimTemplateName: *subdomain
                disruptionMode:
                  # No default here: it would hide that the user made no choice.
                  description: Whether preemption takes members one by one or all together.
                  type: object
                  x-kubernetes-validations:
                    - rule: has(self.single) != has(self.all)
                      message: set exactly one of single and all
                  properties:
                    single: {type: object}
                    all: {type: object}
                priorityClassName:
                  <<: *subdomain
                  description: The PriorityClass of the group.
                priority:
                  # Declared, so that it is refused with a reason instead of silently dropped.
                  description: Must not be set; use priorityClassName.
                  type: integer
                  format: int32
                preemptionPolicy:
                  description: Whether the group may preempt pods of lower priority.
                  type: string
                  maxLength: 20
                  enum: [PreemptLowerPriority, Never]
            status:
              description: Written by Muster.
              type: object
              properties:
                phase:
                  description: >-
                    Gathering, Waiting, Preempting, Placing, Committing, Running, Degraded, Finished
                    or Invalid.
                  type: string
                message:
                  description: Why the group is in this phase.
                  type: string
                members:
                  description: How many members are pending or bound.
                  type: integer
                  format: int32
                bound:
                  description: How many members are bound to a node.
                  type: integer
                  format: int32
                queuePosition:
                  description: Its place among the gangs that wait for room, to within a tenth.
                  type: integer
                  format: int32
                estimatedStartTime:
                  description: When it should start, if the run times that decide that are known.
                  type: string
                  format: date-time
                queuedTime:
                  description: From when its age in the queue counts. Preemption does not reset it.
                  type: string
                  format: date-time
                lastRunSucceeded:
                  description: The group's last run ended well, so its siblings do not wait for it.
                  type: boolean
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string, maxLength: 316}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string, minLength: 1, maxLength: 1024}
                      message: {type: string, maxLength: 32768}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer, format: int64, minimum: 0}
                resourceClaimStatuses:
                  description: The claim that was made for each template in spec.resourceClaims.
                  type: array
                  maxItems: 4
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string}
                      resourceClaimName: {type: string}

---
# Source: muster/crds/workload.yaml
# The spec is that of scheduling.k8s.io/v1beta1 in Kubernetes 1.37, field for field.
# The rules use only what the CEL of Kubernetes 1.29 has.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloads.muster.dev
spec:
  group: muster.dev
  scope: Namespaced
  names:
    kind: Workload
    listKind: WorkloadList
    plural: workloads
    singular: workload
    categories: [muster]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: Templates from which a controller makes PodGroups and CompositePodGroups.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: Only the gang.minCount of a template may change after creation.
              type: object
              x-kubernetes-validations:
                - rule: has(self.podGroupTemplates) != has(self.compositePodGroupTemplates)
                  message: set exactly one of podGroupTemplates and compositePodGroupTemplates
                - rule: has(self.podGroupTemplates) == has(oldSelf.podGroupTemplates)
                  message: templates can be neither added nor removed
                - rule: has(self.controllerRef) == has(oldSelf.controllerRef)
                  message: controllerRef is immutable
              properties:
                controllerRef:
                  description: The object that this Workload describes, such as a Job.
                  type: object
                  required: [kind, name]
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: controllerRef is immutable}
                  properties:
                    apiGroup:
                      type: string
                      maxLength: 253
                      pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$'
                    kind: &segment {type: string, minLength: 1, maxLength: 253, pattern: '^[^/%]*$'}
                    name: *segment
                podGroupTemplates: &groups
                  description: Each has the fields of a PodGroup's spec, less its references.
                  type: array
                  minItems: 1
                  maxItems: 8
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  x-kubernetes-validations: &same-names
                    - rule: >-
                        self.size() == oldSelf.size() &&
                        self.all(t, oldSelf.exists(old, old.name == t.name))
                      message: templates can be neither added nor removed
                  items:
                    type: object
                    required: [name, schedulingPolicy]
                    x-kubernetes-validations:
                      - &no-priority
                        rule: "!has(self.priority)"
                        message: priority comes only from the class; set priorityClassName instead
                      - &same-fields
                        rule: >-
                          has(self.schedulingConstraints) == has(oldSelf.schedulingConstraints) &&
                          has(self.disruptionMode) == has(oldSelf.disruptionMode) &&
                          has(self.priorityClassName) == has(oldSelf.priorityClassName) &&
                          has(self.preemptionPolicy) == has(oldSelf.preemptionPolicy)
                        message: the fields of a template are immutable, except for gang.minCount
                      - rule: has(self.resourceClaims) == has(oldSelf.resourceClaims)
                        message: resourceClaims is immutable
                    properties:
                      name: &label
                        type: string
                        maxLength: 63
                        pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                      schedulingPolicy:
                        type: object
                        x-kubernetes-validations:
                          - &one-policy
                            rule: has(self.basic) != has(self.gang)
                            message: set exactly one of basic and gang
                          - rule: has(self.gang) == has(oldSelf.gang)
                            message: the policy is immutable, except for gang.minCount
                        properties:
                          basic: {type: object}
                          gang:
                            type: object
                            required: [minCount]
                            properties:
                              minCount: &count
                                {type: integer, format: int32, minimum: 1, maximum: 2147483647}
                      schedulingConstraints: &constraints
                        x-kubernetes-validations:
                          - {rule: self == oldSelf, message: schedulingConstraints is immutable}
                        description: Where the members may run, taken together.
                        type: object
                        properties:
                          topology:
                            description: All members run on nodes that share one value of this label.
                            type: array
                            maxItems: 1
                            x-kubernetes-list-type: atomic
                            items:
                              type: object
                              required: [key]
                              properties:
                                key:
                                  type: string
                                  maxLength: 317
                                  pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'
                                  x-kubernetes-validations:
                                    - rule: self.indexOf('/') <= 253
                                      message: the prefix of a label key has at most 253 characters
                      resourceClaims:
                        x-kubernetes-validations:
                          - {rule: self == oldSelf, message: resourceClaims is immutable}
                        description: Claims that the members share.
                        type: array
                        maxItems: 4
                        x-kubernetes-list-type: map
                        x-kubernetes-list-map-keys: [name]
                        items:
                          type: object
                          required: [name]
                          x-kubernetes-validations:
                            - rule: has(self.resourceClaimName) != has(self.resourceClaimTemplateName)
                              message: set exactly one of resourceClaimName and resourceClaimTemplateName
                          properties:
                            name: *label
                            resourceClaimName: &subdomain
                              type: string
                              maxLength: 253
                              pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                            resourceClaimTemplateName: *subdomain
                      disruptionMode: &disruption
                        type: object
                        x-kubernetes-validations:
                          - rule: has(self.single) != has(self.all)
                            message: set exactly one of single and all
                          - rule: has(self.all) == has(oldSelf.all)
                            message: disruptionMode is immutable
                        properties:
                          single: {type: object}
                          all: {type: object}
                      priorityClassName: &class
                        <<: *subdomain
                        x-kubernetes-validations:
                          - {rule: self == oldSelf, message: priorityClassName is immutable}
                      priority: &priority
                        # Declared, so that it is refused with a reason instead of silently dropped.
                        description: Must not be set; use priorityClassName.
                        type: integer
                        format: int32
                      preemptionPolicy: &preemption
                        type: string
                        maxLength: 20
                        enum: [PreemptLowerPriority, Never]
                        x-kubernetes-validations:
                          - {rule: self == oldSelf, message: preemptionPolicy is immutable}
                # A schema cannot refer to itself, so the three levels of composites are spelt out.
                compositePodGroupTemplates:
                  <<: &composites
                    description: Each has the fields of a CompositePodGroup's spec, and children.
                    type: array
                    minItems: 1
                    maxItems: 8
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [name]
                    x-kubernetes-validations: *same-names
                  items:
                    <<: &composite
                      type: object
                      required: [name, schedulingPolicy]
                      x-kubernetes-validations:
                        - *no-priority
                        - *same-fields
                        - rule: has(self.podGroupTemplates) || has(self.compositePodGroupTemplates)
                          message: a composite template needs at least one child
                        - rule: >-
                            has(self.podGroupTemplates) == has(oldSelf.podGroupTemplates) &&
                            has(self.compositePodGroupTemplates) == has(oldSelf.compositePodGroupTemplates)
                          message: templates can be neither added nor removed
                    properties:
                      <<: &composite-fields
                        name: *label
                        schedulingPolicy:
                          type: object
                          x-kubernetes-validations:
                            - *one-policy
                            - {rule: self == oldSelf, message: schedulingPolicy is immutable}
                          properties:
                            basic: {type: object}
                            gang:
                              type: object
                              required: [minGroupCount]
                              properties:
                                minGroupCount: *count
                        schedulingConstraints: *constraints
                        disruptionMode: *disruption
                        priorityClassName: *class
                        priority: *priority
                        preemptionPolicy: *preemption
                        podGroupTemplates: *groups
                      compositePodGroupTemplates:
                        <<: *composites
                        items:
                          <<: *composite
                          properties:
                            <<: *composite-fields
                            compositePodGroupTemplates:
                              <<: *composites
                              items:
                                <<: *composite
                                properties:
                                  <<: *composite-fields
                                  compositePodGroupTemplates:
                                    type: array
                                    maxItems: 8
                                    items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                                    x-kubernetes-validations:
                                      - rule: "false"
                                        message: a tree has at most 4 levels, its PodGroups included

---
# Source: muster/templates/availability.yaml
# The highest value open to users. Some managed clusters keep the system classes for kube-system.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: "muster"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
value: 1000000000
# The default scheduler would make room by evicting one member of a gang.
preemptionPolicy: Never
description: For Muster's own pods, so that no job can preempt its scheduler.

---
# Source: muster/templates/availability.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "muster"
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: muster
      app.kubernetes.io/instance: "muster"
---
# Source: muster/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "muster"
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
---
# Source: muster/templates/kube-scheduler.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: muster-scheduler
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    clientConnection:
      qps: 1000
      burst: 2000
    leaderElection:
      leaderElect: true
      resourceNamespace: "muster-system"
      resourceName: "muster"
    percentageOfNodesToScore: 1
    profiles:
      - schedulerName: "muster"
    extenders:
      - urlPrefix: http://127.0.0.1:8888
        filterVerb: filter
        prioritizeVerb: prioritize
        preemptVerb: preempt
        bindVerb: bind
        weight: 10
        nodeCacheCapable: true
        ignorable: false
        httpTimeout: 6m
---
# Source: muster/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "muster"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
rules:
  - apiGroups: [""]
    resources: [nodes, namespaces, persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  # delete preempts, releases a broken gang, and undoes a commit that cannot be finished.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, delete]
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
# Source: muster/templates/user-roles.yaml
# Kubernetes adds this to its own role of that name, and to those above it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-edit
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [muster.dev]
    resources: [podgroups, compositepodgroups, workloads]
    verbs: [create, update, patch, delete, deletecollection]
---
# Source: muster/templates/user-roles.yaml
# Kubernetes adds this to its own role of that name, and to those above it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: muster-view
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [muster.dev]
    resources: [podgroups, compositepodgroups, workloads]
    verbs: [get, list, watch]

---
# Source: muster/templates/kube-scheduler.yaml
# The cluster keeps this role at what its own version of kube-scheduler needs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-kube-scheduler
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:kube-scheduler
subjects:
  - kind: ServiceAccount
    name: "muster"
    namespace: "muster-system"
---
# Source: muster/templates/kube-scheduler.yaml
# The cluster keeps this role at what its own version of kube-scheduler needs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: muster-volume-scheduler
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:volume-scheduler
subjects:
  - kind: ServiceAccount
    name: "muster"
    namespace: "muster-system"
---
# Source: muster/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "muster"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "muster"
subjects:
  - kind: ServiceAccount
    name: "muster"
    namespace: "muster-system"
---
# Source: muster/templates/kube-scheduler.yaml
# system:kube-scheduler may create this Lease, but not read or renew it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: muster-kube-scheduler
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: ["muster"]
    verbs: [get, update]
---
# Source: muster/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "muster"
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
rules:
  # It can pause evictions, and need not exist.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["muster"]
    verbs: [list, watch]
  # To learn whether the kube-scheduler beside it leads.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: ["muster"]
    verbs: [get]
---
# Source: muster/templates/kube-scheduler.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: muster-kube-scheduler
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: muster-kube-scheduler
subjects:
  - kind: ServiceAccount
    name: "muster"
    namespace: "muster-system"

---
# Source: muster/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "muster"
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "muster"
subjects:
  - kind: ServiceAccount
    name: "muster"
    namespace: "muster-system"

---
# Source: muster/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: "muster"
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
spec:
  selector:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
  ports:
    - {name: status, port: 9090, targetPort: status}

---
# Source: muster/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "muster"
  namespace: "muster-system"
  labels:
    app.kubernetes.io/name: muster
    app.kubernetes.io/instance: "muster"
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: muster
      app.kubernetes.io/instance: "muster"
  template:
    metadata:
      labels:
        app.kubernetes.io/name: muster
        app.kubernetes.io/instance: "muster"
      annotations:
        kubectl.kubernetes.io/default-container: muster
        # kube-scheduler reads its file only once, so a change must replace the pods.
        checksum/scheduler-config: "519ede726057c35255f3c3cd4344d5741304ad215d0e59c73faab5aa18d10852"
    spec:
      serviceAccountName: "muster"
      priorityClassName: "muster"
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: muster
                    app.kubernetes.io/instance: "muster"
      containers:
        - name: muster
          image: "muster:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --scheduler-name=muster
            - --listen=127.0.0.1:8888
            - --follow-lease=muster-system/muster
            - --status-listen=:9090
            - --control-configmap=muster-system/muster
            - --commit-timeout=60s
            - --contact-timeout=30s
            - --default-disruption-mode=single
            - --evictions=on
            - --lease-renew-deadline=10s
            - --log-format=json
            - --log-level=info
            - --max-reservations=4
            - --pdb-mode=prefer
            - --placement-timeout=20s
            - --recovery-timeout=10m
            - --reservation-timeout=6h
            - --reserve-after=1h
            - --trust-group-priority=false
          ports:
            - {name: status, containerPort: 9090}
          livenessProbe:
            httpGet: {path: /healthz, port: status}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: status}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
        - name: kube-scheduler
          image: "registry.k8s.io/kube-scheduler:v1.34.3"
          imagePullPolicy: IfNotPresent
          command: [kube-scheduler]
          args:
            - --config=/etc/muster/scheduler/config.yaml
            - --secure-port=10259
            # The lookup would need a role in kube-system, and only serves client certificates.
            - --authentication-skip-lookup=true
            - --pod-max-in-unschedulable-pods-duration=30s
          # Muster answers this. It fails when this kube-scheduler leads but its Muster cannot act,
          # and the restart hands the Lease to another pod.
          livenessProbe:
            httpGet: {path: /livez/scheduler, port: 9090}
            initialDelaySeconds: 10
            periodSeconds: 5
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /healthz, port: 10259, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: scheduler, mountPath: /etc/muster/scheduler, readOnly: true}
      volumes:
        - name: scheduler
          configMap: {name: muster-scheduler}
