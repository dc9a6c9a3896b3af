# Recorded from the release 2b5d73a. Do not edit.
apiVersion: reberth.dev/v1alpha1
kind: NodeDrain
metadata:
  creationTimestamp: '2026-12-25T13:21:59Z'
  deletionGracePeriodSeconds: 0
  deletionTimestamp: '2026-12-25T13:22:00Z'
  finalizers: [reberth.dev/release]
  generation: 2
  name: drain-source
  resourceVersion: '321'
  uid: 65c068f7-074f-43de-8695-fd71aa52b6fe
spec:
  allowPartial: false
  capacity: Existing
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
  blockers: []
  conditions:
  - {lastTransitionTime: '2026-12-25T13:21:59Z', message: Every pod has somewhere to go, observedGeneration: 2,
    reason: PlanFound, status: 'True', type: Planned}
  - {lastTransitionTime: '2026-12-25T13:22:00Z', message: Room is held for every pod, observedGeneration: 2, reason: RoomHeld,
    status: 'True', type: Reserved}
  - {lastTransitionTime: '2026-12-25T13:21:59Z', message: '', observedGeneration: 2, reason: InProgress, status: 'False',
    type: Drained}
  - {lastTransitionTime: '2026-12-25T13:21:59Z', message: '', observedGeneration: 2, reason: InProgress, status: 'False',
    type: WorkloadsReady}
  failure: {message: NodeDrain drain-source was deleted., reason: Cancelled}
  fencedNodes: []
  message: 'Stopping: NodeDrain drain-source was deleted.'
  moves:
  - {action: Move, namespace: team-ml, owner: ReplicaSet/web-7dc9d6559, pod: web-7dc9d6559-hxbhx, sourceNode: source,
    state: Cancelled, targetNode: target, uid: a0cb96bd-e93c-4aa5-b3c3-a52463d4f33d, wasReady: true, workload: Deployment/web}
  nodes:
  - {name: source, uid: 3670ec85-e26f-4d41-abf0-ce4575003c37}
  observedGeneration: 2
  phase: Moving
  plans: 1
  progress: 0/1
  startedAt: '2026-12-25T13:21:59Z'
  warnings: []
---
apiVersion: v1
kind: Node
metadata:
  name: source
  uid: 3670ec85-e26f-4d41-abf0-ce4575003c37
  resourceVersion: '309'
  creationTimestamp: '2026-12-25T13:21:57Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: source, kubernetes.io/os: linux, reberth.dev/draining: 65c068f7-074f-43de-8695-fd71aa52b6fe}
  annotations: {reberth.dev/cordoned-by: 65c068f7-074f-43de-8695-fd71aa52b6fe}
  managedFields:
  - manager: reberth
    operation: Update
    apiVersion: v1
    time: '2026-12-25T13:21:59Z'
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:reberth.dev/cordoned-by: {}
        f:labels:
          f:reberth.dev/draining: {}
      f:spec:
        f:unschedulable: {}
spec:
  unschedulable: true
  taints:
  - {key: node.kubernetes.io/unschedulable, effect: NoSchedule, timeAdded: '2026-12-25T13:21:59Z'}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:21:57Z', lastTransitionTime: '2026-12-25T13:21:57Z',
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
  uid: 81c34afa-f237-4c36-8283-cdb52a16935d
  resourceVersion: '313'
  creationTimestamp: '2026-12-25T13:21:57Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: target, kubernetes.io/os: linux}
spec: {}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:21:57Z', lastTransitionTime: '2026-12-25T13:21:57Z',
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
  uid: 6870f56c-36b3-437f-a819-d62ab1316335
  resourceVersion: '297'
  generation: 1
  creationTimestamp: '2026-12-25T13:21:57Z'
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
  - {type: Available, status: 'True', lastUpdateTime: '2026-12-25T13:21:58Z', lastTransitionTime: '2026-12-25T13:21:58Z',
    reason: MinimumReplicasAvailable, message: Deployment has minimum availability.}
  - {type: Progressing, status: 'True', lastUpdateTime: '2026-12-25T13:21:58Z', lastTransitionTime: '2026-12-25T13:21:57Z',
    reason: NewReplicaSetAvailable, message: ReplicaSet "web-7dc9d6559" has successfully progressed.}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: web-7dc9d6559
  namespace: team-ml
  uid: 78bc8584-e494-4dbb-90bf-a0192381daec
  resourceVersion: '296'
  generation: 1
  creationTimestamp: '2026-12-25T13:21:57Z'
  labels: {app: web, pod-template-hash: 7dc9d6559}
  annotations: {deployment.kubernetes.io/desired-replicas: '1', deployment.kubernetes.io/max-replicas: '2', deployment.kubernetes.io/revision: '1'}
  ownerReferences:
  - {apiVersion: apps/v1, kind: Deployment, name: web, uid: 6870f56c-36b3-437f-a819-d62ab1316335, controller: true,
    blockOwnerDeletion: true}
spec:
  replicas: 1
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
status: {replicas: 1, fullyLabeledReplicas: 1, readyReplicas: 1, availableReplicas: 1, observedGeneration: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-7dc9d6559-hxbhx
  generateName: web-7dc9d6559-
  namespace: team-ml
  uid: a0cb96bd-e93c-4aa5-b3c3-a52463d4f33d
  resourceVersion: '295'
  generation: 1
  creationTimestamp: '2026-12-25T13:21:58Z'
  labels: {app: web, pod-template-hash: 7dc9d6559}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: web-7dc9d6559, uid: 78bc8584-e494-4dbb-90bf-a0192381daec, controller: true,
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
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:21:58Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:21:58Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:21:58Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:21:58Z'}
  podIP: 10.0.0.1
  podIPs:
  - {ip: 10.0.0.1}
  startTime: '2026-12-25T13:21:58Z'
  containerStatuses:
  - name: main
    state:
      running: {startedAt: '2026-12-25T13:21:58Z'}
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
  name: hold-web-7dc9d6559-hxbhx-d05ba78cc1dc
  namespace: reberth-system
  uid: fb348aaa-982a-4429-8479-605472e28c0a
  resourceVersion: '312'
  generation: 1
  creationTimestamp: '2026-12-25T13:22:00Z'
  labels: {app.kubernetes.io/managed-by: reberth, reberth.dev/hold: 65c068f7-074f-43de-8695-fd71aa52b6fe}
  annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'false', karpenter.sh/do-not-disrupt: 'true', reberth.dev/hold-for: team-ml/Deployment/web,
    reberth.dev/hold-pod: a0cb96bd-e93c-4aa5-b3c3-a52463d4f33d}
  ownerReferences:
  - {apiVersion: reberth.dev/v1alpha1, kind: NodeDrain, name: drain-source, uid: 65c068f7-074f-43de-8695-fd71aa52b6fe,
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
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:22:00Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:22:00Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:22:00Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:22:00Z'}
  podIP: 10.0.0.2
  podIPs:
  - {ip: 10.0.0.2}
  startTime: '2026-12-25T13:22:00Z'
  containerStatuses:
  - name: hold
    state:
      running: {startedAt: '2026-12-25T13:22:00Z'}
    lastState: {}
    ready: true
    restartCount: 0
    image: registry.k8s.io/pause:3.10
    imageID: ''
    started: true
  qosClass: BestEffort
