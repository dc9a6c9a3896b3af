# Recorded from the release 2b5d73a. Do not edit.
apiVersion: reberth.dev/v1alpha1
kind: JobTransfer
metadata: {creationTimestamp: '2026-12-25T13:20:09Z', generation: 1, name: failed, namespace: team-ml, resourceVersion: '1880',
  uid: 5930ad66-79df-405a-a21f-f858ca6b9598}
spec: {fromCluster: local, job: failed, mode: StopOriginal, startTimeout: 10m, toCluster: cloud}
status:
  beganAt: '2026-12-25T13:20:09Z'
  clone: {active: 0, failed: 1, name: failed, namespace: team-ml, ready: 0, succeeded: 0, uid: 9c6be75a-ad26-4acf-a638-7ab14962eff3}
  conditions:
  - {lastTransitionTime: '2026-12-25T13:20:09Z', message: '', observedGeneration: 1, reason: Connected, status: 'True',
    type: InTouch}
  - {lastTransitionTime: '2026-12-25T13:20:11Z', message: '', observedGeneration: 1, reason: Failed, status: 'True',
    type: Started}
  finishedAt: '2026-12-25T13:20:13Z'
  jobUid: 69b28e74-fa26-476c-9ee4-9743ea3238b6
  message: 'The Job has failed as cloud/team-ml/failed: Job has reached the specified backoff limit'
  phase: Failed
  reason: BackoffLimitExceeded
  sourceId: 26ebba40-c01c-41ed-b84e-ce1780ec78ba
  startedAt: '2026-12-25T13:20:11Z'
  targetId: f06aab0e-99dc-4470-b7f8-bc627dc9c0b0
---
apiVersion: reberth.dev/v1alpha1
kind: JobTransfer
metadata: {creationTimestamp: '2026-12-25T13:20:05Z', generation: 1, name: refused, namespace: team-ml, resourceVersion: '1794',
  uid: 09289c35-6641-41f0-a074-46a8a842a649}
spec: {fromCluster: local, job: refused, mode: StopOriginal, startTimeout: 10m, toCluster: cloud}
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:20:05Z', message: 'The Job team-ml/refused would not start in cloud: a pod
      needs 8 GPUs, and the most free on one node is 2. Add a node, or free some room.', observedGeneration: 1,
    reason: InsufficientGPU, status: 'False', type: Started}
  - {lastTransitionTime: '2026-12-25T13:20:05Z', message: '', observedGeneration: 1, reason: Connected, status: 'True',
    type: InTouch}
  finishedAt: '2026-12-25T13:20:05Z'
  jobUid: 5ded072b-be7c-4b20-91a1-2bd15876a873
  message: 'The Job team-ml/refused would not start in cloud: a pod needs 8 GPUs, and the most free on one node
    is 2. Add a node, or free some room.'
  phase: Refused
  reason: InsufficientGPU
---
apiVersion: reberth.dev/v1alpha1
kind: JobTransfer
metadata: {creationTimestamp: '2026-12-25T13:19:55Z', generation: 1, name: returned, namespace: team-ml, resourceVersion: '1779',
  uid: f0f25ded-f8d9-4890-a2a2-41d5bbe9b2ba}
spec: {fromCluster: local, job: returned, mode: StopOriginal, startTimeout: 8s, toCluster: cloud}
status:
  beganAt: '2026-12-25T13:19:55Z'
  clone: {active: 0, failed: 0, name: returned, namespace: team-ml, ready: 0, succeeded: 0, uid: de119437-4736-4b98-86ce-bd0f803a1bab}
  conditions:
  - {lastTransitionTime: '2026-12-25T13:19:55Z', message: '', observedGeneration: 1, reason: Connected, status: 'True',
    type: InTouch}
  - {lastTransitionTime: '2026-12-25T13:20:04Z', message: '', observedGeneration: 1, reason: StartTimedOut, status: 'False',
    type: Started}
  finishedAt: '2026-12-25T13:20:05Z'
  jobUid: ff54b756-c9f8-4054-840c-4e91f5584b75
  message: The Job did not start in cloud within 8s. The clone is withdrawn.
  phase: Returned
  reason: StartTimedOut
  sourceId: 26ebba40-c01c-41ed-b84e-ce1780ec78ba
  targetId: f06aab0e-99dc-4470-b7f8-bc627dc9c0b0
---
apiVersion: reberth.dev/v1alpha1
kind: JobTransfer
metadata: {creationTimestamp: '2026-12-25T13:20:05Z', generation: 1, name: succeeded, namespace: team-ml, resourceVersion: '1839',
  uid: 58ae4ad1-14fa-4f9a-9f31-27e422866d95}
