# Recorded from the release 2b5d73a. Do not edit.
apiVersion: reberth.dev/v1alpha1
kind: Defrag
metadata: {creationTimestamp: '2026-12-25T13:32:27Z', generation: 1, name: queued, resourceVersion: '465', uid: 83573541-ff10-4b95-813b-248b777ecc42}
spec:
  deleteEmptyDirData: false
  dryRun: false
  makeRoomFor: {name: big, namespace: team-ml}
  maxMoves: 8
  timeout: 30m
status:
  avoidedNodes: []
  blockers: []
  conditions:
  - {lastTransitionTime: '2026-12-25T13:32:34Z', message: Every pod has somewhere to go, observedGeneration: 1,
    reason: PlanFound, status: 'True', type: Planned}
  - {lastTransitionTime: '2026-12-25T13:32:34Z', message: Room is held for every pod, observedGeneration: 1, reason: RoomHeld,
    status: 'True', type: Reserved}
  - {lastTransitionTime: '2026-12-25T13:32:34Z', message: team-ml/big is on n1; 0 pods moved, observedGeneration: 1,
    reason: Drained, status: 'True', type: Drained}
  - {lastTransitionTime: '2026-12-25T13:32:34Z', message: '', observedGeneration: 1, reason: Ready, status: 'True',
    type: WorkloadsReady}
  fencedNodes: []
  finishedAt: '2026-12-25T13:32:34Z'
  message: team-ml/big is on n1; 0 pods moved
  moves: []
  nodes: []
  observedGeneration: 1
  optimal: true
  phase: Succeeded
  plans: 1
  progress: 0/0
  startedAt: '2026-12-25T13:32:34Z'
  warnings: []
---
apiVersion: reberth.dev/v1alpha1
kind: Defrag
metadata:
  annotations: {reberth.dev/resting: ''}
  creationTimestamp: '2026-12-25T13:32:25Z'
  generation: 1
  name: waiting-pods-b71c0a9834
  ownerReferences:
  - {apiVersion: reberth.dev/v1alpha1, controller: true, kind: DefragPolicy, name: waiting-pods, uid: b55c454d-3e8c-4870-85e3-a3ad2d5d627e}
  resourceVersion: '456'
  uid: 8e2a7844-b5aa-409d-92dd-5d600a309104
spec:
  deleteEmptyDirData: false
  dryRun: false
  makeRoomFor: {name: big, namespace: team-ml}
  maxMoves: 2
  timeout: 30m
status:
  avoidedNodes: []
  blockers: []
  conditions:
  - {lastTransitionTime: '2026-12-25T13:32:26Z', message: Every pod has somewhere to go, observedGeneration: 1,
    reason: PlanFound, status: 'True', type: Planned}
  - {lastTransitionTime: '2026-12-25T13:32:31Z', message: Room is held for every pod, observedGeneration: 1, reason: RoomHeld,
    status: 'True', type: Reserved}
  - {lastTransitionTime: '2026-12-25T13:32:33Z', message: team-ml/big is on n1; 2 pods moved, observedGeneration: 1,
    reason: Drained, status: 'True', type: Drained}
  - {lastTransitionTime: '2026-12-25T13:32:33Z', message: '', observedGeneration: 1, reason: Ready, status: 'True',
    type: WorkloadsReady}
  fencedNodes: []
  finishedAt: '2026-12-25T13:32:33Z'
  message: team-ml/big is on n1; 2 pods moved
  moves:
  - {action: Move, landedOn: n3, namespace: team-ml, owner: ReplicaSet/one-59495448d9, pod: one-59495448d9-v2xtc,
    replacement: one-59495448d9-l7lx4, replacementUid: c74e3fc4-db9a-49d1-95ab-b93ac003e4ff, sourceNode: n2, startedAt: '2026-12-25T13:32:27Z',
    state: Done, targetNode: n3, uid: 6794b116-3d3b-4ff4-a1c2-d1b71c2204c1, wasReady: true, workload: Deployment/one}
  - {action: Move, landedOn: n2, namespace: team-ml, owner: ReplicaSet/two-6b6b7d4bff, pod: two-6b6b7d4bff-6mdnl,
    replacement: two-6b6b7d4bff-dlnql, replacementUid: 5057a118-f956-421f-9c47-a0b2305bb3e6, sourceNode: n1, startedAt: '2026-12-25T13:32:31Z',
    state: Done, targetNode: n2, uid: 3067791e-0bef-4df6-b8bc-13cc98e2abfb, wasReady: true, wave: 1, workload: Deployment/two}
  nodes:
  - {name: n1, uid: cdb7c300-954d-400f-b6ac-8552521d47cc}
  observedGeneration: 1
  optimal: true
  phase: Succeeded
  plans: 2
  progress: 2/2
  startedAt: '2026-12-25T13:32:26Z'
  warnings: []
