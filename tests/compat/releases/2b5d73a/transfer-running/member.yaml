# Recorded from the release 2b5d73a. Do not edit.
apiVersion: v1
kind: Node
metadata:
  name: remote
  uid: fc33751f-4838-4ad9-9430-ea62c84a1625
  resourceVersion: '211'
  creationTimestamp: '2026-12-25T13:19:42Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: remote, kubernetes.io/os: linux}
spec: {}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:19:42Z', lastTransitionTime: '2026-12-25T13:19:42Z',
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
  uid: 8e378ac8-c29a-4a6d-9f9c-93eabd37e302
  resourceVersion: '231'
  generation: 2
  creationTimestamp: '2026-12-25T13:19:51Z'
  labels: {app: train, reberth.dev/clone: 36ebfad7-9d63-4ed3-8b4a-8909f393fe23}
  annotations: {reberth.dev/clone-of: local/team-ml/train}
spec:
  parallelism: 1
  completions: 1
  backoffLimit: 6
  selector:
    matchLabels: {batch.kubernetes.io/controller-uid: 8e378ac8-c29a-4a6d-9f9c-93eabd37e302}
  manualSelector: false
  template:
    metadata:
      labels: {app: train, batch.kubernetes.io/controller-uid: 8e378ac8-c29a-4a6d-9f9c-93eabd37e302, batch.kubernetes.io/job-name: train,
        controller-uid: 8e378ac8-c29a-4a6d-9f9c-93eabd37e302, job-name: train}
      annotations: {sandbox.reberth.dev/start-delay: '1'}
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
  - {type: Suspended, status: 'False', lastProbeTime: '2026-12-25T13:19:51Z', lastTransitionTime: '2026-12-25T13:19:51Z',
    reason: JobResumed, message: Job resumed}
  startTime: '2026-12-25T13:19:51Z'
  active: 1
  terminating: 0
  uncountedTerminatedPods: {}
  ready: 0
---
apiVersion: v1
kind: Pod
metadata:
  name: train-wwxm4
  generateName: train-
  namespace: team-ml
  uid: 3dcf38ac-a385-46ba-9de7-baa725705a3c
  resourceVersion: '235'
  generation: 1
  creationTimestamp: '2026-12-25T13:19:51Z'
  labels: {app: train, batch.kubernetes.io/controller-uid: 8e378ac8-c29a-4a6d-9f9c-93eabd37e302, batch.kubernetes.io/job-name: train,
    controller-uid: 8e378ac8-c29a-4a6d-9f9c-93eabd37e302, job-name: train}
  annotations: {sandbox.reberth.dev/start-delay: '1'}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: train, uid: 8e378ac8-c29a-4a6d-9f9c-93eabd37e302, controller: true,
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
  phase: Running
  conditions:
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:51Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:52Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:52Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:19:51Z'}
  podIP: 10.0.0.1
  podIPs:
  - {ip: 10.0.0.1}
  startTime: '2026-12-25T13:19:51Z'
  containerStatuses:
  - name: main
    state:
      running: {startedAt: '2026-12-25T13:19:52Z'}
    lastState: {}
    ready: true
    restartCount: 0
    image: example.invalid/stand-in
    imageID: ''
    started: true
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
