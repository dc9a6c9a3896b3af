# Recorded from the release 2b5d73a. Do not edit.
Kind: [NodeDrain, Defrag, DefragPolicy, GpuProfile, MemberCluster, BalancePolicy, JobTransfer]
Phase: [Previewed, Waiting, Reserving, Moving, Succeeded, PartiallyDrained, Refused, Failed]
MoveState: [Planned, Held, Waiting, Evicting, Detached, HandingOver, Starting, Retiring, Done, NoReplacementNeeded,
  Failed, Cancelled, Skipped]
Action: [Move, Recreate, Evict, Wait, Skip]
TransferPhase: [Pending, Preparing, Starting, Withdrawing, Running, Succeeded, Failed, Refused, Returned]
Reachability: [Connected, Connecting, Unreachable, Forbidden, SecretMissing, InvalidKubeconfig, UnsafeKubeconfig]
