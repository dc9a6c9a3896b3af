# Recorded from the release 2b5d73a. Do not edit.
apiVersion: reberth.dev/v1alpha1
kind: MemberCluster
metadata: {creationTimestamp: '2026-12-25T13:20:14Z', generation: 1, name: local, resourceVersion: '1907', uid: d601c80c-a40f-493b-b542-ebb2a7856321}
spec: {}
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:20:15Z', message: 'Its nodes, pods and Jobs are being watched.', observedGeneration: 1,
    reason: Connected, status: 'True', type: Reachable}
  freeGpus: {}
  waitingJobs: 0
---
apiVersion: reberth.dev/v1alpha1
kind: MemberCluster
metadata: {creationTimestamp: '2026-12-25T13:20:16Z', generation: 1, name: missing, resourceVersion: '1924', uid: 72fea29d-0f83-43e9-bf86-0c04133dbe65}
spec: {kubeconfigSecret: missing}
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:20:17Z', message: The Secret reberth-system/missing does not exist., observedGeneration: 1,
    reason: SecretMissing, status: 'False', type: Reachable}
---
apiVersion: reberth.dev/v1alpha1
kind: MemberCluster
metadata: {creationTimestamp: '2026-12-25T13:20:17Z', generation: 1, name: invalid, resourceVersion: '1927', uid: 4e0474a8-cbeb-4a13-96a5-2dda8a086424}
spec: {kubeconfigSecret: invalid}
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:20:17Z', message: 'The kubeconfig in the Secret reberth-system/invalid cannot
      be used: it is not one YAML document with clusters, users and contexts.', observedGeneration: 1, reason: InvalidKubeconfig,
    status: 'False', type: Reachable}
---
apiVersion: reberth.dev/v1alpha1
kind: MemberCluster
metadata: {creationTimestamp: '2026-12-25T13:20:17Z', generation: 1, name: unsafe, resourceVersion: '1931', uid: 3aadd566-da45-4639-8816-d55faaf84364}
spec: {kubeconfigSecret: unsafe}
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:20:17Z', message: 'The kubeconfig in the Secret reberth-system/unsafe is
      refused: it has tokenFile, which runs a command or reads a local file. Put the credentials in it, or start
      the controller with --allow-unsafe-kubeconfigs.', observedGeneration: 1, reason: UnsafeKubeconfig, status: 'False',
    type: Reachable}
---
apiVersion: reberth.dev/v1alpha1
kind: MemberCluster
metadata: {creationTimestamp: '2026-12-25T13:20:17Z', generation: 1, name: forbidden, resourceVersion: '1934', uid: 3af51f6b-60bf-4ce8-a8c8-2fb8291e7a7a}
spec: {kubeconfigSecret: cloud}
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:20:18Z', message: 'The API server refuses Reberth: the fault proxy answers
      403 (403 Forbidden, on GET /api/v1/namespaces/kube-system). Grant it that right.', observedGeneration: 1,
    reason: Forbidden, status: 'False', type: Reachable}
---
apiVersion: reberth.dev/v1alpha1
kind: MemberCluster
metadata: {creationTimestamp: '2026-12-25T13:20:18Z', generation: 1, name: unreachable, resourceVersion: '1937',
  uid: 7d1dad99-0139-4181-a73d-bca687b6bef0}
spec: {kubeconfigSecret: cloud}
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:20:18Z', message: 'the fault proxy answers 503 (503 ServiceUnavailable,
      on GET /api/v1/namespaces/kube-system).', observedGeneration: 1, reason: Unreachable, status: 'False', type: Reachable}
---
apiVersion: reberth.dev/v1alpha1
kind: MemberCluster
metadata: {creationTimestamp: '2026-12-25T13:20:18Z', generation: 1, name: slow, resourceVersion: '1944', uid: 8d4327dc-84c3-49b6-96a9-1b20d2ea47bc}
spec: {kubeconfigSecret: cloud}
status:
  conditions:
  - {lastTransitionTime: '2026-12-25T13:20:21Z', message: 'Its nodes, pods and Jobs are not listed yet.', observedGeneration: 1,
    reason: Connecting, status: 'False', type: Reachable}
