# Drain a GPU node that EKS's node monitoring agent reports as faulty, before EKS replaces it after 10 minutes.
apiVersion: reberth.dev/v1alpha1
kind: RepairPolicy
metadata: {name: eks}
spec:
  nodeSelector:
    matchLabels: {nvidia.com/gpu.present: "true"}
  triggers:
    - {condition: {type: AcceleratedHardwareReady, status: "False"}, for: 1m}
    - {condition: {type: KernelReady, status: "False"}, for: 5m}
    - {condition: {type: NetworkingReady, status: "False"}, for: 5m}
    - {condition: {type: StorageReady, status: "False"}, for: 5m}
    - {condition: {type: ContainerRuntimeReady, status: "False"}, for: 5m}
  drain: {gangs: Restart, whenBlocked: Evict, deleteEmptyDirData: true}
