from pathlib import Path

from tools.surface import surface


def test_nothing_that_programs_may_rely_on_has_gone():
    recorded = (Path(__file__).parent / "surface.txt").read_text().splitlines()
    assert len(recorded) > 100
    assert sorted(set(recorded) - set(surface())) == []
