{{- if .Values.controller.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: reberth-controller
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-controller
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
rules:
  # It deletes those whose ttlSecondsAfterFinished has passed.
  - apiGroups: [reberth.dev]
    resources: [defrags, nodedrains]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [reberth.dev]
    resources: [defragpolicies/status, defrags/status, nodedrains/status, noderollouts/status, repairpolicies/status]
    verbs: [patch]
  - apiGroups: [reberth.dev]
    resources: [noderollouts]
    verbs: [get, list, watch, patch]
  # A DefragPolicy creates Defrags. A NodeRollout, a RepairPolicy and an intercepted eviction create NodeDrains.
  - apiGroups: [reberth.dev]
    resources: [defragpolicies, repairpolicies]
    verbs: [get, list, watch]
  - apiGroups: [reberth.dev]
    resources: [defrags, nodedrains]
    verbs: [create]
  # The ledger; cordons and fences on nodes; gates and tolerations on pods.
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [get, list, watch, patch]
  # The ledger's DRA devices.
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [get, list, watch]
  # From Kubernetes 1.36, allocating a claim takes this besides the right to its status. It grants nothing alone.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/binding]
    verbs: [patch]
  # Nominating a replacement's target; marking a detached pod.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # What decides whether a pod may move, and where to.
  - apiGroups: [""]
    resources: [namespaces, persistentvolumeclaims, persistentvolumes]
    verbs: [get, list]
  - apiGroups: [reberth.dev]
    resources: [gpuprofiles]
    verbs: [list]
  # Whether a pod can run beside its replacement.
  - apiGroups: [""]
    resources: [resourcequotas, services]
    verbs: [list]
  # Whether a replacement would be created, and why one is not.
  - apiGroups: [""]
    resources: [events, limitranges]
    verbs: [list]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets]
    verbs: [get, list]
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [list]
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [get, list]
  # Who is in a gang, and how it is stopped.
  {{- range include "reberth.gangKinds" . | fromYamlArray }}
  - apiGroups: [{{ .group | quote }}]
    resources: {{ toJson .resources }}
    verbs: [get, list]
  {{- end }}
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [list]
  - apiGroups: [scheduling.k8s.io]
    resources: [podgroups, workloads]
    verbs: [get, list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, storageclasses, volumeattachments]
    verbs: [list]
  {{- if not .Values.webhook.certManager.enabled }}
  # Keeping the caBundle current.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [reberth]
    verbs: [get, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: reberth-controller
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reberth-controller}
subjects:
  - {kind: ServiceAccount, name: reberth-controller, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: reberth-controller
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
rules:
  # Holds and probes. In every other namespace the controller can only evict.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete]
  # The claims by which holds keep DRA devices.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [create, delete]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/status]
    verbs: [patch]
  {{- if include "reberth.guard" . }}
  # A dry run that tests the guard. No pod has this name.
  - apiGroups: [""]
    resources: [pods/binding]
    resourceNames: [guard-probe]
    verbs: [create]
  {{- end }}
  # RBAC cannot limit `create` by name, hence two rules for each of these objects.
  {{- if not .Values.webhook.certManager.enabled }}
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [reberth-webhook-tls]
    verbs: [get, update]
  {{- end }}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [reberth-controller]
    verbs: [get, patch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: reberth-controller
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "reberth.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reberth-controller}
subjects:
  - {kind: ServiceAccount, name: reberth-controller, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
