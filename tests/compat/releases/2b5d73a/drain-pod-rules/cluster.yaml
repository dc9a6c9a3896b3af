# Recorded from the release 2b5d73a. Do not edit.
apiVersion: reberth.dev/v1alpha1
kind: NodeDrain
metadata:
  creationTimestamp: '2026-12-25T13:18:26Z'
  finalizers: [reberth.dev/release]
  generation: 1
  name: drain-source
  resourceVersion: '577'
  uid: 87151a8f-ad90-4fb8-b30a-735a40050bcb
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
  podRules:
  - action: Wait
    selector:
      matchLabels: {app: notebook}
  - action: Skip
    selector:
      matchLabels: {app: agent}
  - action: Evict
    selector:
      matchLabels: {app: scratch}
  unmanagedPods: Refuse
  whenBlocked: Refuse
status:
  avoidedNodes: []
  blockers: []
  conditions:
  - {lastTransitionTime: '2026-12-25T13:18:27Z', message: Every pod has somewhere to go, observedGeneration: 1,
    reason: PlanFound, status: 'True', type: Planned}
  - {lastTransitionTime: '2026-12-25T13:18:27Z', message: Room is held for every pod, observedGeneration: 1, reason: RoomHeld,
    status: 'True', type: Reserved}
  - {lastTransitionTime: '2026-12-25T13:18:27Z', message: '', observedGeneration: 1, reason: InProgress, status: 'False',
    type: Drained}
  - {lastTransitionTime: '2026-12-25T13:18:27Z', message: '', observedGeneration: 1, reason: InProgress, status: 'False',
    type: WorkloadsReady}
  fencedNodes: []
  message: team-ml/notebook is left to end by itself
  moves:
  - {action: Move, namespace: team-ml, owner: ReplicaSet/retired-578cfd4878, pod: retired-578cfd4878-jv6tx, sourceNode: source,
    startedAt: '2026-12-25T13:18:28Z', state: NoReplacementNeeded, targetNode: target, uid: 3ce67416-447f-4f32-aadd-0ca5d63c2325,
    wasReady: true, workload: Deployment/retired}
  - {action: Evict, namespace: team-ml, pod: scratch, sourceNode: source, startedAt: '2026-12-25T13:18:28Z', state: Done,
    uid: b8a886b4-38b3-44c3-8283-1463e6316716, wasReady: true}
  - {action: Move, landedOn: target, namespace: team-ml, owner: ReplicaSet/web-7dcc95c85c, pod: web-7dcc95c85c-kqtjq,
    replacement: web-7dcc95c85c-lxrcw, replacementUid: aeaaea2e-f25e-4392-8c3a-3caac1979970, sourceNode: source,
    startedAt: '2026-12-25T13:18:28Z', state: Starting, targetNode: target, uid: a90ef62d-08a5-4830-b3b8-6e750adcb054,
    wasReady: true, workload: Deployment/web}
  - {action: Skip, namespace: team-ml, pod: agent, sourceNode: source, state: Skipped, uid: 06000107-e85d-4eea-b448-c52ceec88058}
  - {action: Wait, message: is left to end by itself, namespace: team-ml, pod: notebook, sourceNode: source, state: Waiting,
    uid: 9bf499dc-8198-46b5-9db2-a19be2b8b5ba, wasReady: true}
  nodes:
  - {name: source, uid: 9e27ec9b-6858-42fd-8b35-b9fa44fc2a01}
  observedGeneration: 1
  phase: Moving
  plans: 1
  progress: 2/4
  startedAt: '2026-12-25T13:18:27Z'
  warnings: []
---
apiVersion: v1
kind: Node
metadata:
  name: source
  uid: 9e27ec9b-6858-42fd-8b35-b9fa44fc2a01
  resourceVersion: '524'
  creationTimestamp: '2026-12-25T13:18:24Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: source, kubernetes.io/os: linux, reberth.dev/draining: 87151a8f-ad90-4fb8-b30a-735a40050bcb}
  annotations: {reberth.dev/cordoned-by: 87151a8f-ad90-4fb8-b30a-735a40050bcb}
  managedFields:
  - manager: reberth
    operation: Update
    apiVersion: v1
    time: '2026-12-25T13:18:27Z'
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
  - {key: node.kubernetes.io/unschedulable, effect: NoSchedule, timeAdded: '2026-12-25T13:18:27Z'}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '8', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '8', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:18:24Z', lastTransitionTime: '2026-12-25T13:18:24Z',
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
  uid: 0389c642-bb63-40ff-821b-d631603e2c10
  resourceVersion: '575'
  creationTimestamp: '2026-12-25T13:18:24Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: target, kubernetes.io/os: linux}
