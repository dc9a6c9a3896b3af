"""Builds the reconcilers that --multi-cluster adds."""

from collections.abc import Iterator

from reberth_controller.multicluster.balance_policy.reconciler import BalancePolicyReconciler
from reberth_controller.multicluster.member.member import TakeSnapshot
from reberth_controller.multicluster.member.reconciler import MemberReconciler
from reberth_controller.multicluster.review.reconciler import ReviewReconciler
from reberth_controller.multicluster.sweeper import TransferSweeper
from reberth_controller.multicluster.transfer.reconciler import TransferReconciler
from reberth_controller.runtime.context import Context
from reberth_controller.runtime.reconciler import Reconciler


def reconcilers(context: Context, local_snapshot: TakeSnapshot) -> Iterator[Reconciler]:
    yield (members := MemberReconciler(context, local_snapshot))
    yield (transfers := TransferReconciler(context, members))
    yield ReviewReconciler(context, members, transfers)
    yield TransferSweeper(context, members, transfers)
    yield BalancePolicyReconciler(context, members, transfers)
