{{- if and .Values.controller.enabled (.Values.evictions).enabled }}
{{- /* No caBundle and no path: the controller sets the path, which is a secret, and keeps the caBundle. */}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: reberth
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
    admissions.enforcer/disabled: "true"
  {{- if .Values.webhook.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/reberth-webhook
  {{- end }}
webhooks:
  - name: evictions.reberth.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: reberth-webhook
        namespace: {{ .Release.Namespace | quote }}
        port: 443
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/eviction], scope: Namespaced}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system, kube-public, kube-node-lease]
    matchConditions:
      - name: is-not-reberths-own
        expression: >-
          request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:reberth-controller'
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: NoneOnDryRun
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-evictions
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [reberth]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: reberth-evictions
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reberth-evictions}
subjects:
  - {kind: ServiceAccount, name: reberth-controller, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
