# Recorded from the release 2b5d73a. Do not edit.
apiVersion: reberth.dev/v1alpha1
kind: NodeDrain
metadata: {creationTimestamp: '2026-12-25T13:18:59Z', generation: 1, name: failed, resourceVersion: '1264', uid: b2ac62a9-0935-4687-99d6-21c107796608}
spec:
  allowPartial: false
  capacity: Existing
  cordon: WhenPlanned
  deleteEmptyDirData: false
  dryRun: false
  maxExtraMoves: 0
  moveStrategy: EvictFirst
  nodeNames: [failed]
  objective: BestFit
  onDelete: KeepCordon
  podReadyTimeout: 5s
  targets:
    required:
      matchLabels: {kubernetes.io/hostname: target}
  unmanagedPods: Refuse
  whenBlocked: Refuse
status:
  avoidedNodes: []
  blockers:
  - {message: 'has a replacement, db-1 on target, that is not Ready after 5 s. Fix it, or raise podReadyTimeout.',
    namespace: team-ml, pod: db-1, reason: ReplacementNotReady}
  conditions:
  - {lastTransitionTime: '2026-12-25T13:18:59Z', message: Every pod has somewhere to go, observedGeneration: 1,
    reason: PlanFound, status: 'True', type: Planned}
  - {lastTransitionTime: '2026-12-25T13:19:06Z', message: '', observedGeneration: 1, reason: Released, status: 'False',
    type: Reserved}
  - {lastTransitionTime: '2026-12-25T13:18:59Z', message: 'team-ml/db-1 has a replacement, db-1 on target, that
      is not Ready after 5 s. Fix it, or raise podReadyTimeout.', observedGeneration: 1, reason: ReplacementNotReady,
    status: 'False', type: Drained}
  - {lastTransitionTime: '2026-12-25T13:18:59Z', message: 1 pods have no Ready replacement, observedGeneration: 1,
    reason: NotReady, status: 'False', type: WorkloadsReady}
  failure: {message: 'has a replacement, db-1 on target, that is not Ready after 5 s. Fix it, or raise podReadyTimeout.',
    namespace: team-ml, pod: db-1, reason: ReplacementNotReady}
  fencedNodes: []
  finishedAt: '2026-12-25T13:19:06Z'
  message: 'Stopped after 1 evictions: team-ml/db-1 has a replacement, db-1 on target, that is not Ready after 5
    s. Fix it, or raise podReadyTimeout.'
  moves:
  - {action: Move, landedOn: target, message: 'has a replacement, db-1 on target, that is not Ready after 5 s. Fix
      it, or raise podReadyTimeout.', namespace: team-ml, owner: StatefulSet/db, pod: db-1, replacement: db-1, replacementUid: 2f7c4c13-23fa-42d5-9bbd-368cb8535c9b,
    sequence: 1, sourceNode: failed, startedAt: '2026-12-25T13:19:00Z', state: Failed, targetNode: target, uid: 201753d8-fe55-40c8-a0a8-65897244b0c5,
    wasReady: true, workload: StatefulSet/db}
  - {action: Move, namespace: team-ml, owner: StatefulSet/db, pod: db-0, sequence: 1, sourceNode: failed, state: Cancelled,
    targetNode: target, uid: 7530059e-1278-4df3-b9d9-6412be159a5c, wasReady: true, workload: StatefulSet/db}
  nodes:
  - {name: failed, uid: ef680543-4d13-458c-b851-d09260fdecea}
  observedGeneration: 1
  phase: Failed
  plans: 1
  progress: 0/2
  startedAt: '2026-12-25T13:18:59Z'
  warnings: []
---
apiVersion: reberth.dev/v1alpha1
kind: NodeDrain
metadata: {creationTimestamp: '2026-12-25T13:18:56Z', generation: 1, name: partiallydrained, resourceVersion: '1207',
  uid: 152f5676-bfd7-45ec-bb28-e9f4df3d86d7}
spec:
  allowPartial: true
  capacity: Existing
  cordon: WhenPlanned
  deleteEmptyDirData: false
  dryRun: false
  maxExtraMoves: 0
  moveStrategy: EvictFirst
  nodeNames: [partly]
  objective: BestFit
  onDelete: KeepCordon
  podReadyTimeout: 10m
  targets:
    required:
      matchLabels: {kubernetes.io/hostname: target}
  unmanagedPods: Refuse
  whenBlocked: Refuse
