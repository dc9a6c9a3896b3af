{{- /*
Bound to nobody, and not aggregated into view, edit or admin: a NodeDrain evicts any namespace's pods,
and its status names them.
*/}}
{{- if .Values.controller.enabled }}
{{- $read := list "get" "list" "watch" }}
{{- range $role, $verbs := dict "view" $read "edit" (concat $read (list "create" "update" "patch" "delete")) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-drains-{{ $role }}
  labels:
    {{- include "reberth.labels" $ | nindent 4 }}
rules:
  - apiGroups: [reberth.dev]
    resources: [defragpolicies, defrags, nodedrains, noderollouts, repairpolicies]
    verbs: {{ toJson $verbs }}
{{- end }}
{{- end }}
{{- /* A GpuProfile concerns only its own namespace's pods, so it goes with the namespace's usual roles. */}}
{{- $read := list "get" "list" "watch" }}
{{- range $role, $verbs := dict "view" $read "edit" (concat $read (list "create" "update" "patch" "delete")) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-gpu-profiles-{{ $role }}
  labels:
    {{- include "reberth.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - apiGroups: [reberth.dev]
    resources: [gpuprofiles]
    verbs: {{ toJson $verbs }}
{{- end }}
