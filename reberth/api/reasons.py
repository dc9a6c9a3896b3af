"""The reasons of a drain's or a Defrag's blockers. Programs match on them, so none may change.

When a fit rule is what blocks a pod, the reason is the name of that rule instead, such as NodeAffinity.
"""

from enum import StrEnum


class Reason(StrEnum):
    # Which nodes to drain.
    NODE_NOT_FOUND = "NodeNotFound"
    NODE_REPLACED = "NodeReplaced"
    NODE_NOT_CORDONED = "NodeNotCordoned"
    TOO_MANY_NODES = "TooManyNodes"
    TOO_MANY_PODS = "TooManyPods"

    # A pod may not be moved.
    REFUSED_BY_RULE = "RefusedByRule"
    DO_NOT_DISRUPT = "DoNotDisrupt"
    POD_GROUP = "PodGroup"
    KUEUE_TOPOLOGY = "KueueTopology"
    OWNER_NOT_READABLE = "OwnerNotReadable"
    UNKNOWN_OWNER = "UnknownOwner"
    NO_CONTROLLER = "NoController"
    RECREATE_NOT_ALLOWED = "RecreateNotAllowed"
    EMPTY_DIR_DATA = "EmptyDirData"
    WOULD_NOT_BE_REPLACED = "WouldNotBeReplaced"
    REPLACEMENT_DENIED = "ReplacementDenied"
    REPLACEMENT_QUOTA = "ReplacementQuota"
    JOB_WOULD_FAIL = "JobWouldFail"
    PINNED_BY_NODE_NAME = "PinnedByNodeName"
    ROLLOUT_IN_PROGRESS = "RolloutInProgress"
    LOWER_POD_NOT_READY = "LowerPodNotReady"
    DISRUPTION_BUDGET = "DisruptionBudget"
    NOT_MODELLED = "NotModelled"

    # A pod cannot surge.
    SURGE_RECREATE_STRATEGY = "SurgeRecreateStrategy"
    SURGE_SINGLE_NODE_VOLUME = "SurgeSingleNodeVolume"
    SURGE_SELECTOR_ON_HASH = "SurgeSelectorOnHash"
    SURGE_QUOTA = "SurgeQuota"
    SURGE_SPREAD = "SurgeSpread"
    SURGE_AFFINITY = "SurgeAffinity"
    SURGE_UNFINISHED = "SurgeUnfinished"

    # There is no room.
    NO_OTHER_NODE = "NoOtherNode"
    NODE_GOING_AWAY = "NodeGoingAway"
    INSUFFICIENT_GPU = "InsufficientGPU"
    INSUFFICIENT_CPU = "InsufficientCPU"
    INSUFFICIENT_MEMORY = "InsufficientMemory"
    INSUFFICIENT_RESOURCE = "InsufficientResource"
    NO_POD_SLOT = "NoPodSlot"
    NO_PLACEMENT = "NoPlacement"
    OUT_OF_TIME = "OutOfTime"

    # No moves make room.
    POD_NOT_FOUND = "PodNotFound"
    POD_TOO_LARGE = "PodTooLarge"
    NOT_ENOUGH_NODES = "NotEnoughNodes"
    NOT_ENOUGH_FREE = "NotEnoughFree"
    NOT_MOVABLE = "NotMovable"
    NOTHING_MOVABLE = "NothingMovable"
    TOO_MANY_MOVES = "TooManyMoves"

    # A drain or a Defrag has stopped on the way.
    CANCELLED = "Cancelled"
    DENIED = "Denied"
    API_ERRORS = "ApiErrors"
    INTERNAL_ERROR = "InternalError"
    TOO_MANY_PLANS = "TooManyPlans"
    EVICTION_STALLED = "EvictionStalled"
    WAIT_TIMED_OUT = "WaitTimedOut"
    POD_STUCK_TERMINATING = "PodStuckTerminating"
    NO_REPLACEMENT = "NoReplacement"
    JOB_FAILED = "JobFailed"
    RECREATE_FAILED = "RecreateFailed"
    REPLACEMENT_NOT_SCHEDULED = "ReplacementNotScheduled"
    REPLACEMENT_NOT_READY = "ReplacementNotReady"
    NOT_SCHEDULED = "NotScheduled"
    TIMED_OUT = "TimedOut"
