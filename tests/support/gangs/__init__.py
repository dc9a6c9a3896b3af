"""Gangs for tests, which the stand-in operators of `reberth.sandbox.operators` run.

The same code runs on the fake cluster and on a real control plane. On the fake one, adding a gang starts it:

    from tests.support.gangs import build as gangs

    job = fake.place(gangs.pytorch_job("train", size=3, gpu=8), ["n1", "n2", "n3"])
    fake.finish(fake.add(build.node_drain("n2", gangs="Restart")))
    assert fake.nodes_of("train") == ["n1", "n3", "n4"]
    assert fake.operators.failures(job) == 0
    assert set(fake.operators.starts("train").values()) == {2}      # each member has started twice

`build.py` has a builder for each kind. `fake.operators.pause()` stops all operators, and the scheduler.
`live.py` runs them on a sandbox.
"""
