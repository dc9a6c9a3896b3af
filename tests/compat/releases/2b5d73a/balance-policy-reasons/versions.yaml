# Recorded from the release 2b5d73a. Do not edit.
apiVersion: reberth.dev/v1alpha1
kind: BalancePolicy
metadata: {creationTimestamp: '2026-12-25T13:19:48Z', generation: 1, name: overflow, resourceVersion: '1652', uid: 466f5d0a-3697-452f-9df0-f36c05ef25b5}
spec:
  fromClusters: [local]
  maxClones: 1
  maxTransfersPerJob: 3
  minWaitingJobs: 1
  mode: StopOriginal
  pendingFor: 0s
  prefer: MostAvailable
  startTimeout: 10m
  suspend: true
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:19:48Z', message: It is suspended, observedGeneration: 1, reason: Suspended,
    status: 'False', type: Active}
  message: It is suspended
---
apiVersion: reberth.dev/v1alpha1
kind: BalancePolicy
metadata: {creationTimestamp: '2026-12-25T13:19:48Z', generation: 2, name: overflow, resourceVersion: '1655', uid: 466f5d0a-3697-452f-9df0-f36c05ef25b5}
spec:
  fromClusters: [local]
  maxClones: 1
  maxTransfersPerJob: 3
  minWaitingJobs: 1
  mode: StopOriginal
  pendingFor: 0s
  prefer: MostAvailable
  startTimeout: 10m
  suspend: false
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:19:48Z', message: No GPU Job that it selects has waited for 0s, observedGeneration: 2,
    reason: NoJobWaiting, status: 'False', type: Active}
  message: No GPU Job that it selects has waited for 0s
---
apiVersion: reberth.dev/v1alpha1
kind: BalancePolicy
metadata: {creationTimestamp: '2026-12-25T13:19:48Z', generation: 2, name: overflow, resourceVersion: '1666', uid: 466f5d0a-3697-452f-9df0-f36c05ef25b5}
spec:
  fromClusters: [local]
  maxClones: 1
  maxTransfersPerJob: 3
  minWaitingJobs: 1
  mode: StopOriginal
  pendingFor: 0s
  prefer: MostAvailable
  startTimeout: 10m
  suspend: false
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:19:49Z', message: 1 Job is being sent., observedGeneration: 2, reason: Transferring,
    status: 'True', type: Active}
  message: 1 Job is being sent.
