{{- if and .Values.controller.enabled .Values.multiCluster.enabled }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-multi-cluster
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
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
# Bound to nobody. Bind it to the controller in each namespace that is to take other members' Jobs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-local-target
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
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
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: reberth-multi-cluster
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reberth-multi-cluster}
subjects:
  - {kind: ServiceAccount, name: reberth-controller, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: reberth-multi-cluster
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
rules:
  # The members' kubeconfigs.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: reberth-multi-cluster
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reberth-multi-cluster}
subjects:
  - {kind: ServiceAccount, name: reberth-controller, namespace: {{ .Release.Namespace | quote }}}
{{- /* These concern only their own namespace's Jobs, so they go with the namespace's usual roles. */}}
{{- $read := list "get" "list" "watch" }}
{{- range $role, $verbs := dict "view" $read "edit" (concat $read (list "create" "update" "patch" "delete")) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-job-transfers-{{ $role }}
  labels:
    {{- include "reberth.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - apiGroups: [reberth.dev]
    resources: [jobtransfers, transferreviews]
    verbs: {{ toJson $verbs }}
{{- end }}
{{- end }}