status:
  avoidedNodes: []
  blockers:
  - {message: 'needs 8 GPUs; the most free on a node that it may use once the other pods have theirs is 3 (target).
      Add a node, or free some room.', namespace: team-ml, pod: huge-6878ccdf64-rrljz, reason: InsufficientGPU}
  conditions:
  - {lastTransitionTime: '2026-12-25T13:18:56Z', message: 1 must stay, observedGeneration: 1, reason: PartialPlanFound,
    status: 'True', type: Planned}
  - {lastTransitionTime: '2026-12-25T13:18:57Z', message: Room is held for every pod, observedGeneration: 1, reason: RoomHeld,
    status: 'True', type: Reserved}
  - {lastTransitionTime: '2026-12-25T13:18:56Z', message: 'partly is cordoned, but not empty; 1 pod moved. team-ml/huge-6878ccdf64-rrljz
      needs 8 GPUs; the most free on a node that it may use once the other pods have theirs is 3 (target). Add a
      node, or free some room.', observedGeneration: 1, reason: PodsRemain, status: 'False', type: Drained}
  - {lastTransitionTime: '2026-12-25T13:18:58Z', message: '', observedGeneration: 1, reason: Ready, status: 'True',
    type: WorkloadsReady}
  fencedNodes: []
  finishedAt: '2026-12-25T13:18:58Z'
  message: partly is cordoned, but not empty; 1 pod moved. team-ml/huge-6878ccdf64-rrljz needs 8 GPUs; the most
    free on a node that it may use once the other pods have theirs is 3 (target). Add a node, or free some room.
  moves:
  - {action: Move, landedOn: target, namespace: team-ml, owner: ReplicaSet/light-d9f6b4769, pod: light-d9f6b4769-8v5g8,
    replacement: light-d9f6b4769-7xvs7, replacementUid: a4c425b4-e3f8-4f5f-b26d-591883648e65, sourceNode: partly,
    startedAt: '2026-12-25T13:18:57Z', state: Done, targetNode: target, uid: 05f70e50-65a1-47f8-8dd8-eacd0c062b5e,
    wasReady: true, workload: Deployment/light}
  nodes:
  - {name: partly, uid: 6f085c77-a2df-429c-97da-de4db1bc33a4}
  observedGeneration: 1
  optimal: true
  phase: PartiallyDrained
  plans: 1
  progress: 1/1
  startedAt: '2026-12-25T13:18:56Z'
  warnings: []
---
apiVersion: reberth.dev/v1alpha1
kind: NodeDrain
metadata: {creationTimestamp: '2026-12-25T13:18:53Z', generation: 1, name: previewed, resourceVersion: '1105', uid: f5663156-b3cc-47b3-b02b-00e68eb7d4a5}
spec:
  allowPartial: false
  capacity: Existing
  cordon: WhenPlanned
  deleteEmptyDirData: false
  dryRun: true
  maxExtraMoves: 0
  moveStrategy: EvictFirst
  nodeNames: [drained]
  objective: BestFit
  onDelete: KeepCordon
  podReadyTimeout: 10m
  targets:
    required:
      matchLabels: {kubernetes.io/hostname: target}
  unmanagedPods: Refuse
  whenBlocked: Refuse
status:
  avoidedNodes: []
  blockers: []
  conditions:
  - {lastTransitionTime: '2026-12-25T13:18:53Z', message: Every pod has somewhere to go, observedGeneration: 1,
    reason: PlanFound, status: 'True', type: Planned}
  - {lastTransitionTime: '2026-12-25T13:18:53Z', message: '', observedGeneration: 1, reason: DryRun, status: 'False',
    type: Drained}
  fencedNodes: []
  message: A drain would move 1 pod
  moves:
  - {action: Move, namespace: team-ml, owner: ReplicaSet/web-5d7cc85d55, pod: web-5d7cc85d55-8dgtv, sourceNode: drained,
    state: Planned, targetNode: target, uid: aa23ab3d-1c48-4c69-ac86-118f1f5f2bbe, workload: Deployment/web}
  nodes:
  - {name: drained, uid: 70ff2b19-8c9b-4138-a0a9-2c869b661bd4}
  observedGeneration: 1
  phase: Previewed
  plans: 0
  progress: 0/1
  warnings: []
---
apiVersion: reberth.dev/v1alpha1
kind: NodeDrain
metadata: {creationTimestamp: '2026-12-25T13:18:53Z', generation: 1, name: refused, resourceVersion: '1109', uid: a628aecd-13a4-41db-b4d2-fa3c1dcd816e}
spec:
  allowPartial: false
  capacity: Existing
  cordon: WhenPlanned
  deleteEmptyDirData: false
  dryRun: false
  maxExtraMoves: 0
  moveStrategy: EvictFirst
  nodeNames: [partly]
  objective: BestFit
  onDelete: KeepCordon
  podReadyTimeout: 10m
  targets:
    required:
      matchLabels: {kubernetes.io/hostname: target}
  unmanagedPods: Refuse
  whenBlocked: Refuse
status:
  avoidedNodes: []
  blockers:
  - {message: 'needs 8 GPUs; the most free on a node that it may use is 4 (target). Add a node, or free some room.',
    namespace: team-ml, pod: huge-6878ccdf64-rrljz, reason: InsufficientGPU}
  conditions:
  - {lastTransitionTime: '2026-12-25T13:18:53Z', message: 'team-ml/huge-6878ccdf64-rrljz needs 8 GPUs; the most
      free on a node that it may use is 4 (target). Add a node, or free some room.', observedGeneration: 1, reason: InsufficientGPU,
    status: 'False', type: Planned}
  - {lastTransitionTime: '2026-12-25T13:18:53Z', message: '', observedGeneration: 1, reason: NotPlanned, status: 'False',
    type: Reserved}
  - {lastTransitionTime: '2026-12-25T13:18:53Z', message: 'team-ml/huge-6878ccdf64-rrljz needs 8 GPUs; the most
      free on a node that it may use is 4 (target). Add a node, or free some room.', observedGeneration: 1, reason: InsufficientGPU,
    status: 'False', type: Drained}
  - {lastTransitionTime: '2026-12-25T13:18:53Z', message: '', observedGeneration: 1, reason: Ready, status: 'True',
    type: WorkloadsReady}
  failure: {message: 'needs 8 GPUs; the most free on a node that it may use is 4 (target). Add a node, or free some
      room.', namespace: team-ml, pod: huge-6878ccdf64-rrljz, reason: InsufficientGPU}
  fencedNodes: []
  finishedAt: '2026-12-25T13:18:53Z'
  message: team-ml/huge-6878ccdf64-rrljz needs 8 GPUs; the most free on a node that it may use is 4 (target). Add
    a node, or free some room.
  moves: []
  nodes:
  - {name: partly, uid: 6f085c77-a2df-429c-97da-de4db1bc33a4}
  observedGeneration: 1
  phase: Refused
  plans: 0
  warnings: []
---
apiVersion: reberth.dev/v1alpha1
kind: NodeDrain
metadata:
  creationTimestamp: '2026-12-25T13:18:53Z'
  finalizers: [reberth.dev/release]
  generation: 1
  name: succeeded
  resourceVersion: '1156'
  uid: 6c25e2c9-b478-4b0e-bdcc-4876fc55e35a
spec:
  allowPartial: false
  capacity: Existing
  cordon: WhenPlanned
  deleteEmptyDirData: false
  dryRun: false
  maxExtraMoves: 0
  moveStrategy: EvictFirst
  nodeNames: [drained]
  objective: BestFit
  onDelete: Uncordon
  podReadyTimeout: 10m
  targets:
    required:
      matchLabels: {kubernetes.io/hostname: target}
  unmanagedPods: Refuse
  whenBlocked: Refuse
status:
  avoidedNodes: []
  blockers: []
  conditions:
  - {lastTransitionTime: '2026-12-25T13:18:53Z', message: Every pod has somewhere to go, observedGeneration: 1,
    reason: PlanFound, status: 'True', type: Planned}
  - {lastTransitionTime: '2026-12-25T13:18:54Z', message: Room is held for every pod, observedGeneration: 1, reason: RoomHeld,
    status: 'True', type: Reserved}
  - {lastTransitionTime: '2026-12-25T13:18:56Z', message: drained is drained and cordoned; 1 pod moved, observedGeneration: 1,
    reason: Drained, status: 'True', type: Drained}
  - {lastTransitionTime: '2026-12-25T13:18:56Z', message: '', observedGeneration: 1, reason: Ready, status: 'True',
    type: WorkloadsReady}
  fencedNodes: []
  finishedAt: '2026-12-25T13:18:56Z'
  message: drained is drained and cordoned; 1 pod moved
  moves:
  - {action: Move, landedOn: target, namespace: team-ml, owner: ReplicaSet/web-5d7cc85d55, pod: web-5d7cc85d55-8dgtv,
    replacement: web-5d7cc85d55-jzpb4, replacementUid: c03b1c96-68b2-45ae-9c5e-653a786ec2aa, sourceNode: drained,
    startedAt: '2026-12-25T13:18:54Z', state: Done, targetNode: target, uid: aa23ab3d-1c48-4c69-ac86-118f1f5f2bbe,
    wasReady: true, workload: Deployment/web}
  nodes:
  - {name: drained, uid: 70ff2b19-8c9b-4138-a0a9-2c869b661bd4}
  observedGeneration: 1
  phase: Succeeded
  plans: 1
  progress: 1/1
  startedAt: '2026-12-25T13:18:53Z'
  warnings: []
---
apiVersion: reberth.dev/v1alpha1
kind: GpuProfile
metadata: {creationTimestamp: '2026-12-25T13:18:53Z', generation: 1, name: web, namespace: team-ml, resourceVersion: '1101',
  uid: 48347f10-6d5f-4124-9d0a-93f34711695a}
spec:
  podSelector:
    matchLabels: {app: web}
  speeds: {A100: 1, H100: 2.5}
---
apiVersion: v1
kind: Node
metadata:
  name: drained
  uid: 70ff2b19-8c9b-4138-a0a9-2c869b661bd4
  resourceVersion: '1155'
  creationTimestamp: '2026-12-25T13:18:51Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: drained, kubernetes.io/os: linux}
  annotations: {reberth.dev/cordoned-by: 6c25e2c9-b478-4b0e-bdcc-4876fc55e35a}
  managedFields:
  - manager: reberth
    operation: Update
    apiVersion: v1
    time: '2026-12-25T13:18:53Z'
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:reberth.dev/cordoned-by: {}
      f:spec:
        f:unschedulable: {}
spec:
  unschedulable: true
  taints:
  - {key: node.kubernetes.io/unschedulable, effect: NoSchedule, timeAdded: '2026-12-25T13:18:53Z'}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '1', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '1', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:18:51Z', lastTransitionTime: '2026-12-25T13:18:51Z',
    reason: KubeletReady}
  daemonEndpoints:
    kubeletEndpoint: {Port: 0}
  nodeInfo: {machineID: '', systemUUID: '', bootID: '', kernelVersion: '', osImage: '', containerRuntimeVersion: '',
    kubeletVersion: '', kubeProxyVersion: '', operatingSystem: '', architecture: ''}
---
apiVersion: v1
kind: Node
metadata:
  name: failed
  uid: ef680543-4d13-458c-b851-d09260fdecea
  resourceVersion: '1261'
  creationTimestamp: '2026-12-25T13:18:51Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: failed, kubernetes.io/os: linux}
spec: {}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:18:51Z', lastTransitionTime: '2026-12-25T13:18:51Z',
    reason: KubeletReady}
  daemonEndpoints:
    kubeletEndpoint: {Port: 0}
  nodeInfo: {machineID: '', systemUUID: '', bootID: '', kernelVersion: '', osImage: '', containerRuntimeVersion: '',
    kubeletVersion: '', kubeProxyVersion: '', operatingSystem: '', architecture: ''}
---
apiVersion: v1
kind: Node
metadata:
  name: partly
  uid: 6f085c77-a2df-429c-97da-de4db1bc33a4
  resourceVersion: '1204'
  creationTimestamp: '2026-12-25T13:18:51Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: partly, kubernetes.io/os: linux}
  annotations: {reberth.dev/cordoned-by: 152f5676-bfd7-45ec-bb28-e9f4df3d86d7}
  managedFields:
  - manager: reberth
    operation: Update
    apiVersion: v1
    time: '2026-12-25T13:18:56Z'
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:reberth.dev/cordoned-by: {}
      f:spec:
        f:unschedulable: {}
spec:
  unschedulable: true
  taints:
  - {key: node.kubernetes.io/unschedulable, effect: NoSchedule, timeAdded: '2026-12-25T13:18:56Z'}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '8', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '8', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:18:51Z', lastTransitionTime: '2026-12-25T13:18:51Z',
    reason: KubeletReady}
  daemonEndpoints:
    kubeletEndpoint: {Port: 0}
  nodeInfo: {machineID: '', systemUUID: '', bootID: '', kernelVersion: '', osImage: '', containerRuntimeVersion: '',
    kubeletVersion: '', kubeProxyVersion: '', operatingSystem: '', architecture: ''}
