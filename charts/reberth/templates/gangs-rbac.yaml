{{- if and .Values.controller.enabled (ne (toString .Values.drain.allowGangSuspension) "false") }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-suspend-gangs
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
rules:
  {{- include "reberth.suspensionRules" . | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: reberth-suspend-gangs
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reberth-suspend-gangs}
subjects:
  - {kind: ServiceAccount, name: reberth-controller, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
