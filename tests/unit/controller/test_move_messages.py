"""A finished move's message says what went otherwise than planned, and nothing that it once waited for."""

from reberth.api.kinds import NODE
from tests.support import build
from tests.support.fake.scenes import empty_n1, two_nodes


def test_passing_api_error_gives_way_to_the_message_of_the_lost_room(fake):
    two_nodes(fake)
    fake.scheduler.pause()
    drain = empty_n1(fake, timeout="2m")
    fake.reach(drain, "HandingOver")
    fake.run(5)
    fault = fake.faults.fail(lambda request: request.kind == NODE and request.is_write, 500, times=1)
    fake.run_until(lambda: fault.hits)
    fake.run(3)
    fake.scheduler.resume()
    [move] = fake.finish(drain)["moves"]
    assert move["message"].startswith("has no room held any more")


def test_message_about_another_target_outlives_a_restart(fake):
    two_nodes(fake)
    fake.add(build.node("n3"))
    drain = empty_n1(fake, timeout="1m")
    fake.run_until(fake.evicted)
    fake.patch(fake.server.get(NODE, "n2"), {"spec": {"unschedulable": True}})
    fake.run_until(lambda: fake.moves(drain)[0].get("message", "").startswith("goes to"))
    fake.controller.restart()
    [move] = fake.finish(drain)["moves"]
    assert (move["state"], move["message"].partition(",")[0]) == ("Done", "goes to n3")