---
apiVersion: v1
kind: Node
metadata:
  name: target
  uid: f17da0e6-4588-4907-9a45-c6f1655830dc
  resourceVersion: '1251'
  creationTimestamp: '2026-12-25T13:18:51Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: target, kubernetes.io/os: linux}
spec: {}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '4', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '4', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:18:51Z', lastTransitionTime: '2026-12-25T13:18:51Z',
    reason: KubeletReady}
  daemonEndpoints:
    kubeletEndpoint: {Port: 0}
  nodeInfo: {machineID: '', systemUUID: '', bootID: '', kernelVersion: '', osImage: '', containerRuntimeVersion: '',
    kubeletVersion: '', kubeProxyVersion: '', operatingSystem: '', architecture: ''}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: huge
  namespace: team-ml
  uid: 402b3393-b79d-467e-9fff-6d7870abe365
  resourceVersion: '1067'
  generation: 1
  creationTimestamp: '2026-12-25T13:18:51Z'
  annotations: {deployment.kubernetes.io/revision: '1'}
spec:
  replicas: 1
  selector:
    matchLabels: {app: huge}
  template:
    metadata:
      labels: {app: huge}
    spec:
      containers:
      - name: main
        image: example.invalid/stand-in
        resources:
          limits: {nvidia.com/gpu: '8'}
          requests: {nvidia.com/gpu: '8'}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        imagePullPolicy: Always
      restartPolicy: Always
      terminationGracePeriodSeconds: 30
      dnsPolicy: ClusterFirst
      automountServiceAccountToken: false
      securityContext: {}
      schedulerName: default-scheduler
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 25%, maxSurge: 25%}
  revisionHistoryLimit: 10
  progressDeadlineSeconds: 600
