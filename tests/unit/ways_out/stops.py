"""Blockers that stop a drain which has begun, or that only the API server can show."""

import base64
import json

from reberth.api.kinds import NODE, POD, SECRET
from tests.support import build
from tests.support.fake.faults import is_eviction
from tests.unit.ways_out.scene import (
    Case,
    after,
    delete,
    fail,
    is_empty,
    new_pods,
    once,
    option,
    other_operators,
    patch,
    pause,
    remove_pods_on,
    resume,
    rule,
    set_ready,
    setting,
    stop_failing,
    until,
    wait,
    web,
)

TWO_IN_TURN = web(build.stateful_set, replicas=2)
"""The first move stops the drain, which leaves a pod for the next drain to move."""
MORE_TIME = option(podReadyTimeout="1m")
RECREATED = [web(build.pod), setting(may_recreate=True), option(unmanagedPods="Recreate")]
FINALIZER = {"finalizers": ["example.com/backup"]}


def has_evicted(fake):
    return fake.evicted()


def any_eviction(request):
    return request.subresource == "eviction"


def creates_pod(request):
    return (request.method, request.kind, request.name) == ("POST", POD, None)


def recreates_pod(request):
    return request.is_write and creates_pod(request) and request.namespace == "default"


def patches(kind):
    return lambda request: (request.method, request.kind) == ("PATCH", kind)


def keep_deleting_holds(scene):
    def create_and_delete(request):
        hold = request.send_to(scene.fake.server)
        scene.fake.loop.call_later(0.05, lambda: scene.fake.live(hold) and scene.fake.delete(hold, grace=0))
        return hold

    scene.faults.append(
        scene.fake.faults.intercept(lambda r: r.is_write and creates_pod(r), create_and_delete)
    )


def take_its_name(scene):
    scene.do(delete("Pod", "web"))
    scene.fake.kubelets.set_status(scene.fake.add(build.pod("web")), "Failed")


def create_from_secret(scene):
    [secret] = scene.fake.server.list(SECRET)
    scene.fake.place(json.loads(base64.b64decode(secret["data"]["pod.json"])), "n1")


def edit_secret(change):
    def step(scene):
        [secret] = scene.fake.server.list(SECRET)
        scene.fake.patch(secret, {"data": {"pod.json": change(secret["data"]["pod.json"])}})

    return step


def delete_secret(scene):
    scene.fake.delete(*scene.fake.server.list(SECRET))


def denied(name, *given):
    return Case("Denied", name, list(given), {"Allow that": stop_failing})


