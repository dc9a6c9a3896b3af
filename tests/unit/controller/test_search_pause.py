"""A search in a thread lets the event loop do its waiting work first."""

import asyncio
import threading
from unittest.mock import Mock

from reberth_controller.runtime import search_pause
from reberth_controller.runtime.search_pause import SearchPause


def test_a_search_goes_on_only_after_the_loop_has_done_its_waiting_work(monkeypatch):
    monkeypatch.setattr(search_pause, "_LONGEST_PAUSE", 60)
    order, asked, now = [], threading.Event(), Mock(return_value=0)

    def wake_loop(*call):
        loop.call_soon_threadsafe(*call)
        asked.set()

    def search():
        pause.pause_if_due()
        order.append("search")

    async def answer():
        for step in "read", "handle", "write":
            order.append(step)
            await asyncio.sleep(0)
        await asyncio.to_thread(thread.join)

    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        pause = SearchPause(Mock(call_soon=loop.call_soon, call_soon_threadsafe=wake_loop), now)
        now.return_value = 1
        (thread := threading.Thread(target=search)).start()
        assert asked.wait(60)
        runner.run(answer())
    assert order == ["read", "handle", "write", "search"]


def test_a_search_pauses_once_in_an_interval_and_outlasts_a_loop_that_is_stuck_or_closed(monkeypatch):
    monkeypatch.setattr(search_pause, "_LONGEST_PAUSE", 0)
    loop, now = Mock(), Mock(return_value=0)
    pause, pauses = SearchPause(loop, now), []
    for now.return_value, error in (0.001, None), (1, None), (1.001, None), (2, RuntimeError("closed")):
        loop.call_soon_threadsafe.side_effect = error
        pause.pause_if_due()
        pauses.append(loop.call_soon_threadsafe.call_count)
    assert pauses == [0, 1, 1, 2]
