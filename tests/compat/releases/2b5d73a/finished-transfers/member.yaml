# Recorded from the release 2b5d73a. Do not edit.
apiVersion: v1
kind: Node
metadata:
  name: remote
  uid: 6a3b3fa7-0129-4aae-8771-ea96a0f92eb4
  resourceVersion: '291'
  creationTimestamp: '2026-12-25T13:19:54Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: remote, kubernetes.io/os: linux}
spec: {}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:19:54Z', lastTransitionTime: '2026-12-25T13:19:54Z',
    reason: KubeletReady}
  daemonEndpoints:
    kubeletEndpoint: {Port: 0}
  nodeInfo: {machineID: '', systemUUID: '', bootID: '', kernelVersion: '', osImage: '', containerRuntimeVersion: '',
    kubeletVersion: '', kubeProxyVersion: '', operatingSystem: '', architecture: ''}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: failed
  namespace: team-ml
  uid: 9c6be75a-ad26-4acf-a638-7ab14962eff3
  resourceVersion: '327'
  generation: 2
  creationTimestamp: '2026-12-25T13:20:10Z'
  labels: {app: failed, reberth.dev/clone: 5930ad66-79df-405a-a21f-f858ca6b9598}
  annotations: {reberth.dev/clone-of: local/team-ml/failed}
spec:
  parallelism: 1
  completions: 1
  backoffLimit: 0
  selector:
    matchLabels: {batch.kubernetes.io/controller-uid: 9c6be75a-ad26-4acf-a638-7ab14962eff3}
  manualSelector: false
  template:
    metadata:
      labels: {app: failed, batch.kubernetes.io/controller-uid: 9c6be75a-ad26-4acf-a638-7ab14962eff3, batch.kubernetes.io/job-name: failed,
        controller-uid: 9c6be75a-ad26-4acf-a638-7ab14962eff3, job-name: failed}
      annotations: {sandbox.reberth.dev/exit-code: '1', sandbox.reberth.dev/run-time: '1'}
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
  - {type: Suspended, status: 'False', lastProbeTime: '2026-12-25T13:20:10Z', lastTransitionTime: '2026-12-25T13:20:10Z',
    reason: JobResumed, message: Job resumed}
  - {type: FailureTarget, status: 'True', lastProbeTime: '2026-12-25T13:20:12Z', lastTransitionTime: '2026-12-25T13:20:12Z',
    reason: BackoffLimitExceeded, message: Job has reached the specified backoff limit}
  - {type: Failed, status: 'True', lastProbeTime: '2026-12-25T13:20:12Z', lastTransitionTime: '2026-12-25T13:20:12Z',
    reason: BackoffLimitExceeded, message: Job has reached the specified backoff limit}
  startTime: '2026-12-25T13:20:10Z'
  failed: 1
  terminating: 0
  uncountedTerminatedPods: {}
  ready: 0
---
apiVersion: batch/v1
kind: Job
metadata:
  name: succeeded
  namespace: team-ml
  uid: bcce85e4-4c9d-4bf9-bbfb-150f9b981bcf
  resourceVersion: '309'
  generation: 2
  creationTimestamp: '2026-12-25T13:20:06Z'
  labels: {app: succeeded, reberth.dev/clone: 58ae4ad1-14fa-4f9a-9f31-27e422866d95}
  annotations: {reberth.dev/clone-of: local/team-ml/succeeded}
