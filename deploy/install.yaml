# Generated from charts/reberth by `make generate`. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: reberth-system
  labels:
    app.kubernetes.io/name: reberth
    pod-security.kubernetes.io/warn: restricted
---
# Source: reberth/templates/hold-priorityclass.yaml
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: reberth-hold
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
description: For Reberth's holds, which keep room for the pods of a drain. They preempt nothing.
value: 1000000000
preemptionPolicy: Never
---
# Source: reberth/templates/disruption-budgets.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: reberth-controller
  namespace: "reberth-system"
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
spec:
  # Not minAvailable, under which a single replica could never be moved.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: reberth
      app.kubernetes.io/component: controller
---
# Source: reberth/templates/disruption-budgets.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: reberth-scheduler
  namespace: "reberth-system"
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
spec:
  # Not minAvailable, under which a single replica could never be moved.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: reberth
      app.kubernetes.io/component: scheduler
---
# Source: reberth/templates/controller-rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: reberth-controller
  namespace: "reberth-system"
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
---
# Source: reberth/templates/scheduler-rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: reberth-scheduler
  namespace: "reberth-system"
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
---
# Source: reberth/templates/scheduler-configmap.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: reberth-scheduler
  namespace: "reberth-system"
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    leaderElection:
      leaderElect: true
      # Under the default name it would compete with the cluster's own scheduler.
      resourceName: reberth-scheduler
      resourceNamespace: "reberth-system"
    # Nodes are sampled before an extender sees them, and the best fit may not be in the sample.
    percentageOfNodesToScore: 100
    profiles:
      - schedulerName: reberth
    extenders:
      - urlPrefix: http://127.0.0.1:8888
        filterVerb: filter
        prioritizeVerb: prioritize
        preemptVerb: preempt
        bindVerb: bind
        # One point of the extender's is then worth 2,000, and all of the scheduler's own add up to 1,400:
        # they only break ties.
        weight: 200
        nodeCacheCapable: true
        # An ignorable extender's refusal to bind is ignored too.
        ignorable: false
        httpTimeout: 10s
        # Pods that ask for none of these are not filtered or bound by the extender, and are scheduled while it is down.
        managedResources:
          - {name: nvidia.com/gpu, ignoredByScheduler: false}
      # No managedResources can select a pod that has its GPUs through a ResourceClaim. So this entry scores for every
      # pod, and only for those is its answer not empty. A pod whose call fails is scheduled all the same.
      - urlPrefix: http://127.0.0.1:8888
        prioritizeVerb: prioritize-claims
        weight: 200
        nodeCacheCapable: true
        ignorable: true
        httpTimeout: 2s
---
# Source: reberth/templates/definitions.yaml
# Generated from reberth.api.balance_policy by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: balancepolicies.reberth.dev
  labels:
    app.kubernetes.io/name: reberth
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: reberth.dev
  scope: Cluster
  names:
    kind: BalancePolicy
    listKind: BalancePolicyList
    plural: balancepolicies
    singular: balancepolicy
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
    - name: Mode
      type: string
      jsonPath: .spec.mode
    - name: State
      type: string
      jsonPath: .status.conditions[?(@.type=="Active")].reason
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.message
    schema:
      openAPIV3Schema:
        description: Creates JobTransfers for GPU Jobs that have waited too long, to members in which they will
          start.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              pendingFor:
                default: 10m
                description: How long a GPU Job must have waited with no pod on a node, since it was created or
                  last resumed.
                maxLength: 24
                pattern: ^([0-9]{1,6}(h|m|s))+$
                type: string
              namespaces:
                items:
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
                maxItems: 256
                minItems: 1
                type: array
                description: 'Send only the Jobs of these. Unset: of any that a MemberCluster allows.'
                x-kubernetes-list-type: set
              jobSelector:
                description: Send only the Jobs whose own labels match.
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
              fromClusters:
                default:
                - local
                description: The members whose Jobs are sent.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                maxItems: 64
                minItems: 1
                type: array
                x-kubernetes-list-type: set
              minWaitingJobs:
                default: 1
                description: Send a Job only while this many GPU Jobs wait in its cluster. Others being sent do
                  not count.
                maximum: 1000000
                minimum: 1
                type: integer
              toClusters:
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                maxItems: 64
                minItems: 1
                type: array
                description: 'The members that a Job may be sent to. Unset: any but its own.'
                x-kubernetes-list-type: set
              prefer:
                enum:
                - MostAvailable
                - Cheapest
                - Fastest
                type: string
                default: MostAvailable
                description: 'Of the members in which the Job would start: the one with the most free GPUs, the
                  lowest cost for an hour, or the highest speed by the Job''s GpuProfile.'
              filter:
                maxLength: 2048
                minLength: 1
                type: string
                description: 'In CEL, over job, source, cluster and offer: whether the Job may go to that cluster.'
              score:
                maxLength: 2048
                minLength: 1
                type: string
                description: 'In CEL, over the same: a number. The highest wins, and prefer decides only among equals.'
              mode:
                enum:
                - StopOriginal
                - Compete
                type: string
                default: StopOriginal
                description: StopOriginal suspends the Job first. Under Compete it goes on waiting until it or a
                  clone starts.
              startTimeout:
                default: 10m
                description: A clone that has not started this long after its transfer began is withdrawn.
                maxLength: 24
                pattern: ^([0-9]{1,6}(h|m|s))+$
                type: string
              maxTransfersPerJob:
                default: 3
                description: A Job that has this many JobTransfers, whoever created them, is not sent again.
                maximum: 100
                minimum: 1
                type: integer
              maxClones:
                default: 1
                description: 'Under Compete: in how many other members one Job may wait at once.'
                maximum: 16
                minimum: 1
                type: integer
              suspend:
                default: false
                description: Create no more JobTransfers. One that has been created runs to its end.
                type: boolean
            type: object
            x-kubernetes-validations:
            - message: startTimeout must be above zero
              rule: duration(self.startTimeout) > duration('0s')
            - message: maxClones above 1 needs the mode Compete
              rule: self.maxClones == 1 || self.mode == 'Compete'
            - message: maxClones cannot be above maxTransfersPerJob
              rule: self.maxClones <= self.maxTransfersPerJob
            - message: toClusters must name a member other than the one in fromClusters
              rule: '!has(self.toClusters) || size(self.toClusters) > 1 || self.toClusters != self.fromClusters'
          status:
            properties:
              conditions:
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
                description: What it is doing, or why it does nothing. The condition Active has the reason.
            type: object
        required:
        - spec
        type: object
