# Generated from reberth.api.defrag by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: defrags.reberth.dev
  labels:
    app.kubernetes.io/name: reberth
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: reberth.dev
  scope: Cluster
  names:
    kind: Defrag
    listKind: DefragList
    plural: defrags
    singular: defrag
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
        description: Moves the fewest pods that make room for a waiting pod or gang, or that free whole nodes.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              makeRoomFor:
                properties:
                  kind:
                    maxLength: 63
                    pattern: ^[A-Za-z][A-Za-z0-9]*$
                    type: string
                    description: 'That of an owner, such as JobSet, PyTorchJob or Job, to make room for all of its
                      pods that wait. Gang stands for the pods with a value of the label reberth.dev/gang. Unset:
                      Pod.'
                  namespace:
                    maxLength: 63
                    minLength: 1
                    type: string
                  name:
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - namespace
                - name
                type: object
                description: A waiting pod, or an owner. The room that is freed is kept for it, and for no other.
                  For a member of a gang, room is made for all members that have no node, or nothing is moved.
              freeNodes:
                maximum: 1000
                minimum: 1
                type: integer
                description: How many GPU nodes are to have all of their GPUs free. Those that have already count.
              nodeSelector:
                description: Only nodes with these labels count for freeNodes. Their pods may move to any node.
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
              maxMoves:
                default: 8
                description: 'The most pods that may be moved. Only pods that consent are, and each at most once.


                  A gang counts as all of its pods.'
                maximum: 1000
                minimum: 0
                type: integer
              gangs:
                enum:
                - Refuse
                - Restart
                type: string
                description: 'For running gangs that consent. Refuse: they stay. Restart: one may be restarted whole,
                  and all of its pods count as moves. Unset: the chart''s drain.gangs, where Wait counts as Refuse.'
              reason:
                maxLength: 256
                type: string
                description: Why the room is made. It is quoted in Events.
              deleteEmptyDirData:
                default: false
                description: Allow moving pods with an emptyDir on disk, whose data is lost. One in memory never
                  blocks.
                type: boolean
              dryRun:
                default: false
                description: Plan, and touch nothing. Set it to false later to go ahead.
                type: boolean
              timeout:
                default: 30m
                description: How long it may take from its start. It then evicts no more, and a move may take as
                  long again.
                maxLength: 24
                pattern: ^([0-9]{1,6}(h|m|s))+$
                type: string
              ttlSecondsAfterFinished:
                maximum: 2147483647
                minimum: 0
                type: integer
                description: 'Delete the Defrag this long after it has finished. Unset: keep it.'
            type: object
            x-kubernetes-validations:
            - message: set exactly one of makeRoomFor and freeNodes
              rule: has(self.makeRoomFor) != has(self.freeNodes)
            - message: timeout must be above zero
              rule: duration(self.timeout) > duration('0s')
            - message: nodeSelector needs freeNodes
              rule: has(self.freeNodes) || !has(self.nodeSelector)
            - message: makeRoomFor cannot change; create another
              rule: 'has(self.makeRoomFor) ? has(oldSelf.makeRoomFor) && self.makeRoomFor == oldSelf.makeRoomFor
                : !has(oldSelf.makeRoomFor)'
            - message: freeNodes cannot change; create another
              rule: 'has(self.freeNodes) ? has(oldSelf.freeNodes) && self.freeNodes == oldSelf.freeNodes : !has(oldSelf.freeNodes)'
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
