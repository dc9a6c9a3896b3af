# Recorded from the release 2b5d73a. Do not edit.
apiVersion: reberth.dev/v1alpha1
kind: JobTransfer
metadata:
  annotations: {reberth.dev/policy: overflow}
  creationTimestamp: '2026-12-25T13:19:49Z'
  finalizers: [reberth.dev/release]
  generation: 1
  name: train-bf174ce8-1
  namespace: team-ml
  resourceVersion: '1689'
  uid: 36ebfad7-9d63-4ed3-8b4a-8909f393fe23
spec: {fromCluster: local, job: train, mode: StopOriginal, startTimeout: 10m, toCluster: cloud}
status:
  beganAt: '2026-12-25T13:19:50Z'
  clone: {active: 1, failed: 0, name: train, namespace: team-ml, ready: 0, succeeded: 0, uid: 8e378ac8-c29a-4a6d-9f9c-93eabd37e302}
  conditions:
  - {lastTransitionTime: '2026-12-25T13:19:50Z', message: '', observedGeneration: 1, reason: Connected, status: 'True',
    type: InTouch}
  - {lastTransitionTime: '2026-12-25T13:19:52Z', message: '', observedGeneration: 1, reason: Running, status: 'True',
    type: Started}
  jobUid: 454a9691-2864-4029-b1f3-24a21b4bcf03
  message: The Job runs as cloud/team-ml/train.
  phase: Running
  sourceId: 26ebba40-c01c-41ed-b84e-ce1780ec78ba
  startedAt: '2026-12-25T13:19:52Z'
  targetId: f06aab0e-99dc-4470-b7f8-bc627dc9c0b0
---
apiVersion: reberth.dev/v1alpha1
kind: BalancePolicy
metadata: {creationTimestamp: '2026-12-25T13:19:48Z', generation: 2, name: overflow, resourceVersion: '1666', uid: 466f5d0a-3697-452f-9df0-f36c05ef25b5}
spec:
  fromClusters: [local]
  maxClones: 1
  maxTransfersPerJob: 3
  minWaitingJobs: 1
  mode: StopOriginal
  pendingFor: 0s
  prefer: MostAvailable
  startTimeout: 10m
  suspend: false
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:19:49Z', message: 1 Job is being sent., observedGeneration: 2, reason: Transferring,
    status: 'True', type: Active}
  message: 1 Job is being sent.
---
apiVersion: reberth.dev/v1alpha1
kind: MemberCluster
metadata: {creationTimestamp: '2026-12-25T13:19:47Z', generation: 1, name: cloud, resourceVersion: '1687', uid: a497daa8-601d-4077-b6ee-55a3832a9e91}
spec:
  costs: {H100: 3.5}
  kubeconfigSecret: cloud
  namespaces: [team-ml]
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:19:48Z', message: 'Its nodes, pods and Jobs are being watched.', observedGeneration: 1,
    reason: Connected, status: 'True', type: Reachable}
  freeGpus: {unknown: 0}
  waitingJobs: 0
---
apiVersion: reberth.dev/v1alpha1
kind: MemberCluster
metadata: {creationTimestamp: '2026-12-25T13:19:47Z', generation: 1, name: local, resourceVersion: '1680', uid: 59ba3c96-9b89-4c7a-b92d-820cfbca10eb}
spec: {}
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:19:48Z', message: 'Its nodes, pods and Jobs are being watched.', observedGeneration: 1,
    reason: Connected, status: 'True', type: Reachable}
  freeGpus: {}
  waitingJobs: 0
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: team-ml
  uid: 454a9691-2864-4029-b1f3-24a21b4bcf03
  resourceVersion: '1688'
  generation: 2
  creationTimestamp: '2026-12-25T13:19:48Z'
  labels: {app: train, batch.kubernetes.io/controller-uid: 454a9691-2864-4029-b1f3-24a21b4bcf03, batch.kubernetes.io/job-name: train,
    controller-uid: 454a9691-2864-4029-b1f3-24a21b4bcf03, job-name: train}
  annotations: {reberth.dev/runs-on: cloud/team-ml/train, reberth.dev/suspended-for: 36ebfad7-9d63-4ed3-8b4a-8909f393fe23,
    reberth.dev/transfer: train-bf174ce8-1}
spec:
  parallelism: 1
  completions: 1
  backoffLimit: 6
  selector:
    matchLabels: {batch.kubernetes.io/controller-uid: 454a9691-2864-4029-b1f3-24a21b4bcf03}
  manualSelector: false
  template:
    metadata:
      labels: {app: train, batch.kubernetes.io/controller-uid: 454a9691-2864-4029-b1f3-24a21b4bcf03, batch.kubernetes.io/job-name: train,
        controller-uid: 454a9691-2864-4029-b1f3-24a21b4bcf03, job-name: train}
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
  suspend: true
  podReplacementPolicy: TerminatingOrFailed
status:
  conditions:
  - {type: Suspended, status: 'True', lastProbeTime: '2026-12-25T13:19:51Z', lastTransitionTime: '2026-12-25T13:19:51Z',
    reason: JobSuspended, message: Job suspended}
  terminating: 0
  uncountedTerminatedPods: {}
  ready: 0
---
apiVersion: v1
kind: Namespace
metadata:
  name: kube-system
  uid: 26ebba40-c01c-41ed-b84e-ce1780ec78ba
  resourceVersion: '22'
  creationTimestamp: '2026-12-25T13:18:00Z'
  labels: {kubernetes.io/metadata.name: kube-system}
spec:
  finalizers: [kubernetes]
status: {phase: Active}