---
# Source: reberth/templates/definitions.yaml
# Generated from reberth.api.defrag_policy by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: defragpolicies.reberth.dev
  labels:
    app.kubernetes.io/name: reberth
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: reberth.dev
  scope: Cluster
  names:
    kind: DefragPolicy
    listKind: DefragPolicyList
    plural: defragpolicies
    singular: defragpolicy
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
      jsonPath: .status.conditions[?(@.type=="Active")].reason
    - name: Moves/h
      type: integer
      jsonPath: .status.movesInLastHour
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.message
    schema:
      openAPIV3Schema:
        description: Creates Defrags, one at a time, for GPU pods that have waited too long, where moves would help.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              pendingFor:
                default: 10m
                description: How long a GPU pod must have been without a node, counted from its creation.
                maxLength: 24
                pattern: ^([0-9]{1,6}(h|m|s))+$
                type: string
              podSelector:
                description: Make room only for the pods that match. It has no bearing on which pods are moved.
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
              namespaces:
                items:
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
                maxItems: 256
                minItems: 1
                type: array
                description: 'Make room only for the pods of these. Unset: of any.'
                x-kubernetes-list-type: set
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
                description: 'When a Defrag may be created. One that has been created runs to its end. Unset: at
                  any time.'
              maxMoves:
                default: 4
                description: The most pods that may be moved for one waiting pod or gang.
                maximum: 256
                minimum: 1
                type: integer
              maxMovesPerHour:
                default: 8
                description: The most pods that this policy moves in any 60 minutes.
                maximum: 256
                minimum: 1
                type: integer
              workloadRest:
                default: 6h
                description: 'The cooldown: for how long no policy moves a workload that this one has moved, or
                  made room for.'
                maxLength: 24
                pattern: ^([0-9]{1,6}(h|m|s))+$
                type: string
              gangs:
                enum:
                - Refuse
                - Restart
                type: string
                description: 'Whether running gangs that consent may be restarted to make room, as in a Defrag.
                  Each of their pods counts as a move. Unset: the chart''s drain.gangs, where Wait counts as Refuse.'
              deleteEmptyDirData:
                default: false
                description: Allow moving pods with an emptyDir on disk, whose data is lost.
                type: boolean
              timeout:
                default: 30m
                description: The timeout of each Defrag.
                maxLength: 24
                pattern: ^([0-9]{1,6}(h|m|s))+$
                type: string
              historyLimit:
                default: 10
                description: How many finished Defrags are kept. The limits do not depend on them.
                maximum: 100
                minimum: 0
                type: integer
              suspend:
                default: false
                description: Create no more Defrags. One that has been created runs to its end.
                type: boolean
            type: object
            x-kubernetes-validations:
            - message: workloadRest must be 1m or more, or pods could be moved to and fro
              rule: duration(self.workloadRest) >= duration('1m')
            - message: timeout must be above zero
              rule: duration(self.timeout) > duration('0s')
          status:
            properties:
              conditions:
                description: 'Active: whether one of its Defrags is at work.'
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
              movesInLastHour:
                default: 0
                description: What counts against maxMovesPerHour now.
                type: integer
              recent:
                description: Its last Defrag, and each earlier one that a limit still depends on; oldest first.
                items:
                  properties:
                    name:
                      description: Of the Defrag, which may have been deleted since.
                      type: string
                    pod:
                      description: The namespace/name of the pod that it was for.
                      type: string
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
                      description: The last that was seen.
                    moves:
                      description: 'What counts against maxMovesPerHour: the pods that it moved, or its maxMoves
                        if that is not known.'
                      type: integer
                    workloads:
                      description: Those that it has put in cooldown, each as namespace/Kind/name.
                      items:
                        type: string
                      type: array
                    finishedAt:
                      format: date-time
                      type: string
                      description: The hour and the cooldowns are counted from here.
                  required:
                  - name
                  - pod
                  - moves
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
---
# Source: reberth/templates/definitions.yaml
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
---
# Source: reberth/templates/definitions.yaml
# Generated from reberth.api.gpu_profile by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gpuprofiles.reberth.dev
  labels:
    app.kubernetes.io/name: reberth
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: reberth.dev
  scope: Namespaced
  names:
    kind: GpuProfile
    listKind: GpuProfileList
    plural: gpuprofiles
    singular: gpuprofile
    shortNames: []
    categories:
    - reberth
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {}
    additionalPrinterColumns:
    - name: Speeds
      type: string
      jsonPath: .spec.speeds
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A workload's relative speed on each model of GPU.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              podSelector:
                description: The pods of this namespace that it describes; empty selects all. Of two profiles, the
                  first by name counts.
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
              speeds:
                additionalProperties:
                  maximum: 1000000
                  minimum: 0
                  type: number
                description: By model, such as H100; 0 if it cannot run there. A pod's expected duration is its
                  time at speed 1.
                maxProperties: 64
                minProperties: 1
                type: object
                x-kubernetes-validations:
                - message: a model is named as in a label's value, such as A100 or A100-SXM4-80GB
                  rule: self.all(model, model.matches('^[A-Za-z0-9][-A-Za-z0-9_.]{0,62}$'))
            required:
            - podSelector
            - speeds
            type: object
        required:
        - spec
        type: object
