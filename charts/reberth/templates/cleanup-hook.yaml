{{- /* Takes the weight. What a failed run leaves stays for its log, until the next try. */}}
{{- define "reberth.cleanupHook" -}}
annotations:
  helm.sh/hook: pre-delete
  helm.sh/hook-weight: {{ . | quote }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
{{- if and .Values.controller.enabled .Values.cleanup.enabled }}
{{- /* It runs as the controller, which admission policies already let through. These rights last as long as the hook. */}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-cleanup
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
  {{- include "reberth.cleanupHook" 0 | nindent 2 }}
rules:
  - apiGroups: [reberth.dev]
    resources: [nodedrains, noderollouts, defrags, jobtransfers]
    verbs: [get, list, patch, delete]
  - apiGroups: [reberth.dev]
    resources: [defragpolicies, balancepolicies, repairpolicies]
    verbs: [get, list, patch]
  - apiGroups: [reberth.dev]
    resources: [memberclusters]
    verbs: [get, list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [reberth]
    verbs: [get, delete]
  # Suspended gangs, also those from before drain.allowGangSuspension was turned off.
  {{- include "reberth.suspensionRules" . | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: reberth-cleanup
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
  {{- include "reberth.cleanupHook" 0 | nindent 2 }}
rules:
  - apiGroups: [apps]
    resources: [deployments/scale]
    resourceNames: [reberth-controller]
    verbs: [patch]
  # Stored pods, also those from before drain.allowRecreate was turned off.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [reberth-webhook-tls]
    verbs: [get, delete]
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: reberth-cleanup
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- end }}
  labels:
    {{- include "reberth.labels" $ | nindent 4 }}
  {{- include "reberth.cleanupHook" 1 | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: reberth-cleanup}
subjects:
  - {kind: ServiceAccount, name: reberth-controller, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
---
{{- /* The only nodes with room may be those that the drain has fenced or cordoned. */}}
{{- $closed := list (dict "key" "reberth.dev/fence" "operator" "Exists") (dict "key" "node.kubernetes.io/unschedulable" "operator" "Exists") }}
apiVersion: batch/v1
kind: Job
metadata:
  name: reberth-cleanup
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
  {{- include "reberth.cleanupHook" 2 | nindent 2 }}
spec:
  # A second try would succeed, and Helm would delete the log that says what is left to do by hand.
  backoffLimit: 0
  template:
    metadata:
      labels:
        {{- include "reberth.podLabels" (dict "root" . "component" "cleanup") | nindent 8 }}
    spec:
      restartPolicy: Never
      {{- include "reberth.podSettings" (dict "root" . "component" "controller" "tolerations" $closed) | nindent 6 }}
      containers:
        - name: cleanup
          image: {{ include "reberth.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [reberth, cleanup]
          args:
            - --namespace={{ .Release.Namespace }}
            - --stop-controller
          resources:
            {{- toYaml .Values.cleanup.resources | nindent 12 }}
          {{- include "reberth.containerSecurity" . | nindent 10 }}
{{- end }}
