import http.client
import json
import ssl
from contextlib import closing

from reberth.sandbox.credentials import SandboxKeys
from tests.support.tls import flags


def test_only_a_scheduler_with_a_client_certificate_is_answered(cluster, tmp_path):
    box, own = cluster.sandbox, SandboxKeys(tmp_path)
    box.extender.restart(*flags(own.certificate, own.key, own.authority), wait=False)
    config = json.loads((box.folder / "reberth-scheduler.json").read_text())
    files = {"caFile": str(own.authority), "certFile": str(own.certificate), "keyFile": str(own.key)}
    url = f"https://127.0.0.1:{box.extender.port}"
    config["extenders"][0] |= {"urlPrefix": url, "enableHTTPS": True, "tlsConfig": files}
    (tmp_path / "scheduler.json").write_text(json.dumps(config))
    box.reberth_scheduler.restart(f"--config={tmp_path / 'scheduler.json'}")

    def answered(holder):
        context = ssl.create_default_context(cafile=own.authority)
        if holder:
            context.load_cert_chain(holder.certificate, holder.key)
        try:
            with closing(
                http.client.HTTPSConnection("127.0.0.1", box.extender.port, context=context)
            ) as call:
                call.request("GET", "/readyz")
                return call.getresponse().status
        except OSError:
            return None

    cluster.nodes(roomy=8, tight=2)
    cluster.wait_for(lambda: answered(own) == 200)
    cluster.pod("p", gpu=2, scheduler="reberth", wait=True)
    assert cluster.where("p") == ["tight"]
    assert (answered(None), answered(box.credentials)) == (None, None)
