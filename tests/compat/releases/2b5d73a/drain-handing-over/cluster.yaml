# Recorded from the release 2b5d73a. Do not edit.
apiVersion: reberth.dev/v1alpha1
kind: NodeDrain
metadata:
  creationTimestamp: '2026-12-25T13:18:09Z'
  finalizers: [reberth.dev/release]
  generation: 1
  name: drain-source
  resourceVersion: '362'
  uid: 1a8e9460-2602-48c5-a688-ae4d7348d9d5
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
  - {lastTransitionTime: '2026-12-25T13:18:10Z', message: Every pod has somewhere to go, observedGeneration: 1,
    reason: PlanFound, status: 'True', type: Planned}
  - {lastTransitionTime: '2026-12-25T13:18:11Z', message: Room is held for every pod, observedGeneration: 1, reason: RoomHeld,
    status: 'True', type: Reserved}
  - {lastTransitionTime: '2026-12-25T13:18:10Z', message: '', observedGeneration: 1, reason: InProgress, status: 'False',
    type: Drained}
  - {lastTransitionTime: '2026-12-25T13:18:10Z', message: '', observedGeneration: 1, reason: InProgress, status: 'False',
    type: WorkloadsReady}
  fencedNodes: []
  message: Moving team-ml/db-0 and 2 more
  moves:
  - {action: Move, namespace: team-ml, owner: StatefulSet/db, pod: db-0, sourceNode: source, startedAt: '2026-12-25T13:18:11Z',
    state: Evicting, targetNode: large, uid: e47460fc-84ba-4f1e-b540-8b35b985ccea, wasReady: true, workload: StatefulSet/db}
  - {action: Move, namespace: team-ml, owner: Job/train, pod: train-zzpk4, sourceNode: source, startedAt: '2026-12-25T13:18:11Z',
    state: Evicting, targetNode: large, uid: 7460236c-779c-41a4-a4a3-0d807e76b144, wasReady: true, workload: Job/train}
  - {action: Move, namespace: team-ml, owner: ReplicaSet/web-7dc9d6559, pod: web-7dc9d6559-pkc8l, replacement: web-7dc9d6559-k57n6,
    replacementUid: a5c7b808-c8d6-46ed-8a1c-efa2f2f6f0a2, sourceNode: source, startedAt: '2026-12-25T13:18:11Z',
    state: HandingOver, targetNode: small, uid: a9dab1fb-de49-4658-8cd7-773caf5a849f, wasReady: true, workload: Deployment/web}
  nodes:
  - {name: source, uid: beb97483-38a5-4209-aaad-c57c66c44701}
  observedGeneration: 1
  phase: Moving
  plans: 1
  progress: 0/3
  startedAt: '2026-12-25T13:18:10Z'
  warnings: ['Job team-ml/train starts its moved pods afresh. One that exits with 0 on SIGTERM can count as complete,
      and is then not replaced.']
---
apiVersion: v1
kind: Node
metadata:
  name: source
  uid: beb97483-38a5-4209-aaad-c57c66c44701
  resourceVersion: '327'
  creationTimestamp: '2026-12-25T13:18:07Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: source, kubernetes.io/os: linux, reberth.dev/draining: 1a8e9460-2602-48c5-a688-ae4d7348d9d5}
  annotations: {reberth.dev/cordoned-by: 1a8e9460-2602-48c5-a688-ae4d7348d9d5}
  managedFields:
  - manager: reberth
    operation: Update
    apiVersion: v1
    time: '2026-12-25T13:18:10Z'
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
  - {key: node.kubernetes.io/unschedulable, effect: NoSchedule, timeAdded: '2026-12-25T13:18:10Z'}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '8', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '8', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:18:07Z', lastTransitionTime: '2026-12-25T13:18:07Z',
    reason: KubeletReady}
  daemonEndpoints:
    kubeletEndpoint: {Port: 0}
  nodeInfo: {machineID: '', systemUUID: '', bootID: '', kernelVersion: '', osImage: '', containerRuntimeVersion: '',
    kubeletVersion: '', kubeProxyVersion: '', operatingSystem: '', architecture: ''}
---
apiVersion: v1
kind: Node
metadata:
  name: small
  uid: 3c406ea4-6195-4301-81ac-084517812a9f
  resourceVersion: '363'
  creationTimestamp: '2026-12-25T13:18:07Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: small, kubernetes.io/os: linux}
