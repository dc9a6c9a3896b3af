"""Puts a line's plan as filter's answer to one pod."""

from reberth.api.base import timestamp
from reberth.placement.speeds import duration_at
from reberth_extender.completion_time.queue import Line, Member
from reberth_extender.events import Notices
from reberth_extender.protocol import Filtered

FASTER = "the pod waits for a faster GPU"
KEPT = "the GPUs are kept for a pod whose turn comes first"


def narrow(line: Line, member: Member, verdict: Filtered, notices: Notices) -> Filtered:
    pod = member.pod
    if node := line.node_now(pod.uid):
        return Filtered([node])
    if pod.uid not in line.turns:
        spoken_for = line.spoken_for()
        if unplanned := [name for name in verdict.passed if name not in spoken_for]:
            return Filtered(unplanned)
    if why := _why_faster(line, member, verdict.passed):
        notices.tell(pod, "WaitingForFasterGpu", why, warning=False)
        return Filtered([], verdict.failed, {**verdict.unresolvable, **dict.fromkeys(verdict.passed, FASTER)})
    # A GPU that another pod is about to take is put in the scheduler's own words. Any others would make it
    # rewrite the status of every waiting pod, twice, for each GPU that is freed.
    reason = KEPT if line.idle else f"Insufficient {line.resource}"
    return Filtered([], {**verdict.failed, **dict.fromkeys(verdict.passed, reason)}, verdict.unresolvable)


def _why_faster(line: Line, member: Member, offered: list[str]) -> str | None:
    hosts, uid = line.hosts, member.pod.uid
    turn, deadline = line.turns.get(uid), line.dispatcher.deadlines.get(uid)
    if turn is None or deadline is None:
        return None
    free = {hosts.model(hosts.numbers[name]) for name in offered if name in hosts.numbers}
    wanted, speed_on = hosts.model(turn.host), member.wish.speed_on
    best = max(free, key=speed_on, default=wanted)
    if speed_on(best) >= speed_on(wanted):
        return None
    return (
        f"It should get a {wanted} in {_span(turn.wait)}, and end in {_span(turn.finish)}. On the free "
        f"{best or 'GPU'} it would take {_span(duration_at(member.stated, speed_on(best)))}. "
        f"From {timestamp(deadline)} on, it takes any GPU."
    )


def _span(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{seconds:.0f}s" if seconds < 120 else f"{hours}h{minutes:02}m" if hours else f"{minutes}m"
