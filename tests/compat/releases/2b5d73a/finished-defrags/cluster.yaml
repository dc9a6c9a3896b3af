# Recorded from the release 2b5d73a. Do not edit.
apiVersion: reberth.dev/v1alpha1
kind: Defrag
metadata: {creationTimestamp: '2026-12-25T13:19:08Z', generation: 1, name: failed, resourceVersion: '1405', uid: 09ba37fc-be71-4e5b-8352-2cac706ef59b}
spec: {deleteEmptyDirData: false, dryRun: false, freeNodes: 1, maxMoves: 8, timeout: 5s}
status:
  avoidedNodes: []
  blockers:
  - {message: It was not done within 5s. Raise timeout., reason: TimedOut}
  conditions:
  - {lastTransitionTime: '2026-12-25T13:19:08Z', message: Every pod has somewhere to go, observedGeneration: 1,
    reason: PlanFound, status: 'True', type: Planned}
  - {lastTransitionTime: '2026-12-25T13:19:15Z', message: '', observedGeneration: 1, reason: Released, status: 'False',
    type: Reserved}
  - {lastTransitionTime: '2026-12-25T13:19:08Z', message: It was not done within 5s. Raise timeout., observedGeneration: 1,
    reason: TimedOut, status: 'False', type: Drained}
  - {lastTransitionTime: '2026-12-25T13:19:08Z', message: 1 pods have no Ready replacement, observedGeneration: 1,
    reason: NotReady, status: 'False', type: WorkloadsReady}
  failure: {message: It was not done within 5s. Raise timeout., reason: TimedOut}
  fencedNodes: []
  finishedAt: '2026-12-25T13:19:15Z'
  message: 'Stopped after 1 evictions: It was not done within 5s. Raise timeout.'
  moves:
  - {action: Move, landedOn: n2, message: 'has a replacement, db-0 on n2, that is not Ready after 5 s. Fix it, or
      raise podReadyTimeout.', namespace: team-ml, owner: StatefulSet/db, pod: db-0, replacement: db-0, replacementUid: 76220659-372d-4e73-b2e9-f85288f4afc1,
    sourceNode: n1, startedAt: '2026-12-25T13:19:09Z', state: Failed, targetNode: n2, uid: 31b56959-e7b1-4f46-bf27-633bde82d6b9,
    wasReady: true, workload: StatefulSet/db}
  nodes:
  - {name: n1, uid: 79390477-3793-43fa-83d0-adc28abeb768}
  observedGeneration: 1
  optimal: true
  phase: Failed
  plans: 1
  progress: 0/1
  startedAt: '2026-12-25T13:19:08Z'
  warnings: []
---
apiVersion: reberth.dev/v1alpha1
kind: Defrag
metadata: {creationTimestamp: '2026-12-25T13:19:08Z', generation: 1, name: previewed, resourceVersion: '1349', uid: 882bb263-d3be-4ddf-8cc2-62cc5a0c0ffd}
spec: {deleteEmptyDirData: false, dryRun: true, freeNodes: 1, maxMoves: 8, timeout: 30m}
status:
  avoidedNodes: []
  blockers: []
  conditions:
  - {lastTransitionTime: '2026-12-25T13:19:08Z', message: Every pod has somewhere to go, observedGeneration: 1,
    reason: PlanFound, status: 'True', type: Planned}
  - {lastTransitionTime: '2026-12-25T13:19:08Z', message: '', observedGeneration: 1, reason: DryRun, status: 'False',
    type: Drained}
  fencedNodes: []
  message: It would move 1 pod
  moves:
  - {action: Move, namespace: team-ml, owner: StatefulSet/db, pod: db-0, sourceNode: n1, state: Planned, targetNode: n2,
    uid: 31b56959-e7b1-4f46-bf27-633bde82d6b9, workload: StatefulSet/db}
  nodes:
  - {name: n1, uid: 79390477-3793-43fa-83d0-adc28abeb768}
  observedGeneration: 1
  optimal: true
  phase: Previewed
  plans: 0
  progress: 0/1
  warnings: []