status:
  observedGeneration: 1
  replicas: 1
  updatedReplicas: 1
  readyReplicas: 1
  availableReplicas: 1
  conditions:
  - {type: Available, status: 'True', lastUpdateTime: '2026-12-25T13:18:52Z', lastTransitionTime: '2026-12-25T13:18:52Z',
    reason: MinimumReplicasAvailable, message: Deployment has minimum availability.}
  - {type: Progressing, status: 'True', lastUpdateTime: '2026-12-25T13:18:52Z', lastTransitionTime: '2026-12-25T13:18:52Z',
    reason: NewReplicaSetAvailable, message: ReplicaSet "huge-6878ccdf64" has successfully progressed.}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: light
  namespace: team-ml
  uid: b04a157c-f582-4c04-8618-274faf436438
  resourceVersion: '1203'
  generation: 1
  creationTimestamp: '2026-12-25T13:18:52Z'
  annotations: {deployment.kubernetes.io/revision: '1'}
spec:
  replicas: 1
  selector:
    matchLabels: {app: light}
  template:
    metadata:
      labels: {app: light}
    spec:
      containers:
      - name: main
        image: example.invalid/stand-in
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        imagePullPolicy: Always
      restartPolicy: Always
      terminationGracePeriodSeconds: 30
      dnsPolicy: ClusterFirst
      automountServiceAccountToken: false
      securityContext: {}
      schedulerName: default-scheduler
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 25%, maxSurge: 25%}
  revisionHistoryLimit: 10
  progressDeadlineSeconds: 600
