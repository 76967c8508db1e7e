"""Doctor on Muster's own set-up: a release of the chart, which each test then spoils."""

import contextlib
import copy
import itertools
import json

import pytest
import yaml

from e2e.harness import objects, paths, shipped
from e2e.harness.asking import Asker
from e2e.harness.control_plane import ControlPlane
from e2e.harness.doctor import Doctor, pose_as, release_of
from e2e.harness.waiting import wait_for
from e2e.harness.workspace import Workspace

RETRY_FLAG = "--pod-max-in-unschedulable-pods-duration"
OWN_CHECKS = ("install", "crds", "rbac", "version-skew", "scheduler-settings", "gate-names")
ATTACHED = ("kubeScheduler.enabled=false", "tls.secretName=tls", "replicas=1")


class Release:
    """Lives in the cluster's namespace, so that the shared install stays whole."""

    def __init__(self, cluster, *values):
        self.cluster = cluster
        self.name = f"checked-{cluster.namespace}"
        flags = [f"--namespace={cluster.namespace}", f"--kube-version={cluster.plane.version()}"]
        flags += ["--set=aggregateRoles=false", *(f"--set={value}" for value in values)]
        rendered = shipped.render(cluster.plane.workspace, *flags, release=self.name)
        self.objects = [cluster.create_global(obj) for obj in rendered]
        self.deployment = shipped.only(self.objects, "Deployment")
        self.set_available(self.deployment["spec"]["replicas"])
        self.doctor = Doctor(cluster.plane, f"--install-namespace={cluster.namespace}")

    def set_available(self, count):
        counts = dict.fromkeys(("replicas", "readyReplicas", "availableReplicas"), count)
        self.cluster.api.patch(self.deployment, {"status": counts}, "status")

    @contextlib.contextmanager
    def container(self, name):
        """Yields it as shipped, and stores what became of it."""
        template = copy.deepcopy(self.deployment["spec"]["template"])
        yield shipped.containers_of(template)[name]
        self.cluster.api.patch(self.deployment, {"spec": {"template": template}})

    def config(self):
        return yaml.safe_load(shipped.only(self.objects, "ConfigMap")["data"]["config.yaml"])

    def store_config(self, text):
        config_map = shipped.only(self.objects, "ConfigMap")
        self.cluster.api.patch(config_map, {"data": {"config.yaml": text}})

    def bindings(self):
        return [obj for obj in self.objects if obj["kind"].endswith("RoleBinding")]

    def missing_permissions(self):
        return {each for found in self.doctor().findings("rbac") for each in found["objects"]}

    def wait_permitted(self):
        wait_for(lambda: self.doctor().checks["rbac"] == "ok", "the roles to take effect")


@pytest.fixture
def release(cluster):
    return Release(cluster)


@pytest.mark.parametrize(
    "values",
    [(), ("schedulerNames={a,b}", "ignoredResources={example.com/x}", "ports.verbs=8000")],
)
def test_what_the_chart_installs_is_healthy(cluster, values):
    release = Release(cluster, *values)
    release.wait_permitted()
    report = release.doctor()

    assert {check: report.checks[check] for check in OWN_CHECKS} == dict.fromkeys(OWN_CHECKS, "ok")
    assert "problem" not in report.checks.values()


def test_every_install_is_found_and_its_replicas_counted(cluster):
    release = Release(cluster, "schedulerNames={batch}")
    release.set_available(1)
    report = Doctor(release.cluster.plane)()

    assert report.reasons("install") == ["problem NotRunning", "warning ReplicasMissing"]
    assert "muster-system/muster" in report.only("NotRunning")["message"]
    assert release.name in report.only("ReplicasMissing")["message"]


def test_two_installs_that_serve_one_name_are_a_problem(cluster):
    release = Release(cluster, "schedulerNames={batch,muster}")
    message = Doctor(cluster.plane)().only("SchedulerNameShared")["message"]
    assert all(
        word in message for word in ("muster-system/muster", release.name, "scheduler muster")
    )

    with release.container("muster") as muster:
        muster["args"] = shipped.overridden(muster["args"], ["--follow-lease=muster-system/muster"])
    assert Doctor(cluster.plane)().reasons("install") == ["problem NotRunning"]


