# The account that Reberth uses in a member cluster. Nothing runs there.
# In each namespace that takes or gives Jobs, also:
#   kubectl -n NAMESPACE create rolebinding reberth-member --clusterrole=reberth-member-jobs \
#     --serviceaccount=reberth-member:reberth-member
apiVersion: v1
kind: Namespace
metadata:
  name: reberth-member
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: reberth-member
  namespace: reberth-member
automountServiceAccountToken: false
---
# Kubernetes fills in the token. Deleting this Secret revokes it.
apiVersion: v1
kind: Secret
metadata:
  name: reberth-member-token
  namespace: reberth-member
  annotations:
    kubernetes.io/service-account.name: reberth-member
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-member
rules:
  # Free room, and the Jobs that wait.
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  # Which cluster this is, and where a pod's affinity and volumes let it run.
  - apiGroups: [""]
    resources: [namespaces, persistentvolumes]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [list]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, storageclasses, volumeattachments]
    verbs: [list]
  - apiGroups: [reberth.dev]
    resources: [gpuprofiles]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: reberth-member
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reberth-member}
subjects:
  - {kind: ServiceAccount, name: reberth-member, namespace: reberth-member}
---
# Bound to nobody. Whoever may create a Job in a namespace can use its Secrets and service accounts.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-member-jobs
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, create, patch, delete]
  # Clearing startTime: with it, some versions of Kubernetes never complete a Job that is resumed.
  - apiGroups: [batch]
    resources: [jobs/status]
    verbs: [patch]
  # Whether a clone's pods would be admitted. Only dry runs are sent, but RBAC cannot say so.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list]
  # Whether what they name exists. Of a Secret or a ConfigMap, only the metadata is asked for.
  - apiGroups: [""]
    resources: [configmaps, persistentvolumeclaims, secrets, serviceaccounts, services]
    verbs: [get]
