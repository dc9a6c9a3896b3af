# The image that holds reberth-controller and reberth-extender.
image:
  repository: reberth
  # Empty: the chart's appVersion.
  tag: ""
  # Such as sha256:0123...; it wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
# Further labels for the pods of the controller, the scheduler and the uninstall hook.
podLabels: {}

# The extended resources that count as GPUs, such as amd.com/gpu or nvidia.com/mig-1g.5gb.
gpuResources:
  - nvidia.com/gpu
# The label that names a node's model of GPU, for preferences and GpuProfiles.
gpuModelLabel: nvidia.com/gpu.product

# The operator that carries out NodeDrains. Every replica serves the webhook; one leads.
controller:
  enabled: true
  replicas: 2
  # Further flags of reberth-controller, such as --settle-seconds=1 or --log-level=debug.
  extraArgs: []
  resources:
    requests: {cpu: 100m, memory: 256Mi}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []

# It gates replacements during a drain, and routes pods to the scheduler. It fails open.
webhook:
  # The API server must reach the controller's pods on this port.
  port: 9443
  # Off: the controller makes and renews its own certificate.
  certManager:
    enabled: false
    # Such as {kind: ClusterIssuer, name: internal-ca}. Empty: a self-signed Issuer.
    issuerRef: {}

# The hook that runs `reberth cleanup` before an uninstall. It is placed as the controller is.
cleanup:
  enabled: true
  resources:
    requests: {cpu: 10m, memory: 128Mi}

drain:
  # The admission policies with which the API server keeps held room against every scheduler. Without them
  # only a taint keeps it, which a late scheduler or a pod that tolerates everything gets past.
  guard: true
  # The cluster's own pod rules. They come after those of each NodeDrain, and have the same fields:
  #   - {action: Wait, ownerKinds: [Job]}
  podRules: []
  # What a NodeDrain or a Defrag does with a gang, unless it says: Refuse, Wait or Restart.
  gangs: Refuse
  # Further kinds whose pods are one gang, and which delete them while a field is true:
  #   - {apiVersion: example.com/v1, kind: TrainingRun, resource: trainingruns, suspendField: spec.suspend}
  gangKinds: []
  # Lets the controller suspend and resume the owners of gangs, as a restart needs. Let running drains end
  # before you turn it off.
  allowGangSuspension: true
  # The admission policy that lets the controller change nothing but the suspend field of a Job or a gang's
  # owner. Turn it off if a mutating webhook changes these objects on every update.
  restrictSuspension: true
  # Allows `unmanagedPods: Recreate`. The controller can then create any pod in any namespace,
  # and so act as any service account.
  allowRecreate: false
  # Lets a Job whose pods all move be suspended for a moment, which avoids its back-off of up to ten minutes.
  # The controller can then suspend any Job. Let running drains end before you turn it off again.
  allowJobSuspension: false
  # Needed for `moveStrategy: SurgeFirst` where the admission plugin OwnerReferencesPermissionEnforcement
  # is on, as in OpenShift. The controller can then delete any pod, past its disruption budget.
  allowOwnerChanges: false
  # How many nodes may be draining at once. Further drains queue. 0: no cap.
  maxDrainingNodes: 0

# Moves the pods that other tools evict from a GPU node that they drain, such as `kubectl drain`, a node-pool
# upgrade or an autoscaler: with room held, and gangs whole. The webhook fails open.
evictions:
  enabled: false
  # The longest that an eviction is delayed. cluster-autoscaler gives up after 120 s.
  maxDelaySeconds: 90
  # With no plan, or after that delay. Allow: the eviction passes, with an Event. Refuse: it goes on being
  # refused, which can hold up an upgrade.
  fallback: Allow
  # The options of each NodeDrain, such as {moveStrategy: SurgeFirst}. Here gangs are restarted by default.
  drain: {}

# Sends waiting Jobs to other clusters: MemberClusters, BalancePolicies, JobTransfers and TransferReviews.
multiCluster:
  # The controller can then patch every Job, and read the Secrets of its own namespace and, in every other, the one
  # named reberth-member-tokens.
  enabled: false
  # Lets a member's kubeconfig have exec, auth-provider or a file's path. Whoever can write a Secret in
  # this namespace can then run commands as the controller.
  allowUnsafeKubeconfigs: false

# The idle pods that keep room on a target node during a drain.
hold:
  image: registry.k8s.io/pause:3.10
  # Empty: those above.
  imagePullSecrets: []
  # Further labels, for a policy engine or a cost report.
  labels: {}
  # A pod of higher priority can preempt a hold. This is the highest value below the system classes.
  priority: 1000000000

# A second kube-scheduler, for pods with `schedulerName: reberth`.
scheduler:
  enabled: true
  replicas: 2
  image:
    repository: registry.k8s.io/kube-scheduler
    # Empty: the cluster's own version.
    tag: ""
    digest: ""
    pullPolicy: IfNotPresent
  # Give it those of the cluster's own scheduler, such as {TaintTolerationComparisonOperators: true}.
  featureGates: {}
  resources:
    requests: {cpu: 100m, memory: 256Mi}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []

# The scheduler's sidecar, which chooses among the nodes that fit.
extender:
  # best-fit fills the fullest node first; spread, the emptiest. keep-whole also spares the nodes that
  # the cluster's large pods need. completion-time matches pods that state a duration to models of GPU.
  strategy: best-fit
  # For completion-time, who gets a freed GPU: arrival-order, min-mean-completion or min-makespan.
  objective: arrival-order
  # For GPU nodes that are not tainted: also place pods with no GPU, where they strand the fewest GPUs.
  # Every pod of this scheduler then waits while the extender is down.
  cpuPods: false
  # Also pack pods that get their GPUs through DRA ResourceClaims, from Kubernetes 1.34 on.
  # It costs one more call for each pod that is scored.
  resourceClaims: true
  # Further flags of reberth-extender, such as --max-request-mib=128.
  extraArgs: []
  resources:
    requests: {cpu: 100m, memory: 256Mi}

# Both servers offer /metrics on port 8080 of their pods, whatever is set here.
metrics:
  # A headless Service for each server. The ServiceMonitor turns them on too.
  service:
    enabled: false
  # These two need the Prometheus Operator. The labels are those that your Prometheus selects by.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
