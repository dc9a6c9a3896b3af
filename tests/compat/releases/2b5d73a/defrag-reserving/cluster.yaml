# Recorded from the release 2b5d73a. Do not edit.
apiVersion: reberth.dev/v1alpha1
kind: Defrag
metadata:
  annotations: {reberth.dev/resting: ''}
  creationTimestamp: '2026-12-25T13:32:25Z'
  finalizers: [reberth.dev/release]
  generation: 1
  name: waiting-pods-b71c0a9834
  ownerReferences:
  - {apiVersion: reberth.dev/v1alpha1, controller: true, kind: DefragPolicy, name: waiting-pods, uid: b55c454d-3e8c-4870-85e3-a3ad2d5d627e}
  resourceVersion: '336'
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
  - {lastTransitionTime: '2026-12-25T13:32:26Z', message: '', observedGeneration: 1, reason: InProgress, status: 'False',
    type: Reserved}
  - {lastTransitionTime: '2026-12-25T13:32:26Z', message: '', observedGeneration: 1, reason: InProgress, status: 'False',
    type: Drained}
  - {lastTransitionTime: '2026-12-25T13:32:26Z', message: '', observedGeneration: 1, reason: InProgress, status: 'False',
    type: WorkloadsReady}
  fencedNodes: [n1, n2]
  message: Holding room
  moves:
  - {action: Move, namespace: team-ml, owner: ReplicaSet/one-59495448d9, pod: one-59495448d9-v2xtc, sourceNode: n2,
    state: Planned, targetNode: n3, uid: 6794b116-3d3b-4ff4-a1c2-d1b71c2204c1, workload: Deployment/one}
  - {action: Move, namespace: team-ml, owner: ReplicaSet/two-6b6b7d4bff, pod: two-6b6b7d4bff-6mdnl, sourceNode: n1,
    state: Planned, targetNode: n2, uid: 3067791e-0bef-4df6-b8bc-13cc98e2abfb, wave: 1, workload: Deployment/two}
  nodes:
  - {name: n1, uid: cdb7c300-954d-400f-b6ac-8552521d47cc}
  observedGeneration: 1
  optimal: true
  phase: Reserving
  plans: 0
  progress: 0/2
  startedAt: '2026-12-25T13:32:26Z'
  warnings: []
---
apiVersion: reberth.dev/v1alpha1
kind: DefragPolicy
metadata: {creationTimestamp: '2026-12-25T13:32:23Z', generation: 3, name: waiting-pods, resourceVersion: '345',
  uid: b55c454d-3e8c-4870-85e3-a3ad2d5d627e}
spec: {deleteEmptyDirData: false, historyLimit: 10, maxMoves: 4, maxMovesPerHour: 2, pendingFor: 0s, suspend: false,
  timeout: 30m, workloadRest: 6h}
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:32:24Z', message: Defrag waiting-pods-b71c0a9834 is making room for team-ml/big,
    observedGeneration: 3, reason: Defragmenting, status: 'True', type: Active}
  message: Defrag waiting-pods-b71c0a9834 is making room for team-ml/big
  movesInLastHour: 2
  observedGeneration: 3
  recent:
  - moves: 2
    name: waiting-pods-b71c0a9834
    phase: Reserving
    pod: team-ml/big
    workloads: [team-ml/Deployment/one, team-ml/Deployment/two, team-ml/Pod/big]
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  uid: cdb7c300-954d-400f-b6ac-8552521d47cc
  resourceVersion: '339'
  creationTimestamp: '2026-12-25T13:32:18Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: n1, kubernetes.io/os: linux}
spec:
  taints:
  - {key: reberth.dev/fence, value: 1d453d859ffedcda, effect: NoSchedule}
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
  resourceVersion: '340'
  creationTimestamp: '2026-12-25T13:32:18Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: n2, kubernetes.io/os: linux}
spec:
  taints:
  - {key: reberth.dev/fence, value: 1d453d859ffedcda, effect: NoSchedule}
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
  resourceVersion: '338'
  creationTimestamp: '2026-12-25T13:32:18Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: n3, kubernetes.io/os: linux}
