# Generated from reberth.api.repair_policy by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: repairpolicies.reberth.dev
  labels:
    app.kubernetes.io/name: reberth
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: reberth.dev
  scope: Cluster
  names:
    kind: RepairPolicy
    listKind: RepairPolicyList
    plural: repairpolicies
    singular: repairpolicy
    shortNames: []
    categories:
    - reberth
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: State
      type: string
      jsonPath: .status.conditions[?(@.type=="RepairAllowed")].reason
    - name: Nodes
      type: integer
      jsonPath: .status.selectedNodes
    - name: Unhealthy
      type: integer
      jsonPath: .status.unhealthyNodes
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.message
    schema:
      openAPIV3Schema:
        description: Creates a NodeDrain for each node whose condition, taint or label has shown a fault for long
          enough.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              nodeSelector:
                description: 'The nodes to watch. Unset or empty: every node.'
                properties:
                  matchLabels:
                    additionalProperties:
                      maxLength: 63
                      type: string
                    maxProperties: 64
                    type: object
                  matchExpressions:
                    items:
                      properties:
                        key:
                          maxLength: 317
                          minLength: 1
                          type: string
                        operator:
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 256
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - message: In and NotIn need values; Exists and DoesNotExist take none
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                    maxItems: 32
                    type: array
                type: object
              triggers:
                description: Any one is enough.
                items:
                  description: One sign of a fault on a node, and how long it must last.
                  properties:
                    condition:
                      properties:
                        type:
                          description: Such as AcceleratedHardwareReady.
                          maxLength: 317
                          minLength: 1
                          type: string
                        status:
                          description: The status that means a fault. Put it in quotes.
                          enum:
                          - 'True'
                          - 'False'
                          - Unknown
                          type: string
                      required:
                      - type
                      - status
                      type: object
                    taint:
                      properties:
                        key:
                          maxLength: 317
                          minLength: 1
                          type: string
                        value:
                          maxLength: 63
                          type: string
                          description: 'Unset: any.'
                        effect:
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          type: string
                          description: 'Unset: any.'
                      required:
                      - key
                      type: object
                    label:
                      properties:
                        key:
                          maxLength: 317
                          minLength: 1
                          type: string
                        value:
                          maxLength: 63
                          type: string
                          description: 'Unset: any.'
                      required:
                      - key
                      type: object
                    for:
                      default: 0s
                      description: How long it must have lasted without a break. A condition counts from its lastTransitionTime.
                      maxLength: 24
                      pattern: ^([0-9]{1,6}(h|m|s))+$
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of condition, taint and label
                    rule: '[has(self.condition), has(self.taint), has(self.label)].exists_one(set, set)'
                  - message: Reberth sets this label itself, so it cannot be a trigger
                    rule: '!has(self.label) || self.label.key != ''reberth.dev/unhealthy'''
                maxItems: 64
                minItems: 1
                type: array
              drain:
                description: 'The options of each NodeDrain. Two defaults differ: it cordons at once, and moves
                  what has room.'
                properties:
                  dryRun:
                    default: false
                    description: Plan, and touch nothing. Set it to false later to drain.
                    type: boolean
                  podReadyTimeout:
                    default: 10m
                    description: How long one move may take, from the eviction until the replacement is Ready and
                      the old pod gone.
                    maxLength: 24
                    pattern: ^([0-9]{1,6}(h|m|s))+$
                    type: string
                  podRules:
                    items:
                      description: Says what to do with the pods that match all of its conditions. With none, it
                        matches every pod.
                      properties:
                        action:
                          enum:
                          - Move
                          - Wait
                          - Evict
                          - Skip
                          - Refuse
                          type: string
                          description: 'Move: hold room and evict, whatever the pod''s owner, group or annotations.
                            Wait: leave it to end. Evict: hold no room. Skip: leave it on the node. Refuse: block
                            the drain.'
                        selector:
                          description: Matches the pod's labels.
                          properties:
                            matchLabels:
                              additionalProperties:
                                maxLength: 63
                                type: string
                              maxProperties: 64
                              type: object
                            matchExpressions:
                              items:
                                properties:
                                  key:
                                    maxLength: 317
                                    minLength: 1
                                    type: string
                                  operator:
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    items:
                                      maxLength: 63
                                      type: string
                                    maxItems: 256
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                                x-kubernetes-validations:
                                - message: In and NotIn need values; Exists and DoesNotExist take none
                                  rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values)
                                    > 0)
                              maxItems: 32
                              type: array
                          type: object
                        namespaces:
                          items:
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 256
                          minItems: 1
                          type: array
                          description: Matches a pod in any of these.
                        ownerKinds:
                          items:
                            maxLength: 63
                            pattern: ^[A-Z][A-Za-z0-9]*$
                            type: string
                          maxItems: 32
                          minItems: 1
                          type: array
                          description: Matches a pod whose controller, or a controller above that, is of any of
                            these kinds, such as Job.
                        deleteEmptyDirData:
                          type: boolean
                          description: Whether these pods may lose the data in their emptyDirs. If unset, the drain's
                            own field decides.
                        retryEviction:
                          type: boolean
                          description: With Move or Evict, for a pod that its operator lets go only during a drain.
                            A PodDisruptionBudget or a webhook that refuses its eviction does not block the drain,
                            which asks again for up to podReadyTimeout.
                      required:
                      - action
                      type: object
                    maxItems: 64
                    type: array
                    description: What to do with particular pods. The first match wins; the cluster's own rules
                      come after these.
                  unmanagedPods:
                    enum:
                    - Refuse
                    - Recreate
                    - Delete
                    type: string
                    default: Refuse
                    description: 'For pods with no controller. Refuse: block the drain. Recreate: create the pod
                      again under its own name, which the chart must allow. Delete: evict it for good.'
                  deleteEmptyDirData:
                    default: false
                    description: Allow evicting pods with an emptyDir on disk, whose data is lost. One in memory
                      never blocks.
                    type: boolean
                  waitTimeout:
                    maxLength: 24
                    pattern: ^([0-9]{1,6}(h|m|s))+$
                    type: string
                    description: 'How long the drain waits for a plan, under whenBlocked: Wait or capacity: Provision;
                      and then, from its start, for the pods under a Wait rule. Unset: for ever.'
                  onWaitTimeout:
                    enum:
                    - Fail
                    - Move
                    type: string
                    default: Fail
                    description: 'What happens after waitTimeout to the pods and gangs that were waited for. Fail:
                      the drain does. Move: they are moved.'
                  gangs:
                    enum:
                    - Refuse
                    - Wait
                    - Restart
                    type: string
                    description: 'For pods that run together, such as a training job''s. Refuse: block the drain.
                      Wait: let the gang end. Restart: restart it once, whole, with room kept for every member.
                      Unset: the chart''s drain.gangs.'
                  reason:
                    maxLength: 256
                    type: string
                    description: Why the nodes are drained. It is quoted in Events, and shown wherever the drain
                      is.
                  podSelector:
                    description: Move only the pods that match. The nodes are cordoned all the same.
                    properties:
                      matchLabels:
                        additionalProperties:
                          maxLength: 63
                          type: string
                        maxProperties: 64
                        type: object
                      matchExpressions:
                        items:
                          properties:
                            key:
                              maxLength: 317
                              minLength: 1
                              type: string
                            operator:
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              items:
                                maxLength: 63
                                type: string
                              maxItems: 256
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - message: In and NotIn need values; Exists and DoesNotExist take none
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) >
                              0)
                        maxItems: 32
                        type: array
                    type: object
                  cordon:
                    enum:
                    - WhenPlanned
                    - Immediately
                    - External
                    type: string
                    default: Immediately
                    description: 'Immediately: cordon at once. WhenPlanned: once there is a plan. External: leave
                      that to the tool that gives the signal, and wait for it.'
                  allowPartial:
                    default: true
                    description: If not every pod can move, move as many as can, highest priority first.
                    type: boolean
                  targets:
                    description: Narrows or ranks the nodes that pods may move to. The pods' own rules apply as
                      well.
                    properties:
                      required:
                        description: Pods move only to nodes that match.
                        properties:
                          matchLabels:
                            additionalProperties:
                              maxLength: 63
                              type: string
                            maxProperties: 64
                            type: object
                          matchExpressions:
                            items:
                              properties:
                                key:
                                  maxLength: 317
                                  minLength: 1
                                  type: string
                                operator:
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  type: string
                                values:
                                  items:
                                    maxLength: 63
                                    type: string
                                  maxItems: 256
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                              x-kubernetes-validations:
                              - message: In and NotIn need values; Exists and DoesNotExist take none
                                rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values)
                                  > 0)
                            maxItems: 32
                            type: array
                        type: object
                      preferred:
                        description: Pods move to nodes that match where there is room, and otherwise to others.
                        properties:
                          matchLabels:
                            additionalProperties:
                              maxLength: 63
                              type: string
                            maxProperties: 64
                            type: object
                          matchExpressions:
                            items:
                              properties:
                                key:
                                  maxLength: 317
                                  minLength: 1
                                  type: string
                                operator:
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  type: string
                                values:
                                  items:
                                    maxLength: 63
                                    type: string
                                  maxItems: 256
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                              x-kubernetes-validations:
                              - message: In and NotIn need values; Exists and DoesNotExist take none
                                rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values)
                                  > 0)
                            maxItems: 32
                            type: array
                        type: object
                    type: object
                  objective:
                    enum:
                    - BestFit
                    - FewestNodes
                    type: string
                    default: BestFit
                    description: 'BestFit: each pod goes where it leaves the fewest GPUs free. FewestNodes: as few
                      nodes as possible receive pods.'
                  whenBlocked:
                    enum:
                    - Refuse
                    - Wait
                    - Evict
                    type: string
                    default: Refuse
                    description: 'Refuse: end at once if there is no plan. Wait: go ahead once there is one. Evict:
                      move the pods that have room, and evict those that have none. A pod that may not be moved
                      at all stays.'
                  capacity:
                    enum:
                    - Existing
                    - Provision
                    type: string
                    default: Existing
                    description: 'Existing: use the nodes that there are. Provision: for each pod that lacks only
                      room, create an unbound hold, which an autoscaler sees as demand, and wait for the nodes.'
                  moveStrategy:
                    enum:
                    - EvictFirst
                    - SurgeFirst
                    type: string
                    default: EvictFirst
                    description: 'EvictFirst: evict, then start the replacement. SurgeFirst: for a Deployment''s
                      pod, evict only once the replacement is Ready.'
                  maxExtraMoves:
                    default: 0
                    description: 'If the pods do not fit as things are, up to this many consenting pods of other
                      nodes may move too.


                      A gang counts as all of its pods, unless the drain restarts it anyway.'
                    maximum: 64
                    minimum: 0
                    type: integer
                  preemptNegativePriority:
                    default: false
                    description: If the pods do not fit as things are, evict pods of negative priority, such as
                      overprovisioning placeholders, and take their room. No room is held for those, not even for
                      any on the drained nodes.
                    type: boolean
                  onDelete:
                    enum:
                    - KeepCordon
                    - Uncordon
                    type: string
                    default: KeepCordon
                    description: What deleting the finished drain does to the cordon that it left. It never lifts
                      another's.
                  ttlSecondsAfterFinished:
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                    description: 'Delete the NodeDrain this long after it has finished. Its nodes stay cordoned.
                      Unset: keep it.'
                type: object
                x-kubernetes-validations:
                - message: podReadyTimeout must be above zero
                  rule: duration(self.podReadyTimeout) > duration('0s')
                - message: 'with onDelete: Uncordon, ttlSecondsAfterFinished would reopen a drained node; set only
                    one'
                  rule: '!has(self.ttlSecondsAfterFinished) || self.onDelete != ''Uncordon'''
                - message: 'onWaitTimeout: Move needs a waitTimeout, such as 12h'
                  rule: '!has(self.onWaitTimeout) || self.onWaitTimeout != ''Move'' || has(self.waitTimeout)'
                default:
                  dryRun: false
                  podReadyTimeout: 10m
                  unmanagedPods: Refuse
                  deleteEmptyDirData: false
                  onWaitTimeout: Fail
                  cordon: Immediately
                  allowPartial: true
                  objective: BestFit
                  whenBlocked: Refuse
                  capacity: Existing
                  moveStrategy: EvictFirst
                  maxExtraMoves: 0
                  preemptNegativePriority: false
                  onDelete: KeepCordon
              maxUnhealthy:
                x-kubernetes-int-or-string: true
                default: 20%
                description: No drain starts while more of the selected nodes than this are unhealthy, or still
                  cordoned after a drain of this policy. A percentage is rounded up.
                maxLength: 4
                x-kubernetes-validations:
                - message: must be a number of nodes, such as 2, or a percentage, such as 20%
                  rule: 'type(self) == int ? self >= 0 : self.matches(''^(100|[1-9]?[0-9])%$'')'
              uncordonAfter:
                maxLength: 24
                pattern: ^([0-9]{1,6}(h|m|s))+$
                type: string
                description: 'Lift the drain''s own cordon once the node has been healthy for this long. Unset:
                  leave it.'
              suspend:
                default: false
                description: Start no drain, and lift no cordon. Unhealthy nodes are still labelled.
                type: boolean
            required:
            - triggers
            type: object
          status:
            properties:
              conditions:
                description: 'RepairAllowed: false with the reason TooManyUnhealthy while the breaker is open.'
                items:
                  properties:
                    type:
                      type: string
                    status:
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      type: string
                    message:
                      default: ''
                      type: string
                    observedGeneration:
                      type: integer
                    lastTransitionTime:
                      format: date-time
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              message:
                type: string
                description: What it is doing, or why it does nothing.
              observedGeneration:
                type: integer
                description: The latest generation of the spec that the controller has seen.
              selectedNodes:
                default: 0
                description: How many nodes it watches.
                type: integer
              unhealthyNodes:
                default: 0
                description: How many count against maxUnhealthy.
                type: integer
              nodes:
                description: Those that are unhealthy, or drained and not yet back in service.
                items:
                  properties:
                    name:
                      type: string
                    uid:
                      type: string
                    signals:
                      description: The triggers that match it now.
                      items:
                        properties:
                          trigger:
                            description: Such as `condition KernelDeadlock=True`.
                            type: string
                          since:
                            format: date-time
                            type: string
                        required:
                        - trigger
                        - since
                        type: object
                      type: array
                    seenAt:
                      description: When the policy first found it unhealthy.
                      format: date-time
                      type: string
                    healthySince:
                      format: date-time
                      type: string
                      description: Set while no trigger matches, and no condition of theirs is Unknown.
                    drain:
                      properties:
                        name:
                          type: string
                        uid:
                          type: string
                          description: Set once it has been created.
                        attempt:
                          default: 1
                          description: Above 1, it is for the pods that an earlier drain had to leave.
                          type: integer
                        isPreview:
                          type: boolean
                          description: If true, it is a dry run.
                        phase:
                          enum:
                          - Previewed
                          - Waiting
                          - Reserving
                          - Moving
                          - Succeeded
                          - PartiallyDrained
                          - Refused
                          - Failed
                          type: string
                          description: The last that was seen. One that was deleted before its end counts as Failed.
                        calledOff:
                          type: boolean
                          description: If true, the policy has deleted it, since the node was healthy again.
                        endedAt:
                          format: date-time
                          type: string
                      required:
                      - name
                      type: object
                      description: Its latest NodeDrain.
                    cordonedBy:
                      type: string
                      description: The UID of the NodeDrain whose cordon uncordonAfter is to lift.
                    wasCordoned:
                      type: boolean
                      description: If true, it has been cordoned since, so an uncordon puts it back in service.
                  required:
                  - name
                  - uid
                  - seenAt
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
