# Recorded from the release 2b5d73a. Do not edit.
apiVersion: reberth.dev/v1alpha1
kind: NodeDrain
metadata:
  creationTimestamp: '2026-12-25T13:21:06Z'
  finalizers: [reberth.dev/release]
  generation: 1
  name: drain-source
  resourceVersion: '407'
  uid: c6acd129-b75f-4a68-b286-247345cb15a0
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
  unmanagedPods: Recreate
  whenBlocked: Refuse
status:
  avoidedNodes: []
  blockers: []
  conditions:
  - {lastTransitionTime: '2026-12-25T13:21:06Z', message: Every pod has somewhere to go, observedGeneration: 1,
    reason: PlanFound, status: 'True', type: Planned}
  - {lastTransitionTime: '2026-12-25T13:21:07Z', message: Room is held for every pod, observedGeneration: 1, reason: RoomHeld,
    status: 'True', type: Reserved}
  - {lastTransitionTime: '2026-12-25T13:21:06Z', message: '', observedGeneration: 1, reason: InProgress, status: 'False',
    type: Drained}
  - {lastTransitionTime: '2026-12-25T13:21:06Z', message: '', observedGeneration: 1, reason: InProgress, status: 'False',
    type: WorkloadsReady}
  fencedNodes: []
  message: Moving team-ml/solo
  moves:
  - {action: Recreate, namespace: team-ml, pod: solo, sourceNode: source, startedAt: '2026-12-25T13:21:07Z', state: Evicting,
    targetNode: target, uid: 89674c38-5d24-4064-a50b-376e40bec141, wasReady: true}
  nodes:
  - {name: source, uid: b8b96b66-71b0-42a5-bc9d-4617a916ada7}
  observedGeneration: 1
  phase: Moving
  plans: 1
  progress: 0/1
  startedAt: '2026-12-25T13:21:06Z'
  warnings: []
---
apiVersion: v1
kind: Node
metadata:
  name: source
  uid: b8b96b66-71b0-42a5-bc9d-4617a916ada7
  resourceVersion: '394'
  creationTimestamp: '2026-12-25T13:21:04Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: source, kubernetes.io/os: linux, reberth.dev/draining: c6acd129-b75f-4a68-b286-247345cb15a0}
  annotations: {reberth.dev/cordoned-by: c6acd129-b75f-4a68-b286-247345cb15a0}
  managedFields:
  - manager: reberth
    operation: Update
    apiVersion: v1
    time: '2026-12-25T13:21:06Z'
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
  - {key: node.kubernetes.io/unschedulable, effect: NoSchedule, timeAdded: '2026-12-25T13:21:06Z'}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:21:04Z', lastTransitionTime: '2026-12-25T13:21:04Z',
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
  uid: 0a2d606f-ca7f-4467-9a91-f3ce738ebe9c
  resourceVersion: '398'
  creationTimestamp: '2026-12-25T13:21:04Z'
  labels: {beta.kubernetes.io/os: linux, kubernetes.io/hostname: target, kubernetes.io/os: linux}
spec: {}
status:
  capacity: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  allocatable: {cpu: '64', ephemeral-storage: 1Ti, memory: 512Gi, nvidia.com/gpu: '2', pods: '110'}
  conditions:
  - {type: Ready, status: 'True', lastHeartbeatTime: '2026-12-25T13:21:04Z', lastTransitionTime: '2026-12-25T13:21:04Z',
    reason: KubeletReady}
  daemonEndpoints:
    kubeletEndpoint: {Port: 0}
  nodeInfo: {machineID: '', systemUUID: '', bootID: '', kernelVersion: '', osImage: '', containerRuntimeVersion: '',
    kubeletVersion: '', kubeProxyVersion: '', operatingSystem: '', architecture: ''}