def test_muster_in_the_default_schedulers_static_pod_is_an_install(cluster, workspace):
    release = Release(cluster, "replicas=0")
    assert "static pod" in release.doctor().only("NotRunning")["fix"]
    muster = yaml.safe_load((paths.EXAMPLES / "default-scheduler" / "container.yaml").read_text())
    scheduler = {
        "name": "kube-scheduler",
        "image": f"example.invalid/kube-scheduler:{cluster.plane.version()}",
        "command": ["kube-scheduler", "--config=/etc/kubernetes/muster.yaml", f"{RETRY_FLAG}=30s"],
    }
    pod = cluster.add_pod(
        "kube-scheduler-main",
        namespace="kube-system",
        on=cluster.add_node("main"),
        metadata={
            "labels": {"app.kubernetes.io/name": "muster"},
            "annotations": {"kubernetes.io/config.mirror": "hash"},
        },
        spec={
            "containers": [scheduler, muster],
            "volumes": [{"name": "kubeconfig", "hostPath": {"path": "/etc/kubernetes"}}],
        },
    )
    flags = ["--scheduler-name=default-scheduler", "--lease=kube-system/kube-scheduler"]
    config = workspace.output([paths.MUSTER, "scheduler-config", *flags])
    doctor = Doctor(cluster.plane, "--install-namespace=kube-system", "--scheduler-config=-")
    try:
        cluster.wait_running([pod])
        report = doctor(stdin=config)
        assert report.reasons("install") == report.reasons("scheduler-settings") == []
        assert report.reasons("rbac") == ["unknown IdentityUnknown"]
        elsewhere = config.replace("resourceName: kube-scheduler", "resourceName: other")
        assert doctor(stdin=elsewhere).reasons("scheduler-settings") == ["problem WrongLease"]
        # What is left is the shared install, whose pods do not run.
        assert release.name not in Doctor(cluster.plane)().only("NotRunning")["message"]
        assert Asker(cluster).document("status")["settings"]["schedulerNames"] == [
            "default-scheduler"
        ]
    finally:
        cluster.delete(pod)


def test_the_usual_namespace_is_tried_when_the_others_are_closed(cluster, proxy):
    proxy.fail("^GET /apis/apps/v1/deployments", 403)

    assert Doctor(cluster.plane, proxy=proxy)().checks["scheduler-settings"] == "ok"


# RBAC


def granted_by(role, binding):
    """In doctor's words."""
    namespace = binding["metadata"].get("namespace")
    return {
        f"{verb} {group}{'/' if group else ''}{resource}{f' {namespace}/{name}' if name else ''}"
        for rule in role["rules"]
        for verb, group, resource, name in itertools.product(
            rule["verbs"], rule["apiGroups"], rule["resources"], rule.get("resourceNames", [""])
        )
    }


@pytest.mark.parametrize("values", [(), ATTACHED])
def test_doctor_asks_for_exactly_what_the_chart_grants(cluster, values):
    release = Release(cluster, *values)
    roles = {(obj["kind"], objects.name_of(obj)): obj for obj in release.objects}
    granted, built_in = set(), []
    for binding in release.bindings():
        role = roles.get((binding["roleRef"]["kind"], binding["roleRef"]["name"]))
        if role:
            granted |= granted_by(role, binding)
        else:
            built_in.append(binding)
    release.wait_permitted()

    # Of a role that is the cluster's own, doctor asks for one right that only that role grants.
    sampled = set()
    for binding in built_in:
        cluster.api.delete(binding)
        [sample] = wait_for(lambda: release.missing_permissions() - sampled, "a missing right")
        sampled.add(sample)
    for binding in release.bindings():
        if binding not in built_in:
            cluster.api.delete(binding)
    with contextlib.suppress(TimeoutError):
        wait_for(lambda: release.missing_permissions() >= granted, "the rights to end", timeout=10)

    assert release.missing_permissions() - sampled == granted
    assert release.doctor().checks["rbac"] == "problem"