spec: {fromCluster: local, job: succeeded, mode: StopOriginal, startTimeout: 10m, toCluster: cloud}
status:
  beganAt: '2026-12-25T13:20:06Z'
  clone: {active: 0, failed: 0, name: succeeded, namespace: team-ml, ready: 0, succeeded: 1, uid: bcce85e4-4c9d-4bf9-bbfb-150f9b981bcf}
  conditions:
  - {lastTransitionTime: '2026-12-25T13:20:06Z', message: '', observedGeneration: 1, reason: Connected, status: 'True',
    type: InTouch}
  - {lastTransitionTime: '2026-12-25T13:20:07Z', message: '', observedGeneration: 1, reason: Succeeded, status: 'True',
    type: Started}
  finishedAt: '2026-12-25T13:20:09Z'
  jobUid: db35b456-b298-4317-81b2-0ef54b7c11bc
  message: The Job has completed as cloud/team-ml/succeeded.
  phase: Succeeded
  sourceId: 26ebba40-c01c-41ed-b84e-ce1780ec78ba
  startedAt: '2026-12-25T13:20:07Z'
  targetId: f06aab0e-99dc-4470-b7f8-bc627dc9c0b0
---
apiVersion: reberth.dev/v1alpha1
kind: MemberCluster
metadata: {creationTimestamp: '2026-12-25T13:19:54Z', generation: 1, name: cloud, resourceVersion: '1876', uid: 94291a13-c4ef-4171-b0f6-a2f0d1868f12}
spec:
  costs: {H100: 3.5}
  kubeconfigSecret: cloud
  namespaces: [team-ml]
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:19:55Z', message: 'Its nodes, pods and Jobs are being watched.', observedGeneration: 1,
    reason: Connected, status: 'True', type: Reachable}
  freeGpus: {unknown: 2}
  waitingJobs: 0
---
apiVersion: reberth.dev/v1alpha1
kind: MemberCluster
metadata: {creationTimestamp: '2026-12-25T13:19:53Z', generation: 1, name: local, resourceVersion: '1861', uid: 86f5fcaf-5c58-4084-9812-0cc9dea3e6cf}
spec: {}
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:19:54Z', message: 'Its nodes, pods and Jobs are being watched.', observedGeneration: 1,
    reason: Connected, status: 'True', type: Reachable}
  freeGpus: {}
  waitingJobs: 2
  waitingSince: '2026-12-25T13:20:04Z'
---
apiVersion: batch/v1
kind: Job
metadata:
  name: failed
  namespace: team-ml
  uid: 69b28e74-fa26-476c-9ee4-9743ea3238b6
  resourceVersion: '1867'
  generation: 2
  creationTimestamp: '2026-12-25T13:20:09Z'
  labels: {app: failed, batch.kubernetes.io/controller-uid: 69b28e74-fa26-476c-9ee4-9743ea3238b6, batch.kubernetes.io/job-name: failed,
    controller-uid: 69b28e74-fa26-476c-9ee4-9743ea3238b6, job-name: failed}
  annotations: {reberth.dev/runs-on: cloud/team-ml/failed, reberth.dev/suspended-for: 5930ad66-79df-405a-a21f-f858ca6b9598,
    reberth.dev/transfer: failed}
spec:
  parallelism: 1
  completions: 1
  backoffLimit: 0
  selector:
    matchLabels: {batch.kubernetes.io/controller-uid: 69b28e74-fa26-476c-9ee4-9743ea3238b6}
  manualSelector: false
  template:
    metadata:
      labels: {app: failed, batch.kubernetes.io/controller-uid: 69b28e74-fa26-476c-9ee4-9743ea3238b6, batch.kubernetes.io/job-name: failed,
        controller-uid: 69b28e74-fa26-476c-9ee4-9743ea3238b6, job-name: failed}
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
  suspend: true
  podReplacementPolicy: TerminatingOrFailed
status:
  conditions:
  - {type: Suspended, status: 'True', lastProbeTime: '2026-12-25T13:20:10Z', lastTransitionTime: '2026-12-25T13:20:10Z',
    reason: JobSuspended, message: Job suspended}
  terminating: 0
  uncountedTerminatedPods: {}
  ready: 0
---
apiVersion: batch/v1
kind: Job
metadata:
  name: refused
  namespace: team-ml
  uid: 5ded072b-be7c-4b20-91a1-2bd15876a873
  resourceVersion: '1784'
  generation: 1
  creationTimestamp: '2026-12-25T13:20:05Z'
  labels: {app: refused, batch.kubernetes.io/controller-uid: 5ded072b-be7c-4b20-91a1-2bd15876a873, batch.kubernetes.io/job-name: refused,
    controller-uid: 5ded072b-be7c-4b20-91a1-2bd15876a873, job-name: refused}
spec:
  parallelism: 1
  completions: 1
  backoffLimit: 6
  selector:
    matchLabels: {batch.kubernetes.io/controller-uid: 5ded072b-be7c-4b20-91a1-2bd15876a873}
  manualSelector: false
  template:
    metadata:
      labels: {app: refused, batch.kubernetes.io/controller-uid: 5ded072b-be7c-4b20-91a1-2bd15876a873, batch.kubernetes.io/job-name: refused,
        controller-uid: 5ded072b-be7c-4b20-91a1-2bd15876a873, job-name: refused}
    spec:
      containers:
      - name: main
        image: example.invalid/stand-in
        resources:
          limits: {nvidia.com/gpu: '8'}
          requests: {nvidia.com/gpu: '8'}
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
  startTime: '2026-12-25T13:20:05Z'
  active: 1
  terminating: 0
  uncountedTerminatedPods: {}
  ready: 0