---
apiVersion: reberth.dev/v1alpha1
kind: DefragPolicy
metadata: {creationTimestamp: '2026-12-25T13:32:23Z', generation: 3, name: waiting-pods, resourceVersion: '457',
  uid: b55c454d-3e8c-4870-85e3-a3ad2d5d627e}
spec: {deleteEmptyDirData: false, historyLimit: 10, maxMoves: 4, maxMovesPerHour: 2, pendingFor: 0s, suspend: false,
  timeout: 30m, workloadRest: 6h}
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:32:34Z', message: Its moves in the last hour come to 2; maxMovesPerHour
      is 2, observedGeneration: 3, reason: HourlyLimitReached, status: 'False', type: Active}
  message: Its moves in the last hour come to 2; maxMovesPerHour is 2
  movesInLastHour: 2
  observedGeneration: 3
  recent:
  - finishedAt: '2026-12-25T13:32:33Z'
    moves: 2
    name: waiting-pods-b71c0a9834
    phase: Succeeded
    pod: team-ml/big
    workloads: [team-ml/Deployment/one, team-ml/Deployment/two, team-ml/Pod/big]
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  uid: cdb7c300-954d-400f-b6ac-8552521d47cc
  resourceVersion: '453'
  creationTimestamp: '2026-12-25T13:32:18Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: n1, kubernetes.io/os: linux}
spec: {}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '4', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '4', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:32:18Z', lastTransitionTime: '2026-12-25T13:32:18Z',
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
  uid: 8b90441f-7ab1-406f-ba39-926cc82df5c1
  resourceVersion: '436'
  creationTimestamp: '2026-12-25T13:32:18Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: n2, kubernetes.io/os: linux}
spec: {}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:32:18Z', lastTransitionTime: '2026-12-25T13:32:18Z',
    reason: KubeletReady}
  daemonEndpoints:
    kubeletEndpoint: {Port: 0}
  nodeInfo: {machineID: '', systemUUID: '', bootID: '', kernelVersion: '', osImage: '', containerRuntimeVersion: '',
    kubeletVersion: '', kubeProxyVersion: '', operatingSystem: '', architecture: ''}
---
apiVersion: v1
kind: Node
metadata:
  name: n3
  uid: 6eabb693-c5b8-437a-8753-72a7e3c582e4
  resourceVersion: '387'
  creationTimestamp: '2026-12-25T13:32:18Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: n3, kubernetes.io/os: linux}
spec: {}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '1', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '1', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:32:18Z', lastTransitionTime: '2026-12-25T13:32:18Z',
    reason: KubeletReady}
  daemonEndpoints:
    kubeletEndpoint: {Port: 0}
  nodeInfo: {machineID: '', systemUUID: '', bootID: '', kernelVersion: '', osImage: '', containerRuntimeVersion: '',
    kubeletVersion: '', kubeProxyVersion: '', operatingSystem: '', architecture: ''}
---
apiVersion: v1
kind: Node
metadata:
  name: n4
  uid: 3c0286d0-cee1-48f4-bd8d-9472914a4365
  resourceVersion: '467'
  creationTimestamp: '2026-12-25T13:32:35Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: n4, kubernetes.io/os: linux}
spec: {}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '1', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '1', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:32:35Z', lastTransitionTime: '2026-12-25T13:32:35Z',
    reason: KubeletReady}
  daemonEndpoints:
    kubeletEndpoint: {Port: 0}
  nodeInfo: {machineID: '', systemUUID: '', bootID: '', kernelVersion: '', osImage: '', containerRuntimeVersion: '',
    kubeletVersion: '', kubeProxyVersion: '', operatingSystem: '', architecture: ''}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: one
  namespace: team-ml
  uid: fa506f17-b1d9-436d-9b94-ea9da1ccb8b1
  resourceVersion: '394'
  generation: 1
  creationTimestamp: '2026-12-25T13:32:19Z'
  annotations: {deployment.kubernetes.io/revision: '1'}
