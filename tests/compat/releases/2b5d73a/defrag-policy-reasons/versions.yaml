# Recorded from the release 2b5d73a. Do not edit.
apiVersion: reberth.dev/v1alpha1
kind: DefragPolicy
metadata: {creationTimestamp: '2026-12-25T13:32:23Z', generation: 1, name: waiting-pods, resourceVersion: '322',
  uid: b55c454d-3e8c-4870-85e3-a3ad2d5d627e}
spec: {deleteEmptyDirData: false, historyLimit: 10, maxMoves: 4, maxMovesPerHour: 1, pendingFor: 0s, suspend: true,
  timeout: 30m, workloadRest: 6h}
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:32:23Z', message: It is suspended, observedGeneration: 1, reason: Suspended,
    status: 'False', type: Active}
  message: It is suspended
  movesInLastHour: 0
  observedGeneration: 1
  recent: []
---
apiVersion: reberth.dev/v1alpha1
kind: DefragPolicy
metadata: {creationTimestamp: '2026-12-25T13:32:23Z', generation: 2, name: waiting-pods, resourceVersion: '324',
  uid: b55c454d-3e8c-4870-85e3-a3ad2d5d627e}
spec: {deleteEmptyDirData: false, historyLimit: 10, maxMoves: 4, maxMovesPerHour: 1, pendingFor: 0s, suspend: false,
  timeout: 30m, workloadRest: 6h}
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:32:23Z', message: No GPU pod that it selects has waited for 0s, observedGeneration: 2,
    reason: NoPodWaiting, status: 'False', type: Active}
  message: No GPU pod that it selects has waited for 0s
  movesInLastHour: 0
  observedGeneration: 2
  recent: []
---
apiVersion: reberth.dev/v1alpha1
kind: DefragPolicy
metadata: {creationTimestamp: '2026-12-25T13:32:23Z', generation: 2, name: waiting-pods, resourceVersion: '329',
  uid: b55c454d-3e8c-4870-85e3-a3ad2d5d627e}
spec: {deleteEmptyDirData: false, historyLimit: 10, maxMoves: 4, maxMovesPerHour: 1, pendingFor: 0s, suspend: false,
  timeout: 30m, workloadRest: 6h}
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:32:23Z', message: 'No moves make room for team-ml/big (1 allowed, 0 workloads
      resting): It takes 2 moves, and maxMoves allows 1. Raise maxMoves to 2.', observedGeneration: 2, reason: NoMoveHelps,
    status: 'False', type: Active}
  message: 'No moves make room for team-ml/big (1 allowed, 0 workloads resting): It takes 2 moves, and maxMoves
    allows 1. Raise maxMoves to 2.'
  movesInLastHour: 0
  observedGeneration: 2
  recent: []
---
apiVersion: reberth.dev/v1alpha1
kind: DefragPolicy
metadata: {creationTimestamp: '2026-12-25T13:32:23Z', generation: 3, name: waiting-pods, resourceVersion: '333',
  uid: b55c454d-3e8c-4870-85e3-a3ad2d5d627e}
spec: {deleteEmptyDirData: false, historyLimit: 10, maxMoves: 4, maxMovesPerHour: 2, pendingFor: 0s, suspend: false,
  timeout: 30m, workloadRest: 6h}
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:32:24Z', message: Defrag waiting-pods-b71c0a9834 is making room for team-ml/big,
    observedGeneration: 3, reason: Defragmenting, status: 'True', type: Active}
  message: Defrag waiting-pods-b71c0a9834 is making room for team-ml/big
  movesInLastHour: 2
  observedGeneration: 3
  recent:
  - moves: 2
    name: waiting-pods-b71c0a9834
    pod: team-ml/big
    workloads: [team-ml/Deployment/one, team-ml/Deployment/two, team-ml/Pod/big]
---
apiVersion: reberth.dev/v1alpha1
kind: DefragPolicy
metadata: {creationTimestamp: '2026-12-25T13:32:23Z', generation: 3, name: waiting-pods, resourceVersion: '457',
  uid: b55c454d-3e8c-4870-85e3-a3ad2d5d627e}
spec: {deleteEmptyDirData: false, historyLimit: 10, maxMoves: 4, maxMovesPerHour: 2, pendingFor: 0s, suspend: false,
  timeout: 30m, workloadRest: 6h}
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:32:34Z', message: Its moves in the last hour come to 2; maxMovesPerHour
      is 2, observedGeneration: 3, reason: HourlyLimitReached, status: 'False', type: Active}
  message: Its moves in the last hour come to 2; maxMovesPerHour is 2
  movesInLastHour: 2
  observedGeneration: 3
  recent:
  - finishedAt: '2026-12-25T13:32:33Z'
    moves: 2
    name: waiting-pods-b71c0a9834
    phase: Succeeded
    pod: team-ml/big
    workloads: [team-ml/Deployment/one, team-ml/Deployment/two, team-ml/Pod/big]
