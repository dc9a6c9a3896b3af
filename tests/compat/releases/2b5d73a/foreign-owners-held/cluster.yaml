# Recorded from the release 2b5d73a. Do not edit.
apiVersion: reberth.dev/v1alpha1
kind: NodeDrain
metadata:
  creationTimestamp: '2026-12-25T13:19:21Z'
  finalizers: [reberth.dev/release]
  generation: 1
  name: drain-source
  resourceVersion: '1487'
  uid: 96ca6fe1-7a50-4f5f-933a-7a138cd67d50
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
  - action: Move
    ownerKinds: [Job, StatefulSet]
  unmanagedPods: Refuse
  whenBlocked: Refuse
status:
  avoidedNodes: []
  blockers: []
  conditions:
  - {lastTransitionTime: '2026-12-25T13:19:21Z', message: Every pod has somewhere to go, observedGeneration: 1,
    reason: PlanFound, status: 'True', type: Planned}
  - {lastTransitionTime: '2026-12-25T13:19:22Z', message: Room is held for every pod, observedGeneration: 1, reason: RoomHeld,
    status: 'True', type: Reserved}
  - {lastTransitionTime: '2026-12-25T13:19:21Z', message: '', observedGeneration: 1, reason: InProgress, status: 'False',
    type: Drained}
  - {lastTransitionTime: '2026-12-25T13:19:21Z', message: '', observedGeneration: 1, reason: InProgress, status: 'False',
    type: WorkloadsReady}
  fencedNodes: []
  message: Room is held for every pod
  moves:
  - {action: Move, namespace: team-ml, owner: StatefulSet/db, pod: db-0, sourceNode: source, state: Held, targetNode: target,
    uid: 82406bf9-f59a-40b8-a03e-b0901a7fa3b3, workload: StatefulSet/db}
  - {action: Move, namespace: team-ml, owner: Job/train, pod: train-0, sourceNode: source, state: Held, targetNode: target,
    uid: c9bb6fa6-98fd-421e-974f-1314d2bf42fb, workload: Job/train}
  nodes:
  - {name: source, uid: 8e4e9e96-b534-4599-a48c-309617daceaf}
  observedGeneration: 1
  phase: Moving
  plans: 1
  progress: 0/2
  startedAt: '2026-12-25T13:19:21Z'
  warnings: []
---
apiVersion: v1
kind: Node
metadata:
  name: source
  uid: 8e4e9e96-b534-4599-a48c-309617daceaf
  resourceVersion: '1477'
  creationTimestamp: '2026-12-25T13:19:16Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: source, kubernetes.io/os: linux, reberth.dev/draining: 96ca6fe1-7a50-4f5f-933a-7a138cd67d50}
  annotations: {reberth.dev/cordoned-by: 96ca6fe1-7a50-4f5f-933a-7a138cd67d50}
  managedFields:
  - manager: reberth
    operation: Update
    apiVersion: v1
    time: '2026-12-25T13:19:21Z'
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
  - {key: node.kubernetes.io/unschedulable, effect: NoSchedule, timeAdded: '2026-12-25T13:19:21Z'}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '4', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '4', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:19:16Z', lastTransitionTime: '2026-12-25T13:19:16Z',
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
  uid: 8a1da325-9749-4de2-a4bc-5f4bd6ee8a34
  resourceVersion: '1486'
  creationTimestamp: '2026-12-25T13:19:16Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: target, kubernetes.io/os: linux}
spec: {}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '4', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '4', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:19:16Z', lastTransitionTime: '2026-12-25T13:19:16Z',
    reason: KubeletReady}
  daemonEndpoints:
    kubeletEndpoint: {Port: 0}
  nodeInfo: {machineID: '', systemUUID: '', bootID: '', kernelVersion: '', osImage: '', containerRuntimeVersion: '',
    kubeletVersion: '', kubeProxyVersion: '', operatingSystem: '', architecture: ''}