spec:
  replicas: 1
  selector:
    matchLabels: {app: one}
  template:
    metadata:
      labels: {app: one, reberth.dev/movable: 'true'}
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
  - {type: Progressing, status: 'True', lastUpdateTime: '2026-12-25T13:32:19Z', lastTransitionTime: '2026-12-25T13:32:19Z',
    reason: NewReplicaSetAvailable, message: ReplicaSet "one-59495448d9" has successfully progressed.}
  - {type: Available, status: 'True', lastUpdateTime: '2026-12-25T13:32:29Z', lastTransitionTime: '2026-12-25T13:32:29Z',
    reason: MinimumReplicasAvailable, message: Deployment has minimum availability.}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: two
  namespace: team-ml
  uid: b6efa72c-241b-4a55-b322-aeb15d58c401
  resourceVersion: '442'
  generation: 1
  creationTimestamp: '2026-12-25T13:32:18Z'
  annotations: {deployment.kubernetes.io/revision: '1'}
spec:
  replicas: 1
  selector:
    matchLabels: {app: two}
  template:
    metadata:
      labels: {app: two, reberth.dev/movable: 'true'}
    spec:
      containers:
      - name: main
        image: example.invalid/stand-in
        resources:
          limits: {nvidia.com/gpu: '2'}
          requests: {nvidia.com/gpu: '2'}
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
  - {type: Progressing, status: 'True', lastUpdateTime: '2026-12-25T13:32:19Z', lastTransitionTime: '2026-12-25T13:32:19Z',
    reason: NewReplicaSetAvailable, message: ReplicaSet "two-6b6b7d4bff" has successfully progressed.}
  - {type: Available, status: 'True', lastUpdateTime: '2026-12-25T13:32:32Z', lastTransitionTime: '2026-12-25T13:32:32Z',
    reason: MinimumReplicasAvailable, message: Deployment has minimum availability.}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: one-59495448d9
  namespace: team-ml
  uid: c7c122ec-f250-46f8-8167-19631e5400e2
  resourceVersion: '392'
  generation: 1
  creationTimestamp: '2026-12-25T13:32:19Z'
  labels: {app: one, pod-template-hash: 59495448d9, reberth.dev/movable: 'true'}
  annotations: {deployment.kubernetes.io/desired-replicas: '1', deployment.kubernetes.io/max-replicas: '2', deployment.kubernetes.io/revision: '1'}
  ownerReferences:
  - {apiVersion: apps/v1, kind: Deployment, name: one, uid: fa506f17-b1d9-436d-9b94-ea9da1ccb8b1, controller: true,
    blockOwnerDeletion: true}
spec:
  replicas: 1
  selector:
    matchLabels: {app: one, pod-template-hash: 59495448d9}
  template:
    metadata:
      labels: {app: one, pod-template-hash: 59495448d9, reberth.dev/movable: 'true'}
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
kind: ReplicaSet
metadata:
  name: two-6b6b7d4bff
  namespace: team-ml
  uid: 6925e272-9dcc-4910-af7d-74254260c4dd
  resourceVersion: '441'
  generation: 1
  creationTimestamp: '2026-12-25T13:32:19Z'
  labels: {app: two, pod-template-hash: 6b6b7d4bff, reberth.dev/movable: 'true'}
  annotations: {deployment.kubernetes.io/desired-replicas: '1', deployment.kubernetes.io/max-replicas: '2', deployment.kubernetes.io/revision: '1'}
  ownerReferences:
  - {apiVersion: apps/v1, kind: Deployment, name: two, uid: b6efa72c-241b-4a55-b322-aeb15d58c401, controller: true,
    blockOwnerDeletion: true}
spec:
  replicas: 1
  selector:
    matchLabels: {app: two, pod-template-hash: 6b6b7d4bff}
  template:
    metadata:
      labels: {app: two, pod-template-hash: 6b6b7d4bff, reberth.dev/movable: 'true'}
    spec:
      containers:
      - name: main
        image: example.invalid/stand-in
        resources:
          limits: {nvidia.com/gpu: '2'}
          requests: {nvidia.com/gpu: '2'}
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
apiVersion: v1
kind: Pod
metadata:
  name: big
  namespace: team-ml
  uid: 3b1ad3e2-dd4d-43e3-b055-42f1584a1eb5
  resourceVersion: '451'
  generation: 2
  creationTimestamp: '2026-12-25T13:32:24Z'
  labels: {app: big}
spec:
  containers:
  - name: main
    image: example.invalid/stand-in
    resources:
      limits: {nvidia.com/gpu: '4'}
      requests: {nvidia.com/gpu: '4'}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    imagePullPolicy: Always
  restartPolicy: Always
  terminationGracePeriodSeconds: 30
  dnsPolicy: ClusterFirst
  serviceAccountName: default
  serviceAccount: default
  automountServiceAccountToken: false
  nodeName: n1
  securityContext: {}
  schedulerName: default-scheduler
  tolerations:
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: reberth.dev/fence, operator: Equal, value: de64d485e1ebbac1, effect: NoSchedule}
  priority: 0
  enableServiceLinks: true
  preemptionPolicy: PreemptLowerPriority
