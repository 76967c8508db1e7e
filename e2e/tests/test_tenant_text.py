"""What a tenant writes stays text, wherever Muster repeats it."""

import json
import re

import pytest
import yaml

from e2e.harness import objects
from e2e.harness.asking import Asker, job
from e2e.harness.doctor import Doctor
from e2e.harness.preemption import URGENT

MARK = "zq"
# For a terminal, a log, a format string, a URL, JSON and YAML, in turn.
ODD = f'{MARK}\x1b[2J\x9b\x7f\u202e\r\nlevel=error %s%n/../?a#"\\}}\u2028\x85\uffff'
CONTROLS = re.compile("[\0-\t\v-\x1f\x7f-\x9f\u2028-\u202e\uffff]")
KOORDINATOR = "gang.scheduling.koordinator.sh/"
KUEUE = "kueue.x-k8s.io/pod-group-"
YUNIKORN = "yunikorn.apache.org/"


def koordinator_gang(name, minimum, *others):
    listed = {KOORDINATOR + "groups": json.dumps(others)} if others else {}
    return {KOORDINATOR + "name": name, KOORDINATOR + "min-available": str(minimum), **listed}


def add_annotated(cluster, name, annotations, **traits):
    return cluster.add_pod(name, metadata={"annotations": annotations}, **traits)


def add_pods_that_say(cluster, text):
    """One pod for each way to get free text into a name or a message. None can start."""
    roles = json.dumps([{"name": "a", "minMember": 1}, {"name": text, "minMember": 1}])
    task = {YUNIKORN + "app-id": "app", YUNIKORN + "task-group-name": "a"}
    volume = {"name": "v", "persistentVolumeClaim": {"claimName": text}}
    cluster.add_group("claim", 1)
    return [
        add_annotated(cluster, "name", koordinator_gang(text, 2)),
        add_annotated(cluster, "parent", koordinator_gang("a", 1, f"{cluster.namespace}/{text}")),
        add_annotated(cluster, "kueue", {KUEUE + "name": text, KUEUE + "total-count": "2"}),
        add_annotated(cluster, "role", task | {YUNIKORN + "task-groups": roles}),
        cluster.add_pod("count", group="count", min_count=text),
        cluster.add_pod("claim", group="claim", spec={"volumes": [volume]}),
    ]


@pytest.mark.parametrize("log_format", ["json", "text"])
@pytest.mark.parametrize("text", [ODD, ODD + "é" * 30_000], ids=["odd", "long"])
def test_logs_metrics_events_and_status(cluster, log_format, text):
    cluster.add_node("n1")
    cluster.start("--log-level=debug", f"--log-format={log_format}")
    pods = add_pods_that_say(cluster, text)
    cluster.wait_unschedulable(pods)
    cluster.wait_status("claim", "Waiting", ODD)
    cluster.wait_event("Unschedulable", re.escape(ODD))

    log = cluster.muster.process.log_path.read_bytes().decode()
    assert MARK in log
    assert not CONTROLS.search(log)
    for line in log.splitlines():
        assert re.match(r'time=\S+ level=|\{"time":', line), line
        assert len(line) < 4096, line[:200]
    assert max(len(event["message"]) for event in cluster.events()) < 4096
    assert MARK not in cluster.muster.get("/metrics")[1]


def test_commands_print_no_control(cluster):
    cluster.add_node("n1")
    pods = add_pods_that_say(cluster, ODD)
    asker = Asker(cluster)
    metadata = {"annotations": koordinator_gang(ODD, 2)}
    manifest = json.dumps(job("odd", 1, group="", metadata=metadata))
    commands = [["status"], ["fit", "-f", "-"]]
    commands += [["explain", f"pod/{objects.name_of(pod)}"] for pod in pods]

    for command in commands:
        shown = {}
        for form in ("wide", "json", "yaml"):
            result = asker.run(*command, "-o", form, stdin=manifest)
            assert not CONTROLS.search(result.stdout + result.stderr), (command, form)
            assert "\nlevel=error" not in result.stdout + result.stderr, (command, form)
            shown[form] = result.stdout
        assert MARK in shown["json"], command
        messages = [
            [item.get("message") for item in document["items"]]
            for document in (json.loads(shown["json"]), yaml.safe_load(shown["yaml"]))
        ]
        assert messages[0] == messages[1]
    for form in ("wide", "json"):
        assert not CONTROLS.search(Doctor(cluster.plane).text("-A", "-o", form))


def test_error_prints_no_control(cluster):
    manifest = job("odd", 1) | {"apiVersion": ODD.replace(".", "")}
    result = Asker(cluster).run("fit", "-f", "-", stdin=json.dumps(manifest))

    assert (result.returncode, MARK in result.stderr) == (1, True)
    assert not CONTROLS.search(result.stderr)
    assert "\nlevel=error" not in result.stderr


def test_odd_group_name_reaches_no_url_when_it_starts_and_is_preempted(cluster, proxy):
    cluster.add_nodes(2, gpu=8)
    cluster.start(proxy=proxy)
    stray = proxy.fail(rf"^\S+ \S*{MARK}", 500)
    annotations = koordinator_gang(ODD, 2)
    low = [add_annotated(cluster, f"low-{n}", annotations, gpu=8) for n in range(2)]
    cluster.wait_running(low)

    cluster.promises.allow_deletion(*low)
    cluster.wait_bound(cluster.add_gang("urgent", 2, gpu=8, priority=URGENT))
    cluster.wait_event("Preempting", re.escape(ODD))
    assert not stray.hits


def test_version_in_a_manifest_reaches_no_url(cluster):
    manifest = objects.pod("odd") | {"apiVersion": "apps/v1/namespaces/x/deployments#"}
    result = Asker(cluster).run("fit", "-f", "-", stdin=json.dumps(manifest))
    assert "is not served by any supported Kubernetes" in result.stderr


def test_event_is_posted_whatever_the_name_of_its_group(cluster):
    cluster.start_muster()
    name = "a" * 199 + "-" + "a" * 53
    cluster.add_group(name, 1)
    cluster.api.patch(cluster.group(name), {"metadata": {"annotations": {"muster.dev/typo": ""}}})
    assert cluster.wait_event("SettingIgnored")["involvedObject"]["name"] == name