---
# Source: reberth/templates/definitions.yaml
# Generated from reberth.api.job_transfer by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: jobtransfers.reberth.dev
  labels:
    app.kubernetes.io/name: reberth
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: reberth.dev
  scope: Namespaced
  names:
    kind: JobTransfer
    listKind: JobTransferList
    plural: jobtransfers
    singular: jobtransfer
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
    - name: Job
      type: string
      jsonPath: .spec.job
    - name: To
      type: string
      jsonPath: .spec.toCluster
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.message
    schema:
      openAPIV3Schema:
        description: Sends a waiting Job to another cluster, and follows it there.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              job:
                description: A waiting Job in the namespace of the same name as this resource's.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              toCluster:
                description: The MemberCluster to run it in.
                maxLength: 253
                minLength: 1
                type: string
              fromCluster:
                default: local
                description: The MemberCluster in which it waits.
                maxLength: 253
                minLength: 1
                type: string
              mode:
                enum:
                - StopOriginal
                - Compete
                type: string
                default: StopOriginal
                description: StopOriginal suspends the Job first. Under Compete it goes on waiting until one of
                  the two starts.
              startTimeout:
                default: 10m
                description: A clone that has not started this long after the transfer began is withdrawn.
                maxLength: 24
                pattern: ^([0-9]{1,6}(h|m|s))+$
                type: string
            required:
            - job
            - toCluster
            type: object
            x-kubernetes-validations:
            - message: the spec cannot change; create another
              rule: self == oldSelf
            - message: toCluster must be another cluster than the Job's own
              rule: self.toCluster != self.fromCluster
            - message: startTimeout must be above zero
              rule: duration(self.startTimeout) > duration('0s')
          status:
            properties:
              conditions:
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
                - Pending
                - Preparing
                - Starting
                - Withdrawing
                - Running
                - Succeeded
                - Failed
                - Refused
                - Returned
                type: string
                description: From Running on, the Job is the target's, and the phase is the clone's. After Refused
                  or Returned it is where it was.
              reason:
                type: string
                description: One word for programs to match, on why it is withdrawn or has ended.
              message:
                type: string
              jobUid:
                type: string
                description: Of the original.
              sourceId:
                type: string
                description: The UID of the source's namespace kube-system, in case its member comes to name another
                  cluster.
              targetId:
                type: string
                description: The same for the target.
              ownToken:
                type: boolean
                description: True if it began with the namespace's own token. The clone is then written with no
                  other rights.
              clone:
                properties:
                  namespace:
                    type: string
                  name:
                    type: string
                  uid:
                    type: string
                    description: Unset until it is known to exist.
                  active:
                    default: 0
                    description: Its pods that are pending or running.
                    type: integer
                  ready:
                    default: 0
                    type: integer
                  succeeded:
                    default: 0
                    type: integer
                  failed:
                    default: 0
                    type: integer
                required:
                - namespace
                - name
                type: object
                description: The Job in the target, as last seen.
              beganAt:
                format: date-time
                type: string
                description: When the checks had passed.
              startedAt:
                format: date-time
                type: string
                description: When the clone was seen to run.
              finishedAt:
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
---
# Source: reberth/templates/definitions.yaml
# Generated from reberth.api.member_cluster by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: memberclusters.reberth.dev
  labels:
    app.kubernetes.io/name: reberth
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: reberth.dev
  scope: Cluster
  names:
    kind: MemberCluster
    listKind: MemberClusterList
    plural: memberclusters
    singular: membercluster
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
      jsonPath: .status.conditions[?(@.type=="Reachable")].reason
    - name: Free
      type: string
      jsonPath: .status.freeGpus
    - name: Waiting
      type: integer
      jsonPath: .status.waitingJobs
    - name: Longest
      type: date
      jsonPath: .status.waitingSince
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A cluster that waiting Jobs can be sent to, or taken from. Reberth's own is named local.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              kubeconfigSecret:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
                description: A Secret in Reberth's namespace, with the key kubeconfig. The member local has none.
              namespaces:
                description: The namespaces whose Jobs may be sent here, or, unless it is local, taken from here.
                  * is all.
                items:
                  maxLength: 63
                  pattern: ^(\*|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$
                  type: string
                maxItems: 1024
                type: array
                x-kubernetes-list-type: set
              allowTokens:
                default: true
                description: Whether any namespace may send its Jobs here with a token of its own. Its editors then
                  see this member's name and address. It has no effect on local.
                type: boolean
              costs:
                additionalProperties:
                  maximum: 1000000000.0
                  minimum: 0
                  type: number
                maxProperties: 64
                type: object
                description: Of one GPU for an hour, by model, in one currency for all members.
              nodeShapes:
                items:
                  properties:
                    labels:
                      additionalProperties:
                        maxLength: 63
                        type: string
                      description: Those of such a node, its model of GPU among them. A node that has them all counts
                        towards maxNodes.
                      maxProperties: 64
                      minProperties: 1
                      type: object
                    allocatable:
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                        minimum: 0
                        pattern: ^[0-9]{1,18}(\.[0-9]{1,9})?(m|k|[MGTP]|[KMGTP]i)?$
                      description: 'What it has for pods once its DaemonSets run, such as {cpu: 90, memory: 700Gi,
                        nvidia.com/gpu: 8}.'
                      maxProperties: 32
                      minProperties: 1
                      type: object
                    taints:
                      items:
                        properties:
                          key:
                            maxLength: 317
                            minLength: 1
                            type: string
                          value:
                            maxLength: 63
                            type: string
                          effect:
                            default: NoSchedule
                            enum:
                            - NoSchedule
                            - PreferNoSchedule
                            - NoExecute
                            type: string
                        required:
                        - key
                        type: object
                      maxItems: 16
                      type: array
                      description: Those that it keeps once it is Ready.
                    maxNodes:
                      description: How many of them the autoscaler may have in all.
                      maximum: 5000
                      minimum: 0
                      type: integer
                  required:
                  - labels
                  - allocatable
                  - maxNodes
                  type: object
                maxItems: 32
                type: array
                description: The nodes that its autoscaler adds for pods that wait.
              context:
                properties:
                  namespace:
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                    description: 'Where every clone goes. Unset: to the namespace of its original''s name.'
                  storageClass:
                    maxLength: 253
                    minLength: 1
                    type: string
                    description: For the clone's generic ephemeral volumes.
                  nodeSelector:
                    additionalProperties:
                      maxLength: 63
                      type: string
                    maxProperties: 64
                    type: object
                    description: Laid over the pods' own. An empty value takes that key out.
                  tolerations:
                    items:
                      properties:
                        key:
                          maxLength: 317
                          minLength: 1
                          type: string
                        operator:
                          default: Equal
                          enum:
                          - Equal
                          - Exists
                          type: string
                        value:
                          maxLength: 63
                          type: string
                        effect:
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          type: string
                      required:
                      - key
                      type: object
                    maxItems: 16
                    type: array
                    description: Added to the pods' own.
                  imageRegistry:
                    maxLength: 253
                    pattern: ^[A-Za-z0-9][-A-Za-z0-9._:/]*$
                    type: string
                    description: Takes the place of each image's registry. It may end in a path, such as mirror.example.com/team.
                  schedulerName:
                    maxLength: 253
                    minLength: 1
                    type: string
                    description: 'For the pods. Unset: their own, or the default scheduler in place of reberth.'
                type: object
                description: What is changed in a Job that is sent here.
            type: object
          status:
            properties:
              conditions:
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
              freeGpus:
                additionalProperties:
                  type: integer
                type: object
                description: By model, on nodes that take pods. Nodes with no model's label count as unknown.
              waitingJobs:
                type: integer
                description: GPU Jobs of which no pod has a node.
              waitingSince:
                format: date-time
                type: string
                description: When the one that has waited longest began to.
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: every member but local needs kubeconfigSecret, and local takes none
          rule: (self.metadata.name == 'local') != has(self.spec.kubeconfigSecret)
