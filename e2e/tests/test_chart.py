"""What the chart renders, and that nothing else which describes an install drifts from it."""

import json
import re
import subprocess

import pytest
import yaml

from e2e.harness import paths, shipped
from e2e.harness.api import ApiError
from e2e.harness.objects import name_of
from e2e.harness.shipped import containers_of, only, render

pytestmark = pytest.mark.quick

VALUES = yaml.safe_load((paths.CHART / "values.yaml").read_text())
MONITORING = paths.DEPLOY / "monitoring"
CAUTIOUS = f"--values={paths.EXAMPLES / 'values' / 'cautious.yaml'}"
ALONE = "--set=kubeScheduler.enabled=false,replicas=1,tls.secretName=muster-tls"


def pod_in(objects):
    return only(objects, "Deployment")["spec"]["template"]


def scheduler_file_in(objects):
    return yaml.safe_load(only(objects, "ConfigMap")["data"]["config.yaml"])


def by_identity(objects):
    return {(obj["kind"], name_of(obj)): obj for obj in objects}


def test_chart_passes_lint_and_has_the_binarys_version(workspace):
    workspace.output([paths.helm(), "lint", "--strict", paths.CHART, "--set=image.repository=m"])

    chart = yaml.safe_load((paths.CHART / "Chart.yaml").read_text())
    version = json.loads(workspace.output([paths.MUSTER, "version", "-o", "json"]))["version"]
    assert chart["version"] == chart["appVersion"] == version


def test_plain_manifests_are_what_the_chart_renders():
    rendered = subprocess.check_output([paths.DEPLOY / "render-manifests.sh"], text=True)
    assert (paths.MANIFESTS / "muster.yaml").read_text() == rendered, "run `make manifests`"


def test_kustomize_adds_only_the_namespace_and_the_images(workspace):
    command = [paths.kubernetes_program("kubectl"), "kustomize", paths.MANIFESTS]
    built = by_identity(shipped.parse(workspace.output(command)))
    settings = ["--set=image.repository=registry.invalid/muster", "--kube-version=1.34.3"]

    assert built.pop(("Namespace", shipped.NAMESPACE))
    assert built == by_identity(render(workspace, "--include-crds", *settings))


def test_packaged_chart_carries_the_crds_and_the_monitoring_files(workspace):
    folder = workspace.new_path("package")
    workspace.output([paths.helm(), "package", paths.CHART, "--destination", folder])
    [package] = folder.iterdir()
    flags = [CAUTIOUS, "--include-crds", f"--set=image.repository={shipped.IMAGE}"]
    command = [paths.helm(), "template", "muster", package, "-n", shipped.NAMESPACE, *flags]
    packaged = shipped.parse(workspace.output(command))

    assert packaged == render(workspace, *flags)
    crds = [yaml.safe_load(file.read_text()) for file in (paths.DEPLOY / "crds").iterdir()]
    found = [obj for obj in packaged if obj["kind"] == "CustomResourceDefinition"]
    assert by_identity(found) == by_identity(crds)


@pytest.mark.parametrize(
    ("values", "flags"),
    [
        ("replicas=2", "--lease muster-system/muster"),
        (
            "schedulerNames={gangs,batch},ports.verbs=7777",
            "--lease muster-system/gangs --scheduler-name gangs --scheduler-name batch "
            "--url http://127.0.0.1:7777",
        ),
    ],
    ids=["defaults", "changed"],
)
def test_scheduler_file_is_what_the_command_prints(workspace, values, flags):
    printed = workspace.output([paths.MUSTER, "scheduler-config", *flags.split()])
    assert scheduler_file_in(render(workspace, f"--set={values}")) == yaml.safe_load(printed)


def test_default_values_are_the_defaults_of_serve(workspace):
    usage = workspace.output([paths.MUSTER, "serve", "--help"])
    entries = {entry.split()[0]: entry for entry in re.split(r"\n +--", usage)}
    for name, value in VALUES["serve"].items():
        entry = entries[re.sub("[A-Z]", r"-\g<0>", name).lower()]
        stated = re.search(r"\(default: (\S+)\)", entry)
        expected = str(value) if type(value) is int else value
        assert (stated[1] if stated else False) == expected, name


def test_both_containers_agree_on_names_lease_port_and_ignored_resources(workspace):
    values = "schedulerNames={gangs,batch},ports.verbs=7777,ignoredResources={example.com/a}"
    objects = render(workspace, f"--set={values}", "--namespace=pool", release="other")
    config = scheduler_file_in(objects)

    assert {
        "--scheduler-name=gangs",
        "--scheduler-name=batch",
        "--listen=127.0.0.1:7777",
        "--follow-lease=pool/gangs",
        "--control-configmap=pool/other",
        "--ignore-resource=example.com/a",
    } <= set(containers_of(pod_in(objects))["muster"]["args"])
    election = config["leaderElection"]
    assert (election["resourceNamespace"], election["resourceName"]) == ("pool", "gangs")
    ignored = [p["pluginConfig"][0]["args"]["ignoredResources"] for p in config["profiles"]]
    assert ignored == [["example.com/a"]] * 2


def test_chart_can_take_other_schedulers_names_or_leave_their_groups_alone(workspace):
    example = f"--values={paths.EXAMPLES / 'values' / 'in-place-of-other-schedulers.yaml'}"
    objects = render(
        workspace,
        example,
        "--set=disabledDialects={native}",
        "--set=standInCRDs.volcano=false,standInCRDs.schedulerPlugins=false",
    )
    arguments = containers_of(pod_in(objects))["muster"]["args"]
    profiles = [profile["schedulerName"] for profile in scheduler_file_in(objects)["profiles"]]

    assert "--disable-dialect=native" in arguments
    for name in ("volcano", "scheduler-plugins-scheduler", "yunikorn"):
        assert name in profiles
        assert f"--scheduler-name={name}" in arguments


