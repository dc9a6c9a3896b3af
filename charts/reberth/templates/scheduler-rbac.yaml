{{- if .Values.scheduler.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: reberth-scheduler
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-extender
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [get, list, watch]
  # Annotating a waiting pod makes the scheduler try it again.
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
  - apiGroups: [reberth.dev]
    resources: [gpuprofiles]
    verbs: [list, watch]
  # Why a pod waits for a faster GPU, and what is wrong with its annotations.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # The GPUs that dynamic resource allocation serves.
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [list, watch]
{{- /* The cluster's own roles for a scheduler: they follow what each version of it needs. */}}
{{- $roles := dict "reberth-scheduler" "system:kube-scheduler" "reberth-volume-scheduler" "system:volume-scheduler" }}
{{- range $binding, $role := set $roles "reberth-extender" "reberth-extender" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $binding }}
  labels:
    {{- include "reberth.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role | quote }}}
subjects:
  - {kind: ServiceAccount, name: reberth-scheduler, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: reberth-scheduler
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [reberth-scheduler]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: reberth-scheduler
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reberth-scheduler}
subjects:
  - {kind: ServiceAccount, name: reberth-scheduler, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