---
# Source: reberth/templates/definitions.yaml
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
---
# Source: reberth/templates/definitions.yaml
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
---
# Source: reberth/templates/definitions.yaml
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
---
# Source: reberth/templates/definitions.yaml
# Generated from reberth.api.job_transfer by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: transferreviews.reberth.dev
  labels:
    app.kubernetes.io/name: reberth
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: reberth.dev
  scope: Namespaced
  names:
    kind: TransferReview
    listKind: TransferReviewList
    plural: transferreviews
    singular: transferreview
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
    - name: Job
      type: string
      jsonPath: .spec.job
    - name: Best
      type: string
      jsonPath: .status.choices[?(@.wouldStart==true)].cluster
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.message
    schema:
      openAPIV3Schema:
        description: Asks which clusters a namespace can use, and where a Job would start. It is deleted after 5
          minutes.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              job:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
                description: 'A waiting Job in the namespace of the same name as this resource''s. Unset: only list
                  the clusters.'
              fromCluster:
                default: local
                description: The MemberCluster in which it waits.
                maxLength: 253
                minLength: 1
                type: string
            type: object
            x-kubernetes-validations:
            - message: the spec cannot change; create another
              rule: self == oldSelf
          status:
            properties:
              answeredAt:
                format: date-time
                type: string
                description: The answer is written once, and holds for that moment.
              reason:
                type: string
                description: 'Set if the Job may not be sent to any cluster: the reason that a JobTransfer would
                  give.'
              message:
                type: string
              choices:
                description: The other members that are open to the namespace or accept tokens, best first.
                items:
                  properties:
                    cluster:
                      description: The MemberCluster.
                      type: string
                    open:
                      default: false
                      description: Whether it lists the namespace, or the namespace has its own token for it.
                      type: boolean
                    acceptsTokens:
                      default: false
                      description: Whether the namespace's editors may add a token for it.
                      type: boolean
                    ownToken:
                      default: false
                      description: Whether they have, so that Jobs are created there with that token's rights.
                      type: boolean
                    server:
                      type: string
                      description: The address in its admin's kubeconfig. Unset for local, and while that kubeconfig
                        cannot be used.
                    certificateAuthority:
                      type: string
                      description: That kubeconfig's, in PEM, for reading logs with the token. Set only with ownToken.
                    tlsServerName:
                      type: string
                      description: The same for the name on the server's certificate.
                    state:
                      description: The reason of its condition Reachable.
                      type: string
                    wouldStart:
                      type: boolean
                      description: Unset if no Job was named, or the cluster is not open.
                    reason:
                      type: string
                      description: One word for programs to match, on why the Job would not start there or the cluster
                        cannot be used.
                    message:
                      type: string
                    cost:
                      type: number
                      description: Of the Job's GPUs as placed, for an hour. Unset if a model has no cost.
                    speed:
                      type: number
                      description: By the Job's GpuProfile, on the slowest model that it would be placed on.
                    newNodes:
                      type: integer
                      description: The nodes that an autoscaler would have to add.
                  required:
                  - cluster
                  - state
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
---
# Source: reberth/templates/controller-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-controller
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
rules:
  # It deletes those whose ttlSecondsAfterFinished has passed.
  - apiGroups: [reberth.dev]
    resources: [defrags, nodedrains]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [reberth.dev]
    resources: [defragpolicies/status, defrags/status, nodedrains/status, noderollouts/status, repairpolicies/status]
    verbs: [patch]
  - apiGroups: [reberth.dev]
    resources: [noderollouts]
    verbs: [get, list, watch, patch]
  # A DefragPolicy creates Defrags. A NodeRollout, a RepairPolicy and an intercepted eviction create NodeDrains.
  - apiGroups: [reberth.dev]
    resources: [defragpolicies, repairpolicies]
    verbs: [get, list, watch]
  - apiGroups: [reberth.dev]
    resources: [defrags, nodedrains]
    verbs: [create]
  # The ledger; cordons and fences on nodes; gates and tolerations on pods.
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [get, list, watch, patch]
  # The ledger's DRA devices.
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [get, list, watch]
  # From Kubernetes 1.36, allocating a claim takes this besides the right to its status. It grants nothing alone.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/binding]
    verbs: [patch]
  # Nominating a replacement's target; marking a detached pod.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # What decides whether a pod may move, and where to.
  - apiGroups: [""]
    resources: [namespaces, persistentvolumeclaims, persistentvolumes]
    verbs: [get, list]
  - apiGroups: [reberth.dev]
    resources: [gpuprofiles]
    verbs: [list]
  # Whether a pod can run beside its replacement.
  - apiGroups: [""]
    resources: [resourcequotas, services]
    verbs: [list]
  # Whether a replacement would be created, and why one is not.
  - apiGroups: [""]
    resources: [events, limitranges]
    verbs: [list]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets]
    verbs: [get, list]
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [list]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [get, list]
  # Who is in a gang, and how it is stopped.
  - apiGroups: ["batch"]
    resources: ["jobs"]
    verbs: [get, list]
  - apiGroups: ["jobset.x-k8s.io"]
    resources: ["jobsets"]
    verbs: [get, list]
  - apiGroups: ["trainer.kubeflow.org"]
    resources: ["trainjobs"]
    verbs: [get, list]
  - apiGroups: ["kubeflow.org"]
    resources: ["jaxjobs","mpijobs","mxjobs","paddlejobs","pytorchjobs","tfjobs","xgboostjobs"]
    verbs: [get, list]
  - apiGroups: ["ray.io"]
    resources: ["rayclusters","rayjobs"]
    verbs: [get, list]
  - apiGroups: ["leaderworkerset.x-k8s.io"]
    resources: ["leaderworkersets"]
    verbs: [get, list]
  - apiGroups: ["batch.volcano.sh"]
    resources: ["jobs"]
    verbs: [get, list]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [list]
  - apiGroups: [scheduling.k8s.io]
    resources: [podgroups, workloads]
    verbs: [get, list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, storageclasses, volumeattachments]
    verbs: [list]
  # Keeping the caBundle current.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [reberth]
    verbs: [get, patch]
