# Recorded from the release 2b5d73a. Do not edit.
apiVersion: reberth.dev/v1alpha1
kind: NodeDrain
metadata:
  creationTimestamp: '2026-12-25T13:20:59Z'
  finalizers: [reberth.dev/release]
  generation: 1
  name: drain-source
  resourceVersion: '319'
  uid: 2f65c9ac-d792-4467-9b0f-38f0426df204
spec:
  allowPartial: false
  capacity: Existing
  cordon: WhenPlanned
  deleteEmptyDirData: false
  dryRun: false
  maxExtraMoves: 0
  moveStrategy: SurgeFirst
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
  - {lastTransitionTime: '2026-12-25T13:21:00Z', message: Every pod has somewhere to go, observedGeneration: 1,
    reason: PlanFound, status: 'True', type: Planned}
  - {lastTransitionTime: '2026-12-25T13:21:00Z', message: Room is held for every pod, observedGeneration: 1, reason: RoomHeld,
    status: 'True', type: Reserved}
  - {lastTransitionTime: '2026-12-25T13:21:00Z', message: '', observedGeneration: 1, reason: InProgress, status: 'False',
    type: Drained}
  - {lastTransitionTime: '2026-12-25T13:21:00Z', message: '', observedGeneration: 1, reason: InProgress, status: 'False',
    type: WorkloadsReady}
  fencedNodes: []
  message: Moving team-ml/web-7dc9d6559-6c5hg
  moves:
  - {action: Move, detached: true, namespace: team-ml, owner: ReplicaSet/web-7dc9d6559, pod: web-7dc9d6559-6c5hg,
    sourceNode: source, startedAt: '2026-12-25T13:21:00Z', state: Detached, surge: true, targetNode: target, uid: 1a0a8f03-589c-4cf7-803c-36f096d5e5a4,
    wasReady: true, workload: Deployment/web}
  nodes:
  - {name: source, uid: d72c4907-e7c1-4a2d-aced-43ad9d2397a2}
  observedGeneration: 1
  phase: Moving
  plans: 1
  progress: 0/1
  startedAt: '2026-12-25T13:21:00Z'
  warnings: []
---
apiVersion: v1
kind: Node
metadata:
  name: source
  uid: d72c4907-e7c1-4a2d-aced-43ad9d2397a2
  resourceVersion: '320'
  creationTimestamp: '2026-12-25T13:20:57Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: source, kubernetes.io/os: linux, reberth.dev/draining: 2f65c9ac-d792-4467-9b0f-38f0426df204}
  annotations: {reberth.dev/cordoned-by: 2f65c9ac-d792-4467-9b0f-38f0426df204}
  managedFields:
  - manager: reberth
    operation: Update
    apiVersion: v1
    time: '2026-12-25T13:21:00Z'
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
  - {key: node.kubernetes.io/unschedulable, effect: NoSchedule, timeAdded: '2026-12-25T13:21:01Z'}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:20:57Z', lastTransitionTime: '2026-12-25T13:20:57Z',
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
  uid: ed839ac5-87ff-42e3-95d4-6a4e828a1375
  resourceVersion: '312'
  creationTimestamp: '2026-12-25T13:20:57Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: target, kubernetes.io/os: linux}
