{{- /* Takes two maps and a key, as CEL. True if they agree in all else. */}}
{{- define "reberth.sameBut" -}}
{{ .new }}.all(k, k == '{{ .key }}' || k in {{ .old }} && {{ .new }}[k] == {{ .old }}[k]) && {{ .old }}.all(k, k == '{{ .key }}' || k in {{ .new }})
{{- end }}
{{- /* RBAC cannot limit a patch to a field, and one that changed a pod template could run anything. */}}
{{- if and .Values.controller.enabled (ne (toString .Values.drain.restrictSuspension) "false") }}
{{- $message := "Reberth may change only the suspend field and the label reberth.dev/suspended-by. If a mutating webhook changes more, set the chart's drain.restrictSuspension to false." }}
{{- $kinds := list }}
{{- range include "reberth.gangKinds" . | fromYamlArray }}
{{- if .field }}{{ $kinds = append $kinds . }}{{ end }}
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: reberth-suspension
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      {{- range $kinds }}
      - apiGroups: [{{ .group | quote }}]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: {{ toJson .resources }}
      {{- end }}
  matchConditions:
    # Only with multiCluster.enabled may it patch a Job's status, and then it changes more of a Job.
    - name: by-the-controller
      expression: >-
        request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:reberth-controller' &&
        !(request.resource.group == 'batch' &&
        authorizer.group('batch').resource('jobs').subresource('status').check('patch').allowed())
  variables:
    - {name: newLabels, expression: "dyn(object).metadata.?labels.orValue({})"}
    - {name: oldLabels, expression: "dyn(oldObject).metadata.?labels.orValue({})"}
  validations:
    - expression: >-
        {{ include "reberth.sameBut" (dict "new" "variables.newLabels" "old" "variables.oldLabels" "key" "reberth.dev/suspended-by") }}
        {{- range list "metadata.?annotations" "metadata.?ownerReferences" "metadata.?finalizers" "?status" }}
        && dyn(object).{{ . }}.orValue(null) == dyn(oldObject).{{ . }}.orValue(null)
        {{- end }}
      message: {{ quote $message }}
      reason: Forbidden
    {{- range $kinds }}
    - expression: >-
        request.resource.group != '{{ .group }}' || !(request.resource.resource in {{ toJson .resources }}) ||
        {{- $path := "" }}
        {{- range $at, $key := splitList "." .field }}
        {{- if $at }}
        {{ if gt $at 1 }}&& {{ end }}{{ include "reberth.sameBut" (dict "new" (printf "dyn(object)%s.orValue({})" $path) "old" (printf "dyn(oldObject)%s.orValue({})" $path) "key" $key) }}
        {{- end }}
        {{- $path = printf "%s[?'%s']" $path $key }}
        {{- end }}
      message: {{ quote $message }}
      reason: Forbidden
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: reberth-suspension
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
spec:
  policyName: reberth-suspension
  validationActions: [Deny]
{{- end }}
