"""The annotations that other tools put on pods, and that Reberth reads."""

SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
SAFE_TO_EVICT_VOLUMES = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
DO_NOT_EVICT = "karpenter.sh/do-not-evict"
DESCHEDULER_EVICT = "descheduler.alpha.kubernetes.io/evict"
PREFER_NO_EVICTION = "descheduler.alpha.kubernetes.io/prefer-no-eviction"
DISRUPTION = (
    SAFE_TO_EVICT,
    SAFE_TO_EVICT_VOLUMES,
    DO_NOT_DISRUPT,
    DO_NOT_EVICT,
    DESCHEDULER_EVICT,
    PREFER_NO_EVICTION,
)

VOLCANO_GROUP = "scheduling.k8s.io/group-name"
KUEUE_GROUP = "kueue.x-k8s.io/pod-group-name"
YUNIKORN_GROUP = "yunikorn.apache.org/task-group-name"
KOORDINATOR_GANGS = "gang.scheduling.koordinator.sh/groups"
GANG_NAMES = (
    VOLCANO_GROUP,
    "scheduling.volcano.sh/group-name",
    "pod-group-name",
    KOORDINATOR_GANGS,
    "gang.scheduling.koordinator.sh/name",
    YUNIKORN_GROUP,
    KUEUE_GROUP,
)

VOLCANO_MIN_MEMBER = "scheduling.volcano.sh/group-min-member"
GANG_SIZES = (
    VOLCANO_MIN_MEMBER,
    "kueue.x-k8s.io/pod-group-total-count",
    "gang.scheduling.koordinator.sh/min-available",
    "leaderworkerset.sigs.k8s.io/size",
)

JOBSET_TOPOLOGY = "alpha.jobset.sigs.k8s.io/exclusive-topology"
LWS_TOPOLOGY = "leaderworkerset.sigs.k8s.io/exclusive-topology"
LWS_SUBGROUP_TOPOLOGY = "leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology"
KUEUE_WORKLOAD = "kueue.x-k8s.io/workload"
KUEUE_TOPOLOGY = tuple(
    f"kueue.x-k8s.io/podset-{how}-topology"
    for how in ("required", "preferred", "unconstrained", "slice-required")
)
GANG_PLACEMENT = (JOBSET_TOPOLOGY, LWS_TOPOLOGY, LWS_SUBGROUP_TOPOLOGY, KUEUE_WORKLOAD, *KUEUE_TOPOLOGY)