spec:
  taints:
  - {key: reberth.dev/fence, value: 691c6a973d4736db, effect: NoSchedule}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:18:07Z', lastTransitionTime: '2026-12-25T13:18:07Z',
    reason: KubeletReady}
  daemonEndpoints:
    kubeletEndpoint: {Port: 0}
  nodeInfo: {machineID: '', systemUUID: '', bootID: '', kernelVersion: '', osImage: '', containerRuntimeVersion: '',
    kubeletVersion: '', kubeProxyVersion: '', operatingSystem: '', architecture: ''}
---
apiVersion: v1
kind: Node
metadata:
  name: large
  uid: 14a45d20-7509-4073-8cc8-5134c4934b7d
  resourceVersion: '339'
  creationTimestamp: '2026-12-25T13:18:07Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: large, kubernetes.io/os: linux}
spec: {}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '4', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '4', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:18:07Z', lastTransitionTime: '2026-12-25T13:18:07Z',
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
  uid: ae31cef6-ff17-4c4f-897c-4811be86ac62
  resourceVersion: '361'
  generation: 1
  creationTimestamp: '2026-12-25T13:18:07Z'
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
  unavailableReplicas: 1
  conditions:
  - {type: Progressing, status: 'True', lastUpdateTime: '2026-12-25T13:18:07Z', lastTransitionTime: '2026-12-25T13:18:07Z',
    reason: NewReplicaSetAvailable, message: ReplicaSet "web-7dc9d6559" has successfully progressed.}
  - {type: Available, status: 'False', lastUpdateTime: '2026-12-25T13:18:11Z', lastTransitionTime: '2026-12-25T13:18:11Z',
    reason: MinimumReplicasUnavailable, message: Deployment does not have minimum availability.}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: web-7dc9d6559
  namespace: team-ml
  uid: 0fb9d8b3-ef91-44d2-9e50-8c8e3cdae671
  resourceVersion: '359'
  generation: 1
  creationTimestamp: '2026-12-25T13:18:07Z'
  labels: {app: web, pod-template-hash: 7dc9d6559}
  annotations: {deployment.kubernetes.io/desired-replicas: '1', deployment.kubernetes.io/max-replicas: '2', deployment.kubernetes.io/revision: '1'}
  ownerReferences:
  - {apiVersion: apps/v1, kind: Deployment, name: web, uid: ae31cef6-ff17-4c4f-897c-4811be86ac62, controller: true,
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
status: {replicas: 1, fullyLabeledReplicas: 1, observedGeneration: 1}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: team-ml, uid: 30cfcb3a-32b2-4b2e-af74-3e4063071f76, resourceVersion: '350', generation: 1,
  creationTimestamp: '2026-12-25T13:18:07Z'}
spec:
  replicas: 1
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
      annotations: {sandbox.reberth.dev/stop-delay: '1'}
    spec:
      containers:
      - name: main
        image: example.invalid/stand-in
        resources:
          limits: {nvidia.com/gpu: '3'}
          requests: {nvidia.com/gpu: '3'}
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
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {partition: 0}
  revisionHistoryLimit: 10
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
status: {observedGeneration: 1, replicas: 1, readyReplicas: 1, currentRevision: db-dd6c7698d, updateRevision: db-dd6c7698d,
  collisionCount: 0, availableReplicas: 1}
---
apiVersion: apps/v1
kind: ControllerRevision
metadata:
  name: db-dd6c7698d
  namespace: team-ml
  uid: f8a5d237-d3f1-4783-8c92-1505dfc85603
  resourceVersion: '289'
  creationTimestamp: '2026-12-25T13:18:07Z'
  labels: {app: db, controller.kubernetes.io/hash: dd6c7698d}
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: db, uid: 30cfcb3a-32b2-4b2e-af74-3e4063071f76, controller: true,
    blockOwnerDeletion: true}
data:
  spec:
    template:
      $patch: replace
      metadata:
        annotations: {sandbox.reberth.dev/stop-delay: '1'}
        labels: {app: db}
      spec:
        automountServiceAccountToken: false
        containers:
        - image: example.invalid/stand-in
          imagePullPolicy: Always
          name: main
          resources:
            limits: {nvidia.com/gpu: '3'}
            requests: {nvidia.com/gpu: '3'}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
