# Generated from reberth.api.nodedrain by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodedrains.reberth.dev
  labels:
    app.kubernetes.io/name: reberth
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: reberth.dev
  scope: Cluster
  names:
    kind: NodeDrain
    listKind: NodeDrainList
    plural: nodedrains
    singular: nodedrain
    shortNames:
    - nd
    categories:
    - reberth
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Moved
      type: string
      jsonPath: .status.progress
    - name: Restarts
      type: integer
      jsonPath: .status.restarts
      priority: 1
    - name: Idled GPUs
      type: integer
      jsonPath: .status.idledGpus
      priority: 1
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Reason
      type: string
      jsonPath: .spec.reason
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.message
    selectableFields:
    - jsonPath: .status.phase
    schema:
      openAPIV3Schema:
        description: Empties nodes, but only once room is held for every pod on them.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              nodeNames:
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                maxItems: 1000
                minItems: 1
                type: array
                description: The nodes to empty. Several are planned as one problem.
                x-kubernetes-list-type: set
              nodeSelector:
                description: Selects the nodes to empty, once, when the drain starts.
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
              pods:
                items:
                  description: One pod that is to move.
                  properties:
                    namespace:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    name:
                      maxLength: 253
                      minLength: 1
                      type: string
                    uid:
                      description: A later pod of the same name is not moved.
                      maxLength: 64
                      minLength: 1
                      type: string
                    requestedBy:
                      items:
                        maxLength: 253
                        minLength: 1
                        type: string
                      maxItems: 8
                      type: array
                      description: The users who have asked for its eviction, if Reberth has intercepted that.
                    requestedAt:
                      format: date-time
                      type: string
                      description: When the first of them did.
                  required:
                  - namespace
                  - name
                  - uid
                  type: object
                maxItems: 1000
                minItems: 1
                type: array
                description: Move only these of the nodes' pods, and their gangs. More can be added while the drain
                  runs.
              rolloutStep:
                description: Set by a NodeRollout on the drains that it creates. Leave it out.
                properties:
                  targets:
                    additionalProperties:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxProperties: 1000
                    type: object
                    description: 'By a pod''s UID, the node that it is to run on afterwards. Unset: the drain chooses.'
                  pausedGangs:
                    items:
                      maxLength: 512
                      type: string
                    maxItems: 1000
                    type: array
                    description: Each as namespace/Kind/name. It stays stopped while it is listed, and then returns
                      to its nodes.
                  waitIsOver:
                    type: boolean
                    description: If true, the rollout has waited for waitTimeout already.
                type: object
              dryRun:
                default: false
                description: Plan, and touch nothing. Set it to false later to drain.
                type: boolean
              podReadyTimeout:
                default: 10m
                description: How long one move may take, from the eviction until the replacement is Ready and the
                  old pod gone.
                maxLength: 24
                pattern: ^([0-9]{1,6}(h|m|s))+$
                type: string
              podRules:
                items:
                  description: Says what to do with the pods that match all of its conditions. With none, it matches
                    every pod.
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
                        Wait: leave it to end. Evict: hold no room. Skip: leave it on the node. Refuse: block the
                        drain.'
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
                      description: Matches a pod whose controller, or a controller above that, is of any of these
                        kinds, such as Job.
                    deleteEmptyDirData:
                      type: boolean
                      description: Whether these pods may lose the data in their emptyDirs. If unset, the drain's
                        own field decides.
                    retryEviction:
                      type: boolean
                      description: With Move or Evict, for a pod that its operator lets go only during a drain.
                        A PodDisruptionBudget or a webhook that refuses its eviction does not block the drain, which
                        asks again for up to podReadyTimeout.
                  required:
                  - action
                  type: object
                maxItems: 64
                type: array
                description: What to do with particular pods. The first match wins; the cluster's own rules come
                  after these.
              unmanagedPods:
                enum:
                - Refuse
                - Recreate
                - Delete
                type: string
                default: Refuse
                description: 'For pods with no controller. Refuse: block the drain. Recreate: create the pod again
                  under its own name, which the chart must allow. Delete: evict it for good.'
              deleteEmptyDirData:
                default: false
                description: Allow evicting pods with an emptyDir on disk, whose data is lost. One in memory never
                  blocks.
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
                description: 'What happens after waitTimeout to the pods and gangs that were waited for. Fail: the
                  drain does. Move: they are moved.'
              gangs:
                enum:
                - Refuse
                - Wait
                - Restart
                type: string
                description: 'For pods that run together, such as a training job''s. Refuse: block the drain. Wait:
                  let the gang end. Restart: restart it once, whole, with room kept for every member. Unset: the
                  chart''s drain.gangs.'
              reason:
                maxLength: 256
                type: string
                description: Why the nodes are drained. It is quoted in Events, and shown wherever the drain is.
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
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                    maxItems: 32
                    type: array
                type: object
              cordon:
                enum:
                - WhenPlanned
                - Immediately
                - External
                type: string
                default: WhenPlanned
                description: 'WhenPlanned: cordon once there is a plan, and lift the cordon if the drain fails or
                  is cancelled. Immediately: cordon at once, and leave it whatever comes of the drain. External:
                  another tool has cordoned or tainted the nodes, and the drain stops if it reopens one.'
              allowPartial:
                default: false
                description: If not every pod can move, move as many as can, highest priority first, and end as
                  PartiallyDrained.
                type: boolean
              targets:
                description: Narrows or ranks the nodes that pods may move to. The pods' own rules apply as well.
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
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) >
                              0)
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
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) >
                              0)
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
                description: 'BestFit: each pod goes where it leaves the fewest GPUs free. FewestNodes: as few nodes
                  as possible receive pods.'
              whenBlocked:
                enum:
                - Refuse
                - Wait
                - Evict
                type: string
                default: Refuse
                description: 'Refuse: end at once if there is no plan. Wait: go ahead once there is one. Evict:
                  move the pods that have room, and evict those that have none. A pod that may not be moved at all
                  stays.'
              capacity:
                enum:
                - Existing
                - Provision
                type: string
                default: Existing
                description: 'Existing: use the nodes that there are. Provision: for each pod that lacks only room,
                  create an unbound hold, which an autoscaler sees as demand, and wait for the nodes.'
              moveStrategy:
                enum:
                - EvictFirst
                - SurgeFirst
                type: string
                default: EvictFirst
                description: 'EvictFirst: evict, then start the replacement. SurgeFirst: for a Deployment''s pod,
                  evict only once the replacement is Ready.'
              maxExtraMoves:
                default: 0
                description: 'If the pods do not fit as things are, up to this many consenting pods of other nodes
                  may move too.


                  A gang counts as all of its pods, unless the drain restarts it anyway.'
                maximum: 64
                minimum: 0
                type: integer
              preemptNegativePriority:
                default: false
                description: If the pods do not fit as things are, evict pods of negative priority, such as overprovisioning
                  placeholders, and take their room. No room is held for those, not even for any on the drained
                  nodes.
                type: boolean
              onDelete:
                enum:
                - KeepCordon
                - Uncordon
                type: string
                default: KeepCordon
                description: What deleting the finished drain does to the cordon that it left. It never lifts another's.
              ttlSecondsAfterFinished:
                maximum: 2147483647
                minimum: 0
                type: integer
                description: 'Delete the NodeDrain this long after it has finished. Its nodes stay cordoned. Unset:
                  keep it.'
            type: object
            x-kubernetes-validations:
            - message: set exactly one of nodeNames and nodeSelector
              rule: has(self.nodeNames) != has(self.nodeSelector)
            - message: an empty nodeSelector would drain every node
              rule: '!has(self.nodeSelector) || (has(self.nodeSelector.matchLabels) && size(self.nodeSelector.matchLabels)
                > 0) || (has(self.nodeSelector.matchExpressions) && size(self.nodeSelector.matchExpressions) > 0)'
            - message: podReadyTimeout must be above zero
              rule: duration(self.podReadyTimeout) > duration('0s')
            - message: 'with onDelete: Uncordon, ttlSecondsAfterFinished would reopen a drained node; set only one'
              rule: '!has(self.ttlSecondsAfterFinished) || self.onDelete != ''Uncordon'''
            - message: 'onWaitTimeout: Move needs a waitTimeout, such as 12h'
              rule: '!has(self.onWaitTimeout) || self.onWaitTimeout != ''Move'' || has(self.waitTimeout)'
            - message: nodeNames cannot change; create another
              rule: 'has(self.nodeNames) ? has(oldSelf.nodeNames) && self.nodeNames == oldSelf.nodeNames : !has(oldSelf.nodeNames)'
            - message: nodeSelector cannot change; create another
              rule: 'has(self.nodeSelector) ? has(oldSelf.nodeSelector) && self.nodeSelector == oldSelf.nodeSelector
                : !has(oldSelf.nodeSelector)'
          status:
            properties:
              conditions:
                description: Planned, Reserved, Drained and WorkloadsReady.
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
                description: The last four are final.
              message:
                type: string
                description: One line on where things stand.
              progress:
                type: string
                description: Completed moves out of all, such as 3/5.
              restarts:
                type: integer
                description: 'How many running pods are stopped, with all members of gangs: as planned, and at the
                  end in fact.'
              idledGpus:
                type: integer
                description: How many GPUs those pods have, which do no work meanwhile. A surge idles none.
              observedGeneration:
                type: integer
                description: The latest generation of the spec that the controller has seen.
              nodes:
                description: The nodes being emptied, fixed when first selected; in a Defrag, those that room is
                  made on.
                items:
                  properties:
                    name:
                      type: string
                    uid:
                      type: string
                  required:
                  - name
                  - uid
                  type: object
                type: array
              moves:
                description: One for each pod of the plan, in order.
                items:
                  description: What happens to one pod.
                  properties:
                    namespace:
                      type: string
                    pod:
                      type: string
                    uid:
                      type: string
                    action:
                      enum:
                      - Move
                      - Recreate
                      - Evict
                      - Wait
                      - Skip
                      type: string
                      default: Move
                      description: 'Move: its controller replaces it. Recreate: Reberth does. Evict: no room is
                        held. Wait: it is left to end. Skip: it stays.'
                    sourceNode:
                      description: Where the pod ran.
                      type: string
                    targetNode:
                      type: string
                      description: Where room is held for the replacement.
                    state:
                      enum:
                      - Planned
                      - Held
                      - Waiting
                      - Evicting
                      - Detached
                      - HandingOver
                      - Starting
                      - Retiring
                      - Done
                      - NoReplacementNeeded
                      - Failed
                      - Cancelled
                      - Skipped
                      type: string
                      default: Planned
                      description: How far the move has come.
                    workload:
                      type: string
                      description: Kind/name of the workload whose new pods are gated.
                    owner:
                      type: string
                      description: Kind/name of the pod's controller.
                    ownerGroup:
                      type: string
                      description: The API group of `owner` and `workload`.
                    gang:
                      type: string
                      description: The name of its entry in `gangs`, if the pod restarts together with others.
                    role:
                      type: string
                      description: Its place in the gang, such as worker/3. Its replacement has the same.
                    stop:
                      description: 'How a gang''s member is stopped. Suspend: by suspending its owner. EvictLeader:
                        by an eviction that takes along the members that say WithLeader.'
                      enum:
                      - Suspend
                      - Evict
                      - EvictLeader
                      - WithLeader
                      type: string
                    paused:
                      type: boolean
                      description: If true, this member comes back to its drained node, once a NodeRollout has had
                        that serviced.
                    gpus:
                      type: integer
                      description: How many GPUs the pod has. Unset if none.
                    alreadyEnded:
                      type: boolean
                      description: If true, the pod had finished or was terminating when the plan was made, so it
                        is no restart.
                    requests:
                      items:
                        additionalProperties:
                          type: integer
                        type: object
                      type: array
                      description: The room to hold, by container. Only for a member that restarts on its own node,
                        and beside DRA.
                    resourceClaims:
                      items:
                        type: string
                      type: array
                      description: 'Beside `requests`: Kind/name of each ResourceClaimTemplate or ResourceClaim
                        whose devices are held.'
                    wave:
                      type: integer
                      description: Unset in the first. A later wave needs room that an earlier one frees, and starts
                        once that is held.
                    sequence:
                      type: integer
                      description: Moves with the same number go one at a time, in the order listed.
                    surge:
                      type: boolean
                      description: If true, the pod is evicted only once its replacement is Ready.
                    detached:
                      type: boolean
                      description: If true, the pod still runs, outside its ReplicaSet. It is not updated once the
                        drain has ended.
                    evictionSentAt:
                      format: date-time
                      type: string
                      description: Set from just before the eviction is sent until its outcome is known.
                    startedAt:
                      format: date-time
                      type: string
                      description: When the pod was evicted, or detached.
                    backoffSeconds:
                      type: integer
                      description: How much later the move times out, because its Job delays new pods after a failure.
                    wasReady:
                      type: boolean
                      description: If false, a replacement that is bound but not Ready in time is a warning, not
                        a failure.
                    replacement:
                      type: string
                      description: The name of the pod that took its place.
                    replacementUid:
                      type: string
                    landedOn:
                      type: string
                      description: Where the replacement really runs.
                    message:
                      type: string
                      description: What the move waits for, or what went otherwise than planned.
                  required:
                  - namespace
                  - pod
                  - uid
                  - sourceNode
                  type: object
                type: array
              gangs:
                description: The gangs that the plan restarts.
                items:
                  description: A gang that is restarted whole. Each member has an entry in `moves`, also one that
                    keeps its node.
                  properties:
                    namespace:
                      type: string
                    name:
                      description: Kind/name, as in each member's move.
                      type: string
                    state:
                      enum:
                      - Planned
                      - Stopping
                      - Paused
                      - Starting
                      - Done
                      type: string
                      default: Planned
                      description: 'Stopping: from just before the stop until all members are gone. Paused: while
                        a NodeRollout has its nodes serviced. Starting: until all are Ready.'
                    pods:
                      description: How many pods restart.
                      type: integer
                    gpus:
                      description: How many GPUs idle meanwhile.
                      type: integer
                    owners:
                      items:
                        description: The top controller of a gang's pods.
                        properties:
                          apiVersion:
                            type: string
                          kind:
                            type: string
                          resource:
                            description: The plural under which the API server keeps the kind.
                            type: string
                          name:
                            type: string
                          uid:
                            type: string
                          suspendField:
                            type: string
                            description: The field that Reberth sets to stop its pods, such as spec.suspend. Unset
                              if they are evicted.
                        required:
                        - apiVersion
                        - kind
                        - resource
                        - name
                        - uid
                        type: object
                      type: array
                    allOrNone:
                      type: boolean
                      description: If true, its scheduler binds no member until it can bind them all.
                    graceSeconds:
                      default: 0
                      description: The longest grace period among its members.
                      type: integer
                    stoppedAt:
                      format: date-time
                      type: string
                    pausedAt:
                      format: date-time
                      type: string
                    startedAt:
                      format: date-time
                      type: string
                      description: When it was started again. Its moves' time limit counts from here.
                  required:
                  - namespace
                  - name
                  - pods
                  - gpus
                  type: object
                type: array
              blockers:
                description: What stands in the way of a plan; in a partial drain, of each pod that stays.
                items:
                  description: One thing that stands in the way, and the way out.
                  properties:
                    namespace:
                      type: string
                    pod:
                      type: string
                    reason:
                      description: One word for programs to match.
                      type: string
                    message:
                      type: string
                  required:
                  - reason
                  - message
                  type: object
                type: array
              optimal:
                type: boolean
                description: 'Set when the plan was to be the best by some measure: whether that was proven in the
                  time allowed.'
              warnings:
                description: Risks that do not block, and anything that went otherwise than promised.
                items:
                  type: string
                type: array
              failure:
                description: Why evictions stopped. Moves that were in flight by then still finish.
                properties:
                  namespace:
                    type: string
                  pod:
                    type: string
                  reason:
                    description: One word for programs to match.
                    type: string
                  message:
                    type: string
                required:
                - reason
                - message
                type: object
              plans:
                default: 0
                description: How many plans have been acted on. More than one means that the cluster changed on
                  the way.
                type: integer
              fencedNodes:
                description: Closed to other pods until the room that is being freed on them has been held or handed
                  over.
                items:
                  type: string
                type: array
              avoidedNodes:
                description: Targets on which a hold failed; plans pass each over for up to ten minutes.
                items:
                  type: string
                type: array
              blockedSince:
                format: date-time
                type: string
                description: When it began to wait for a plan.
              startedAt:
                format: date-time
                type: string
                description: When it began to hold room.
              finishedAt:
                format: date-time
                type: string
                description: Set with the final phase, once everything is released.
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: what has begun cannot become a dry run; delete it to cancel it
          rule: '!self.spec.dryRun || oldSelf.spec.dryRun || !has(oldSelf.status) || !has(oldSelf.status.phase)
            || has(oldSelf.status.finishedAt)'