def test_permissions_follow_the_flags_of_the_install(release):
    release.wait_permitted()
    with release.container("muster") as muster:
        muster["args"] = shipped.overridden(muster["args"], ["--control-configmap=ops/switch"])

    assert release.missing_permissions() == {
        "list configmaps ops/switch",
        "watch configmaps ops/switch",
    }


def test_a_dialect_that_is_switched_off_needs_no_permission(cluster):
    release = Release(cluster, "disabledDialects={volcano,native,job}")
    release.wait_permitted()
    for binding in release.bindings():
        cluster.api.delete(binding)
    still_needed = {"list apps/statefulsets", "list scheduling.k8s.io/priorityclasses"}
    still_needed |= {"list muster.dev/podgroups", "patch scheduling.x-k8s.io/podgroups/status"}
    wait_for(lambda: release.missing_permissions() >= still_needed, "the rights to end")

    spared = ("volcano", "batch/jobs", "scheduling.k8s.io/podgroups", "k8s.io/workloads")
    assert [each for each in release.missing_permissions() if any(s in each for s in spared)] == []


# CRDs


def test_a_missing_or_outdated_crd_is_a_problem():
    crd = yaml.safe_load((paths.DEPLOY / "crds/podgroup.yaml").read_text())
    version = crd["spec"]["versions"][0]
    spec = version["schema"]["openAPIV3Schema"]["properties"]["spec"]
    with Workspace() as workspace:
        plane = ControlPlane(workspace, installed=False)
        doctor = Doctor(plane)

        def expect(text):
            wait_for(lambda: text in str(doctor().findings("crds")), f"doctor to say {text!r}")

        report = doctor()
        assert report.reasons("crds") == ["problem CRDMissing", *["warning CRDMissing"] * 2]
        assert report.reasons("install") == ["warning NotInstalled"]
        assert report.checks["rbac"] == report.checks["scheduler-settings"] == "unknown"

        plane.api.create(crd)
        wait_for(lambda: doctor().checks["crds"] == "warning", "the CRD to be served")
        expect("compositepodgroups.muster.dev is not served")
        for name in ("compositepodgroup", "workload"):
            plane.kubectl("apply", "-f", paths.DEPLOY / f"crds/{name}.yaml")
        wait_for(lambda: doctor().checks["crds"] == "ok", "all CRDs to be served")

        del spec["x-kubernetes-validations"]
        fields = spec["properties"]
        for field in set(fields) - {"priority", *spec["required"]}:
            spec["properties"] = {name: fields[name] for name in fields if name != field}
            plane.api.patch(crd, {"spec": {"versions": [version]}})
            expect(f"without spec.{field}")

        del version["subresources"]
        plane.api.patch(crd, {"spec": {"versions": [version]}})
        expect("no status subresource")


# Versions


def test_skew_of_either_image_is_found(release):
    minor = release_of(release.cluster.plane)
    for name, tag, reasons in [
        ("kube-scheduler", f":v1.{minor}.99@sha256:{'0' * 64}", []),
        ("kube-scheduler", f":v1.{minor - 1}.0", ["warning SchedulerSkew"]),
        ("kube-scheduler", f":v1.{minor - 2}.0", ["problem SchedulerSkew"]),
        ("kube-scheduler", f":v1.{minor + 1}.0", ["problem SchedulerSkew"]),
        ("kube-scheduler", "", ["unknown VersionUnknown"]),
        ("muster", ":v99.0.0", ["warning MusterSkew"]),
        ("muster", ":latest", ["unknown VersionUnknown"]),
    ]:
        with release.container(name) as container:
            container["image"] = f"example.invalid:5000/{name}{tag}"
        assert release.doctor().reasons("version-skew") == reasons, tag


