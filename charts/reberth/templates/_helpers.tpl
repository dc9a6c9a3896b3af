{{/*
Object names are fixed, not derived from the release's: the programs look their objects up by name,
and a cluster takes one Reberth.
*/}}

{{- define "reberth.labels" -}}
app.kubernetes.io/name: reberth
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* Takes the component's name. */}}
{{- define "reberth.selector" -}}
app.kubernetes.io/name: reberth
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/* Takes `root` and `component`. */}}
{{- define "reberth.podLabels" -}}
{{ merge (include "reberth.selector" .component | fromYaml) .root.Values.podLabels | toYaml }}
{{- end }}

{{- define "reberth.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- with .Values.image.digest }}@{{ . }}{{ end }}
{{- end }}

{{/* Before 1.34 DRA is off by default, and Reberth's scheduler would bind a pod without allocating its claims. */}}
{{- define "reberth.packsClaims" -}}
{{- if and (dig "resourceClaims" true .Values.extender) (semverCompare ">=1.34.0-0" .Capabilities.KubeVersion.Version) }}true{{ end }}
{{- end }}

{{/* A managed cluster's version has a suffix that no kube-scheduler image bears. Argo CD may give no patch number. */}}
{{- define "reberth.schedulerImage" -}}
{{- $version := semver .Capabilities.KubeVersion.Version -}}
{{- $cluster := printf "v%d.%d.%d" $version.Major $version.Minor $version.Patch -}}
{{ .Values.scheduler.image.repository }}:{{ .Values.scheduler.image.tag | default $cluster }}
{{- with .Values.scheduler.image.digest }}@{{ . }}{{ end }}
{{- end }}

{{/* What all pods have in common. Takes `root`, `component`, and perhaps further `tolerations`. */}}
{{- define "reberth.podSettings" -}}
{{- $values := get .root.Values .component -}}
serviceAccountName: reberth-{{ .component }}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
{{- /* Only preferred: under a hard rule, a replica on a small cluster would have no node to move to. */}}
affinity:
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm:
          topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels:
              {{- include "reberth.selector" .component | nindent 14 }}
{{- with .root.Values.imagePullSecrets }}
imagePullSecrets:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $values.priorityClassName }}
priorityClassName: {{ . | quote }}
{{- end }}
{{- with $values.nodeSelector }}
nodeSelector:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with concat ($values.tolerations | default list) (.tolerations | default list) }}
tolerations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "reberth.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "reberth.extenderPort" -}}8888{{- end }}

{{- define "reberth.schedulerConfig" -}}
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection:
  leaderElect: true
  # Under the default name it would compete with the cluster's own scheduler.
  resourceName: reberth-scheduler
  resourceNamespace: {{ .Release.Namespace | quote }}
# Nodes are sampled before an extender sees them, and the best fit may not be in the sample.
percentageOfNodesToScore: 100
profiles:
  - schedulerName: reberth
extenders:
  - urlPrefix: http://127.0.0.1:{{ include "reberth.extenderPort" . }}
    filterVerb: filter
    prioritizeVerb: prioritize
    preemptVerb: preempt
    bindVerb: bind
    # One point of the extender's is then worth 2,000, and all of the scheduler's own add up to 1,400:
    # they only break ties.
    weight: 200
    nodeCacheCapable: true
    # An ignorable extender's refusal to bind is ignored too.
    ignorable: false
    httpTimeout: 10s
    {{- if not .Values.extender.cpuPods }}
    # Pods that ask for none of these are not filtered or bound by the extender, and are scheduled while it is down.
    managedResources:
      {{- range .Values.gpuResources }}
      - {name: {{ . }}, ignoredByScheduler: false}
      {{- end }}
    {{- if include "reberth.packsClaims" . }}
  # No managedResources can select a pod that has its GPUs through a ResourceClaim. So this entry scores for every
  # pod, and only for those is its answer not empty. A pod whose call fails is scheduled all the same.
  - urlPrefix: http://127.0.0.1:{{ include "reberth.extenderPort" . }}
    prioritizeVerb: prioritize-claims
    weight: 200
    nodeCacheCapable: true
    ignorable: true
    httpTimeout: 2s
    {{- end }}
    {{- end }}
{{- end }}

{{- /* Empty only if the guard is turned off. After `helm upgrade --reuse-values` the value may be missing. */}}
{{- define "reberth.guard" -}}
{{- if dig "guard" true .Values.drain }}true{{ end }}
{{- end }}

{{/* The owners of gangs, as a YAML list, each with its suspend field if it has one. */}}
{{- define "reberth.gangKinds" -}}
- {group: batch, resources: [jobs], field: spec.suspend}
- {group: jobset.x-k8s.io, resources: [jobsets], field: spec.suspend}
- {group: trainer.kubeflow.org, resources: [trainjobs], field: spec.suspend}
- group: kubeflow.org
  resources: [jaxjobs, mpijobs, mxjobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
  field: spec.runPolicy.suspend
- {group: ray.io, resources: [rayclusters, rayjobs], field: spec.suspend}
- {group: leaderworkerset.x-k8s.io, resources: [leaderworkersets]}
- {group: batch.volcano.sh, resources: [jobs]}
{{- range .Values.drain.gangKinds }}
- {{ dict "group" (dir .apiVersion) "resources" (list .resource) "field" .suspendField | toJson }}
{{- end }}
{{- end }}

{{/* The RBAC rules with which the owners of gangs are suspended and resumed. */}}
{{- define "reberth.suspensionRules" -}}
{{- range include "reberth.gangKinds" . | fromYamlArray }}
{{- if .field }}
- apiGroups: [{{ .group | quote }}]
  resources: {{ toJson .resources }}
  verbs: [get, list, patch]
{{- end }}
{{- end }}
{{- end }}