---
# Source: reberth/templates/gangs-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-suspend-gangs
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: ["batch"]
    resources: ["jobs"]
    verbs: [get, list, patch]
  - apiGroups: ["jobset.x-k8s.io"]
    resources: ["jobsets"]
    verbs: [get, list, patch]
  - apiGroups: ["trainer.kubeflow.org"]
    resources: ["trainjobs"]
    verbs: [get, list, patch]
  - apiGroups: ["kubeflow.org"]
    resources: ["jaxjobs","mpijobs","mxjobs","paddlejobs","pytorchjobs","tfjobs","xgboostjobs"]
    verbs: [get, list, patch]
  - apiGroups: ["ray.io"]
    resources: ["rayclusters","rayjobs"]
    verbs: [get, list, patch]
---
# Source: reberth/templates/scheduler-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-extender
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [get, list, watch]
  # Annotating a waiting pod makes the scheduler try it again.
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
  - apiGroups: [reberth.dev]
    resources: [gpuprofiles]
    verbs: [list, watch]
  # Why a pod waits for a faster GPU, and what is wrong with its annotations.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # The GPUs that dynamic resource allocation serves.
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [list, watch]
---
# Source: reberth/templates/user-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-drains-edit
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [reberth.dev]
    resources: [defragpolicies, defrags, nodedrains, noderollouts, repairpolicies]
    verbs: ["get","list","watch","create","update","patch","delete"]
---
# Source: reberth/templates/user-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-drains-view
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [reberth.dev]
    resources: [defragpolicies, defrags, nodedrains, noderollouts, repairpolicies]
    verbs: ["get","list","watch"]
---
# Source: reberth/templates/user-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-gpu-profiles-edit
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [reberth.dev]
    resources: [gpuprofiles]
    verbs: ["get","list","watch","create","update","patch","delete"]
---
# Source: reberth/templates/user-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-gpu-profiles-view
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [reberth.dev]
    resources: [gpuprofiles]
    verbs: ["get","list","watch"]
---
# Source: reberth/templates/controller-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: reberth-controller
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reberth-controller}
subjects:
  - {kind: ServiceAccount, name: reberth-controller, namespace: "reberth-system"}
---
# Source: reberth/templates/gangs-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: reberth-suspend-gangs
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reberth-suspend-gangs}
subjects:
  - {kind: ServiceAccount, name: reberth-controller, namespace: "reberth-system"}
---
# Source: reberth/templates/scheduler-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: reberth-extender
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "reberth-extender"}
subjects:
  - {kind: ServiceAccount, name: reberth-scheduler, namespace: "reberth-system"}
---
# Source: reberth/templates/scheduler-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: reberth-scheduler
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kube-scheduler"}
subjects:
  - {kind: ServiceAccount, name: reberth-scheduler, namespace: "reberth-system"}
---
# Source: reberth/templates/scheduler-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: reberth-volume-scheduler
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:volume-scheduler"}
subjects:
  - {kind: ServiceAccount, name: reberth-scheduler, namespace: "reberth-system"}
---
# Source: reberth/templates/controller-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: reberth-controller
  namespace: "reberth-system"
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
rules:
  # Holds and probes. In every other namespace the controller can only evict.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete]
  # The claims by which holds keep DRA devices.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [create, delete]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/status]
    verbs: [patch]
  # A dry run that tests the guard. No pod has this name.
  - apiGroups: [""]
    resources: [pods/binding]
    resourceNames: [guard-probe]
    verbs: [create]
  # RBAC cannot limit `create` by name, hence two rules for each of these objects.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [reberth-webhook-tls]
    verbs: [get, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [reberth-controller]
    verbs: [get, patch, update]
---
# Source: reberth/templates/scheduler-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: reberth-scheduler
  namespace: "reberth-system"
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [reberth-scheduler]
    verbs: [get, update]
---
# Source: reberth/templates/controller-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: reberth-controller
  namespace: "reberth-system"
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reberth-controller}
subjects:
  - {kind: ServiceAccount, name: reberth-controller, namespace: "reberth-system"}
