{{- /* No caBundle: the controller or cert-manager keeps it, so that the chart renders the same every time. */}}
{{- define "reberth.webhook" -}}
admissionReviewVersions: [v1]
clientConfig:
  service:
    name: reberth-webhook
    namespace: {{ .root.Release.Namespace | quote }}
    port: 443
    {{- with .path }}
    path: {{ . }}
    {{- end }}
rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}
failurePolicy: Ignore
timeoutSeconds: 2
sideEffects: None
{{- /* A later webhook may set nodeName, and the API server rejects a pod with both that and a gate. */}}
reinvocationPolicy: IfNeeded
{{- end }}
{{- if .Values.controller.enabled }}
{{- $unseen := list "kube-system" "kube-public" "kube-node-lease" .Release.Namespace | uniq | toJson }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: reberth
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
    # Or AKS rewrites the namespace selectors: Argo CD sees drift, and Helm 4 cannot upgrade.
    admissions.enforcer/disabled: "true"
  {{- if .Values.webhook.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/reberth-webhook
  {{- end }}
webhooks:
  # Gates the new pods of a workload that has a move in flight.
  - name: gate.reberth.dev
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ $unseen }}
    {{- include "reberth.webhook" (dict "root" .) | nindent 4 }}
  # Answers the dry runs with which the controller checks the gate before each eviction.
  - name: probe.reberth.dev
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}
    objectSelector:
      matchExpressions:
        - {key: reberth.dev/probe, operator: Exists}
    {{- include "reberth.webhook" (dict "root" .) | nindent 4 }}
  {{- if .Values.scheduler.enabled }}
  # Sends the GPU pods of a labelled namespace to Reberth's scheduler.
  - name: route.reberth.dev
    namespaceSelector:
      matchLabels:
        reberth.dev/schedule: "true"
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ $unseen }}
    matchConditions:
      - name: {{ ternary "asks-for-gpus-or-is-no-system-pod" "asks-for-gpus" .Values.extender.cpuPods }}
        expression: >-
          (object.spec.containers + object.spec.?initContainers.orValue([])).exists(c,
          {{ toJson .Values.gpuResources }}.exists(gpu, c.?resources.?limits[?gpu].orValue('0') != '0'))
          {{- if include "reberth.packsClaims" . }}
          || (size(object.spec.?resourceClaims.orValue([])) > 0
          && !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'DaemonSet'))
          {{- end }}
          {{- if .Values.extender.cpuPods }}
          {{- /* A DaemonSet's pod has no choice of node, and a system pod must not wait for the extender. */}}
          || !(object.spec.?priorityClassName.orValue('').startsWith('system-')
          || object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'DaemonSet'))
          {{- end }}
    {{- include "reberth.webhook" (dict "root" . "path" "/route") | nindent 4 }}
  {{- end }}
{{- end }}
