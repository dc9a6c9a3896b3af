# Drain a GPU node on the faults that AKS reports but does not act on. Reopen it after an hour of health.
apiVersion: reberth.dev/v1alpha1
kind: RepairPolicy
metadata: {name: aks}
spec:
  nodeSelector:
    matchLabels: {kubernetes.azure.com/accelerator: nvidia}
  triggers:
    - {condition: {type: GPUMissing, status: "True"}, for: 2m}
    - {condition: {type: XIDErrors, status: "True"}, for: 2m}
    - {condition: {type: NVLinkStatusInactive, status: "True"}, for: 2m}
    - {condition: {type: IBLinkFlapping, status: "True"}, for: 10m}
    - {condition: {type: UnhealthyNvidiaDevicePlugin, status: "True"}, for: 10m}
  drain: {gangs: Restart, whenBlocked: Evict, deleteEmptyDirData: true}
  uncordonAfter: 1h