---
apiVersion: v1
kind: Pod
metadata:
  name: hold-solo-5065b322640b
  namespace: reberth-system
  uid: b0d093ba-aa7e-41c6-8c5a-10e297ab3156
  resourceVersion: '397'
  generation: 1
  creationTimestamp: '2026-12-25T13:21:07Z'
  labels: {app.kubernetes.io/managed-by: reberth, reberth.dev/hold: c6acd129-b75f-4a68-b286-247345cb15a0}
  annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'false', karpenter.sh/do-not-disrupt: 'true', reberth.dev/hold-for: team-ml/Pod/solo,
    reberth.dev/hold-pod: 89674c38-5d24-4064-a50b-376e40bec141}
  ownerReferences:
  - {apiVersion: reberth.dev/v1alpha1, kind: NodeDrain, name: drain-source, uid: c6acd129-b75f-4a68-b286-247345cb15a0,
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
  - {type: Initialized, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:21:07Z'}
  - {type: ContainersReady, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:21:07Z'}
  - {type: Ready, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:21:07Z'}
  - {type: PodScheduled, status: 'True', lastProbeTime: null, lastTransitionTime: '2026-12-25T13:21:07Z'}
  podIP: 10.0.0.5
  podIPs:
  - {ip: 10.0.0.5}
  startTime: '2026-12-25T13:21:07Z'
  containerStatuses:
  - name: hold
    state:
      running: {startedAt: '2026-12-25T13:21:07Z'}
    lastState: {}
    ready: true
    restartCount: 0
    image: registry.k8s.io/pause:3.10
    imageID: ''
    started: true
  qosClass: BestEffort
---
apiVersion: v1
kind: Secret
metadata:
  name: reberth-pod-89674c38-5d24-4064-a50b-376e40bec141
  namespace: reberth-system
  uid: 34c883e7-d5d8-4c73-a40f-850c030b8102
  resourceVersion: '402'
  creationTimestamp: '2026-12-25T13:21:07Z'
  labels: {app.kubernetes.io/managed-by: reberth, reberth.dev/stored-by: c6acd129-b75f-4a68-b286-247345cb15a0}
data: {pod.json: eyJhcGlWZXJzaW9uIjogInYxIiwgImtpbmQiOiAiUG9kIiwgIm1ldGFkYXRhIjogeyJuYW1lIjogInNvbG8iLCAibmFtZXNwYWNlIjogInRlYW0tbWwiLCAibGFiZWxzIjogeyJhcHAiOiAic29sbyJ9LCAiYW5ub3RhdGlvbnMiOiB7InNhbmRib3gucmViZXJ0aC5kZXYvc3RvcC1kZWxheSI6ICIxIiwgInJlYmVydGguZGV2L3JlY3JlYXRlZC1mcm9tIjogIjg5Njc0YzM4LTVkMjQtNDA2NC1hNTBiLTM3NmU0MGJlYzE0MSJ9fSwgInNwZWMiOiB7ImNvbnRhaW5lcnMiOiBbeyJuYW1lIjogIm1haW4iLCAiaW1hZ2UiOiAiZXhhbXBsZS5pbnZhbGlkL3N0YW5kLWluIiwgInJlc291cmNlcyI6IHsibGltaXRzIjogeyJudmlkaWEuY29tL2dwdSI6ICIyIn0sICJyZXF1ZXN0cyI6IHsibnZpZGlhLmNvbS9ncHUiOiAiMiJ9fSwgInRlcm1pbmF0aW9uTWVzc2FnZVBhdGgiOiAiL2Rldi90ZXJtaW5hdGlvbi1sb2ciLCAidGVybWluYXRpb25NZXNzYWdlUG9saWN5IjogIkZpbGUiLCAiaW1hZ2VQdWxsUG9saWN5IjogIkFsd2F5cyIsICJ2b2x1bWVNb3VudHMiOiBbXX1dLCAicmVzdGFydFBvbGljeSI6ICJBbHdheXMiLCAidGVybWluYXRpb25HcmFjZVBlcmlvZFNlY29uZHMiOiAzMCwgImRuc1BvbGljeSI6ICJDbHVzdGVyRmlyc3QiLCAic2VydmljZUFjY291bnROYW1lIjogImRlZmF1bHQiLCAic2VydmljZUFjY291bnQiOiAiZGVmYXVsdCIsICJhdXRvbW91bnRTZXJ2aWNlQWNjb3VudFRva2VuIjogZmFsc2UsICJzZWN1cml0eUNvbnRleHQiOiB7fSwgInNjaGVkdWxlck5hbWUiOiAiZGVmYXVsdC1zY2hlZHVsZXIiLCAidG9sZXJhdGlvbnMiOiBbeyJrZXkiOiAibm9kZS5rdWJlcm5ldGVzLmlvL25vdC1yZWFkeSIsICJvcGVyYXRvciI6ICJFeGlzdHMiLCAiZWZmZWN0IjogIk5vRXhlY3V0ZSIsICJ0b2xlcmF0aW9uU2Vjb25kcyI6IDMwMH0sIHsia2V5IjogIm5vZGUua3ViZXJuZXRlcy5pby91bnJlYWNoYWJsZSIsICJvcGVyYXRvciI6ICJFeGlzdHMiLCAiZWZmZWN0IjogIk5vRXhlY3V0ZSIsICJ0b2xlcmF0aW9uU2Vjb25kcyI6IDMwMH1dLCAiZW5hYmxlU2VydmljZUxpbmtzIjogdHJ1ZSwgInZvbHVtZXMiOiBbXX19}
type: Opaque