status:
  observedGeneration: 1
  replicas: 1
  updatedReplicas: 1
  readyReplicas: 1
  availableReplicas: 1
  conditions:
  - {type: Progressing, status: 'True', lastUpdateTime: '2026-12-25T13:18:52Z', lastTransitionTime: '2026-12-25T13:18:52Z',
    reason: NewReplicaSetAvailable, message: ReplicaSet "light-d9f6b4769" has successfully progressed.}
  - {type: Available, status: 'True', lastUpdateTime: '2026-12-25T13:18:58Z', lastTransitionTime: '2026-12-25T13:18:58Z',
    reason: MinimumReplicasAvailable, message: Deployment has minimum availability.}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: team-ml
  uid: a2cec128-8772-47a5-94b7-960dfd25c71c
  resourceVersion: '1154'
  generation: 1
  creationTimestamp: '2026-12-25T13:18:51Z'
  annotations: {deployment.kubernetes.io/revision: '1'}
spec:
  replicas: 1
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: main
        image: example.invalid/stand-in
        resources:
          limits: {nvidia.com/gpu: '1'}
          requests: {nvidia.com/gpu: '1'}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        imagePullPolicy: Always
      restartPolicy: Always
      terminationGracePeriodSeconds: 30
      dnsPolicy: ClusterFirst
      automountServiceAccountToken: false
      securityContext: {}
      schedulerName: default-scheduler
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 25%, maxSurge: 25%}
  revisionHistoryLimit: 10
  progressDeadlineSeconds: 600
status:
  observedGeneration: 1
  replicas: 1
  updatedReplicas: 1
  readyReplicas: 1
  availableReplicas: 1
  conditions:
  - {type: Progressing, status: 'True', lastUpdateTime: '2026-12-25T13:18:51Z', lastTransitionTime: '2026-12-25T13:18:51Z',
    reason: NewReplicaSetAvailable, message: ReplicaSet "web-5d7cc85d55" has successfully progressed.}
  - {type: Available, status: 'True', lastUpdateTime: '2026-12-25T13:18:56Z', lastTransitionTime: '2026-12-25T13:18:56Z',
    reason: MinimumReplicasAvailable, message: Deployment has minimum availability.}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: huge-6878ccdf64
  namespace: team-ml
  uid: d980f5b7-5f03-467b-8076-e9d0566599e4
  resourceVersion: '1064'
  generation: 1
  creationTimestamp: '2026-12-25T13:18:52Z'
  labels: {app: huge, pod-template-hash: 6878ccdf64}
  annotations: {deployment.kubernetes.io/desired-replicas: '1', deployment.kubernetes.io/max-replicas: '2', deployment.kubernetes.io/revision: '1'}
  ownerReferences:
  - {apiVersion: apps/v1, kind: Deployment, name: huge, uid: 402b3393-b79d-467e-9fff-6d7870abe365, controller: true,
    blockOwnerDeletion: true}
spec:
  replicas: 1
  selector:
    matchLabels: {app: huge, pod-template-hash: 6878ccdf64}
  template:
    metadata:
      labels: {app: huge, pod-template-hash: 6878ccdf64}
    spec:
      containers:
      - name: main
        image: example.invalid/stand-in
        resources:
          limits: {nvidia.com/gpu: '8'}
          requests: {nvidia.com/gpu: '8'}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        imagePullPolicy: Always
      restartPolicy: Always
      terminationGracePeriodSeconds: 30
      dnsPolicy: ClusterFirst
      automountServiceAccountToken: false
      securityContext: {}
      schedulerName: default-scheduler
