# Recorded from the release 2b5d73a. Do not edit.
apiVersion: reberth.dev/v1alpha1
kind: JobTransfer
metadata:
  creationTimestamp: '2026-12-25T13:19:55Z'
  finalizers: [reberth.dev/release]
  generation: 1
  name: returned
  namespace: team-ml
  resourceVersion: '1763'
  uid: f0f25ded-f8d9-4890-a2a2-41d5bbe9b2ba
spec: {fromCluster: local, job: returned, mode: StopOriginal, startTimeout: 8s, toCluster: cloud}
status:
  beganAt: '2026-12-25T13:19:55Z'
  clone: {active: 1, failed: 0, name: returned, namespace: team-ml, ready: 0, succeeded: 0, uid: de119437-4736-4b98-86ce-bd0f803a1bab}
  conditions:
  - {lastTransitionTime: '2026-12-25T13:19:55Z', message: '', observedGeneration: 1, reason: Connected, status: 'True',
    type: InTouch}
  - {lastTransitionTime: '2026-12-25T13:20:04Z', message: The Job did not start in cloud within 8s., observedGeneration: 1,
    reason: StartTimedOut, status: 'False', type: Started}
  jobUid: ff54b756-c9f8-4054-840c-4e91f5584b75
  message: The Job did not start in cloud within 8s.
  phase: Withdrawing
  reason: StartTimedOut
  sourceId: 26ebba40-c01c-41ed-b84e-ce1780ec78ba
  targetId: f06aab0e-99dc-4470-b7f8-bc627dc9c0b0
---
apiVersion: reberth.dev/v1alpha1
kind: MemberCluster
metadata: {creationTimestamp: '2026-12-25T13:19:54Z', generation: 1, name: cloud, resourceVersion: '1758', uid: 94291a13-c4ef-4171-b0f6-a2f0d1868f12}
spec:
  costs: {H100: 3.5}
  kubeconfigSecret: cloud
  namespaces: [team-ml]
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:19:55Z', message: 'Its nodes, pods and Jobs are being watched.', observedGeneration: 1,
    reason: Connected, status: 'True', type: Reachable}
  freeGpus: {unknown: 0}
  waitingJobs: 0
---
apiVersion: reberth.dev/v1alpha1
kind: MemberCluster
metadata: {creationTimestamp: '2026-12-25T13:19:53Z', generation: 1, name: local, resourceVersion: '1753', uid: 86f5fcaf-5c58-4084-9812-0cc9dea3e6cf}
spec: {}
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:19:54Z', message: 'Its nodes, pods and Jobs are being watched.', observedGeneration: 1,
    reason: Connected, status: 'True', type: Reachable}
  freeGpus: {}
  waitingJobs: 0
---
apiVersion: batch/v1
kind: Job
metadata:
  name: returned
  namespace: team-ml
  uid: ff54b756-c9f8-4054-840c-4e91f5584b75
  resourceVersion: '1752'
  generation: 2
  creationTimestamp: '2026-12-25T13:19:55Z'
  labels: {app: returned, batch.kubernetes.io/controller-uid: ff54b756-c9f8-4054-840c-4e91f5584b75, batch.kubernetes.io/job-name: returned,
    controller-uid: ff54b756-c9f8-4054-840c-4e91f5584b75, job-name: returned}
  annotations: {reberth.dev/suspended-for: f0f25ded-f8d9-4890-a2a2-41d5bbe9b2ba, reberth.dev/transfer: returned}
spec:
  parallelism: 1
  completions: 1
  backoffLimit: 6
  selector:
    matchLabels: {batch.kubernetes.io/controller-uid: ff54b756-c9f8-4054-840c-4e91f5584b75}
  manualSelector: false
  template:
    metadata:
      labels: {app: returned, batch.kubernetes.io/controller-uid: ff54b756-c9f8-4054-840c-4e91f5584b75, batch.kubernetes.io/job-name: returned,
        controller-uid: ff54b756-c9f8-4054-840c-4e91f5584b75, job-name: returned}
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
  - {type: Suspended, status: 'True', lastProbeTime: '2026-12-25T13:19:56Z', lastTransitionTime: '2026-12-25T13:19:56Z',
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