spec: {}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '8', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '8', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:18:24Z', lastTransitionTime: '2026-12-25T13:18:24Z',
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
  uid: 13e384e4-5d13-435b-8e1d-85fca5d2f13b
  resourceVersion: '555'
  generation: 1
  creationTimestamp: '2026-12-25T13:18:24Z'
  annotations: {deployment.kubernetes.io/revision: '1'}
spec:
  replicas: 1
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
      annotations: {sandbox.reberth.dev/start-delay: '2'}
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
  unavailableReplicas: 1
  conditions:
  - {type: Progressing, status: 'True', lastUpdateTime: '2026-12-25T13:18:26Z', lastTransitionTime: '2026-12-25T13:18:24Z',
    reason: NewReplicaSetAvailable, message: ReplicaSet "web-7dcc95c85c" has successfully progressed.}
  - {type: Available, status: 'False', lastUpdateTime: '2026-12-25T13:18:28Z', lastTransitionTime: '2026-12-25T13:18:28Z',
    reason: MinimumReplicasUnavailable, message: Deployment does not have minimum availability.}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: web-7dcc95c85c
  namespace: team-ml
  uid: 5a323951-a559-497d-8c18-d345939f32d7
  resourceVersion: '553'
  generation: 1
  creationTimestamp: '2026-12-25T13:18:24Z'
  labels: {app: web, pod-template-hash: 7dcc95c85c}
  annotations: {deployment.kubernetes.io/desired-replicas: '1', deployment.kubernetes.io/max-replicas: '2', deployment.kubernetes.io/revision: '1'}
  ownerReferences:
  - {apiVersion: apps/v1, kind: Deployment, name: web, uid: 13e384e4-5d13-435b-8e1d-85fca5d2f13b, controller: true,
    blockOwnerDeletion: true}
spec:
  replicas: 1
  selector:
    matchLabels: {app: web, pod-template-hash: 7dcc95c85c}
  template:
    metadata:
      labels: {app: web, pod-template-hash: 7dcc95c85c}
      annotations: {sandbox.reberth.dev/start-delay: '2'}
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
status: {replicas: 1, fullyLabeledReplicas: 1, observedGeneration: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: notebook
  namespace: team-ml
  uid: 9bf499dc-8198-46b5-9db2-a19be2b8b5ba
  resourceVersion: '492'
  generation: 1
  creationTimestamp: '2026-12-25T13:18:24Z'
  labels: {app: notebook}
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
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:24Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:24Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:24Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:24Z'}
  podIP: 10.0.0.10
  podIPs:
  - {ip: 10.0.0.10}
  startTime: '2026-12-25T13:18:24Z'
  containerStatuses:
  - name: main
    state:
      running: {startedAt: '2026-12-25T13:18:24Z'}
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
  name: agent
  namespace: team-ml
  uid: 06000107-e85d-4eea-b448-c52ceec88058
  resourceVersion: '499'
  generation: 1
  creationTimestamp: '2026-12-25T13:18:24Z'
  labels: {app: agent}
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
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:24Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:24Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:24Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:24Z'}
  podIP: 10.0.0.11
  podIPs:
  - {ip: 10.0.0.11}
  startTime: '2026-12-25T13:18:24Z'
  containerStatuses:
  - name: main
    state:
      running: {startedAt: '2026-12-25T13:18:24Z'}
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
  name: web-7dcc95c85c-lxrcw
  generateName: web-7dcc95c85c-
  namespace: team-ml
  uid: aeaaea2e-f25e-4392-8c3a-3caac1979970
  resourceVersion: '576'
  generation: 3
  creationTimestamp: '2026-12-25T13:18:28Z'
  labels: {app: web, pod-template-hash: 7dcc95c85c}
  annotations: {sandbox.reberth.dev/start-delay: '2'}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: web-7dcc95c85c, uid: 5a323951-a559-497d-8c18-d345939f32d7, controller: true,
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
  - {key: reberth.dev/fence, operator: Equal, value: 24ca827a975a6bf5, effect: NoSchedule}
  priority: 0
  enableServiceLinks: true
  preemptionPolicy: PreemptLowerPriority
status:
  phase: Pending
  conditions:
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:29Z'}
  - {type: ContainersReady, status: 'False', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:29Z'}
  - {type: Ready, status: 'False', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:29Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:29Z'}
  nominatedNodeName: target
  startTime: '2026-12-25T13:18:29Z'
  containerStatuses:
  - name: main
    state:
      waiting: {reason: ContainerCreating}
    lastState: {}
    ready: false
    restartCount: 0
    image: example.invalid/stand-in
    imageID: ''
    started: false
  qosClass: BestEffort