status: {replicas: 1, fullyLabeledReplicas: 1, readyReplicas: 1, availableReplicas: 1, observedGeneration: 1}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: light-d9f6b4769
  namespace: team-ml
  uid: f4c7cfd7-231a-42a3-a63c-5240fc80eeb6
  resourceVersion: '1201'
  generation: 1
  creationTimestamp: '2026-12-25T13:18:52Z'
  labels: {app: light, pod-template-hash: d9f6b4769}
  annotations: {deployment.kubernetes.io/desired-replicas: '1', deployment.kubernetes.io/max-replicas: '2', deployment.kubernetes.io/revision: '1'}
  ownerReferences:
  - {apiVersion: apps/v1, kind: Deployment, name: light, uid: b04a157c-f582-4c04-8618-274faf436438, controller: true,
    blockOwnerDeletion: true}
spec:
  replicas: 1
  selector:
    matchLabels: {app: light, pod-template-hash: d9f6b4769}
  template:
    metadata:
      labels: {app: light, pod-template-hash: d9f6b4769}
    spec:
      containers:
      - name: main
        image: example.invalid/stand-in
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        imagePullPolicy: Always
      restartPolicy: Always
      terminationGracePeriodSeconds: 30
      dnsPolicy: ClusterFirst
      automountServiceAccountToken: false
      securityContext: {}
      schedulerName: default-scheduler
status: {replicas: 1, fullyLabeledReplicas: 1, readyReplicas: 1, availableReplicas: 1, observedGeneration: 1}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: web-5d7cc85d55
  namespace: team-ml
  uid: bdade708-6c44-4e3a-bcf6-e9f152571a6a
  resourceVersion: '1152'
  generation: 1
  creationTimestamp: '2026-12-25T13:18:51Z'
  labels: {app: web, pod-template-hash: 5d7cc85d55}
  annotations: {deployment.kubernetes.io/desired-replicas: '1', deployment.kubernetes.io/max-replicas: '2', deployment.kubernetes.io/revision: '1'}
  ownerReferences:
  - {apiVersion: apps/v1, kind: Deployment, name: web, uid: a2cec128-8772-47a5-94b7-960dfd25c71c, controller: true,
    blockOwnerDeletion: true}
spec:
  replicas: 1
  selector:
    matchLabels: {app: web, pod-template-hash: 5d7cc85d55}
  template:
    metadata:
      labels: {app: web, pod-template-hash: 5d7cc85d55}
    spec:
      containers:
      - name: main
        image: example.invalid/stand-in
        resources:
          limits: {nvidia.com/gpu: '1'}
          requests: {nvidia.com/gpu: '1'}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        imagePullPolicy: Always
      restartPolicy: Always
      terminationGracePeriodSeconds: 30
      dnsPolicy: ClusterFirst
      automountServiceAccountToken: false
      securityContext: {}
      schedulerName: default-scheduler
status: {replicas: 1, fullyLabeledReplicas: 1, readyReplicas: 1, availableReplicas: 1, observedGeneration: 1}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: team-ml, uid: 68397bda-ea34-465f-ac03-4596138a5671, resourceVersion: '1241', generation: 2,
  creationTimestamp: '2026-12-25T13:18:52Z'}
spec:
  replicas: 2
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
      annotations: {sandbox.reberth.dev/never-ready: 'true'}
    spec:
      containers:
      - name: main
        image: example.invalid/stand-in
        resources:
          limits: {nvidia.com/gpu: '1'}
          requests: {nvidia.com/gpu: '1'}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        imagePullPolicy: Always
      restartPolicy: Always
      terminationGracePeriodSeconds: 30
      dnsPolicy: ClusterFirst
      automountServiceAccountToken: false
      securityContext: {}
      schedulerName: default-scheduler
  serviceName: db
  podManagementPolicy: OrderedReady
  updateStrategy: {type: OnDelete}
  revisionHistoryLimit: 10
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
status: {observedGeneration: 2, replicas: 2, readyReplicas: 1, currentReplicas: 1, updatedReplicas: 1, currentRevision: db-76758f7d58,
  updateRevision: db-6977fbd96c, collisionCount: 0, availableReplicas: 1}
---
apiVersion: apps/v1
kind: ControllerRevision
metadata:
  name: db-6977fbd96c
  namespace: team-ml
  uid: 68decdf2-2b87-4848-b872-f0ec890ae92b
  resourceVersion: '1102'
  creationTimestamp: '2026-12-25T13:18:53Z'
  labels: {app: db, controller.kubernetes.io/hash: 6977fbd96c}
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: db, uid: 68397bda-ea34-465f-ac03-4596138a5671, controller: true,
    blockOwnerDeletion: true}
data:
  spec:
    template:
      $patch: replace
      metadata:
        annotations: {sandbox.reberth.dev/never-ready: 'true'}
        labels: {app: db}
      spec:
        automountServiceAccountToken: false
        containers:
        - image: example.invalid/stand-in
          imagePullPolicy: Always
          name: main
          resources:
            limits: {nvidia.com/gpu: '1'}
            requests: {nvidia.com/gpu: '1'}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