---
apiVersion: reberth.dev/v1alpha1
kind: Defrag
metadata: {creationTimestamp: '2026-12-25T13:19:08Z', generation: 1, name: refused, resourceVersion: '1354', uid: fd7b4155-e269-47ff-bbf1-5e8dc6518188}
spec: {deleteEmptyDirData: false, dryRun: false, freeNodes: 2, maxMoves: 8, timeout: 30m}
status:
  avoidedNodes: []
  blockers:
  - {message: 'It takes 4 GPUs, and all usable nodes together have 2 free, so no move can help. Add a node, or wait
      for pods to end.', reason: NotEnoughFree}
  conditions:
  - {lastTransitionTime: '2026-12-25T13:19:08Z', message: 'It takes 4 GPUs, and all usable nodes together have 2
      free, so no move can help. Add a node, or wait for pods to end.', observedGeneration: 1, reason: NotEnoughFree,
    status: 'False', type: Planned}
  - {lastTransitionTime: '2026-12-25T13:19:08Z', message: '', observedGeneration: 1, reason: NotPlanned, status: 'False',
    type: Reserved}
  - {lastTransitionTime: '2026-12-25T13:19:08Z', message: 'It takes 4 GPUs, and all usable nodes together have 2
      free, so no move can help. Add a node, or wait for pods to end.', observedGeneration: 1, reason: NotEnoughFree,
    status: 'False', type: Drained}
  - {lastTransitionTime: '2026-12-25T13:19:08Z', message: '', observedGeneration: 1, reason: Ready, status: 'True',
    type: WorkloadsReady}
  failure: {message: 'It takes 4 GPUs, and all usable nodes together have 2 free, so no move can help. Add a node,
      or wait for pods to end.', reason: NotEnoughFree}
  fencedNodes: []
  finishedAt: '2026-12-25T13:19:08Z'
  message: It takes 4 GPUs, and all usable nodes together have 2 free, so no move can help. Add a node, or wait
    for pods to end.
  moves: []
  nodes: []
  observedGeneration: 1
  phase: Refused
  plans: 0
  warnings: []
---
apiVersion: reberth.dev/v1alpha1
kind: Defrag
metadata: {creationTimestamp: '2026-12-25T13:19:15Z', generation: 1, name: succeeded, resourceVersion: '1414', uid: a2a4f9ea-6143-4214-89c3-8c502f38e1fe}
spec: {deleteEmptyDirData: false, dryRun: false, freeNodes: 1, maxMoves: 8, timeout: 30m}
status:
  avoidedNodes: []
  blockers: []
  conditions:
  - {lastTransitionTime: '2026-12-25T13:19:15Z', message: Every pod has somewhere to go, observedGeneration: 1,
    reason: PlanFound, status: 'True', type: Planned}
  - {lastTransitionTime: '2026-12-25T13:19:15Z', message: Room is held for every pod, observedGeneration: 1, reason: RoomHeld,
    status: 'True', type: Reserved}
  - {lastTransitionTime: '2026-12-25T13:19:15Z', message: Enough nodes are free; 0 pods moved, observedGeneration: 1,
    reason: Drained, status: 'True', type: Drained}
  - {lastTransitionTime: '2026-12-25T13:19:15Z', message: '', observedGeneration: 1, reason: Ready, status: 'True',
    type: WorkloadsReady}
  fencedNodes: []
  finishedAt: '2026-12-25T13:19:15Z'
  message: Enough nodes are free; 0 pods moved
  moves: []
  nodes: []
  observedGeneration: 1
  optimal: true
  phase: Succeeded
  plans: 1
  progress: 0/0
  startedAt: '2026-12-25T13:19:15Z'
  warnings: []
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  uid: 79390477-3793-43fa-83d0-adc28abeb768
  resourceVersion: '1402'
  creationTimestamp: '2026-12-25T13:19:07Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: n1, kubernetes.io/os: linux}
spec: {}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:19:07Z', lastTransitionTime: '2026-12-25T13:19:07Z',
    reason: KubeletReady}
  daemonEndpoints:
    kubeletEndpoint: {Port: 0}
  nodeInfo: {machineID: '', systemUUID: '', bootID: '', kernelVersion: '', osImage: '', containerRuntimeVersion: '',
    kubeletVersion: '', kubeProxyVersion: '', operatingSystem: '', architecture: ''}
---
apiVersion: v1
kind: Node
metadata:
  name: n2
  uid: 58b51231-16de-4135-933b-806a70a413ef
  resourceVersion: '1393'
  creationTimestamp: '2026-12-25T13:19:07Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: n2, kubernetes.io/os: linux}
spec: {}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:19:07Z', lastTransitionTime: '2026-12-25T13:19:07Z',
    reason: KubeletReady}
  daemonEndpoints:
    kubeletEndpoint: {Port: 0}
  nodeInfo: {machineID: '', systemUUID: '', bootID: '', kernelVersion: '', osImage: '', containerRuntimeVersion: '',
    kubeletVersion: '', kubeProxyVersion: '', operatingSystem: '', architecture: ''}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: team-ml, uid: 703c9a0a-e6a0-4713-b5a3-32a53eca11ee, resourceVersion: '1383', generation: 2,
  creationTimestamp: '2026-12-25T13:19:07Z'}