spec:
  taints:
  - {key: reberth.dev/fence, value: 1d453d859ffedcda, effect: NoSchedule}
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
apiVersion: apps/v1
kind: Deployment
metadata:
  name: two
  namespace: team-ml
  uid: b6efa72c-241b-4a55-b322-aeb15d58c401
  resourceVersion: '301'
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
  - {type: Available, status: 'True', lastUpdateTime: '2026-12-25T13:32:19Z', lastTransitionTime: '2026-12-25T13:32:19Z',
    reason: MinimumReplicasAvailable, message: Deployment has minimum availability.}
  - {type: Progressing, status: 'True', lastUpdateTime: '2026-12-25T13:32:19Z', lastTransitionTime: '2026-12-25T13:32:19Z',
    reason: NewReplicaSetAvailable, message: ReplicaSet "two-6b6b7d4bff" has successfully progressed.}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: one
  namespace: team-ml
  uid: fa506f17-b1d9-436d-9b94-ea9da1ccb8b1
  resourceVersion: '315'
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
  - {type: Available, status: 'True', lastUpdateTime: '2026-12-25T13:32:19Z', lastTransitionTime: '2026-12-25T13:32:19Z',
    reason: MinimumReplicasAvailable, message: Deployment has minimum availability.}
  - {type: Progressing, status: 'True', lastUpdateTime: '2026-12-25T13:32:19Z', lastTransitionTime: '2026-12-25T13:32:19Z',
    reason: NewReplicaSetAvailable, message: ReplicaSet "one-59495448d9" has successfully progressed.}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: two-6b6b7d4bff
  namespace: team-ml
  uid: 6925e272-9dcc-4910-af7d-74254260c4dd
  resourceVersion: '300'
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
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: one-59495448d9
  namespace: team-ml
  uid: c7c122ec-f250-46f8-8167-19631e5400e2
  resourceVersion: '314'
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
apiVersion: v1
kind: Pod
metadata:
  name: two-6b6b7d4bff-6mdnl
  generateName: two-6b6b7d4bff-
  namespace: team-ml
  uid: 3067791e-0bef-4df6-b8bc-13cc98e2abfb
  resourceVersion: '299'
  generation: 1
  creationTimestamp: '2026-12-25T13:32:19Z'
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
  nodeName: n1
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
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:32:19Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:32:19Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:32:19Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:32:19Z'}
  podIP: 10.0.0.1
  podIPs:
  - {ip: 10.0.0.1}
  startTime: '2026-12-25T13:32:19Z'
  containerStatuses:
  - name: main
    state:
      running: {startedAt: '2026-12-25T13:32:19Z'}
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
  name: one-59495448d9-v2xtc
  generateName: one-59495448d9-
  namespace: team-ml
  uid: 6794b116-3d3b-4ff4-a1c2-d1b71c2204c1
  resourceVersion: '313'
  generation: 1
  creationTimestamp: '2026-12-25T13:32:19Z'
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
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:32:19Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:32:19Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:32:19Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:32:19Z'}
  podIP: 10.0.0.2
  podIPs:
  - {ip: 10.0.0.2}
  startTime: '2026-12-25T13:32:19Z'
  containerStatuses:
  - name: main
    state:
      running: {startedAt: '2026-12-25T13:32:19Z'}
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
  name: big
  namespace: team-ml
  uid: 3b1ad3e2-dd4d-43e3-b055-42f1584a1eb5
  resourceVersion: '344'
  generation: 1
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
  - {type: PodScheduled, observedGeneration: 1, status: 'False', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:32:24Z',
    reason: Unschedulable, message: '0/3 nodes are available: 3 node(s) had untolerated taint(s). no new claims
      to deallocate, preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling.'}
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  name: hold-one-59495448d9-v2xtc-0da4b991bb61
  namespace: reberth-system
  uid: 1a836e47-34f0-4d0d-a074-354b38c24547
  resourceVersion: '346'
  generation: 1
  creationTimestamp: '2026-12-25T13:32:26Z'
  labels: {app.kubernetes.io/managed-by: reberth, reberth.dev/hold: 8e2a7844-b5aa-409d-92dd-5d600a309104}
  annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'false', karpenter.sh/do-not-disrupt: 'true', reberth.dev/hold-for: team-ml/Deployment/one,
    reberth.dev/hold-pod: 6794b116-3d3b-4ff4-a1c2-d1b71c2204c1}
  ownerReferences:
  - {apiVersion: reberth.dev/v1alpha1, kind: Defrag, name: waiting-pods-b71c0a9834, uid: 8e2a7844-b5aa-409d-92dd-5d600a309104,
    controller: true}
spec:
  containers:
  - name: hold
    image: registry.k8s.io/pause:3.10
    resources:
      limits: {nvidia.com/gpu: '1'}
      requests: {nvidia.com/gpu: '1'}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    imagePullPolicy: IfNotPresent
    securityContext:
      capabilities:
        drop: [ALL]
      readOnlyRootFilesystem: true
      allowPrivilegeEscalation: false
  restartPolicy: Always
  terminationGracePeriodSeconds: 0
  dnsPolicy: ClusterFirst
  serviceAccountName: default
  serviceAccount: default
  automountServiceAccountToken: false
  nodeName: n3
  securityContext:
    runAsUser: 65535
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  schedulerName: default-scheduler
  tolerations:
  - {operator: Exists}
  priorityClassName: reberth-hold
  priority: 1000000000
  enableServiceLinks: false
  preemptionPolicy: Never
status: {phase: Pending, qosClass: BestEffort}