@pytest.mark.parametrize(
    ("version", "flags", "reason"),
    [
        ("v1.28.9", [], "problem ClusterTooOld"),
        ("v1.38.0", [], "unknown ReleaseTooNew"),
        ("v1.37.0", ["--target-version=1.38"], "unknown ReleaseTooNew"),
    ],
)
def test_a_release_outside_the_known_ones_is_named(cluster, proxy, version, flags, reason):
    pose_as(proxy, version)
    doctor = Doctor(cluster.plane, "--install-namespace=default", proxy=proxy)

    assert doctor(*flags).reasons("version-skew") == [reason]


# kube-scheduler's settings


def without_nulls(settings):
    return {key: value for key, value in settings.items() if value is not None}


def test_each_harmful_setting_of_the_extender_is_found(release):
    config = release.config()
    for change, reasons in [
        ({"ignorable": True}, ["problem Ignorable"]),
        ({"managedResources": [{"name": objects.GPU}]}, ["problem ManagedResources"]),
        ({"managedResources": [], "ignorable": None, "httpTimeout": "0.1h"}, []),
        ({"httpTimeout": "5m59s"}, ["problem ShortTimeout"]),
        ({"httpTimeout": None}, ["problem ShortTimeout"]),
        ({"bindVerb": None}, ["problem VerbMissing"]),
        ({"filterVerb": "predicate"}, ["problem VerbMissing"]),
        ({"preemptVerb": None}, ["problem VerbMissing"]),
        ({"prioritizeVerb": None}, ["warning VerbMissing"]),
        ({"nodeCacheCapable": None}, ["warning NoNodeCache"]),
        ({"urlPrefix": "http://127.0.0.1:1"}, ["problem ExtenderMissing"]),
    ]:
        extender = without_nulls(config["extenders"][0] | change)
        release.store_config(yaml.safe_dump(config | {"extenders": [extender]}))
        assert release.doctor().reasons("scheduler-settings") == reasons, change


def test_each_harmful_setting_of_the_file_is_found(release):
    config = release.config()
    [profile], election = config["profiles"], config["leaderElection"]
    fit = {"name": "NodeResourcesFit", "args": {"ignoredResources": ["example.com/x"]}}
    no_preemption = {"postFilter": {"disabled": [{"name": "DefaultPreemption"}]}}
    other = {"urlPrefix": "http://127.0.0.1:1", "filterVerb": "filter", "ignorable": True}
    for change, reasons in [
        ({"extenders": None}, ["problem ExtenderMissing"]),
        ({"extenders": [other, *config["extenders"]]}, []),
        ({"clientConnection": None}, ["warning LowRateLimit"]),
        ({"percentageOfNodesToScore": 100}, ["warning LargeSample"]),
        ({"profiles": [profile | {"percentageOfNodesToScore": 0}]}, ["warning LargeSample"]),
        ({"profiles": [profile | {"plugins": no_preemption}]}, ["warning PreemptionDisabled"]),
        ({"profiles": [profile | {"pluginConfig": [fit]}]}, ["problem IgnoredResourcesDiffer"]),
        ({"profiles": [profile, {"schedulerName": "more"}]}, ["problem SchedulerNamesDiffer"]),
        ({"profiles": None}, ["problem SchedulerNamesDiffer"] * 2),
        ({"leaderElection": None}, ["problem WrongLease"]),
        ({"leaderElection": election | {"leaderElect": False}}, ["problem WrongLease"]),
        ({"leaderElection": election | {"resourceName": "other"}}, ["problem WrongLease"]),
    ]:
        release.store_config(json.dumps(without_nulls(config | change)))
        assert release.doctor().reasons("scheduler-settings") == reasons, change


def test_replicas_that_follow_no_lease_are_a_problem(release):
    with release.container("muster") as muster:
        muster["args"] = [arg for arg in muster["args"] if not arg.startswith("--follow-lease")]

    assert "all of them act" in release.doctor().only("WrongLease")["message"]