spec:
  replicas: 1
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db, reberth.dev/movable: 'true'}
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
status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1, currentRevision: db-69645f4bbb, updateRevision: db-f65d4fc45,
  collisionCount: 0, availableReplicas: 0}
---
apiVersion: apps/v1
kind: ControllerRevision
metadata:
  name: db-69645f4bbb
  namespace: team-ml
  uid: 6dd7ba56-3f4e-46db-9402-b1937e069541
  resourceVersion: '1329'
  creationTimestamp: '2026-12-25T13:19:07Z'
  labels: {app: db, controller.kubernetes.io/hash: 69645f4bbb, reberth.dev/movable: 'true'}
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: db, uid: 703c9a0a-e6a0-4713-b5a3-32a53eca11ee, controller: true,
    blockOwnerDeletion: true}
data:
  spec:
    template:
      $patch: replace
      metadata:
        labels: {app: db, reberth.dev/movable: 'true'}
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
apiVersion: apps/v1
kind: ControllerRevision
metadata:
  name: db-f65d4fc45
  namespace: team-ml
  uid: 7ca23eeb-a228-4eef-afeb-7b1e0df43b41
  resourceVersion: '1347'
  creationTimestamp: '2026-12-25T13:19:08Z'
  labels: {app: db, controller.kubernetes.io/hash: f65d4fc45, reberth.dev/movable: 'true'}
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: db, uid: 703c9a0a-e6a0-4713-b5a3-32a53eca11ee, controller: true,
    blockOwnerDeletion: true}
data:
  spec:
    template:
      $patch: replace
      metadata:
        annotations: {sandbox.reberth.dev/never-ready: 'true'}
        labels: {app: db, reberth.dev/movable: 'true'}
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
apiVersion: v1
kind: Pod
metadata:
  name: db-0
  generateName: db-
  namespace: team-ml
  uid: 76220659-372d-4e73-b2e9-f85288f4afc1
  resourceVersion: '1396'
  generation: 3
  creationTimestamp: '2026-12-25T13:19:10Z'
  labels: {app: db, apps.kubernetes.io/pod-index: '0', controller-revision-hash: db-f65d4fc45, reberth.dev/movable: 'true',
    statefulset.kubernetes.io/pod-name: db-0}
  annotations: {sandbox.reberth.dev/never-ready: 'true'}
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: db, uid: 703c9a0a-e6a0-4713-b5a3-32a53eca11ee, controller: true,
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
  nodeName: n2
  securityContext: {}
  hostname: db-0
  subdomain: db
  schedulerName: default-scheduler
  tolerations:
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: reberth.dev/fence, operator: Equal, value: 7f048ca4ef8a0afb, effect: NoSchedule}
  priority: 0
  enableServiceLinks: true
  preemptionPolicy: PreemptLowerPriority
status:
  phase: Running
  conditions:
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:10Z'}
  - {type: ContainersReady, status: 'False', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:10Z'}
  - {type: Ready, status: 'False', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:10Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:10Z'}
  nominatedNodeName: n2
  podIP: 10.0.0.47
  podIPs:
  - {ip: 10.0.0.47}
  startTime: '2026-12-25T13:19:10Z'
  containerStatuses:
  - name: main
    state:
      running: {startedAt: '2026-12-25T13:19:10Z'}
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
  name: fixed
  namespace: team-ml
  uid: 6cce9572-120d-4e94-91b1-033ae88841fe
  resourceVersion: '1344'
  generation: 1
  creationTimestamp: '2026-12-25T13:19:07Z'
  labels: {app: fixed}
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
  nodeName: n2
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
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:07Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:08Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:08Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:07Z'}
  podIP: 10.0.0.45
  podIPs:
  - {ip: 10.0.0.45}
  startTime: '2026-12-25T13:19:07Z'
  containerStatuses:
  - name: main
    state:
      running: {startedAt: '2026-12-25T13:19:08Z'}
    lastState: {}
    ready: true
    restartCount: 0
    image: example.invalid/stand-in
    imageID: ''
    started: true
  qosClass: BestEffort
