# Recorded from the release 2b5d73a. Do not edit.
apiVersion: v1
kind: Node
metadata:
  name: remote
  uid: 6a3b3fa7-0129-4aae-8771-ea96a0f92eb4
  resourceVersion: '256'
  creationTimestamp: '2026-12-25T13:19:54Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: remote, kubernetes.io/os: linux}
  annotations: {sandbox.reberth.dev/fault: never-starts}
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
  name: returned
  namespace: team-ml
  uid: de119437-4736-4b98-86ce-bd0f803a1bab
  resourceVersion: '283'
  generation: 3
  creationTimestamp: '2026-12-25T13:19:56Z'
  labels: {app: returned, reberth.dev/clone: f0f25ded-f8d9-4890-a2a2-41d5bbe9b2ba}
  annotations: {reberth.dev/clone-of: local/team-ml/returned}
spec:
  parallelism: 1
  completions: 1
  backoffLimit: 6
  selector:
    matchLabels: {batch.kubernetes.io/controller-uid: de119437-4736-4b98-86ce-bd0f803a1bab}
  manualSelector: false
  template:
    metadata:
      labels: {app: returned, batch.kubernetes.io/controller-uid: de119437-4736-4b98-86ce-bd0f803a1bab, batch.kubernetes.io/job-name: returned,
        controller-uid: de119437-4736-4b98-86ce-bd0f803a1bab, job-name: returned}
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
  - {type: Suspended, status: 'True', lastProbeTime: '2026-12-25T13:20:04Z', lastTransitionTime: '2026-12-25T13:20:04Z',
    reason: JobSuspended, message: Job suspended}
  startTime: '2026-12-25T13:19:56Z'
  terminating: 1
  uncountedTerminatedPods: {}
  ready: 0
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
