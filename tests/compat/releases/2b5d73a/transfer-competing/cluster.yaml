# Recorded from the release 2b5d73a. Do not edit.
apiVersion: reberth.dev/v1alpha1
kind: JobTransfer
metadata:
  creationTimestamp: '2026-12-25T16:22:37Z'
  finalizers: [reberth.dev/release]
  generation: 1
  name: train
  namespace: team-ml
  resourceVersion: '306'
  uid: 84e3506c-41a4-4bc5-88a0-b5357951121e
spec: {fromCluster: local, job: train, mode: Compete, startTimeout: 10m, toCluster: cloud}
status:
  beganAt: '2026-12-25T16:22:37Z'
  clone: {active: 0, failed: 0, name: train, namespace: team-ml, ready: 0, succeeded: 0, uid: 5ee77773-f7dd-483d-ac02-8610f58e1a1c}
  conditions:
  - {lastTransitionTime: '2026-12-25T16:22:37Z', message: '', observedGeneration: 1, reason: Connected, status: 'True',
    type: InTouch}
  jobUid: c6500bf7-8b2a-4a1b-9ca6-23d8785a73f6
  message: Waiting for the clone cloud/team-ml/train to start.
  phase: Starting
  sourceId: 6bae5d8f-6c2f-45ce-991c-3f9f07f6e547
  targetId: 05f4c736-3c19-4d6b-9a33-89c131c2d15b
---
apiVersion: reberth.dev/v1alpha1
kind: MemberCluster
metadata: {creationTimestamp: '2026-12-25T16:22:36Z', generation: 1, name: cloud, resourceVersion: '291', uid: b3c12a97-1679-4e54-a7e0-2e04ac238bcc}
spec:
  costs: {H100: 3.5}
  kubeconfigSecret: cloud
  namespaces: [team-ml]
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T16:22:37Z', message: 'Its nodes, pods and Jobs are being watched.', observedGeneration: 1,
    reason: Connected, status: 'True', type: Reachable}
  freeGpus: {unknown: 2}
  waitingJobs: 0
---
apiVersion: reberth.dev/v1alpha1
kind: MemberCluster
metadata: {creationTimestamp: '2026-12-25T16:22:36Z', generation: 1, name: local, resourceVersion: '289', uid: ed1323e9-c16c-4821-b9a6-a03b068bf980}
spec: {}
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T16:22:36Z', message: 'Its nodes, pods and Jobs are being watched.', observedGeneration: 1,
    reason: Connected, status: 'True', type: Reachable}
  freeGpus: {}
  waitingJobs: 0
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: team-ml
  uid: c6500bf7-8b2a-4a1b-9ca6-23d8785a73f6
  resourceVersion: '305'
  generation: 1
  creationTimestamp: '2026-12-25T16:22:37Z'
  labels: {app: train, batch.kubernetes.io/controller-uid: c6500bf7-8b2a-4a1b-9ca6-23d8785a73f6, batch.kubernetes.io/job-name: train,
    controller-uid: c6500bf7-8b2a-4a1b-9ca6-23d8785a73f6, job-name: train}
  annotations: {reberth.dev/transfer: train}
spec:
  parallelism: 1
  completions: 1
  backoffLimit: 6
  selector:
    matchLabels: {batch.kubernetes.io/controller-uid: c6500bf7-8b2a-4a1b-9ca6-23d8785a73f6}
  manualSelector: false
  template:
    metadata:
      labels: {app: train, batch.kubernetes.io/controller-uid: c6500bf7-8b2a-4a1b-9ca6-23d8785a73f6, batch.kubernetes.io/job-name: train,
        controller-uid: c6500bf7-8b2a-4a1b-9ca6-23d8785a73f6, job-name: train}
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
  startTime: '2026-12-25T16:22:37Z'
  active: 1
  terminating: 0
  uncountedTerminatedPods: {}
  ready: 0
---
apiVersion: v1
kind: Pod
metadata:
  name: train-444w4
  generateName: train-
  namespace: team-ml
  uid: bc919083-6358-40ef-bcf1-2217b20f73d8
  resourceVersion: '298'
  generation: 1
  creationTimestamp: '2026-12-25T16:22:37Z'
  labels: {app: train, batch.kubernetes.io/controller-uid: c6500bf7-8b2a-4a1b-9ca6-23d8785a73f6, batch.kubernetes.io/job-name: train,
    controller-uid: c6500bf7-8b2a-4a1b-9ca6-23d8785a73f6, job-name: train}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: train, uid: c6500bf7-8b2a-4a1b-9ca6-23d8785a73f6, controller: true,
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
  - {type: PodScheduled, observedGeneration: 1, status: 'False', lastProbeTime: null, lastTransitionTime: '2026-12-25T16:22:37Z',
    reason: Unschedulable, message: no nodes available to schedule pods}
  qosClass: BestEffort
---
apiVersion: v1
kind: Namespace
metadata:
  name: kube-system
  uid: 6bae5d8f-6c2f-45ce-991c-3f9f07f6e547
  resourceVersion: '5'
  creationTimestamp: '2026-12-25T16:22:22Z'
  labels: {kubernetes.io/metadata.name: kube-system}
spec:
  finalizers: [kubernetes]
status: {phase: Active}