def test_a_file_that_kube_scheduler_cannot_read_is_a_problem(release):
    for text, cause in [("a: [", "line"), ("words", "no configuration"), (None, "no config")]:
        release.store_config(text)
        assert cause in release.doctor().only("BadSchedulerFile")["message"]

    release.store_config(json.dumps(release.config()))
    [volume] = release.deployment["spec"]["template"]["spec"]["volumes"]
    volume["configMap"]["name"] += "?misspelt"
    release.cluster.api.patch(
        release.deployment, {"spec": {"template": {"spec": {"volumes": [volume]}}}}
    )
    assert "not found" in release.doctor().only("BadSchedulerFile")["message"]


def test_kube_scheduler_must_retry_a_refused_pod_within_30_seconds(release):
    for flags, reasons in [
        ([], ["problem SlowRetry"]),
        ([f"{RETRY_FLAG}=31s"], ["problem SlowRetry"]),
        ([f"{RETRY_FLAG}=5s", f"{RETRY_FLAG}=1m0s"], ["problem SlowRetry"]),
        ([f"{RETRY_FLAG}=0.5m"], []),
        ([RETRY_FLAG, "5s"], []),
    ]:
        with release.container("kube-scheduler") as scheduler:
            scheduler["args"] = [arg for arg in scheduler["args"] if RETRY_FLAG not in arg] + flags
        assert release.doctor().reasons("scheduler-settings") == reasons, flags


def test_generic_workload_must_be_off_in_musters_scheduler(release):
    for tag, gates, reasons in [
        ("v1.37.0", "GenericWorkload=true", ["problem GenericWorkloadOn"]),
        ("v1.37.0", "AllBeta=true", ["problem GenericWorkloadOn"]),
        ("v1.37.0", "AllBeta=true,GenericWorkload=false", []),
        ("v1.37.0", "AllAlpha=true", []),
        ("v1.99.0", "NodeSwap=true", ["unknown GenericWorkloadUnknown"]),
    ]:
        with release.container("kube-scheduler") as scheduler:
            scheduler["image"] = f"{objects.IMAGE}:{tag}"
            scheduler["args"].append(f"--feature-gates={gates}")
        assert release.doctor().reasons("scheduler-settings") == reasons, gates


def test_the_metrics_of_a_running_pod_outrank_its_flags(release, cluster, proxy):
    labels = release.deployment["spec"]["selector"]["matchLabels"]
    cluster.wait_running(
        [cluster.add_pod("own", on=cluster.add_node("n"), metadata={"labels": labels})]
    )
    series = 'kubernetes_feature_enabled{name="GenericWorkload",stage="BETA"} 1\n'
    proxy.answer("/pods/https:own:10259/proxy/metrics", series)
    doctor = Doctor(cluster.plane, f"--install-namespace={cluster.namespace}", proxy=proxy)

    assert doctor().reasons("scheduler-settings") == ["problem GenericWorkloadOn"]


def test_a_retired_gate_of_the_running_scheduler_is_found(cluster):
    release = Release(cluster, "kubeScheduler.extraArgs={--feature-gates=SidecarContainers=true}")

    [place] = release.doctor("--target-version=1.37").only("RetiredGate")["objects"]
    assert place.startswith(f"muster-scheduler {cluster.namespace}/")


def test_someone_elses_kube_scheduler_is_unknown_until_its_file_is_given(cluster, workspace):
    doctor = Release(cluster, *ATTACHED).doctor
    config = workspace.output([paths.MUSTER, "scheduler-config"])
    unseen = ["unknown SchedulerFlagsUnknown", "unknown GenericWorkloadUnknown"]

    def reasons_with(text):
        return doctor("--scheduler-config", "-", stdin=text).reasons("scheduler-settings")

    assert doctor().reasons("scheduler-settings") == ["unknown SchedulerFileUnknown", *unseen]
    assert reasons_with(config) == unseen
    ignorable = config.replace("ignorable: false", "ignorable: yes")
    assert reasons_with(ignorable) == ["problem Ignorable", *unseen]
