# Generated from reberth.api.node_rollout by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: noderollouts.reberth.dev
  labels:
    app.kubernetes.io/name: reberth
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: reberth.dev
  scope: Cluster
  names:
    kind: NodeRollout
    listKind: NodeRolloutList
    plural: noderollouts
    singular: noderollout
    shortNames:
    - nr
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
    - name: Nodes
      type: string
      jsonPath: .status.progress
    - name: Restarts
      type: integer
      jsonPath: .status.restarts
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Reason
      type: string
      jsonPath: .spec.drain.reason
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.message
    schema:
      openAPIV3Schema:
        description: Empties each node of a pool for your maintenance, in the order that restarts the fewest pods.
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
                description: Selects the nodes to service, once, when the rollout starts.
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
              maxUnavailable:
                x-kubernetes-int-or-string: true
                default: 1
                description: The most nodes that it closes at once. A percentage of its nodes is rounded down, to
                  no less than 1.
                maxLength: 4
                x-kubernetes-validations:
                - message: must be a number of nodes from 1 up, such as 2, or a percentage, such as 20%
                  rule: 'type(self) == int ? self >= 1 : self.matches(''^(100|[1-9][0-9]?)%$'')'
              drain:
                description: The options of each NodeDrain. waitTimeout bounds the rollout's wait for pods that
                  it may not move.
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
                    default: WhenPlanned
                    description: 'WhenPlanned: cordon once there is a plan, and lift the cordon if the drain fails
                      or is cancelled. Immediately: cordon at once, and leave it whatever comes of the drain. External:
                      another tool has cordoned or tainted the nodes, and the drain stops if it reopens one.'
                  allowPartial:
                    default: false
                    description: If not every pod can move, move as many as can, highest priority first, and end
                      as PartiallyDrained.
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
                  cordon: WhenPlanned
                  allowPartial: false
                  objective: BestFit
                  whenBlocked: Refuse
                  capacity: Existing
                  moveStrategy: EvictFirst
                  maxExtraMoves: 0
                  preemptNegativePriority: false
                  onDelete: KeepCordon
              whenNoRoom:
                enum:
                - Wait
                - Pause
                type: string
                default: Wait
                description: 'Wait: a gang always runs again before its old nodes are serviced, so it may restart
                  several times. Pause: a gang may stay stopped while its nodes are serviced, and then starts again
                  on them.'
              maintenanceTimeout:
                default: 1h
                description: How long a node may take, from the label `ready` until it is Ready with all of its
                  GPUs.
                maxLength: 24
                pattern: ^([0-9]{1,6}(h|m|s))+$
                type: string
              window:
                properties:
                  days:
                    items:
                      description: In the order of `datetime.weekday`.
                      enum:
                      - Monday
                      - Tuesday
                      - Wednesday
                      - Thursday
                      - Friday
                      - Saturday
                      - Sunday
                      type: string
                    maxItems: 7
                    minItems: 1
                    type: array
                    description: 'The days on which it opens. Unset: every day.'
                    x-kubernetes-list-type: set
                  start:
                    description: When it opens, as HH:MM.
                    maxLength: 5
                    pattern: ^([01][0-9]|2[0-3]):[0-5][0-9]$
                    type: string
                  end:
                    description: When it closes, as HH:MM. If that is not after start, it closes on the next day.
                    maxLength: 5
                    pattern: ^([01][0-9]|2[0-3]):[0-5][0-9]$
                    type: string
                  timeZone:
                    default: UTC
                    description: A name from the IANA database, such as Europe/Berlin.
                    maxLength: 64
                    pattern: ^[A-Za-z][-+A-Za-z0-9_/]*$
                    type: string
                required:
                - start
                - end
                type: object
                x-kubernetes-validations:
                - message: timeZone must be a name from the IANA database, such as Europe/Berlin
                  rule: timestamp('2000-01-01T00:00:00Z').getHours(self.timeZone) >= 0
                description: 'When a step may start. One that has started runs to its end. Unset: at any time.'
              paused:
                default: false
                description: Start no more steps. One that has started runs to its end.
                type: boolean
              retries:
                default: 0
                description: Raise it to go on after a failure.
                maximum: 2147483647
                minimum: 0
                type: integer
              dryRun:
                default: false
                description: Plan, and touch nothing. Set it to false later to start.
                type: boolean
            required:
            - nodeSelector
            type: object
            x-kubernetes-validations:
            - message: an empty nodeSelector would drain every node
              rule: '!has(self.nodeSelector) || (has(self.nodeSelector.matchLabels) && size(self.nodeSelector.matchLabels)
                > 0) || (has(self.nodeSelector.matchExpressions) && size(self.nodeSelector.matchExpressions) > 0)'
            - message: nodeSelector cannot change; create another
              rule: 'has(self.nodeSelector) ? has(oldSelf.nodeSelector) && self.nodeSelector == oldSelf.nodeSelector
                : !has(oldSelf.nodeSelector)'
            - message: to preview a rollout, set dryRun beside drain, not in it
              rule: '!self.drain.dryRun'
            - message: a rollout cordons and uncordons its nodes itself; leave out drain.cordon and drain.onDelete
              rule: self.drain.cordon == 'WhenPlanned' && self.drain.onDelete == 'KeepCordon'
            - message: maintenanceTimeout must be above zero
              rule: duration(self.maintenanceTimeout) > duration('0s')
          status:
            properties:
              conditions:
                description: Complete.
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
                - Running
                - Waiting
                - Paused
                - Succeeded
                - Failed
                - Refused
                type: string
                description: Succeeded and Refused are final. After Failed it goes on if spec.retries is raised.
              message:
                type: string
                description: One line on where things stand.
              progress:
                type: string
                description: Serviced nodes out of all, such as 12/40.
              pods:
                type: integer
                description: How many running pods had to leave the nodes at the start.
              restarts:
                type: integer
                description: 'The sum over all steps: as it happened in those that have ended, and as planned in
                  the others.'
              drainLoopRestarts:
                type: integer
                description: An estimate of what draining one node after another would have cost, as of the start.
              optimal:
                type: boolean
                description: 'In a preview: whether it is proven that no order has fewer restarts, or as many in
                  fewer steps.'
              observedGeneration:
                type: integer
                description: The latest generation of the spec that the controller has seen.
              nodes:
                items:
                  properties:
                    name:
                      type: string
                    uid:
                      type: string
                    gpus:
                      default: 0
                      description: How many it must have again after its maintenance.
                      type: integer
                    state:
                      enum:
                      - Pending
                      - Draining
                      - Maintenance
                      - Verifying
                      - Done
                      - Failed
                      - Skipped
                      type: string
                      default: Pending
                      description: 'Maintenance: labelled `ready`. Verifying: labelled `done` or deleted, and not
                        yet fit for pods.'
                    cordoned:
                      type: boolean
                      description: If true, the rollout has cordoned it, or is about to.
                    readyAt:
                      format: date-time
                      type: string
                      description: When it was labelled `ready`.
                    replaces:
                      type: string
                      description: The name of the node that was selected, if this Node took its place during maintenance.
                    reason:
                      type: string
                      description: 'For a node that has failed: MaintenanceFailed or MaintenanceTimedOut.'
                    message:
                      type: string
                      description: What it waits for, or why it has failed or was skipped.
                  required:
                  - name
                  - uid
                  type: object
                type: array
              steps:
                description: Those that have started, and then those of the latest plan.
                items:
                  description: Nodes that are emptied and serviced together.
                  properties:
                    nodes:
                      items:
                        type: string
                      type: array
                    restarts:
                      default: 0
                      description: How many running pods are stopped, with all members of gangs.
                      type: integer
                    pausedGangs:
                      items:
                        type: string
                      type: array
                      description: The gangs that stay stopped during the maintenance, each as namespace/Kind/name.
                    blocked:
                      type: boolean
                      description: If true, the step has to wait for something that is among the blockers.
                    drain:
                      type: string
                      description: The name of its NodeDrain, once it has started.
                    drainUid:
                      type: string
                    drainPhase:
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
                      description: How that has ended. One that was deleted before its end counts as Failed.
                    calledOff:
                      type: boolean
                      description: If true, its nodes were not emptied, and are planned again.
                    startedAt:
                      format: date-time
                      type: string
                    finishedAt:
                      format: date-time
                      type: string
                  required:
                  - nodes
                  type: object
                type: array
              workloads:
                description: 'In a preview: each workload''s restarts, the costliest first.'
                items:
                  properties:
                    name:
                      description: Kind namespace/name.
                      type: string
                    pods:
                      type: integer
                    restarts:
                      type: integer
                    drainLoopRestarts:
                      type: integer
                  required:
                  - name
                  - pods
                  - restarts
                  - drainLoopRestarts
                  type: object
                type: array
              blockers:
                description: The pods that are waited for, and whatever else keeps a node from being emptied.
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
              warnings:
                items:
                  type: string
                type: array
              failure:
                description: Why no further step starts.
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
              retries:
                default: 0
                description: The latest spec.retries that has been acted on.
                type: integer
              blockedSince:
                format: date-time
                type: string
                description: When it began to wait for its blockers.
              waitIsOver:
                type: boolean
                description: If true, drain.waitTimeout has run out, and what was waited for is moved.
              startedAt:
                format: date-time
                type: string
              finishedAt:
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: what has begun cannot become a dry run; delete it to cancel it
          rule: '!self.spec.dryRun || oldSelf.spec.dryRun || !has(oldSelf.status) || !has(oldSelf.status.phase)
            || has(oldSelf.status.finishedAt)'