CASES = [
    denied("the cordon", web(), fail(patches(NODE), 403)),
    denied("a hold", web(), fail(creates_pod, 403)),
    denied("an eviction's dry run", web(), fail(any_eviction, 403)),
    denied("an eviction", web(), fail(is_eviction, 403)),
    denied("a hand-over", TWO_IN_TURN, once(has_evicted, fail(patches(POD), 403))),
    denied("a read", web(), fail(lambda request: request.kind.kind == "PodDisruptionBudget", 403)),
    Case(
        "Denied",
        "a surge's eviction",
        [web(), option(moveStrategy="SurgeFirst"), fail(is_eviction, 403)],
        {"Allow that": [stop_failing, until(is_empty)]},
    ),
    Case(
        "Denied",
        "detaching",
        [
            web(),
            option(moveStrategy="SurgeFirst"),
            fail(lambda r: patches(POD)(r) and "ownerRef" in str(r.body), 403, "cannot set an ownerRef"),
        ],
        {"drain.allowOwnerChanges": stop_failing, "EvictFirst": option(moveStrategy="EvictFirst")},
    ),
    Case(
        "ApiErrors",
        "a broken webhook",
        [web(), fail(creates_pod, 500, "failed calling webhook")],
        {"Fix that": stop_failing},
    ),
    Case(
        "TooManyPlans",
        "holds vanish",
        [web(), keep_deleting_holds],
        {"Stop what keeps changing": stop_failing},
    ),
    Case(
        "EvictionStalled",
        "refused for 10 s",
        [web(), fail(is_eviction, 429), after(10, stop_failing)],
        {"Fix that": stop_failing, "raise podReadyTimeout": MORE_TIME},
    ),
    Case(
        "EvictionStalled",
        "a surge is refused for 20 s",
        [web(), option(moveStrategy="SurgeFirst"), fail(is_eviction, 429), after(20, stop_failing)],
        {"Fix that": [stop_failing, until(is_empty)]},
    ),
    Case(
        "WaitTimedOut",
        "ends after 20 s",
        [web(), option(podRules=[{"action": "Wait"}], waitTimeout="2s"), after(20, remove_pods_on("n1"))],
        {"Raise waitTimeout": option(waitTimeout="1m"), "another rule": rule("Move")},
    ),
    Case(
        "NodeNotCordoned",
        "nobody has cordoned it",
        [web(), option(cordon="External")],
        {
            "Cordon it": patch("Node", "n1", spec={"unschedulable": True}),
            "cordon: WhenPlanned": option(cordon="WhenPlanned"),
        },
    ),
    Case(
        "PodStuckTerminating",
        "a finalizer",
        [TWO_IN_TURN, patch("Pod", "web-1", metadata=FINALIZER)],
        {"its finalizers": patch("Pod", "web-1", metadata={"finalizers": None})},
    ),
    Case(
        "PodStuckTerminating",
        "slow to end",
        [web(build.stateful_set, replicas=2, stop_delay=10)],
        {"raise podReadyTimeout": [wait(10), MORE_TIME]},
    ),
    Case(
        "NoReplacement",
        "its controller is down",
        [TWO_IN_TURN, pause("owners")],
        {"Events": resume("owners")},
    ),
    Case(
        "NoReplacement",
        "an operator's pods",
        [web(other_operators, replicas=2), rule("Move"), pause("owners")],
        {"says Evict": [resume("owners"), web(other_operators), pause("owners"), rule("Evict")]},
    ),
    Case(
        "RecreateFailed",
        "its name is taken",
        [*RECREATED, once(has_evicted, take_its_name)],
        {"Delete that pod": [delete("Pod", "web"), create_from_secret]},
    ),
    Case(
        "RecreateFailed",
        "its Secret is unreadable",
        [*RECREATED, once(has_evicted, edit_secret(lambda stored: f"AAAA{stored}"))],
        {
            "Undo the edit": [
                edit_secret(lambda stored: stored[4:]),
                until(lambda fake: fake.nodes_of("web")),
            ],
            "from your own manifest": [delete_secret, web(build.pod)],
        },
    ),
    Case(
        "JobFailed",
        "on the eviction",
        [
            web(build.job),
            pause("owners"),
            once(
                has_evicted,
                patch("Job", "web", status={"conditions": [{"type": "Failed", "status": "True"}]}),
            ),
        ],
        {"Create it again": [resume("owners"), web(build.job)]},
    ),
    Case(
        "RecreateFailed",
        "denied",
        [*RECREATED, fail(recreates_pod, 403)],
        {"Fix that": [stop_failing, until(lambda fake: fake.nodes_of("web"))]},
    ),
    Case(
        "ReplacementNotScheduled",
        "its scheduler is down",
        [TWO_IN_TURN, pause("scheduler")],
        {"See its Events": resume("scheduler")},
    ),
    Case(
        "ReplacementNotReady",
        "broken",
        [TWO_IN_TURN, new_pods(never_ready=True)],
        {"Fix it": [new_pods(), set_ready(True, "n2")]},
    ),
    Case(
        "ReplacementNotReady",
        "slow to start",
        [TWO_IN_TURN, once(has_evicted, new_pods(start_delay=10))],
        {"raise podReadyTimeout": MORE_TIME},
    ),
]
