# Empty a GPU node for which GKE has scheduled maintenance, and reopen it when that is over.
# GKE may give days of notice: to keep the node in use meanwhile, leave out the first trigger.
apiVersion: reberth.dev/v1alpha1
kind: RepairPolicy
metadata: {name: gke}
spec:
  nodeSelector:
    matchExpressions: [{key: cloud.google.com/gke-accelerator, operator: Exists}]
  triggers:
    - {label: {key: cloud.google.com/scheduled-maintenance-time}}
    - {label: {key: cloud.google.com/active-node-maintenance, value: ONGOING}}
    - {taint: {key: cloud.google.com/impending-node-termination}}
  drain: {gangs: Restart, deleteEmptyDirData: true}
  uncordonAfter: 10m
