# Empty a GPU node whose host maintenance has been started, and reopen it when that is over. The label
# scheduled-maintenance-time is no trigger: it can be on many nodes for days, which would open the breaker.
apiVersion: reberth.dev/v1alpha1
kind: RepairPolicy
metadata: {name: gke}
spec:
  nodeSelector:
    matchExpressions: [{key: cloud.google.com/gke-accelerator, operator: Exists}]
  triggers:
    - {label: {key: cloud.google.com/perform-maintenance, value: "true"}}
    - {label: {key: cloud.google.com/active-node-maintenance, value: ONGOING}}
    - {taint: {key: cloud.google.com/impending-node-termination}}
  drain: {gangs: Restart, deleteEmptyDirData: true}
  uncordonAfter: 10m
