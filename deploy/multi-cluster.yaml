# Generated from charts/reberth by `make generate`. Do not edit.
---
# Source: reberth/templates/multi-cluster-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-multi-cluster
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
rules:
  # It creates the member `local`.
  - apiGroups: [reberth.dev]
    resources: [memberclusters]
    verbs: [get, list, watch, create]
  - apiGroups: [reberth.dev]
    resources: [balancepolicies]
    verbs: [get, list, watch]
  - apiGroups: [reberth.dev]
    resources: [jobtransfers]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [reberth.dev]
    resources: [transferreviews]
    verbs: [get, list, watch, delete]
  - apiGroups: [reberth.dev]
    resources: [balancepolicies/status, jobtransfers/status, memberclusters/status, transferreviews/status]
    verbs: [patch]
  # A namespace's own tokens for members, and no other Secret.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [reberth-member-tokens]
    verbs: [get]
  # Suspending and resuming originals.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, patch]
  # Clearing startTime: with it, some versions of Kubernetes never complete a Job that is resumed.
  - apiGroups: [batch]
    resources: [jobs/status]
    verbs: [patch]
---
# Source: reberth/templates/multi-cluster-rbac.yaml
# Bound to nobody. Bind it to the controller in each namespace that is to take other members' Jobs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-local-target
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, delete]
  # Whether a clone's pods would be admitted here. Only dry runs are sent, but RBAC cannot say so.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
  # Whether what they name exists here. Only metadata is asked for.
  - apiGroups: [""]
    resources: [configmaps, secrets, serviceaccounts, services]
    verbs: [get]
---
# Source: reberth/templates/multi-cluster-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-job-transfers-edit
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [reberth.dev]
    resources: [jobtransfers, transferreviews]
    verbs: ["get","list","watch","create","update","patch","delete"]
---
# Source: reberth/templates/multi-cluster-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-job-transfers-view
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [reberth.dev]
    resources: [jobtransfers, transferreviews]
    verbs: ["get","list","watch"]
---
# Source: reberth/templates/multi-cluster-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: reberth-multi-cluster
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reberth-multi-cluster}
subjects:
  - {kind: ServiceAccount, name: reberth-controller, namespace: "reberth-system"}
---
# Source: reberth/templates/multi-cluster-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: reberth-multi-cluster
  namespace: "reberth-system"
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
rules:
  # The members' kubeconfigs.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch]
---
# Source: reberth/templates/multi-cluster-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: reberth-multi-cluster
  namespace: "reberth-system"
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reberth-multi-cluster}
subjects:
  - {kind: ServiceAccount, name: reberth-controller, namespace: "reberth-system"}
