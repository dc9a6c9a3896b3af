"""Lists Reberth's custom resources. It is apart from `__init__`, so that importing names stays quick."""

from reberth.api.balance_policy import BalancePolicy
from reberth.api.base import Resource
from reberth.api.defrag import Defrag
from reberth.api.defrag_policy import DefragPolicy
from reberth.api.gpu_profile import GpuProfile
from reberth.api.job_transfer import JobTransfer, TransferReview
from reberth.api.member_cluster import MemberCluster
from reberth.api.node_rollout import NodeRollout
from reberth.api.nodedrain import NodeDrain
from reberth.api.repair_policy import RepairPolicy

RESOURCES: tuple[type[Resource], ...] = (
    NodeDrain,
    NodeRollout,
    Defrag,
    DefragPolicy,
    RepairPolicy,
    GpuProfile,
    MemberCluster,
    BalancePolicy,
    JobTransfer,
    TransferReview,
)