revision: 2
---
apiVersion: apps/v1
kind: ControllerRevision
metadata:
  name: db-76758f7d58
  namespace: team-ml
  uid: 23af7d15-4654-4747-9893-6c11ac65a808
  resourceVersion: '1082'
  creationTimestamp: '2026-12-25T13:18:52Z'
  labels: {app: db, controller.kubernetes.io/hash: 76758f7d58}
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: db, uid: 68397bda-ea34-465f-ac03-4596138a5671, controller: true,
    blockOwnerDeletion: true}
data:
  spec:
    template:
      $patch: replace
      metadata:
        labels: {app: db}
      spec:
        automountServiceAccountToken: false
        containers:
        - image: example.invalid/stand-in
          imagePullPolicy: Always
          name: main
          resources:
            limits: {nvidia.com/gpu: '1'}
            requests: {nvidia.com/gpu: '1'}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
revision: 1
---
apiVersion: v1
kind: Pod
metadata:
  name: db-0
  generateName: db-
  namespace: team-ml
  uid: 7530059e-1278-4df3-b9d9-6412be159a5c
  resourceVersion: '1089'
  generation: 1
  creationTimestamp: '2026-12-25T13:18:52Z'
  labels: {app: db, apps.kubernetes.io/pod-index: '0', controller-revision-hash: db-76758f7d58, statefulset.kubernetes.io/pod-name: db-0}
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: db, uid: 68397bda-ea34-465f-ac03-4596138a5671, controller: true,
    blockOwnerDeletion: true}
spec:
  containers:
  - name: main
    image: example.invalid/stand-in
    resources:
      limits: {nvidia.com/gpu: '1'}
      requests: {nvidia.com/gpu: '1'}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    imagePullPolicy: Always
  restartPolicy: Always
  terminationGracePeriodSeconds: 30
  dnsPolicy: ClusterFirst
  serviceAccountName: default
  serviceAccount: default
  automountServiceAccountToken: false
  nodeName: failed
  securityContext: {}
  hostname: db-0
  subdomain: db
  schedulerName: default-scheduler
  tolerations:
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  priority: 0
  enableServiceLinks: true
  preemptionPolicy: PreemptLowerPriority
status:
  phase: Running
  conditions:
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:52Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:52Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:52Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:52Z'}
  podIP: 10.0.0.35
  podIPs:
  - {ip: 10.0.0.35}
  startTime: '2026-12-25T13:18:52Z'
  containerStatuses:
  - name: main
    state:
      running: {startedAt: '2026-12-25T13:18:52Z'}
    lastState: {}
    ready: true
    restartCount: 0
    image: example.invalid/stand-in
    imageID: ''
    started: true
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  name: db-1
  generateName: db-
  namespace: team-ml
  uid: 2f7c4c13-23fa-42d5-9bbd-368cb8535c9b
  resourceVersion: '1253'
  generation: 3
  creationTimestamp: '2026-12-25T13:19:00Z'
  labels: {app: db, apps.kubernetes.io/pod-index: '1', controller-revision-hash: db-6977fbd96c, statefulset.kubernetes.io/pod-name: db-1}
  annotations: {sandbox.reberth.dev/never-ready: 'true'}
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: db, uid: 68397bda-ea34-465f-ac03-4596138a5671, controller: true,
    blockOwnerDeletion: true}
spec:
  containers:
  - name: main
    image: example.invalid/stand-in
    resources:
      limits: {nvidia.com/gpu: '1'}
      requests: {nvidia.com/gpu: '1'}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    imagePullPolicy: Always
  restartPolicy: Always
  terminationGracePeriodSeconds: 30
  dnsPolicy: ClusterFirst
  serviceAccountName: default
  serviceAccount: default
  automountServiceAccountToken: false
  nodeName: target
  securityContext: {}
  hostname: db-1
  subdomain: db
  schedulerName: default-scheduler
  tolerations:
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: reberth.dev/fence, operator: Equal, value: 12014a63370bfe47, effect: NoSchedule}
  priority: 0
  enableServiceLinks: true
  preemptionPolicy: PreemptLowerPriority
