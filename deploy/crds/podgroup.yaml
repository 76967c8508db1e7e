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
