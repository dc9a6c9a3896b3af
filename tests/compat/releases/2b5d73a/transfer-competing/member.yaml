# Recorded from the release 2b5d73a. Do not edit.
apiVersion: v1
kind: Node
metadata:
  name: remote
  uid: 2fcdb632-96f2-4ad7-811b-fa088b4dea5a
  resourceVersion: '211'
  creationTimestamp: '2026-12-25T16:22:33Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: remote, kubernetes.io/os: linux}
  annotations: {sandbox.reberth.dev/fault: never-starts}
spec: {}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T16:22:33Z', lastTransitionTime: '2026-12-25T16:22:33Z',
    reason: KubeletReady}
  daemonEndpoints:
    kubeletEndpoint: {Port: 0}
  nodeInfo: {machineID: '', systemUUID: '', bootID: '', kernelVersion: '', osImage: '', containerRuntimeVersion: '',
    kubeletVersion: '', kubeProxyVersion: '', operatingSystem: '', architecture: ''}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: team-ml
  uid: 5ee77773-f7dd-483d-ac02-8610f58e1a1c
  resourceVersion: '228'
  generation: 2
  creationTimestamp: '2026-12-25T16:22:37Z'
  labels: {app: train, reberth.dev/clone: 84e3506c-41a4-4bc5-88a0-b5357951121e}
  annotations: {reberth.dev/clone-of: local/team-ml/train}
spec:
  parallelism: 1
  completions: 1
  backoffLimit: 6
  selector:
    matchLabels: {batch.kubernetes.io/controller-uid: 5ee77773-f7dd-483d-ac02-8610f58e1a1c}
  manualSelector: false
  template:
    metadata:
      labels: {app: train, batch.kubernetes.io/controller-uid: 5ee77773-f7dd-483d-ac02-8610f58e1a1c, batch.kubernetes.io/job-name: train,
        controller-uid: 5ee77773-f7dd-483d-ac02-8610f58e1a1c, job-name: train}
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
      restartPolicy: Never
      terminationGracePeriodSeconds: 30
      dnsPolicy: ClusterFirst
      automountServiceAccountToken: false
      securityContext: {}
      schedulerName: default-scheduler
  completionMode: NonIndexed
  suspend: false
  podReplacementPolicy: TerminatingOrFailed
status:
  conditions:
  - {type: Suspended, status: 'False', lastProbeTime: '2026-12-25T16:22:37Z', lastTransitionTime: '2026-12-25T16:22:37Z',
    reason: JobResumed, message: Job resumed}
  startTime: '2026-12-25T16:22:37Z'
  active: 1
  terminating: 0
  uncountedTerminatedPods: {}
  ready: 0
---
apiVersion: v1
kind: Pod
metadata:
  name: train-66tkd
  generateName: train-
  namespace: team-ml
  uid: 51bb5b06-e4a4-46b2-b8ca-f6267122981e
  resourceVersion: '233'
  generation: 1
  creationTimestamp: '2026-12-25T16:22:37Z'
  labels: {app: train, batch.kubernetes.io/controller-uid: 5ee77773-f7dd-483d-ac02-8610f58e1a1c, batch.kubernetes.io/job-name: train,
    controller-uid: 5ee77773-f7dd-483d-ac02-8610f58e1a1c, job-name: train}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: train, uid: 5ee77773-f7dd-483d-ac02-8610f58e1a1c, controller: true,
    blockOwnerDeletion: true}
  finalizers: [batch.kubernetes.io/job-tracking]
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
  restartPolicy: Never
  terminationGracePeriodSeconds: 30
  dnsPolicy: ClusterFirst
  serviceAccountName: default
  serviceAccount: default
  automountServiceAccountToken: false
  nodeName: remote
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
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T16:22:37Z'}
  - {type: ContainersReady, status: 'False', lastProbeTime: null, lastTransitionTime: '2026-12-25T16:22:37Z'}
  - {type: Ready, status: 'False', lastProbeTime: null, lastTransitionTime: '2026-12-25T16:22:37Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T16:22:37Z'}
  startTime: '2026-12-25T16:22:37Z'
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
---
apiVersion: v1
kind: Namespace
metadata:
  name: kube-system
  uid: 05f4c736-3c19-4d6b-9a33-89c131c2d15b
  resourceVersion: '3'
  creationTimestamp: '2026-12-25T16:22:30Z'
  labels: {kubernetes.io/metadata.name: kube-system}
spec:
  finalizers: [kubernetes]
status: {phase: Active}