spec: {}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:20:57Z', lastTransitionTime: '2026-12-25T13:20:57Z',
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
  uid: 023ab116-91ae-42e9-b186-45ec39bd5a65
  resourceVersion: '324'
  generation: 1
  creationTimestamp: '2026-12-25T13:20:57Z'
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
  unavailableReplicas: 1
  conditions:
  - {type: Progressing, status: 'True', lastUpdateTime: '2026-12-25T13:20:57Z', lastTransitionTime: '2026-12-25T13:20:57Z',
    reason: NewReplicaSetAvailable, message: ReplicaSet "web-7dc9d6559" has successfully progressed.}
  - {type: Available, status: 'False', lastUpdateTime: '2026-12-25T13:21:01Z', lastTransitionTime: '2026-12-25T13:21:01Z',
    reason: MinimumReplicasUnavailable, message: Deployment does not have minimum availability.}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: web-7dc9d6559
  namespace: team-ml
  uid: 39bfa138-96b3-498d-9157-7476e09d73a3
  resourceVersion: '323'
  generation: 1
  creationTimestamp: '2026-12-25T13:20:57Z'
  labels: {app: web, pod-template-hash: 7dc9d6559}
  annotations: {deployment.kubernetes.io/desired-replicas: '1', deployment.kubernetes.io/max-replicas: '2', deployment.kubernetes.io/revision: '1'}
  ownerReferences:
  - {apiVersion: apps/v1, kind: Deployment, name: web, uid: 023ab116-91ae-42e9-b186-45ec39bd5a65, controller: true,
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
status: {replicas: 0, observedGeneration: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-7dc9d6559-6c5hg
  generateName: web-7dc9d6559-
  namespace: team-ml
  uid: 1a0a8f03-589c-4cf7-803c-36f096d5e5a4
  resourceVersion: '317'
  generation: 1
  creationTimestamp: '2026-12-25T13:20:57Z'
  labels: {app: web, reberth.dev/detached: 7dc9d6559}
  annotations: {reberth.dev/detached-from: web}
  ownerReferences:
  - {apiVersion: apps/v1, kind: Deployment, name: web, uid: 023ab116-91ae-42e9-b186-45ec39bd5a65}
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
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:20:57Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:20:57Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:20:57Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:20:57Z'}
  - {type: reberth.dev/Detached, status: 'True', lastProbeTime: null, lastTransitionTime: null}
  podIP: 10.0.0.1
  podIPs:
  - {ip: 10.0.0.1}
  startTime: '2026-12-25T13:20:57Z'
  containerStatuses:
  - name: main
    state:
      running: {startedAt: '2026-12-25T13:20:57Z'}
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
  name: hold-web-7dc9d6559-6c5hg-a6de6d624a88
  namespace: reberth-system
  uid: 0a7f2660-de68-4449-aff3-2c4a09713b43
  resourceVersion: '311'
  generation: 1
  creationTimestamp: '2026-12-25T13:21:00Z'
  labels: {app.kubernetes.io/managed-by: reberth, reberth.dev/hold: 2f65c9ac-d792-4467-9b0f-38f0426df204}
  annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'false', karpenter.sh/do-not-disrupt: 'true', reberth.dev/hold-for: team-ml/Deployment/web,
    reberth.dev/hold-pod: 1a0a8f03-589c-4cf7-803c-36f096d5e5a4}
  ownerReferences:
  - {apiVersion: reberth.dev/v1alpha1, kind: NodeDrain, name: drain-source, uid: 2f65c9ac-d792-4467-9b0f-38f0426df204,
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
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:21:00Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:21:00Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:21:00Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:21:00Z'}
  podIP: 10.0.0.2
  podIPs:
  - {ip: 10.0.0.2}
  startTime: '2026-12-25T13:21:00Z'
  containerStatuses:
  - name: hold
    state:
      running: {startedAt: '2026-12-25T13:21:00Z'}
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
  name: web-7dc9d6559-jm82p
  generateName: web-7dc9d6559-
  namespace: team-ml
  uid: a41fcba3-87ee-48f6-bcce-b12a0e971988
  resourceVersion: '321'
  generation: 1
  creationTimestamp: '2026-12-25T13:21:01Z'
  labels: {app: web, pod-template-hash: 7dc9d6559}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: web-7dc9d6559, uid: 39bfa138-96b3-498d-9157-7476e09d73a3, controller: true,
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
  securityContext: {}
  schedulerName: default-scheduler
  tolerations:
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  priority: 0
  enableServiceLinks: true
  preemptionPolicy: PreemptLowerPriority
  schedulingGates:
  - {name: reberth.dev/hand-over}
status:
  phase: Pending
  conditions:
  - {type: PodScheduled, status: 'False', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:21:01Z', reason: SchedulingGated,
    message: Scheduling is blocked due to non-empty scheduling gates}
  qosClass: BestEffort
