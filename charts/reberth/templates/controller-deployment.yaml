{{- if .Values.controller.enabled }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reberth-controller
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.controller.replicas }}
  selector:
    matchLabels:
      {{- include "reberth.selector" "controller" | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "reberth.podLabels" (dict "root" . "component" "controller") | nindent 8 }}
    spec:
      {{- include "reberth.podSettings" (dict "root" . "component" "controller") | nindent 6 }}
      containers:
        - name: controller
          image: {{ include "reberth.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [reberth-controller]
          args:
            - --namespace={{ .Release.Namespace }}
            - --host=0.0.0.0
            - --port=8080
            - --webhook-port={{ int .Values.webhook.port }}
            - --identity=$(POD_NAME)
            - --max-draining-nodes={{ int .Values.drain.maxDrainingNodes }}
            - --gangs={{ .Values.drain.gangs | default "Refuse" }}
            - --gpu-model-label={{ .Values.gpuModelLabel }}
            {{- range .Values.gpuResources }}
            - --gpu-resource={{ . }}
            {{- end }}
            - --hold-image={{ .Values.hold.image }}
            {{- range $key, $value := .Values.hold.labels }}
            - {{ printf "--hold-label=%s=%s" $key $value | quote }}
            {{- end }}
            {{- range .Values.hold.imagePullSecrets | default .Values.imagePullSecrets }}
            - {{ printf "--hold-pull-secret=%s" .name | quote }}
            {{- end }}
            {{- if .Values.webhook.certManager.enabled }}
            - --webhook-cert-dir=/etc/reberth/tls
            {{- end }}
            {{- with .Values.drain.podRules }}
            - {{ printf "--pod-rules=%s" (toJson .) | quote }}
            {{- end }}
            {{- with .Values.drain.gangKinds }}
            - {{ printf "--gang-kinds=%s" (toJson .) | quote }}
            {{- end }}
            {{- if .Values.drain.allowJobSuspension }}
            - --allow-job-suspension
            {{- end }}
            {{- if .Values.drain.allowRecreate }}
            - --allow-recreate
            {{- end }}
            {{- if (.Values.evictions).enabled }}
            - --intercept-evictions
            - --eviction-delay-seconds={{ int (.Values.evictions.maxDelaySeconds | default 90) }}
            - --eviction-fallback={{ .Values.evictions.fallback | default "Allow" }}
            - {{ printf "--eviction-drain=%s" (toJson (.Values.evictions.drain | default dict)) | quote }}
            {{- end }}
            {{- if .Values.multiCluster.enabled }}
            - --multi-cluster
            {{- if .Values.multiCluster.allowUnsafeKubeconfigs }}
            - --allow-unsafe-kubeconfigs
            {{- end }}
            {{- end }}
            {{- range .Values.controller.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: http, containerPort: 8080}
            - {name: webhook, containerPort: {{ int .Values.webhook.port }}}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # The API server goes on calling a replica until it learns that the endpoint is gone.
            preStop:
              sleep: {seconds: 3}
          resources:
            {{- toYaml .Values.controller.resources | nindent 12 }}
          {{- include "reberth.containerSecurity" . | nindent 10 }}
          volumeMounts:
            # Python loads a TLS key only from a file.
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.webhook.certManager.enabled }}
            - {name: tls, mountPath: /etc/reberth/tls, readOnly: true}
            {{- end }}
      volumes:
        {{- if .Values.webhook.certManager.enabled }}
        - name: tls
          secret: {secretName: reberth-webhook-issued}
        {{- end }}
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 8Mi}
{{- end }}
