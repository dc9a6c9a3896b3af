"""`reberth defrag` checks its flags."""

import pytest

from tests.support.cli import complaint


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "one or the other"),
        ("--for ml/big --free-nodes 1", "one or the other"),
        ("--for big", "Write NAMESPACE/POD"),
        ("--for ml/..", "Write NAMESPACE/POD"),
        ("--for ml/jobset/a/b", "KIND/NAME with -n"),
        ("--for ml/jobset/train -n ml", "KIND/NAME with -n"),
        ("--for jobset/train -n ML", "not the name of a namespace"),
        ("--for ml/big -l pool=a", "--selector needs --free-nodes"),
        ("--free-nodes 1 -n ml", "--namespace needs --for"),
        ("--free-nodes 1 -f saved.json", "-f needs --dry-run"),
        ("--free-nodes 0", "--free-nodes: "),
        ("--free-nodes 1 --max-moves 1001", "--max-moves: "),
        ("--free-nodes 1 --timeout 0", "above zero"),
        ("--free-nodes 1 --timeout soon", "not a duration"),
    ],
)
def test_bad_input_is_named_before_any_cluster_is_asked(arguments, words, tmp_path):
    assert words in complaint("defrag", f"--kubeconfig={tmp_path / 'none'}", *arguments.split())