---
# Source: reberth/templates/scheduler-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: reberth-scheduler
  namespace: "reberth-system"
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reberth-scheduler}
subjects:
  - {kind: ServiceAccount, name: reberth-scheduler, namespace: "reberth-system"}
---
# Source: reberth/templates/webhook-service.yaml
apiVersion: v1
kind: Service
metadata:
  name: reberth-webhook
  namespace: "reberth-system"
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/component: controller
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
---
# Source: reberth/templates/controller-deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reberth-controller
  namespace: "reberth-system"
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: reberth
      app.kubernetes.io/component: controller
  template:
    metadata:
      labels:
        app.kubernetes.io/component: controller
        app.kubernetes.io/name: reberth
    spec:
      serviceAccountName: reberth-controller
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: reberth
                    app.kubernetes.io/component: controller
      containers:
        - name: controller
          image: "reberth:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [reberth-controller]
          args:
            - --namespace=reberth-system
            - --host=0.0.0.0
            - --port=8080
            - --webhook-port=9443
            - --identity=$(POD_NAME)
            - --max-draining-nodes=0
            - --gangs=Refuse
            - --gpu-model-label=nvidia.com/gpu.product
            - --gpu-resource=nvidia.com/gpu
            - --hold-image=registry.k8s.io/pause:3.10
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: http, containerPort: 8080}
            - {name: webhook, containerPort: 9443}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # The API server goes on calling a replica until it learns that the endpoint is gone.
            preStop:
              sleep: {seconds: 3}
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # Python loads a TLS key only from a file.
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 8Mi}
---
# Source: reberth/templates/scheduler-deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reberth-scheduler
  namespace: "reberth-system"
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: reberth
      app.kubernetes.io/component: scheduler
  template:
    metadata:
      labels:
        app.kubernetes.io/component: scheduler
        app.kubernetes.io/name: reberth
      annotations:
        # kube-scheduler reads its configuration once.
        checksum/config: "f2ba14e60ad46541451faecdce7b1fe2339d4d23e3825c643f194224dfc56deb"
    spec:
      serviceAccountName: reberth-scheduler
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: reberth
                    app.kubernetes.io/component: scheduler
      containers:
        - name: scheduler
          image: "registry.k8s.io/kube-scheduler:v1.34.3"
          imagePullPolicy: IfNotPresent
          command: [kube-scheduler]
          args:
            - --config=/etc/reberth/config.yaml
            # Its port then takes tokens only, and it needs no role in kube-system.
            - --authentication-skip-lookup=true
          ports:
            - {name: https, containerPort: 10259}
          livenessProbe:
            httpGet: {path: /livez, port: https, scheme: HTTPS}
            initialDelaySeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/reberth, readOnly: true}
        # On loopback, since whoever reaches it can bind pods. Not an init-container sidecar: one that
        # failed to start would keep the scheduler from the pods that need no GPU.
        - name: extender
          image: "reberth:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [reberth-extender]
          args:
            - --port=8888
            # Probes and metrics only.
            - --metrics-host=0.0.0.0
            - --metrics-port=8080
            - --namespace=reberth-system
            - --strategy=best-fit
            - --gpu-model-label=nvidia.com/gpu.product
            - --gpu-resource=nvidia.com/gpu
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            initialDelaySeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: config
          configMap: {name: reberth-scheduler}
---
# Source: reberth/templates/webhook-configuration.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: reberth
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
    # Or AKS rewrites the namespace selectors: Argo CD sees drift, and Helm 4 cannot upgrade.
    admissions.enforcer/disabled: "true"
webhooks:
  # Gates the new pods of a workload that has a move in flight.
  - name: gate.reberth.dev
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kube-public","kube-node-lease","reberth-system"]
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: reberth-webhook
        namespace: "reberth-system"
        port: 443
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: None
    reinvocationPolicy: IfNeeded
  # Answers the dry runs with which the controller checks the gate before each eviction.
  - name: probe.reberth.dev
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: "reberth-system"
    objectSelector:
      matchExpressions:
        - {key: reberth.dev/probe, operator: Exists}
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: reberth-webhook
        namespace: "reberth-system"
        port: 443
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: None
    reinvocationPolicy: IfNeeded
  # Sends the GPU pods of a labelled namespace to Reberth's scheduler.
  - name: route.reberth.dev
    namespaceSelector:
      matchLabels:
        reberth.dev/schedule: "true"
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kube-public","kube-node-lease","reberth-system"]
    matchConditions:
      - name: asks-for-gpus
        expression: >-
          (object.spec.containers + object.spec.?initContainers.orValue([])).exists(c,
          ["nvidia.com/gpu"].exists(gpu, c.?resources.?limits[?gpu].orValue('0') != '0'))
          || (size(object.spec.?resourceClaims.orValue([])) > 0
          && !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'DaemonSet'))
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: reberth-webhook
        namespace: "reberth-system"
        port: 443
        path: /route
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: None
    reinvocationPolicy: IfNeeded
---
# Source: reberth/templates/fence-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: reberth-fence
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods]}
  validations:
    # Whoever may patch nodes could lift the fence anyway.
    - expression: >-
        object.spec.?tolerations.orValue([]).all(t,
        t.?key.orValue('') != 'reberth.dev/fence' || t in oldObject.spec.?tolerations.orValue([])) ||
        authorizer.group('').resource('nodes').check('patch').allowed()
      message: Only Reberth lets a pod through a fence. Leave out the toleration of reberth.dev/fence.
      reason: Forbidden