---
apiVersion: v1
kind: Pod
metadata:
  name: train-0
  namespace: team-ml
  uid: c9bb6fa6-98fd-421e-974f-1314d2bf42fb
  resourceVersion: '1466'
  generation: 1
  creationTimestamp: '2026-12-25T13:19:19Z'
  labels: {app: train}
  annotations: {sandbox.reberth.dev/stop-delay: '25'}
  ownerReferences:
  - {apiVersion: batch.volcano.sh/v1alpha1, kind: Job, name: train, uid: 45147860-b749-4860-ad36-708b2df595a1, controller: true}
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
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:19Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:19Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:19Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:19Z'}
  podIP: 10.0.0.48
  podIPs:
  - {ip: 10.0.0.48}
  startTime: '2026-12-25T13:19:19Z'
  containerStatuses:
  - name: main
    state:
      running: {startedAt: '2026-12-25T13:19:19Z'}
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
  name: db-0
  namespace: team-ml
  uid: 82406bf9-f59a-40b8-a03e-b0901a7fa3b3
  resourceVersion: '1471'
  generation: 1
  creationTimestamp: '2026-12-25T13:19:21Z'
  labels: {app: db}
  annotations: {sandbox.reberth.dev/stop-delay: '25'}
  ownerReferences:
  - {apiVersion: apps.kruise.io/v1alpha1, kind: StatefulSet, name: db, uid: bb6ac744-d1b2-46e4-a3ac-b1c774658e6d,
    controller: true}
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
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:21Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:21Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:21Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:21Z'}
  podIP: 10.0.0.49
  podIPs:
  - {ip: 10.0.0.49}
  startTime: '2026-12-25T13:19:21Z'
  containerStatuses:
  - name: main
    state:
      running: {startedAt: '2026-12-25T13:19:21Z'}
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
  name: hold-db-0-1c44ec3286ec
  namespace: reberth-system
  uid: af532666-3346-4b60-b150-c991a8cbe32a
  resourceVersion: '1483'
  generation: 1
  creationTimestamp: '2026-12-25T13:19:22Z'
  labels: {app.kubernetes.io/managed-by: reberth, reberth.dev/hold: 96ca6fe1-7a50-4f5f-933a-7a138cd67d50}
  annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'false', karpenter.sh/do-not-disrupt: 'true', reberth.dev/hold-for: team-ml/StatefulSet/db,
    reberth.dev/hold-pod: 82406bf9-f59a-40b8-a03e-b0901a7fa3b3}
  ownerReferences:
  - {apiVersion: reberth.dev/v1alpha1, kind: NodeDrain, name: drain-source, uid: 96ca6fe1-7a50-4f5f-933a-7a138cd67d50,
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
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:22Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:22Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:22Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:22Z'}
  podIP: 10.0.0.50
  podIPs:
  - {ip: 10.0.0.50}
  startTime: '2026-12-25T13:19:22Z'
  containerStatuses:
  - name: hold
    state:
      running: {startedAt: '2026-12-25T13:19:22Z'}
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
  name: hold-train-0-c2e87845d718
  namespace: reberth-system
  uid: 1ff5f7d2-1d1c-486a-aa92-b3366928a9ee
  resourceVersion: '1484'
  generation: 1
  creationTimestamp: '2026-12-25T13:19:22Z'
  labels: {app.kubernetes.io/managed-by: reberth, reberth.dev/hold: 96ca6fe1-7a50-4f5f-933a-7a138cd67d50}
  annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'false', karpenter.sh/do-not-disrupt: 'true', reberth.dev/hold-for: team-ml/Job/train,
    reberth.dev/hold-pod: c9bb6fa6-98fd-421e-974f-1314d2bf42fb}
  ownerReferences:
  - {apiVersion: reberth.dev/v1alpha1, kind: NodeDrain, name: drain-source, uid: 96ca6fe1-7a50-4f5f-933a-7a138cd67d50,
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
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:22Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:22Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:22Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:22Z'}
  podIP: 10.0.0.51
  podIPs:
  - {ip: 10.0.0.51}
  startTime: '2026-12-25T13:19:22Z'
  containerStatuses:
  - name: hold
    state:
      running: {startedAt: '2026-12-25T13:19:22Z'}
    lastState: {}
    ready: true
    restartCount: 0
    image: registry.k8s.io/pause:3.10
    imageID: ''
    started: true
  qosClass: BestEffort
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: jobs.batch.volcano.sh, uid: 51e02336-dba7-48d7-b934-759d43962d63, resourceVersion: '1452', generation: 1,
  creationTimestamp: '2026-12-25T13:19:16Z'}
spec:
  group: batch.volcano.sh
  names: {plural: jobs, singular: job, kind: Job, listKind: JobList}
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object}
  conversion: {strategy: None}
status:
  conditions: null
  acceptedNames: {plural: '', kind: ''}
  storedVersions: [v1alpha1]
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {creationTimestamp: '2026-12-25T13:19:19Z', generation: 1, name: train, namespace: team-ml, resourceVersion: '1459',
  uid: 45147860-b749-4860-ad36-708b2df595a1}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: statefulsets.apps.kruise.io, uid: b637a464-503b-4d36-a299-36b758c6fd75, resourceVersion: '1461',
  generation: 1, creationTimestamp: '2026-12-25T13:19:19Z'}
spec:
  group: apps.kruise.io
  names: {plural: statefulsets, singular: statefulset, kind: StatefulSet, listKind: StatefulSetList}
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object}
  conversion: {strategy: None}
status:
  conditions: null
  acceptedNames: {plural: '', kind: ''}
  storedVersions: [v1alpha1]
---
apiVersion: apps.kruise.io/v1alpha1
kind: StatefulSet
metadata: {creationTimestamp: '2026-12-25T13:19:21Z', generation: 1, name: db, namespace: team-ml, resourceVersion: '1468',
  uid: bb6ac744-d1b2-46e4-a3ac-b1c774658e6d}