spec:
  parallelism: 1
  completions: 1
  backoffLimit: 6
  selector:
    matchLabels: {batch.kubernetes.io/controller-uid: bcce85e4-4c9d-4bf9-bbfb-150f9b981bcf}
  manualSelector: false
  template:
    metadata:
      labels: {app: succeeded, batch.kubernetes.io/controller-uid: bcce85e4-4c9d-4bf9-bbfb-150f9b981bcf, batch.kubernetes.io/job-name: succeeded,
        controller-uid: bcce85e4-4c9d-4bf9-bbfb-150f9b981bcf, job-name: succeeded}
      annotations: {sandbox.reberth.dev/run-time: '1'}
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
  - {type: Suspended, status: 'False', lastProbeTime: '2026-12-25T13:20:06Z', lastTransitionTime: '2026-12-25T13:20:06Z',
    reason: JobResumed, message: Job resumed}
  - {type: SuccessCriteriaMet, status: 'True', lastProbeTime: '2026-12-25T13:20:08Z', lastTransitionTime: '2026-12-25T13:20:08Z',
    reason: CompletionsReached, message: Reached expected number of succeeded pods}
  - {type: Complete, status: 'True', lastProbeTime: '2026-12-25T13:20:08Z', lastTransitionTime: '2026-12-25T13:20:08Z',
    reason: CompletionsReached, message: Reached expected number of succeeded pods}
  startTime: '2026-12-25T13:20:06Z'
  completionTime: '2026-12-25T13:20:08Z'
  succeeded: 1
  terminating: 0
  uncountedTerminatedPods: {}
  ready: 0
---
apiVersion: v1
kind: Pod
metadata:
  name: failed-qz9j7
  generateName: failed-
  namespace: team-ml
  uid: d8c04b90-023c-4d5d-b378-5013011c410d
  resourceVersion: '326'
  generation: 1
  creationTimestamp: '2026-12-25T13:20:10Z'
  labels: {app: failed, batch.kubernetes.io/controller-uid: 9c6be75a-ad26-4acf-a638-7ab14962eff3, batch.kubernetes.io/job-name: failed,
    controller-uid: 9c6be75a-ad26-4acf-a638-7ab14962eff3, job-name: failed}
  annotations: {sandbox.reberth.dev/exit-code: '1', sandbox.reberth.dev/run-time: '1'}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: failed, uid: 9c6be75a-ad26-4acf-a638-7ab14962eff3, controller: true,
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
  phase: Failed
  conditions:
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:20:10Z'}
  - {type: ContainersReady, status: 'False', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:20:12Z'}
  - {type: Ready, status: 'False', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:20:12Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:20:10Z'}
  podIP: 10.0.0.3
  podIPs:
  - {ip: 10.0.0.3}
  startTime: '2026-12-25T13:20:10Z'
  containerStatuses:
  - name: main
    state:
      terminated: {exitCode: 1, reason: Error, startedAt: null, finishedAt: '2026-12-25T13:20:12Z'}
    lastState: {}
    ready: false
    restartCount: 0
    image: example.invalid/stand-in
    imageID: ''
    started: false
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  name: succeeded-fwn66
  generateName: succeeded-
  namespace: team-ml
  uid: a1d165cb-c398-48e6-86be-d7dd7fd2b8e8
  resourceVersion: '308'
  generation: 1
  creationTimestamp: '2026-12-25T13:20:06Z'
  labels: {app: succeeded, batch.kubernetes.io/controller-uid: bcce85e4-4c9d-4bf9-bbfb-150f9b981bcf, batch.kubernetes.io/job-name: succeeded,
    controller-uid: bcce85e4-4c9d-4bf9-bbfb-150f9b981bcf, job-name: succeeded}
  annotations: {sandbox.reberth.dev/run-time: '1'}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: succeeded, uid: bcce85e4-4c9d-4bf9-bbfb-150f9b981bcf, controller: true,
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
  phase: Succeeded
  conditions:
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:20:07Z'}
  - {type: ContainersReady, status: 'False', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:20:08Z'}
  - {type: Ready, status: 'False', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:20:08Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:20:06Z'}
  podIP: 10.0.0.2
  podIPs:
  - {ip: 10.0.0.2}
  startTime: '2026-12-25T13:20:07Z'
  containerStatuses:
  - name: main
    state:
      terminated: {exitCode: 0, reason: Completed, startedAt: null, finishedAt: '2026-12-25T13:20:08Z'}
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
  uid: f06aab0e-99dc-4470-b7f8-bc627dc9c0b0
  resourceVersion: '10'
  creationTimestamp: '2026-12-25T13:19:35Z'
  labels: {kubernetes.io/metadata.name: kube-system}
spec:
  finalizers: [kubernetes]
status: {phase: Active}
