"""The builders of DRA objects, and the refusal of a Kubernetes that is too old for them."""

import pytest

from reberth.sandbox import dra
from reberth.sandbox.binaries import Binaries
from reberth.sandbox.control_plane import require_dra
from reberth.sandbox.errors import SandboxError


def test_a_large_pool_is_split_and_no_two_gpus_share_a_uuid():
    slices = dra.resource_slices("a", 130) + dra.resource_slices("b", 2)

    assert [len(each["spec"]["devices"]) for each in slices] == [128, 2, 2]
    assert [each["spec"]["pool"]["resourceSliceCount"] for each in slices] == [2, 2, 1]
    devices = [device for each in slices for device in each["spec"]["devices"]]
    assert len({device["attributes"]["uuid"]["string"] for device in devices}) == 132


def test_static_mig_devices_do_not_overlap():
    devices = dra.static_mig("a", 0, ["1g.5gb", "3g.20gb", "2g.10gb"])

    names = ["gpu-0-mig-3g20gb-9-0", "gpu-0-mig-2g10gb-14-4", "gpu-0-mig-1g5gb-19-6"]
    assert [device["name"] for device in devices] == names
    with pytest.raises(ValueError, match="no room"):
        dra.static_mig("a", 0, ["4g.20gb", "4g.20gb"])


def test_a_kubernetes_without_the_api_is_refused(tmp_path):
    binaries = Binaries(tmp_path)
    binaries.apiserver.write_text("#!/bin/sh\necho Kubernetes v1.33.4\n")
    binaries.apiserver.chmod(0o755)

    with pytest.raises(SandboxError, match=r"needs Kubernetes 1\.34 or newer.* is 1\.33"):
        require_dra(binaries)
