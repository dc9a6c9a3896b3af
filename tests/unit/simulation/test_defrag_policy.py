"""The planner under churn. The simulated cluster raises at any move that does not fit."""

import json

from typer.testing import CliRunner

from reberth.cli.main import app


def test_moves_admit_pods_that_best_fit_refuses():
    arguments = ["simulate", "churn", "--policy", "best-fit", "--max-moves", "2", "--seeds", "1"]
    result = CliRunner().invoke(app, [*arguments, "--output", "json"])
    assert result.exit_code == 0, result.output
    plain, moving, _ = json.loads(result.stdout)["workloads"][0]["policies"]
    assert (plain["movesPerRescue"], moving["name"]) == (None, "defrag-2")
    assert 1 <= moving["movesPerRescue"] <= 2
    assert moving["refused"] < plain["refused"]
    assert "moves for each of" in CliRunner().invoke(app, arguments).stdout


def test_no_moves_at_all_is_bad_input():
    result = CliRunner().invoke(app, ["simulate", "churn", "--max-moves", "0"])
    assert result.exit_code == 2
    assert "--max-moves" in result.output
