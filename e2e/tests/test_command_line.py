"""Commands that end by themselves: help, the scheduler's file, and mistakes."""

import json
import re

import pytest
import yaml

from e2e.harness import paths
from e2e.harness.muster import Muster

pytestmark = pytest.mark.quick


@pytest.fixture(scope="module")
def serve(workspace):
    muster = Muster(workspace)
    return lambda *flags: workspace.run(muster.serve_command(*flags))


def test_version_is_printed(workspace):
    assert re.search(r"\d+\.\d+\.\d+", workspace.output([paths.MUSTER, "version"]))


@pytest.mark.parametrize(
    ("command", "mention"),
    [
        ([], "scheduler-config"),
        (["simulate"], "--trace"),
        (["serve"], "--kubeconfig"),
        (["scheduler-config"], "--url"),
    ],
)
def test_help_goes_to_stdout(workspace, command, mention):
    assert mention in workspace.output([paths.MUSTER, *command, "--help"])


def test_scheduler_config_is_the_same_in_yaml_and_json(workspace):
    command = [paths.MUSTER, "scheduler-config", "--url", "http://127.0.0.1:1234"]
    command += ["--scheduler-name", "gangs", "--scheduler-name", "123"]
    config = json.loads(workspace.output([*command, "-o", "json"]))

    assert yaml.safe_load(workspace.output(command)) == config
    assert [profile["schedulerName"] for profile in config["profiles"]] == ["gangs", "123"]
    [extender] = config["extenders"]
    assert extender["urlPrefix"] == "http://127.0.0.1:1234"
    assert extender["nodeCacheCapable"]
    # Either of these would let a pod past Muster.
    assert not extender.get("ignorable")
    assert not extender.get("managedResources")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["frobnicate"], "frobnicate"), (["scheduler-config", "-o", "toml"], "toml")],
)
def test_bad_command_is_a_usage_error(workspace, arguments, cause):
    result = workspace.run([paths.MUSTER, *arguments])
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


@pytest.mark.parametrize(
    "flags",
    [
        "--no-such-flag",
        "--kubeconfig",
        "--placement-timeout soon",
        "--commit-timeout -1s",
        "--listen 127.0.0.1:99999",
        "--log-format xml",
        "--log-level loud",
        "stray-argument",
    ],
)
def test_bad_flag_is_a_usage_error_that_names_it(serve, flags):
    result = serve(*flags.split())
    assert result.returncode == 2
    assert flags.split()[0] in result.stderr


def kubeconfig(cluster=None, user=None, context="local"):
    # Never dialled: each of these files is refused first.
    server = {"server": "https://127.0.0.1:1"}
    return json.dumps(
        {
            "clusters": [{"name": "local", "cluster": server | (cluster or {})}],
            "users": [{"name": "local", "user": user or {"token": "unused"}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
            "current-context": context,
        }
    )


BAD_KUBECONFIGS = {
    "not YAML": ("clusters: [unclosed\n", "line"),
    "unknown context": (kubeconfig(context="elsewhere"), "elsewhere"),
    "no server": (kubeconfig({"server": None}), "server"),
    "missing CA file": (kubeconfig({"certificate-authority": "absent.pem"}), "absent.pem"),
    "bad base64": (kubeconfig({"certificate-authority-data": "%%%"}), "certificate-authority-data"),
    "auth provider": (kubeconfig(user={"auth-provider": {"name": "oidc"}}), "auth-provider"),
}


@pytest.mark.parametrize(("text", "cause"), BAD_KUBECONFIGS.values(), ids=BAD_KUBECONFIGS)
def test_bad_kubeconfig_is_refused_with_its_name_and_the_cause(workspace, serve, text, cause):
    path = workspace.write("bad.yaml", text)

    result = serve("--kubeconfig", path)
    assert result.returncode == 1
    assert path.name in result.stderr
    assert cause in result.stderr


def test_missing_kubeconfig_is_named(serve):
    result = serve("--kubeconfig", "absent.yaml")
    assert result.returncode == 1
    assert re.search("absent.yaml.*No such file", result.stderr)


def test_no_credentials_at_all_points_to_the_flag(serve):
    result = serve()
    assert result.returncode == 1
    assert "--kubeconfig" in result.stderr
