"""Turns a queue's bookings into filter's answer for one pod."""

from reberth.api.base import timestamp
from reberth.placement.speeds import duration_at
from reberth_extender.completion_time.queue import GpuQueue, QueuedPod
from reberth_extender.events import PodEvents
from reberth_extender.protocol import Filtered

FASTER = "the pod waits for a faster GPU"
KEPT = "the GPUs are kept for a pod whose turn comes first"


def narrow(queue: GpuQueue, member: QueuedPod, verdict: Filtered, events: PodEvents) -> Filtered:
    pod = member.pod
    if node := queue.node_now(pod.uid):
        return Filtered([node])
    if pod.uid not in queue.bookings:
        booked_nodes = queue.booked_nodes()
        if unplanned := [name for name in verdict.passed if name not in booked_nodes]:
            return Filtered(unplanned)
    if why := _why_faster(queue, member, verdict.passed):
        events.post_once(pod, "WaitingForFasterGpu", why, warning=False)
        return Filtered([], verdict.failed, {**verdict.unresolvable, **dict.fromkeys(verdict.passed, FASTER)})
    # A GPU that another pod is about to take is put in the scheduler's own words. Any others would make it
    # rewrite the status of every waiting pod, twice, for each GPU that is freed.
    reason = KEPT if queue.idle else f"Insufficient {queue.resource}"
    return Filtered([], {**verdict.failed, **dict.fromkeys(verdict.passed, reason)}, verdict.unresolvable)


def _why_faster(queue: GpuQueue, member: QueuedPod, offered: list[str]) -> str | None:
    hosts, uid = queue.hosts, member.pod.uid
    booking, deadline = queue.bookings.get(uid), queue.dispatcher.deadlines.get(uid)
    if booking is None or deadline is None:
        return None
    free = {hosts.model(hosts.numbers[name]) for name in offered if name in hosts.numbers}
    wanted, speed_on = hosts.model(booking.host), member.preference.speed_on
    best = max(free, key=speed_on, default=wanted)
    if speed_on(best) >= speed_on(wanted):
        return None
    return (
        f"It should get a {wanted} in {_span(booking.wait)}, and end in {_span(booking.finish)}. On the free "
        f"{best or 'GPU'} it would take {_span(duration_at(member.stated, speed_on(best)))}. "
        f"From {timestamp(deadline)} on, it takes any GPU."
    )


def _span(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{seconds:.0f}s" if seconds < 120 else f"{hours}h{minutes:02}m" if hours else f"{minutes}m"
