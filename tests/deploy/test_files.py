"""What the deployment files must agree on with the server. `deploy/check` has their own tools read them."""

import pytest
import yaml

from beamgap.settings import Settings
from tests.support.server import ROOT


def read(name):
    return yaml.safe_load((ROOT / "deploy" / name).read_text())


def settings(variables):
    """Fails on a variable that the server does not have."""
    own = variables.keys() - {"HF_TOKEN", "HF_HUB_OFFLINE"}  # Those two are the Hub's library's.
    values = {name.removeprefix("BEAMGAP_").lower(): variables[name] for name in own}
    return Settings.model_validate({**values, "model": [], "cors_origin": []})


@pytest.fixture
def services():
    return read("compose.yaml")["services"]


@pytest.fixture
def pod():
    return read("kubernetes/deployment.yaml")["spec"]["template"]["spec"]


def test_compose_publishes_only_the_proxy_and_on_loopback(services):
    published = {name: service.get("ports") for name, service in services.items()}
    assert published == {"beamgap": None, "proxy": ["${PUBLISH:-127.0.0.1:8000}:8080"]}


def test_compose_needs_a_key(services):
    assert services["beamgap"]["environment"]["BEAMGAP_API_KEY"].startswith("${BEAMGAP_API_KEY:?")


def test_compose_waits_out_the_grace_time(services):
    replica = services["beamgap"]
    assert int(replica["stop_grace_period"].removesuffix("s")) > settings(replica["environment"]).grace


def test_kubernetes_waits_out_the_grace_time(pod):
    [generator] = read("kubernetes/kustomization.yaml")["configMapGenerator"]
    chosen = settings(dict(literal.split("=", 1) for literal in generator["literals"]))
    assert 2 * chosen.drain <= chosen.grace < pod["terminationGracePeriodSeconds"]


def test_kubernetes_adds_no_variable_that_the_server_would_read(pod):
    assert pod["enableServiceLinks"] is False


def test_kubernetes_runs_as_the_images_user(pod):
    assert "\nUSER {runAsUser}:{runAsGroup}\n".format_map(pod["securityContext"]) in (ROOT / "Dockerfile").read_text()


@pytest.mark.parametrize("probe", ["startupProbe", "livenessProbe", "readinessProbe"])
def test_a_probe_asks_for_a_route_that_exists(pod, server, probe):
    assert server.http.get(pod["containers"][0][probe]["httpGet"]["path"]).json() == {"status": "ok"}
