# Move the pods off a node that NVSentinel has quarantined. NVSentinel cordons and uncordons it, and in its
# default mode, AllowCompletion, waits for the node to be empty before it repairs.
apiVersion: reberth.dev/v1alpha1
kind: RepairPolicy
metadata: {name: nvsentinel}
spec:
  nodeSelector:
    matchLabels: {nvidia.com/gpu.present: "true"}
  triggers:
    - {label: {key: dgxc.nvidia.com/nvsentinel-state, value: quarantined}}
    - {label: {key: dgxc.nvidia.com/nvsentinel-state, value: draining}}
  drain: {cordon: External, gangs: Restart, whenBlocked: Evict, deleteEmptyDirData: true}
