# Recorded from the release 2b5d73a. Do not edit.
apiVersion: reberth.dev/v1alpha1
kind: NodeDrain
metadata:
  creationTimestamp: '2026-12-25T13:18:31Z'
  finalizers: [reberth.dev/release]
  generation: 1
  name: drain-source
  resourceVersion: '639'
  uid: 6cfe4b0f-7887-4e4a-b7f2-49e84d33ff7c
spec:
  allowPartial: false
  capacity: Provision
  cordon: WhenPlanned
  deleteEmptyDirData: false
  dryRun: false
  maxExtraMoves: 0
  moveStrategy: EvictFirst
  nodeNames: [source]
  objective: BestFit
  onDelete: KeepCordon
  podReadyTimeout: 10m
  unmanagedPods: Refuse
  whenBlocked: Refuse
status:
  avoidedNodes: []
  blockedSince: '2026-12-25T13:18:31Z'
  blockers:
  - {message: 'needs 2 GPUs; the most free on one node once the other pods have theirs is 0 (target). Add a node,
      or free some room.', namespace: team-ml, pod: web-7dc9d6559-mr848, reason: InsufficientGPU}
  conditions:
  - {lastTransitionTime: '2026-12-25T13:18:31Z', message: 'team-ml/web-7dc9d6559-mr848 needs 2 GPUs; the most free
      on one node once the other pods have theirs is 0 (target). Add a node, or free some room.', observedGeneration: 1,
    reason: InsufficientGPU, status: 'False', type: Planned}
  fencedNodes: []
  message: 'Waiting: team-ml/web-7dc9d6559-mr848 needs 2 GPUs; the most free on one node once the other pods have
    theirs is 0 (target). Add a node, or free some room.'
  moves: []
  nodes:
  - {name: source, uid: dbc93061-e5c7-4849-91e4-5ade5446287e}
  observedGeneration: 1
  phase: Waiting
  plans: 0
  warnings: []
---
apiVersion: v1
kind: Node
metadata:
  name: source
  uid: dbc93061-e5c7-4849-91e4-5ade5446287e
  resourceVersion: '631'
  creationTimestamp: '2026-12-25T13:18:30Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: source, kubernetes.io/os: linux, reberth.dev/draining: 6cfe4b0f-7887-4e4a-b7f2-49e84d33ff7c}
spec: {}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '4', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '4', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:18:30Z', lastTransitionTime: '2026-12-25T13:18:30Z',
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
  uid: e17de609-7428-4157-9daf-dc002f2f8dae
  resourceVersion: '636'
  creationTimestamp: '2026-12-25T13:18:30Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: target, kubernetes.io/os: linux}
spec: {}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:18:30Z', lastTransitionTime: '2026-12-25T13:18:30Z',
    reason: KubeletReady}
  daemonEndpoints:
    kubeletEndpoint: {Port: 0}
  nodeInfo: {machineID: '', systemUUID: '', bootID: '', kernelVersion: '', osImage: '', containerRuntimeVersion: '',
    kubeletVersion: '', kubeProxyVersion: '', operatingSystem: '', architecture: ''}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: team-ml
  uid: f5562ab6-1b39-49b0-88bf-1c8f3ad6b178
  resourceVersion: '627'
  generation: 1
  creationTimestamp: '2026-12-25T13:18:30Z'
  annotations: {deployment.kubernetes.io/revision: '1'}
spec:
  replicas: 2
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
  replicas: 2
  updatedReplicas: 2
  readyReplicas: 2
  availableReplicas: 2
  conditions:
  - {type: Available, status: 'True', lastUpdateTime: '2026-12-25T13:18:31Z', lastTransitionTime: '2026-12-25T13:18:31Z',
    reason: MinimumReplicasAvailable, message: Deployment has minimum availability.}
  - {type: Progressing, status: 'True', lastUpdateTime: '2026-12-25T13:18:31Z', lastTransitionTime: '2026-12-25T13:18:30Z',
    reason: NewReplicaSetAvailable, message: ReplicaSet "web-7dc9d6559" has successfully progressed.}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: web-7dc9d6559
  namespace: team-ml
  uid: cb064b84-664a-4ab7-845f-eda46fbcb684
  resourceVersion: '626'
  generation: 1
  creationTimestamp: '2026-12-25T13:18:30Z'
  labels: {app: web, pod-template-hash: 7dc9d6559}
  annotations: {deployment.kubernetes.io/desired-replicas: '2', deployment.kubernetes.io/max-replicas: '3', deployment.kubernetes.io/revision: '1'}
  ownerReferences:
  - {apiVersion: apps/v1, kind: Deployment, name: web, uid: f5562ab6-1b39-49b0-88bf-1c8f3ad6b178, controller: true,
    blockOwnerDeletion: true}