revision: 1
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: team-ml
  uid: 7b26d72e-4c87-4ff9-a357-00c4d275cce4
  resourceVersion: '317'
  generation: 1
  creationTimestamp: '2026-12-25T13:18:07Z'
  labels: {app: train, batch.kubernetes.io/controller-uid: 7b26d72e-4c87-4ff9-a357-00c4d275cce4, batch.kubernetes.io/job-name: train,
    controller-uid: 7b26d72e-4c87-4ff9-a357-00c4d275cce4, job-name: train}
spec:
  parallelism: 1
  completions: 1
  podFailurePolicy:
    rules:
    - action: Ignore
      onPodConditions:
      - {type: DisruptionTarget, status: 'True'}
  backoffLimit: 6
  selector:
    matchLabels: {batch.kubernetes.io/controller-uid: 7b26d72e-4c87-4ff9-a357-00c4d275cce4}
  manualSelector: false
  template:
    metadata:
      labels: {app: train, batch.kubernetes.io/controller-uid: 7b26d72e-4c87-4ff9-a357-00c4d275cce4, batch.kubernetes.io/job-name: train,
        controller-uid: 7b26d72e-4c87-4ff9-a357-00c4d275cce4, job-name: train}
      annotations: {sandbox.reberth.dev/stop-delay: '1'}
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
      restartPolicy: Never
      terminationGracePeriodSeconds: 30
      dnsPolicy: ClusterFirst
      automountServiceAccountToken: false
      securityContext: {}
      schedulerName: default-scheduler
  completionMode: NonIndexed
  suspend: false
  podReplacementPolicy: Failed
status:
  startTime: '2026-12-25T13:18:07Z'
  active: 1
  terminating: 0
  uncountedTerminatedPods: {}
  ready: 1
---
apiVersion: v1
kind: Pod
metadata:
  name: db-0
  generateName: db-
  namespace: team-ml
  uid: e47460fc-84ba-4f1e-b540-8b35b985ccea
  resourceVersion: '347'
  generation: 2
  creationTimestamp: '2026-12-25T13:18:07Z'
  deletionTimestamp: '2026-12-25T13:18:41Z'
  deletionGracePeriodSeconds: 30
  labels: {app: db, apps.kubernetes.io/pod-index: '0', controller-revision-hash: db-dd6c7698d, statefulset.kubernetes.io/pod-name: db-0}
  annotations: {sandbox.reberth.dev/stop-delay: '1'}
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: db, uid: 30cfcb3a-32b2-4b2e-af74-3e4063071f76, controller: true,
    blockOwnerDeletion: true}
spec:
  containers:
  - name: main
    image: example.invalid/stand-in
    resources:
      limits: {nvidia.com/gpu: '3'}
      requests: {nvidia.com/gpu: '3'}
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
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:07Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:07Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:07Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:07Z'}
  - {type: DisruptionTarget, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:11Z', reason: EvictionByEvictionAPI,
    message: 'Eviction API: evicting'}
  podIP: 10.0.0.2
  podIPs:
  - {ip: 10.0.0.2}
  startTime: '2026-12-25T13:18:07Z'
  containerStatuses:
  - name: main
    state:
      running: {startedAt: '2026-12-25T13:18:07Z'}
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
  name: train-zzpk4
  generateName: train-
  namespace: team-ml
  uid: 7460236c-779c-41a4-a4a3-0d807e76b144
  resourceVersion: '349'
  generation: 2
  creationTimestamp: '2026-12-25T13:18:07Z'
  deletionTimestamp: '2026-12-25T13:18:41Z'
  deletionGracePeriodSeconds: 30
  labels: {app: train, batch.kubernetes.io/controller-uid: 7b26d72e-4c87-4ff9-a357-00c4d275cce4, batch.kubernetes.io/job-name: train,
    controller-uid: 7b26d72e-4c87-4ff9-a357-00c4d275cce4, job-name: train}
  annotations: {sandbox.reberth.dev/stop-delay: '1'}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: train, uid: 7b26d72e-4c87-4ff9-a357-00c4d275cce4, controller: true,
    blockOwnerDeletion: true}
  finalizers: [batch.kubernetes.io/job-tracking]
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
  restartPolicy: Never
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
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:07Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:07Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:07Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:07Z'}
  - {type: DisruptionTarget, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:11Z', reason: EvictionByEvictionAPI,
    message: 'Eviction API: evicting'}
  podIP: 10.0.0.3
  podIPs:
  - {ip: 10.0.0.3}
  startTime: '2026-12-25T13:18:07Z'
  containerStatuses:
  - name: main
    state:
      running: {startedAt: '2026-12-25T13:18:07Z'}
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
  name: hold-db-0-ffcb8922986c
  namespace: reberth-system
  uid: e9dee205-a1e3-47af-be36-e382eba16b41
  resourceVersion: '336'
  generation: 1
  creationTimestamp: '2026-12-25T13:18:10Z'
  labels: {app.kubernetes.io/managed-by: reberth, reberth.dev/hold: 1a8e9460-2602-48c5-a688-ae4d7348d9d5}
  annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'false', karpenter.sh/do-not-disrupt: 'true', reberth.dev/hold-for: team-ml/StatefulSet/db,
    reberth.dev/hold-pod: e47460fc-84ba-4f1e-b540-8b35b985ccea}
  ownerReferences:
  - {apiVersion: reberth.dev/v1alpha1, kind: NodeDrain, name: drain-source, uid: 1a8e9460-2602-48c5-a688-ae4d7348d9d5,
    controller: true}
