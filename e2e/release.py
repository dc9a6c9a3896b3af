"""The chart's release, driven with Helm as a platform team would."""

import subprocess
from pathlib import Path

from reberth.api import names
from reberth.sandbox.waiting import wait_for
from tests.support.cluster import is_ready
from tests.support.drainers import KubectlDrain

CHART = Path(__file__).resolve().parents[1] / "charts/reberth"
NAMESPACE = "reberth-e2e"
RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}
TIMEOUT = 300
_EVICTIONS = "--set=evictions.enabled=true"


def split_image(image):
    repository, _, tag = image.rpartition(":")
    if not repository or "/" in tag or "@" in image:
        raise ValueError(f"The image {image} must be given as repository:tag.")
    return repository, tag


def _image_values(key, image):
    repository, tag = split_image(image)
    return {f"{key}.repository": repository, f"{key}.tag": tag}


class Release:
    def __init__(self, client, binaries, options):
        self._client, self._binaries, self._kubeconfig = client, binaries, options.kubeconfig
        self._image = _image_values("image", options.image)
        self._values = {"hold.image": options.pause_image, **self._image}
        if options.scheduler_image:
            self._values |= _image_values("scheduler.image", options.scheduler_image)

    @property
    def installed(self):
        return self._run(self._binaries.helm, "status", "reberth").returncode == 0

    def install(self):
        self._deploy("install", CHART, self._values, _EVICTIONS)

    def install_from(self, chart, image):
        self._deploy("install", chart, self._values | _image_values("image", image))

    def upgrade(self, values):
        self._deploy("upgrade", CHART, self._values | values, _EVICTIONS)

    def upgrade_image(self, *flags):
        """Upgrades to this checkout's chart, setting no value but its image. Returns Helm's output."""
        return self._deploy("upgrade", CHART, self._image, *flags)

    def uninstall(self):
        self._helm("uninstall", "reberth", "--wait", f"--timeout={TIMEOUT}s")

    def pods(self, component):
        """Those that are not being deleted, by name."""
        pods = self._client.list("Pod", NAMESPACE, labels=f"app.kubernetes.io/component={component}")
        return {pod["metadata"]["name"]: pod for pod in pods if "deletionTimestamp" not in pod["metadata"]}

    def images(self):
        """The images of the controllers and the extenders."""
        pods = (*self.pods("controller").values(), *self.pods("scheduler").values())
        return {c["image"] for pod in pods for c in pod["spec"]["containers"] if c["name"] != "scheduler"}

    def holder(self):
        lease = self._client.find("Lease", names.CONTROLLER_LEASE, NAMESPACE)
        return lease and lease["spec"].get("holderIdentity")

    def leader(self):
        """The leading controller's pod, once both servers have two Ready replicas."""

        def settled():
            for component in "controller", "scheduler":
                assert [is_ready(pod) for pod in self.pods(component).values()] == [True, True], component
            return self.pods("controller").get(self.holder())

        return wait_for(settled, "two Ready replicas of each server, and a leader", timeout=TIMEOUT)

    def kubectl_drain(self, folder, *arguments):
        return KubectlDrain(self._binaries.kubectl, self._kubeconfig, folder, *arguments)

    def logs(self):
        selector = "--selector=app.kubernetes.io/name=reberth"
        done = self._run(
            self._binaries.kubectl, "logs", selector, "--all-containers", "--prefix", "--tail=60"
        )
        return done.stdout + done.stderr

    def _deploy(self, verb, chart, values, *flags):
        settings = [f"--set-string={key}={value}" for key, value in values.items()]
        return self._helm(verb, "reberth", chart, "--wait", f"--timeout={TIMEOUT}s", *settings, *flags)

    def _helm(self, *arguments):
        done = self._run(self._binaries.helm, *arguments)
        assert done.returncode == 0, f"helm {arguments[0]} failed: {done.stderr}\n{self.logs()}"
        return done.stdout

    def _run(self, *command):
        where = [f"--kubeconfig={self._kubeconfig}", f"--namespace={NAMESPACE}"]
        return subprocess.run([*command, *where], capture_output=True, text=True)