---
apiVersion: batch/v1
kind: Job
metadata:
  name: returned
  namespace: team-ml
  uid: ff54b756-c9f8-4054-840c-4e91f5584b75
  resourceVersion: '1772'
  generation: 3
  creationTimestamp: '2026-12-25T13:19:55Z'
  labels: {app: returned, batch.kubernetes.io/controller-uid: ff54b756-c9f8-4054-840c-4e91f5584b75, batch.kubernetes.io/job-name: returned,
    controller-uid: ff54b756-c9f8-4054-840c-4e91f5584b75, job-name: returned}
  annotations: {reberth.dev/transfer: returned}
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
  suspend: false
  podReplacementPolicy: TerminatingOrFailed
status:
  conditions:
  - {type: Suspended, status: 'False', lastProbeTime: '2026-12-25T13:20:04Z', lastTransitionTime: '2026-12-25T13:20:04Z',
    reason: JobResumed, message: Job resumed}
  startTime: '2026-12-25T13:20:04Z'
  active: 1
  terminating: 0
  uncountedTerminatedPods: {}
  ready: 0
---
apiVersion: batch/v1
kind: Job
metadata:
  name: succeeded
  namespace: team-ml
  uid: db35b456-b298-4317-81b2-0ef54b7c11bc
  resourceVersion: '1823'
  generation: 2
  creationTimestamp: '2026-12-25T13:20:05Z'
  labels: {app: succeeded, batch.kubernetes.io/controller-uid: db35b456-b298-4317-81b2-0ef54b7c11bc, batch.kubernetes.io/job-name: succeeded,
    controller-uid: db35b456-b298-4317-81b2-0ef54b7c11bc, job-name: succeeded}
  annotations: {reberth.dev/runs-on: cloud/team-ml/succeeded, reberth.dev/suspended-for: 58ae4ad1-14fa-4f9a-9f31-27e422866d95,
    reberth.dev/transfer: succeeded}
spec:
  parallelism: 1
  completions: 1
  backoffLimit: 6
  selector:
    matchLabels: {batch.kubernetes.io/controller-uid: db35b456-b298-4317-81b2-0ef54b7c11bc}
  manualSelector: false
  template:
    metadata:
      labels: {app: succeeded, batch.kubernetes.io/controller-uid: db35b456-b298-4317-81b2-0ef54b7c11bc, batch.kubernetes.io/job-name: succeeded,
        controller-uid: db35b456-b298-4317-81b2-0ef54b7c11bc, job-name: succeeded}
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
  suspend: true
  podReplacementPolicy: TerminatingOrFailed
status:
  conditions:
  - {type: Suspended, status: 'True', lastProbeTime: '2026-12-25T13:20:06Z', lastTransitionTime: '2026-12-25T13:20:06Z',
    reason: JobSuspended, message: Job suspended}
  terminating: 0
  uncountedTerminatedPods: {}
  ready: 0
---
apiVersion: v1
kind: Pod
metadata:
  name: refused-dftn9
  generateName: refused-
  namespace: team-ml
  uid: 81318f7b-c742-4e5f-bacd-181077662471
  resourceVersion: '1785'
  generation: 1
  creationTimestamp: '2026-12-25T13:20:05Z'
  labels: {app: refused, batch.kubernetes.io/controller-uid: 5ded072b-be7c-4b20-91a1-2bd15876a873, batch.kubernetes.io/job-name: refused,
    controller-uid: 5ded072b-be7c-4b20-91a1-2bd15876a873, job-name: refused}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: refused, uid: 5ded072b-be7c-4b20-91a1-2bd15876a873, controller: true,
    blockOwnerDeletion: true}
  finalizers: [batch.kubernetes.io/job-tracking]
spec:
  containers:
  - name: main
    image: example.invalid/stand-in
    resources:
      limits: {nvidia.com/gpu: '8'}
      requests: {nvidia.com/gpu: '8'}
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
  - {type: PodScheduled, observedGeneration: 1, status: 'False', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:20:05Z',
    reason: Unschedulable, message: no nodes available to schedule pods}
  qosClass: BestEffort
---
apiVersion: v1
kind: Pod
metadata:
  name: returned-qhqd7
  generateName: returned-
  namespace: team-ml
  uid: e12f495a-41d6-4a65-852b-6ef239c732ec
  resourceVersion: '1774'
  generation: 1
  creationTimestamp: '2026-12-25T13:20:04Z'
  labels: {app: returned, batch.kubernetes.io/controller-uid: ff54b756-c9f8-4054-840c-4e91f5584b75, batch.kubernetes.io/job-name: returned,
    controller-uid: ff54b756-c9f8-4054-840c-4e91f5584b75, job-name: returned}
  ownerReferences:
  - {apiVersion: batch/v1, kind: Job, name: returned, uid: ff54b756-c9f8-4054-840c-4e91f5584b75, controller: true,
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
  - {type: PodScheduled, observedGeneration: 1, status: 'False', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:20:04Z',
    reason: Unschedulable, message: no nodes available to schedule pods}
  qosClass: BestEffort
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