spec:
  containers:
  - name: hold
    image: registry.k8s.io/pause:3.10
    resources:
      limits: {nvidia.com/gpu: '3'}
      requests: {nvidia.com/gpu: '3'}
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
  nodeName: large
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
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:10Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:10Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:10Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:10Z'}
  podIP: 10.0.0.4
  podIPs:
  - {ip: 10.0.0.4}
  startTime: '2026-12-25T13:18:10Z'
  containerStatuses:
  - name: hold
    state:
      running: {startedAt: '2026-12-25T13:18:10Z'}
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
  name: hold-train-zzpk4-c66e44a45e5b
  namespace: reberth-system
  uid: a654b29f-db8e-4a2b-9db1-20bc83539c5b
  resourceVersion: '337'
  generation: 1
  creationTimestamp: '2026-12-25T13:18:10Z'
  labels: {app.kubernetes.io/managed-by: reberth, reberth.dev/hold: 1a8e9460-2602-48c5-a688-ae4d7348d9d5}
  annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'false', karpenter.sh/do-not-disrupt: 'true', reberth.dev/hold-for: team-ml/Job/train,
    reberth.dev/hold-pod: 7460236c-779c-41a4-a4a3-0d807e76b144}
  ownerReferences:
  - {apiVersion: reberth.dev/v1alpha1, kind: NodeDrain, name: drain-source, uid: 1a8e9460-2602-48c5-a688-ae4d7348d9d5,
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
  nodeName: large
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
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:10Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:10Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:10Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:10Z'}
  podIP: 10.0.0.5
  podIPs:
  - {ip: 10.0.0.5}
  startTime: '2026-12-25T13:18:10Z'
  containerStatuses:
  - name: hold
    state:
      running: {startedAt: '2026-12-25T13:18:10Z'}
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
  name: web-7dc9d6559-k57n6
  generateName: web-7dc9d6559-
  namespace: team-ml
  uid: a5c7b808-c8d6-46ed-8a1c-efa2f2f6f0a2
  resourceVersion: '369'
  generation: 2
  creationTimestamp: '2026-12-25T13:18:11Z'
  labels: {app: web, pod-template-hash: 7dc9d6559}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: web-7dc9d6559, uid: 0fb9d8b3-ef91-44d2-9e50-8c8e3cdae671, controller: true,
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
  - {key: reberth.dev/fence, operator: Equal, value: 691c6a973d4736db, effect: NoSchedule}
  priority: 0
  enableServiceLinks: true
  preemptionPolicy: PreemptLowerPriority
  schedulingGates:
  - {name: reberth.dev/hand-over}
status:
  phase: Pending
  conditions:
  - {type: PodScheduled, status: 'False', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:18:11Z', reason: SchedulingGated,
    message: Scheduling is blocked due to non-empty scheduling gates}
  nominatedNodeName: small
  qosClass: BestEffort
