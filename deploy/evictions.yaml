# Generated from charts/reberth by `make generate`. Do not edit.
---
# Source: reberth/templates/evictions-webhook.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reberth-evictions
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [reberth]
    verbs: [get, patch]
---
# Source: reberth/templates/evictions-webhook.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: reberth-evictions
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reberth-evictions}
subjects:
  - {kind: ServiceAccount, name: reberth-controller, namespace: "reberth-system"}
---
# Source: reberth/templates/evictions-webhook.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: reberth
  labels:
    app.kubernetes.io/name: reberth
    app.kubernetes.io/version: "0.1.0"
    admissions.enforcer/disabled: "true"
webhooks:
  - name: evictions.reberth.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        name: reberth-webhook
        namespace: "reberth-system"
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
          request.userInfo.username != 'system:serviceaccount:reberth-system:reberth-controller'
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: NoneOnDryRun