spec:
  replicas: 2
  selector:
    matchLabels: {app: web, pod-template-hash: 7dc9d6559}
  template:
    metadata:
      labels: {app: web, pod-template-hash: 7dc9d6559}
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
status: {replicas: 2, fullyLabeledReplicas: 2, readyReplicas: 2, availableReplicas: 2, observedGeneration: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: hold-web-7dc9d6559-2tpw8-bdce288390e0
  namespace: reberth-system
  uid: 3680cc97-9041-4397-bc3c-a39580ea050e
  resourceVersion: '635'
  generation: 1
  creationTimestamp: '2026-12-25T13:18:31Z'
  labels: {app.kubernetes.io/managed-by: reberth, reberth.dev/hold: 6cfe4b0f-7887-4e4a-b7f2-49e84d33ff7c}
  annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'false', karpenter.sh/do-not-disrupt: 'true', reberth.dev/hold-for: team-ml/Deployment/web,
    reberth.dev/hold-pod: 292a3eef-e8ee-4450-bf58-f32b7bb9cc2d}
  ownerReferences:
  - {apiVersion: reberth.dev/v1alpha1, kind: NodeDrain, name: drain-source, uid: 6cfe4b0f-7887-4e4a-b7f2-49e84d33ff7c,
    controller: true}
spec:
  containers:
  - name: hold
    image: registry.k8s.io/pause:3.10
    resources:
      limits: {nvidia.com/gpu: '2'}
      requests: {nvidia.com/gpu: '2'}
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
  nodeName: target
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
status:
  phase: Running
  conditions:
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:31Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:31Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:31Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:31Z'}
  podIP: 10.0.0.19
  podIPs:
  - {ip: 10.0.0.19}
  startTime: '2026-12-25T13:18:31Z'
  containerStatuses:
  - name: hold
    state:
      running: {startedAt: '2026-12-25T13:18:31Z'}
    lastState: {}
    ready: true
    restartCount: 0
    image: registry.k8s.io/pause:3.10
    imageID: ''
    started: true
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  name: hold-web-7dc9d6559-mr848-f8c4bc9116f0
  namespace: reberth-system
  uid: 8e26f4ba-29f4-420f-82f8-15d5477a0b00
  resourceVersion: '640'
  generation: 1
  creationTimestamp: '2026-12-25T13:18:31Z'
  labels: {app.kubernetes.io/managed-by: reberth, reberth.dev/hold: 6cfe4b0f-7887-4e4a-b7f2-49e84d33ff7c}
  annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'false', karpenter.sh/do-not-disrupt: 'true', reberth.dev/hold-pod: 5f432ae4-31cb-4411-b098-bea75e2beb08}
  ownerReferences:
  - {apiVersion: reberth.dev/v1alpha1, kind: NodeDrain, name: drain-source, uid: 6cfe4b0f-7887-4e4a-b7f2-49e84d33ff7c,
    controller: true}
spec:
  containers:
  - name: hold
    image: registry.k8s.io/pause:3.10
    resources:
      limits: {nvidia.com/gpu: '2'}
      requests: {nvidia.com/gpu: '2'}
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
  securityContext:
    runAsUser: 65535
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions:
          - {key: reberth.dev/draining, operator: DoesNotExist}
  schedulerName: default-scheduler
  tolerations:
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute}
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute}
  priorityClassName: reberth-hold
  priority: 1000000000
  enableServiceLinks: false
  preemptionPolicy: Never
status:
  phase: Pending
  conditions:
  - {type: PodScheduled, observedGeneration: 1, status: 'False', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:31Z',
    reason: Unschedulable, message: '0/2 nodes are available: 1 Insufficient nvidia.com/gpu, 1 node(s) didn''t match
      Pod''s node affinity/selector. no new claims to deallocate, preemption: not eligible due to preemptionPolicy=Never.'}
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  name: web-7dc9d6559-2tpw8
  generateName: web-7dc9d6559-
  namespace: team-ml
  uid: 292a3eef-e8ee-4450-bf58-f32b7bb9cc2d
  resourceVersion: '625'
  generation: 1
  creationTimestamp: '2026-12-25T13:18:30Z'
  labels: {app: web, pod-template-hash: 7dc9d6559}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: web-7dc9d6559, uid: cb064b84-664a-4ab7-845f-eda46fbcb684, controller: true,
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
  nodeName: source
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
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:30Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:31Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:31Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:30Z'}
  podIP: 10.0.0.18
  podIPs:
  - {ip: 10.0.0.18}
  startTime: '2026-12-25T13:18:30Z'
  containerStatuses:
  - name: main
    state:
      running: {startedAt: '2026-12-25T13:18:31Z'}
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
  name: web-7dc9d6559-mr848
  generateName: web-7dc9d6559-
  namespace: team-ml
  uid: 5f432ae4-31cb-4411-b098-bea75e2beb08
  resourceVersion: '622'
  generation: 1
  creationTimestamp: '2026-12-25T13:18:30Z'
  labels: {app: web, pod-template-hash: 7dc9d6559}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: web-7dc9d6559, uid: cb064b84-664a-4ab7-845f-eda46fbcb684, controller: true,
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
  nodeName: source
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
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:30Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:31Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:31Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:30Z'}
  podIP: 10.0.0.17
  podIPs:
  - {ip: 10.0.0.17}
  startTime: '2026-12-25T13:18:30Z'
  containerStatuses:
  - name: main
    state:
      running: {startedAt: '2026-12-25T13:18:31Z'}
    lastState: {}
    ready: true
    restartCount: 0
    image: example.invalid/stand-in
    imageID: ''
    started: true
  qosClass: BestEffort