status:
  phase: Running
  conditions:
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:01Z'}
  - {type: ContainersReady, status: 'False', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:01Z'}
  - {type: Ready, status: 'False', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:01Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:01Z'}
  nominatedNodeName: target
  podIP: 10.0.0.43
  podIPs:
  - {ip: 10.0.0.43}
  startTime: '2026-12-25T13:19:01Z'
  containerStatuses:
  - name: main
    state:
      running: {startedAt: '2026-12-25T13:19:01Z'}
    lastState: {}
    ready: false
    restartCount: 0
    image: example.invalid/stand-in
    imageID: ''
    started: true
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  name: huge-6878ccdf64-rrljz
  generateName: huge-6878ccdf64-
  namespace: team-ml
  uid: 715781c2-9814-48cb-80e4-0d493d6ccc3d
  resourceVersion: '1063'
  generation: 1
  creationTimestamp: '2026-12-25T13:18:52Z'
  labels: {app: huge, pod-template-hash: 6878ccdf64}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: huge-6878ccdf64, uid: d980f5b7-5f03-467b-8076-e9d0566599e4, controller: true,
    blockOwnerDeletion: true}
spec:
  containers:
  - name: main
    image: example.invalid/stand-in
    resources:
      limits: {nvidia.com/gpu: '8'}
      requests: {nvidia.com/gpu: '8'}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    imagePullPolicy: Always
  restartPolicy: Always
  terminationGracePeriodSeconds: 30
  dnsPolicy: ClusterFirst
  serviceAccountName: default
  serviceAccount: default
  automountServiceAccountToken: false
  nodeName: partly
  securityContext: {}
  schedulerName: default-scheduler
  tolerations:
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  priority: 0
  enableServiceLinks: true
  preemptionPolicy: PreemptLowerPriority
status:
  phase: Running
  conditions:
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:52Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:52Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:52Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:52Z'}
  podIP: 10.0.0.33
  podIPs:
  - {ip: 10.0.0.33}
  startTime: '2026-12-25T13:18:52Z'
  containerStatuses:
  - name: main
    state:
      running: {startedAt: '2026-12-25T13:18:52Z'}
    lastState: {}
    ready: true
    restartCount: 0
    image: example.invalid/stand-in
    imageID: ''
    started: true
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  name: light-d9f6b4769-7xvs7
  generateName: light-d9f6b4769-
  namespace: team-ml
  uid: a4c425b4-e3f8-4f5f-b26d-591883648e65
  resourceVersion: '1200'
  generation: 3
  creationTimestamp: '2026-12-25T13:18:57Z'
  labels: {app: light, pod-template-hash: d9f6b4769}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: light-d9f6b4769, uid: f4c7cfd7-231a-42a3-a63c-5240fc80eeb6, controller: true,
    blockOwnerDeletion: true}
spec:
  containers:
  - name: main
    image: example.invalid/stand-in
    resources: {}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    imagePullPolicy: Always
  restartPolicy: Always
  terminationGracePeriodSeconds: 30
  dnsPolicy: ClusterFirst
  serviceAccountName: default
  serviceAccount: default
  automountServiceAccountToken: false
  nodeName: target
  securityContext: {}
  schedulerName: default-scheduler
  tolerations:
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: reberth.dev/fence, operator: Equal, value: 995b1cbeb89cf091, effect: NoSchedule}
  priority: 0
  enableServiceLinks: true
  preemptionPolicy: PreemptLowerPriority
status:
  phase: Running
  conditions:
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:58Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:58Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:58Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:58Z'}
  nominatedNodeName: target
  podIP: 10.0.0.40
  podIPs:
  - {ip: 10.0.0.40}
  startTime: '2026-12-25T13:18:58Z'
  containerStatuses:
  - name: main
    state:
      running: {startedAt: '2026-12-25T13:18:58Z'}
    lastState: {}
    ready: true
    restartCount: 0
    image: example.invalid/stand-in
    imageID: ''
    started: true
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  name: web-5d7cc85d55-jzpb4
  generateName: web-5d7cc85d55-
  namespace: team-ml
  uid: c03b1c96-68b2-45ae-9c5e-653a786ec2aa
  resourceVersion: '1151'
  generation: 3
  creationTimestamp: '2026-12-25T13:18:54Z'
  labels: {app: web, pod-template-hash: 5d7cc85d55}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: web-5d7cc85d55, uid: bdade708-6c44-4e3a-bcf6-e9f152571a6a, controller: true,
    blockOwnerDeletion: true}
spec:
  containers:
  - name: main
    image: example.invalid/stand-in
    resources:
      limits: {nvidia.com/gpu: '1'}
      requests: {nvidia.com/gpu: '1'}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    imagePullPolicy: Always
  restartPolicy: Always
  terminationGracePeriodSeconds: 30
  dnsPolicy: ClusterFirst
  serviceAccountName: default
  serviceAccount: default
  automountServiceAccountToken: false
  nodeName: target
  securityContext: {}
  schedulerName: default-scheduler
  tolerations:
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: reberth.dev/fence, operator: Equal, value: 195efe2fc14a194f, effect: NoSchedule}
  priority: 0
  enableServiceLinks: true
  preemptionPolicy: PreemptLowerPriority
status:
  phase: Running
  conditions:
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:55Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:55Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:55Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:55Z'}
  nominatedNodeName: target
  podIP: 10.0.0.38
  podIPs:
  - {ip: 10.0.0.38}
  startTime: '2026-12-25T13:18:55Z'
  containerStatuses:
  - name: main
    state:
      running: {startedAt: '2026-12-25T13:18:55Z'}
    lastState: {}
    ready: true
    restartCount: 0
    image: example.invalid/stand-in
    imageID: ''
    started: true
  qosClass: BestEffort
