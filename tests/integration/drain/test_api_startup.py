"""An API server that is starting denies every call until it has loaded its roles."""

from contextlib import contextmanager

from reberth.api import names
from tests.integration.drain import scenes


@contextmanager
def roles_missing(cluster):
    binding = cluster.get("ClusterRoleBinding", names.CONTROLLER_ACCOUNT)
    cluster.patch("ClusterRoleBinding", names.CONTROLLER_ACCOUNT, {"subjects": None})
    account = f"system:serviceaccount:{names.DEFAULT_NAMESPACE}:{names.CONTROLLER_ACCOUNT}"
    cluster.wait_for(lambda: cluster.kubectl("get", "nodes", f"--as={account}", check=False).returncode)
    yield
    cluster.patch("ClusterRoleBinding", names.CONTROLLER_ACCOUNT, {"subjects": binding["subjects"]})


def is_denied_to_the_drain(request):
    return request.status == 403 and (
        "fieldSelector=metadata.name" in request.path or "/status" in request.path
    )


def test_denials_just_after_an_outage_do_not_fail_the_drain(cluster):
    cluster.nodes(s=4, a=4)
    cluster.deployment("w", gpu=4, on="s")
    name, held = scenes.pause_before_eviction(cluster, "s")
    with roles_missing(cluster):
        cluster.proxy.cut().release()
        held.release()
        cluster.wait_for(lambda: sum(map(is_denied_to_the_drain, cluster.proxy.requests)) >= 3)

    cluster.wait_drain(name, "Succeeded")
    cluster.observer.assert_no_harm()
