{{- /*
The guard. A node with the label reberth.dev/guard takes only the pods that it lists, whichever scheduler sends them.
Each guarded node is a parameter of these policies, so with none guarded they evaluate nothing.
*/}}
{{- if and .Values.controller.enabled (include "reberth.guard" .) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: reberth-guard
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
spec:
  # A fault in this policy must not stop all scheduling. The controller tests it before each use.
  failurePolicy: Ignore
  paramKind: {apiVersion: v1, kind: Node}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [bindings, pods/binding]}
  matchConditions:
    - name: to-this-node
      expression: object.target.name == params.metadata.name
    # The controller and the cleanup Job may have nowhere else to run, and only they lift a guard.
    - name: not-reberth
      expression: >-
        !(request.namespace == '{{ .Release.Namespace }}' && object.metadata.name.startsWith('reberth-'))
    # CEL has no clock, but the API server stamps the Binding's managedFields with the time of the request.
    - name: not-expired
      expression: >-
        object.metadata.?managedFields.orValue([]).all(entry,
        timestamp(entry.time) <= timestamp(params.metadata.annotations['reberth.dev/guard-expires']))
  validations:
    # An entry is namespace/name=uid. A Binding need not have the UID.
    - expression: >-
        params.metadata.?annotations[?'reberth.dev/guard-allows'].orValue('').split(' ').exists(entry,
        entry.startsWith(request.namespace + '/' + object.metadata.name + '=' + object.metadata.?uid.orValue('')))
      messageExpression: >-
        'Reberth keeps room on ' + params.metadata.name + ' for a pod that is being moved (guard ' +
        params.metadata.labels['reberth.dev/guard'] + '). Try again in a few seconds.'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: reberth-guard-node-name
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: v1, kind: Node}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  matchConditions:
    - name: to-this-node
      expression: object.spec.?nodeName.orValue('') == params.metadata.name
    # Once the fence is lifted the room is filled again, and the kubelet turns away what does not fit.
    - name: fenced
      expression: params.spec.?taints.orValue([]).exists(taint, taint.key == 'reberth.dev/fence')
    - name: not-expired
      expression: >-
        timestamp(object.metadata.creationTimestamp) <=
        timestamp(params.metadata.annotations['reberth.dev/guard-expires'])
  validations:
    # A pod that requests nothing may be setting up the replacement's volume. Whoever may patch nodes could lift the guard.
    - expression: >-
        ([dyn(object.spec)] + object.spec.containers + object.spec.?initContainers.orValue([]))
        .all(part, size(part.?resources.?requests.orValue({})) == 0) ||
        authorizer.group('').resource('nodes').check('patch').allowed()
      messageExpression: >-
        'Reberth keeps room on ' + params.metadata.name + ' for a pod that is being moved. ' +
        'Leave out nodeName, or try again later.'
      reason: Forbidden
---
# A scheduler allocates a pod's claims before it posts the Binding, and they stay allocated if that is denied.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: reberth-guard-devices
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: v1, kind: Node}
  matchConstraints:
    resourceRules:
      - {apiGroups: [resource.k8s.io], apiVersions: ["*"], operations: [UPDATE], resources: [resourceclaims/status]}
  matchConditions:
    - name: allocates-on-this-node
      expression: >-
        !oldObject.?status.?allocation.hasValue() &&
        object.?status.?allocation.?nodeSelector.?nodeSelectorTerms.orValue([]).exists(term,
        term.?matchFields.orValue([]).exists(field, params.metadata.name in field.values))
    # The controller allocates for no pod. A scheduler does, also for a hold that waits for a new node.
    - name: not-the-controller
      expression: >-
        request.namespace != '{{ .Release.Namespace }}' || size(object.status.?reservedFor.orValue([])) > 0
    - name: not-expired
      expression: >-
        object.metadata.?managedFields.orValue([]).all(entry,
        timestamp(entry.time) <= timestamp(params.metadata.annotations['reberth.dev/guard-expires']))
  validations:
    - expression: >-
        object.status.?reservedFor.orValue([]).exists(pod,
        (request.namespace + '/' + pod.name + '=' + pod.uid) in
        params.metadata.?annotations[?'reberth.dev/guard-allows'].orValue('').split(' '))
      messageExpression: >-
        'Reberth keeps the devices of ' + params.metadata.name + ' for a pod that is being moved. ' +
        'Try again in a few seconds.'
      reason: Forbidden
{{- range $name := list "reberth-guard" "reberth-guard-node-name" "reberth-guard-devices" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "reberth.labels" $ | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
  paramRef:
    selector:
      matchExpressions:
        - {key: reberth.dev/guard, operator: Exists}
    parameterNotFoundAction: Allow
{{- end }}
{{- end }}