---
# Source: reberth/templates/guard-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: reberth-guard
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
spec:
  # A fault in this policy must not stop all scheduling. The controller tests it before each use.
  failurePolicy: Ignore
  paramKind: {apiVersion: v1, kind: Node}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [bindings, pods/binding]}
  matchConditions:
    - name: to-this-node
      expression: object.target.name == params.metadata.name
    # The controller and the cleanup Job may have nowhere else to run, and only they lift a guard.
    - name: not-reberth
      expression: >-
        !(request.namespace == 'reberth-system' && object.metadata.name.startsWith('reberth-'))
    # CEL has no clock, but the API server stamps the Binding's managedFields with the time of the request.
    - name: not-expired
      expression: >-
        object.metadata.?managedFields.orValue([]).all(entry,
        timestamp(entry.time) <= timestamp(params.metadata.annotations['reberth.dev/guard-expires']))
  validations:
    # An entry is namespace/name=uid. A Binding need not have the UID.
    - expression: >-
        params.metadata.?annotations[?'reberth.dev/guard-allows'].orValue('').split(' ').exists(entry,
        entry.startsWith(request.namespace + '/' + object.metadata.name + '=' + object.metadata.?uid.orValue('')))
      messageExpression: >-
        'Reberth keeps room on ' + params.metadata.name + ' for a pod that is being moved (guard ' +
        params.metadata.labels['reberth.dev/guard'] + '). Try again in a few seconds.'
      reason: Forbidden
---
# Source: reberth/templates/guard-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: reberth-guard-node-name
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: v1, kind: Node}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  matchConditions:
    - name: to-this-node
      expression: object.spec.?nodeName.orValue('') == params.metadata.name
    # Once the fence is lifted the room is filled again, and the kubelet turns away what does not fit.
    - name: fenced
      expression: params.spec.?taints.orValue([]).exists(taint, taint.key == 'reberth.dev/fence')
    - name: not-expired
      expression: >-
        timestamp(object.metadata.creationTimestamp) <=
        timestamp(params.metadata.annotations['reberth.dev/guard-expires'])
  validations:
    # A pod that requests nothing may be setting up the replacement's volume. Whoever may patch nodes could lift the guard.
    - expression: >-
        ([dyn(object.spec)] + object.spec.containers + object.spec.?initContainers.orValue([]))
        .all(part, size(part.?resources.?requests.orValue({})) == 0) ||
        authorizer.group('').resource('nodes').check('patch').allowed()
      messageExpression: >-
        'Reberth keeps room on ' + params.metadata.name + ' for a pod that is being moved. ' +
        'Leave out nodeName, or try again later.'
      reason: Forbidden
---
# Source: reberth/templates/guard-policy.yaml
# A scheduler allocates a pod's claims before it posts the Binding, and they stay allocated if that is denied.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: reberth-guard-devices
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: v1, kind: Node}
  matchConstraints:
    resourceRules:
      - {apiGroups: [resource.k8s.io], apiVersions: ["*"], operations: [UPDATE], resources: [resourceclaims/status]}
  matchConditions:
    - name: allocates-on-this-node
      expression: >-
        !oldObject.?status.?allocation.hasValue() &&
        object.?status.?allocation.?nodeSelector.?nodeSelectorTerms.orValue([]).exists(term,
        term.?matchFields.orValue([]).exists(field, params.metadata.name in field.values))
    # The controller allocates for no pod. A scheduler does, also for a hold that waits for a new node.
    - name: not-the-controller
      expression: >-
        request.namespace != 'reberth-system' || size(object.status.?reservedFor.orValue([])) > 0
    - name: not-expired
      expression: >-
        object.metadata.?managedFields.orValue([]).all(entry,
        timestamp(entry.time) <= timestamp(params.metadata.annotations['reberth.dev/guard-expires']))
  validations:
    - expression: >-
        object.status.?reservedFor.orValue([]).exists(pod,
        (request.namespace + '/' + pod.name + '=' + pod.uid) in
        params.metadata.?annotations[?'reberth.dev/guard-allows'].orValue('').split(' '))
      messageExpression: >-
        'Reberth keeps the devices of ' + params.metadata.name + ' for a pod that is being moved. ' +
        'Try again in a few seconds.'
      reason: Forbidden