status:
  phase: Running
  conditions:
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:32:33Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:32:33Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:32:33Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:32:33Z'}
  nominatedNodeName: n1
  podIP: 10.0.0.7
  podIPs:
  - {ip: 10.0.0.7}
  startTime: '2026-12-25T13:32:33Z'
  containerStatuses:
  - name: main
    state:
      running: {startedAt: '2026-12-25T13:32:33Z'}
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
  name: next
  namespace: team-ml
  uid: d1b0886c-c9e0-4679-982c-8d75d43b3979
  resourceVersion: '470'
  generation: 1
  creationTimestamp: '2026-12-25T13:32:35Z'
  labels: {app: next}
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
  nodeSelector: {kubernetes.io/hostname: n3}
  serviceAccountName: default
  serviceAccount: default
  automountServiceAccountToken: false
  securityContext: {}
  schedulerName: default-scheduler
  tolerations:
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  priority: 0
  enableServiceLinks: true
  preemptionPolicy: PreemptLowerPriority
status:
  phase: Pending
  conditions:
  - {type: PodScheduled, observedGeneration: 1, status: 'False', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:32:35Z',
    reason: Unschedulable, message: '0/4 nodes are available: 1 Insufficient nvidia.com/gpu, 3 node(s) didn''t match
      Pod''s node affinity/selector. no new claims to deallocate, preemption: 0/4 nodes are available: 1 No preemption
      victims found for incoming pod, 3 Preemption is not helpful for scheduling.'}
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  name: one-59495448d9-l7lx4
  generateName: one-59495448d9-
  namespace: team-ml
  uid: c74e3fc4-db9a-49d1-95ab-b93ac003e4ff
  resourceVersion: '390'
  generation: 3
  creationTimestamp: '2026-12-25T13:32:27Z'
  labels: {app: one, pod-template-hash: 59495448d9, reberth.dev/movable: 'true'}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: one-59495448d9, uid: c7c122ec-f250-46f8-8167-19631e5400e2, controller: true,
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
  nodeName: n3
  securityContext: {}
  schedulerName: default-scheduler
  tolerations:
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: reberth.dev/fence, operator: Equal, value: 98130bdb55fa3d20, effect: NoSchedule}
  priority: 0
  enableServiceLinks: true
  preemptionPolicy: PreemptLowerPriority
status:
  phase: Running
  conditions:
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:32:29Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:32:29Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:32:29Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:32:29Z'}
  nominatedNodeName: n3
  podIP: 10.0.0.4
  podIPs:
  - {ip: 10.0.0.4}
  startTime: '2026-12-25T13:32:29Z'
  containerStatuses:
  - name: main
    state:
      running: {startedAt: '2026-12-25T13:32:29Z'}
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
  name: two-6b6b7d4bff-dlnql
  generateName: two-6b6b7d4bff-
  namespace: team-ml
  uid: 5057a118-f956-421f-9c47-a0b2305bb3e6
  resourceVersion: '439'
  generation: 3
  creationTimestamp: '2026-12-25T13:32:31Z'
  labels: {app: two, pod-template-hash: 6b6b7d4bff, reberth.dev/movable: 'true'}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: two-6b6b7d4bff, uid: 6925e272-9dcc-4910-af7d-74254260c4dd, controller: true,
    blockOwnerDeletion: true}
spec:
  containers:
  - name: main
    image: example.invalid/stand-in
    resources:
      limits: {nvidia.com/gpu: '2'}
      requests: {nvidia.com/gpu: '2'}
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
  - {key: reberth.dev/fence, operator: Equal, value: 0d3247997e8867f4, effect: NoSchedule}
  priority: 0
  enableServiceLinks: true
  preemptionPolicy: PreemptLowerPriority
status:
  phase: Running
  conditions:
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:32:32Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:32:32Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:32:32Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:32:32Z'}
  nominatedNodeName: n2
  podIP: 10.0.0.6
  podIPs:
  - {ip: 10.0.0.6}
  startTime: '2026-12-25T13:32:32Z'
  containerStatuses:
  - name: main
    state:
      running: {startedAt: '2026-12-25T13:32:32Z'}
    lastState: {}
    ready: true
    restartCount: 0
    image: example.invalid/stand-in
    imageID: ''
    started: true
  qosClass: BestEffort