def test_two_releases_share_no_object(workspace):
    first, second = (by_identity(render(workspace, CAUTIOUS, release=name)) for name in "ab")
    assert not first.keys() & second.keys()


def test_change_of_the_scheduler_file_replaces_the_pods(workspace):
    changed = render(workspace, "--set=ignoredResources={example.com/a}")
    assert pod_in(changed)["metadata"] != pod_in(render(workspace))["metadata"]


@pytest.mark.parametrize("version", ["v1.30.2", "v1.30.2-gke.100", "v1.30.2+k3s1"])
def test_kube_scheduler_has_the_clusters_version(workspace, version):
    pod = pod_in(render(workspace, f"--kube-version={version}"))
    assert containers_of(pod)["kube-scheduler"]["image"].endswith("/kube-scheduler:v1.30.2")


def test_kube_scheduler_retries_a_refused_pod_soon_unless_told_not_to(workspace):
    def flags(*settings):
        return containers_of(pod_in(render(workspace, *settings)))["kube-scheduler"]["args"]

    without = flags("--set=kubeScheduler.podMaxInUnschedulablePodsDuration=")
    assert set(flags()) - set(without) == {"--pod-max-in-unschedulable-pods-duration=30s"}


@pytest.mark.parametrize("values", ["--set=replicas=2", ALONE], ids=["default", "alone"])
def test_every_container_is_confined_probed_and_has_requests(workspace, values):
    objects = render(workspace, values)
    pod = pod_in(objects)

    assert pod["spec"]["securityContext"]["runAsNonRoot"]
    for container in containers_of(pod).values():
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert {"livenessProbe", "readinessProbe"} <= container.keys()
        assert container["resources"]["requests"].keys() == {"cpu", "memory"}
    budget = only(objects, "PodDisruptionBudget")["spec"]
    assert budget["selector"]["matchLabels"] == pod["metadata"]["labels"]
    assert budget["maxUnavailable"] == 1


@pytest.mark.parametrize("values", ["--set=replicas=2", ALONE], ids=["default", "alone"])
def test_pod_is_admitted_at_the_restricted_level_and_only_as_it_is(rig, workspace, values):
    pod = pod_in(render(workspace, values)) | {"apiVersion": "v1", "kind": "Pod"}
    pod["metadata"]["name"] = "trial"
    path = f"/api/v1/namespaces/{shipped.NAMESPACE}/pods?dryRun=All"

    rig.plane.api.request("POST", path, pod)
    del pod["spec"]["securityContext"]
    with pytest.raises(ApiError, match=r"violates PodSecurity.*restricted"):
        rig.plane.api.request("POST", path, pod)


def test_monitoring_objects_lead_to_the_metrics_and_carry_the_shipped_files(workspace):
    objects = render(workspace, CAUTIOUS)
    monitor, rule = only(objects, "ServiceMonitor"), only(objects, "PrometheusRule")
    service, pod = only(objects, "Service"), pod_in(objects)

    assert monitor["spec"]["selector"]["matchLabels"] == service["metadata"]["labels"]
    assert service["spec"]["selector"] == pod["metadata"]["labels"]
    [endpoint] = monitor["spec"]["endpoints"]
    [target] = (p["targetPort"] for p in service["spec"]["ports"] if p["name"] == endpoint["port"])
    muster = containers_of(pod)["muster"]
    [number] = (p["containerPort"] for p in muster["ports"] if p["name"] == target)
    assert f"--status-listen=:{number}" in muster["args"]

    assert rule["spec"] == yaml.safe_load((MONITORING / "alerts.yaml").read_text())
    assert {obj["metadata"]["labels"]["release"] for obj in (monitor, rule)} == {"prometheus"}
    dashboard = by_identity(objects)["ConfigMap", "muster-dashboard"]
    assert dashboard["metadata"]["labels"]["grafana_dashboard"] == "1"
    assert json.loads(dashboard["data"]["muster.json"]) == json.loads(
        (MONITORING / "dashboard.json").read_text()
    )


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--set=image.repository=", "no image is published"),
        ("--set=replica=1", "replica"),
        ("--set=serve.evictions=off", "evictions"),
        ("--set=serve.commitTimeout=60", "commitTimeout"),
        ("--set=schedulerNames={default-scheduler}", "the cluster's own"),
        ("--set=ports.verbs=9090", "must differ"),
        ("--set=tls.secretName=tls", "needs kubeScheduler.enabled=false"),
        ("--set=tls.clientNames={batch}", "clientNames needs kubeScheduler.enabled=false"),
        ("--set=extraArgs={--evictions=paused}", "set serve.evictions instead"),
        ("--set=extraArgs={--pdb-mode,strict}", "set serve.pdbMode instead"),
        ("--set=kubeScheduler.enabled=false", "needs tls.secretName"),
        ("--set=kubeScheduler.enabled=false,tls.secretName=tls", "needs replicas=1"),
        ("--set=standInCRDs.volcano=true", "must see the cluster"),
        ("--kube-version=1.28.9", "1.29"),
    ],
)
def test_bad_values_are_refused_with_the_cause(workspace, flag, cause):
    with pytest.raises(ChildProcessError, match=f"(?s) failed: .*Error: .*{cause}"):
        render(workspace, flag)
