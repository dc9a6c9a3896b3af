"""The extender checks its TLS files before it starts."""

import pytest
from typer.testing import CliRunner

from reberth.sandbox.credentials import SandboxKeys
from reberth_extender.main import command
from tests.support.tls import flags


@pytest.mark.parametrize("fault", ["no authority", "another key", "a missing file", "an empty authority"])
def test_tls_that_is_incomplete_keeps_the_extender_from_starting(fault, tmp_path):
    own, empty = SandboxKeys(tmp_path), tmp_path / "empty"
    empty.touch()
    arguments, named = {
        "no authority": (flags(own.certificate, own.key, "")[:2], "--client-ca-file"),
        "another key": (flags(own.certificate, own.signing_key, own.authority), "--tls-cert-file"),
        "a missing file": (flags(tmp_path / "missing", own.key, own.authority), "--tls-cert-file"),
        "an empty authority": (flags(own.certificate, own.key, empty), "--client-ca-file"),
    }[fault]
    result = CliRunner().invoke(command, arguments)
    assert result.exit_code == 2
    assert named in result.stderr
