# Drain a GPU node on node-problem-detector's lasting faults. It has no GPU rule: add your own conditions.
apiVersion: reberth.dev/v1alpha1
kind: RepairPolicy
metadata: {name: node-problem-detector}
spec:
  nodeSelector:
    matchLabels: {nvidia.com/gpu.present: "true"}
  triggers:
    - {condition: {type: KernelDeadlock, status: "True"}, for: 1m}
    - {condition: {type: ReadonlyFilesystem, status: "True"}, for: 1m}
    - {condition: {type: XfsShutdown, status: "True"}, for: 1m}
    - {condition: {type: CperHardwareErrorFatal, status: "True"}, for: 1m}
    - {condition: {type: KubeletUnhealthy, status: "True"}, for: 5m}
    - {condition: {type: ContainerRuntimeUnhealthy, status: "True"}, for: 5m}
  drain: {gangs: Restart, whenBlocked: Evict, deleteEmptyDirData: true}