---
# Source: reberth/templates/suspension-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: reberth-suspension
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: ["batch"]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: ["jobs"]
      - apiGroups: ["jobset.x-k8s.io"]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: ["jobsets"]
      - apiGroups: ["trainer.kubeflow.org"]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: ["trainjobs"]
      - apiGroups: ["kubeflow.org"]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: ["jaxjobs","mpijobs","mxjobs","paddlejobs","pytorchjobs","tfjobs","xgboostjobs"]
      - apiGroups: ["ray.io"]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: ["rayclusters","rayjobs"]
  matchConditions:
    # Only with multiCluster.enabled may it patch a Job's status, and then it changes more of a Job.
    - name: by-the-controller
      expression: >-
        request.userInfo.username == 'system:serviceaccount:reberth-system:reberth-controller' &&
        !(request.resource.group == 'batch' &&
        authorizer.group('batch').resource('jobs').subresource('status').check('patch').allowed())
  variables:
    - {name: newLabels, expression: "dyn(object).metadata.?labels.orValue({})"}
    - {name: oldLabels, expression: "dyn(oldObject).metadata.?labels.orValue({})"}
  validations:
    - expression: >-
        variables.newLabels.all(k, k == 'reberth.dev/suspended-by' || k in variables.oldLabels && variables.newLabels[k] == variables.oldLabels[k]) && variables.oldLabels.all(k, k == 'reberth.dev/suspended-by' || k in variables.newLabels)
        && dyn(object).metadata.?annotations.orValue(null) == dyn(oldObject).metadata.?annotations.orValue(null)
        && dyn(object).metadata.?ownerReferences.orValue(null) == dyn(oldObject).metadata.?ownerReferences.orValue(null)
        && dyn(object).metadata.?finalizers.orValue(null) == dyn(oldObject).metadata.?finalizers.orValue(null)
        && dyn(object).?status.orValue(null) == dyn(oldObject).?status.orValue(null)
      message: "Reberth may change only the suspend field and the label reberth.dev/suspended-by. If a mutating webhook changes more, set the chart's drain.restrictSuspension to false."
      reason: Forbidden
    - expression: >-
        request.resource.group != 'batch' || !(request.resource.resource in ["jobs"]) ||
        dyn(object)[?'spec'].orValue({}).all(k, k == 'suspend' || k in dyn(oldObject)[?'spec'].orValue({}) && dyn(object)[?'spec'].orValue({})[k] == dyn(oldObject)[?'spec'].orValue({})[k]) && dyn(oldObject)[?'spec'].orValue({}).all(k, k == 'suspend' || k in dyn(object)[?'spec'].orValue({}))
      message: "Reberth may change only the suspend field and the label reberth.dev/suspended-by. If a mutating webhook changes more, set the chart's drain.restrictSuspension to false."
      reason: Forbidden
    - expression: >-
        request.resource.group != 'jobset.x-k8s.io' || !(request.resource.resource in ["jobsets"]) ||
        dyn(object)[?'spec'].orValue({}).all(k, k == 'suspend' || k in dyn(oldObject)[?'spec'].orValue({}) && dyn(object)[?'spec'].orValue({})[k] == dyn(oldObject)[?'spec'].orValue({})[k]) && dyn(oldObject)[?'spec'].orValue({}).all(k, k == 'suspend' || k in dyn(object)[?'spec'].orValue({}))
      message: "Reberth may change only the suspend field and the label reberth.dev/suspended-by. If a mutating webhook changes more, set the chart's drain.restrictSuspension to false."
      reason: Forbidden
    - expression: >-
        request.resource.group != 'trainer.kubeflow.org' || !(request.resource.resource in ["trainjobs"]) ||
        dyn(object)[?'spec'].orValue({}).all(k, k == 'suspend' || k in dyn(oldObject)[?'spec'].orValue({}) && dyn(object)[?'spec'].orValue({})[k] == dyn(oldObject)[?'spec'].orValue({})[k]) && dyn(oldObject)[?'spec'].orValue({}).all(k, k == 'suspend' || k in dyn(object)[?'spec'].orValue({}))
      message: "Reberth may change only the suspend field and the label reberth.dev/suspended-by. If a mutating webhook changes more, set the chart's drain.restrictSuspension to false."
      reason: Forbidden
    - expression: >-
        request.resource.group != 'kubeflow.org' || !(request.resource.resource in ["jaxjobs","mpijobs","mxjobs","paddlejobs","pytorchjobs","tfjobs","xgboostjobs"]) ||
        dyn(object)[?'spec'].orValue({}).all(k, k == 'runPolicy' || k in dyn(oldObject)[?'spec'].orValue({}) && dyn(object)[?'spec'].orValue({})[k] == dyn(oldObject)[?'spec'].orValue({})[k]) && dyn(oldObject)[?'spec'].orValue({}).all(k, k == 'runPolicy' || k in dyn(object)[?'spec'].orValue({}))
        && dyn(object)[?'spec'][?'runPolicy'].orValue({}).all(k, k == 'suspend' || k in dyn(oldObject)[?'spec'][?'runPolicy'].orValue({}) && dyn(object)[?'spec'][?'runPolicy'].orValue({})[k] == dyn(oldObject)[?'spec'][?'runPolicy'].orValue({})[k]) && dyn(oldObject)[?'spec'][?'runPolicy'].orValue({}).all(k, k == 'suspend' || k in dyn(object)[?'spec'][?'runPolicy'].orValue({}))
      message: "Reberth may change only the suspend field and the label reberth.dev/suspended-by. If a mutating webhook changes more, set the chart's drain.restrictSuspension to false."
      reason: Forbidden
    - expression: >-
        request.resource.group != 'ray.io' || !(request.resource.resource in ["rayclusters","rayjobs"]) ||
        dyn(object)[?'spec'].orValue({}).all(k, k == 'suspend' || k in dyn(oldObject)[?'spec'].orValue({}) && dyn(object)[?'spec'].orValue({})[k] == dyn(oldObject)[?'spec'].orValue({})[k]) && dyn(oldObject)[?'spec'].orValue({}).all(k, k == 'suspend' || k in dyn(object)[?'spec'].orValue({}))
      message: "Reberth may change only the suspend field and the label reberth.dev/suspended-by. If a mutating webhook changes more, set the chart's drain.restrictSuspension to false."
      reason: Forbidden
---
# Source: reberth/templates/fence-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: reberth-fence
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: reberth-fence
  validationActions: [Deny]
---
# Source: reberth/templates/guard-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: reberth-guard
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: reberth-guard
  validationActions: [Deny]
  paramRef:
    selector:
      matchExpressions:
        - {key: reberth.dev/guard, operator: Exists}
    parameterNotFoundAction: Allow
---
# Source: reberth/templates/guard-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: reberth-guard-node-name
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: reberth-guard-node-name
  validationActions: [Deny]
  paramRef:
    selector:
      matchExpressions:
        - {key: reberth.dev/guard, operator: Exists}
    parameterNotFoundAction: Allow
---
# Source: reberth/templates/guard-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: reberth-guard-devices
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: reberth-guard-devices
  validationActions: [Deny]
  paramRef:
    selector:
      matchExpressions:
        - {key: reberth.dev/guard, operator: Exists}
    parameterNotFoundAction: Allow
---
# Source: reberth/templates/suspension-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: reberth-suspension
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: reberth-suspension
  validationActions: [Deny]
