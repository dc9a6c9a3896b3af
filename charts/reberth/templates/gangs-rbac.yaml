{{- if and .Values.controller.enabled .Values.drain.allowGangSuspension }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-suspend-gangs
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
rules:
  {{- range include "reberth.gangKinds" . | fromYamlArray }}
  {{- if .field }}
  - apiGroups: [{{ .group | quote }}]
    resources: {{ toJson .resources }}
    verbs: [get, list, patch]
  {{- end }}
  {{- end }}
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
