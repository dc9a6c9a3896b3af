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
