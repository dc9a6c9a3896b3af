# Move the pods off a node whose driver the GPU operator is about to upgrade. The operator cordons and
# uncordons it, and waits for the pods that match its driver.upgradePolicy.waitForCompletion.podSelector.
apiVersion: reberth.dev/v1alpha1
kind: RepairPolicy
metadata: {name: gpu-operator}
spec:
  nodeSelector:
    matchLabels: {nvidia.com/gpu.present: "true"}
  triggers:
    - {label: {key: nvidia.com/gpu-driver-upgrade-state, value: wait-for-jobs-required}}
  drain: {cordon: External, gangs: Restart, whenBlocked: Wait, allowPartial: false, deleteEmptyDirData: true}
  maxUnhealthy: 25%  # the operator's maxUnavailable
