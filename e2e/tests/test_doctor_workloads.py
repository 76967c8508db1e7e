"""Doctor on what runs in the cluster: device classes, gangs and shared volumes."""

import json

import pytest

from e2e.harness import objects, owners
from e2e.harness.doctor import Doctor, pose_as, release_of

DEVICES = "resource.k8s.io/v1"


@pytest.fixture
def doctor(cluster):
    return Doctor(cluster.plane, "-n", cluster.namespace)


def add_global(cluster, api_version, kind, name, spec):
    named = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}
    return cluster.create_global(named | {"spec": spec})


# DeviceClasses


@pytest.fixture
def devices(cluster):
    if release_of(cluster.plane) < 34:
        pytest.skip(f"{DEVICES} is served from 1.34")

    class Devices:
        def add_class(self, name, *expressions):
            selectors = [{"cel": {"expression": expression}} for expression in expressions]
            add_global(cluster, DEVICES, "DeviceClass", name, {"selectors": selectors})

        def add_slice(self, driver, count):
            spec = {"driver": driver, "nodeName": "n1"}
            spec["pool"] = {"name": "n1", "generation": 1, "resourceSliceCount": 1}
            spec["devices"] = [{"name": f"d{number}"} for number in range(count)]
            add_global(cluster, DEVICES, "ResourceSlice", f"{driver}-{count}", spec)

    return Devices()


def test_a_class_is_flagged_until_its_own_driver_publishes_a_device(devices, doctor):
    devices.add_class("gpu", "true", "device.driver == 'gpu.example.com' && true")
    devices.add_slice("nic.example.com", 1)
    devices.add_slice("gpu.example.com", 0)

    finding = doctor().only("NoResourceSlices")
    assert finding["objects"] == ["gpu"]
    assert "gpu.example.com" in finding["message"]

    devices.add_slice("gpu.example.com", 2)
    assert doctor().checks["device-classes"] == "ok"


def test_a_class_without_a_driver_is_judged_only_where_that_is_certain(devices, doctor):
    devices.add_class("any")
    devices.add_class("either", "device.driver == 'a.example.com' || device.driver == 'b.io'")
    assert doctor().only("NoResourceSlices")["objects"] == ["any", "either"]

    devices.add_slice("b.io", 1)
    report = doctor()
    assert report.reasons("device-classes") == ["unknown SelectorNotUnderstood"]
    assert report.only("SelectorNotUnderstood")["objects"] == ["either"]


def test_slices_that_cannot_be_read_are_not_taken_for_none(devices, cluster, proxy):
    devices.add_class("any")
    proxy.fail("^GET .*/resourceslices", 403)

    assert Doctor(cluster.plane, proxy=proxy)().reasons("device-classes") == ["unknown CannotRead"]


# Gangs


def single_gangs(report):
    found = report.findings("partial-eviction")
    return sorted(name.partition("/")[2] for finding in found for name in finding["objects"])


def test_only_live_gangs_in_mode_single_are_open_to_partial_eviction(cluster, doctor):
    node = cluster.add_node("n")
    cluster.add_gang("whole", 2, "all")
    cluster.add_gang("alone", 1)
    cluster.add_group("empty", 2)
    cluster.add_group("basic", None)
    cluster.add_members("basic", 2, min_count=2)
    cluster.add_members("annotated-whole", 2, min_count=2, mode="all")
    cluster.add_group("whole-by-members", 2)
    cluster.add_members("whole-by-members", 2, mode="all")
    cluster.succeed(*cluster.wait_running(cluster.add_running_gang("ended", [node, node])))
    assert doctor().checks["partial-eviction"] == "ok"

    cluster.add_running_gang("unstated", [node, node])
    cluster.add_members("annotated", 2, min_count=2)
    cluster.add_group("stated", 2, "single")
    cluster.add_members("stated", 2, mode="all")
    report = doctor()
    assert single_gangs(report) == ["annotated", "stated", "unstated"]
    assert report.reasons("partial-eviction") == ["warning SingleGang"]


def test_workloads_that_are_annotated_single_are_flagged(cluster, doctor):
    owners.install_job_sets(cluster)
    cluster.start_controllers("job")
    single = {objects.DISRUPTION_MODE: "single"}
    singly = owners.template(owners.GANG | single)
    on_itself = owners.job("on-itself", 2)
    on_itself["metadata"]["annotations"] = single
    jobs = [owners.job("usual", 2), owners.job("on-pods", 2, singly), on_itself]
    jobs = list(map(cluster.create, jobs))
    for name, other in (("loose", singly), ("covered", owners.template())):
        parts = owners.replicated("a", 1, 2, singly), owners.replicated("b", 1, 1, other)
        jobs += owners.create_jobs(cluster, cluster.create(owners.job_set(name, *parts)), "a")
    owners.wait_pods(cluster, 10, *jobs)
    # A group of another kind does not speak for the Job of its name.
    cluster.add_gang("on-pods", 2, "all")

    assert single_gangs(doctor()) == ["loose-a-0", "on-itself", "on-pods"]


def test_the_installs_default_mode_counts(cluster, doctor):
    labels = {"app.kubernetes.io/name": "muster"}
    args = ["serve", "--scheduler-name", "careful", "--default-disruption-mode=all"]
    containers = [{"name": "muster", "image": objects.IMAGE, "args": args}]
    template = {"metadata": {"labels": labels}, "spec": {"containers": containers}}
    metadata = {"name": "careful", "namespace": cluster.namespace, "labels": labels}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    cluster.create_global(
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}
    )
    cluster.add_gang("covered", 2, scheduler="careful")
    cluster.add_gang("stated", 2, "single", scheduler="careful")
    cluster.add_gang("elsewhere", 2)

    assert single_gangs(doctor()) == ["elsewhere", "stated"]


def test_a_namespace_narrows_the_search_and_text_shortens_the_list(cluster):
    for number in range(7):
        cluster.add_members(f"g{number}", 1, min_count=2)
    doctor = Doctor(cluster.plane)

    assert len(single_gangs(doctor())) == len(single_gangs(doctor("-n", "default", "-A"))) == 7
    assert single_gangs(doctor("-n", "default")) == []
    assert "and 2 more" in doctor.text()
    assert f"{cluster.namespace}/g6" in doctor.text("-o", "wide")


def test_in_tree_groups_are_judged_in_the_forms_of_both_releases(cluster, proxy):
    def group(name, **spec):
        policy = {"schedulingPolicy": {"gang": {"minCount": 2}}}
        return {"metadata": {"namespace": "ml", "name": name}, "spec": policy | spec}

    groups = [
        group("object", disruptionMode={"single": {}}),
        group("word", disruptionMode="Pod"),
        group("whole-object", disruptionMode={"all": {}}),
        group("whole-word", disruptionMode="PodGroup"),
        group("child", parentCompositePodGroupName="root"),
    ]
    listing = {"name": "podgroups", "kind": "PodGroup", "namespaced": True}
    proxy.answer("^GET /apis/scheduling.k8s.io/v1beta1$", json.dumps({"resources": [listing]}))
    proxy.answer("^GET /apis/scheduling.k8s.io/v1beta1/podgroups", json.dumps({"items": groups}))

    assert single_gangs(Doctor(cluster.plane, proxy=proxy)()) == ["object", "word"]


# SELinux


def add_volume(cluster, claim, mounts_with_label=True, handle="", namespace=""):
    driver = f"{claim}.example.com" if not handle else "shared.example.com"
    if cluster.api.status_of(f"/apis/storage.k8s.io/v1/csidrivers/{driver}") == 404:
        spec = {"seLinuxMount": mounts_with_label}
        add_global(cluster, "storage.k8s.io/v1", "CSIDriver", driver, spec)
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteMany"]}
    spec["csi"] = {"driver": driver, "volumeHandle": handle or claim}
    spec["claimRef"] = {"namespace": namespace or cluster.namespace, "name": claim}
    add_global(cluster, "v1", "PersistentVolume", claim, spec)


def add_user(cluster, name, claim, context=None, own=None, namespace="", mounted=True):
    """`context` is the pod's security context, and `own` the container's SELinux options."""
    container = objects.container("main") | {"securityContext": {"seLinuxOptions": own}}
    container["volumeMounts"] = [{"name": "data", "mountPath": "/data"}] if mounted else []
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]
    spec = {"containers": [container], "volumes": volumes, "securityContext": context}
    cluster.add_pod(name, namespace=namespace, spec=spec)


def level(categories, **more):
    return {"seLinuxOptions": {"level": f"s0:{categories}", **more}}


def test_pods_that_agree_or_mount_without_a_label_are_left_alone(cluster, doctor):
    for claim in ("same", "apart", "unmounted", "unlabelled"):
        add_volume(cluster, claim)
    add_volume(cluster, "relabelled", mounts_with_label=False)
    add_user(cluster, "a", "same", level("c1"))
    add_user(cluster, "b", "same", level("c9"), own={"level": "s0:c1", "user": "system_u"})
    add_user(cluster, "c", "apart", level("c2"))
    add_user(cluster, "d", "relabelled", level("c1"))
    add_user(cluster, "e", "relabelled", level("c2"))
    add_user(cluster, "f", "unmounted", level("c1"))
    add_user(cluster, "g", "unmounted", level("c2"), mounted=False)
    add_user(cluster, "h", "unlabelled", {"seLinuxOptions": {}})
    add_user(cluster, "i", "unlabelled")

    assert doctor().checks["selinux-labels"] == "ok"


def test_different_labels_on_one_volume_become_a_problem_with_1_37(cluster, doctor):
    add_volume(cluster, "levels")
    add_user(cluster, "a", "levels", level("c1"))
    add_user(cluster, "b", "levels", level("c1"))
    add_user(cluster, "c", "levels", level("c2"))
    add_volume(cluster, "privileged")
    add_user(cluster, "d", "privileged", level("c1"))
    add_user(cluster, "e", "privileged")
    ns = cluster.namespace

    assert doctor("--target-version=1.36").reasons("selinux-labels") == ["warning SELinuxConflict"]
    finding = doctor("--target-version=1.37").only("SELinuxConflict")
    assert finding["severity"] == "problem"
    assert finding["objects"] == [
        f"levels.example.com levels: {ns}/a and 1 more with s0:c1; {ns}/c with s0:c2",
        f"privileged.example.com privileged: {ns}/d with s0:c1; {ns}/e with no mount label",
    ]


def test_the_suggested_opt_out_works_only_if_all_take_it(cluster, doctor):
    if release_of(cluster.plane) < 33:
        pytest.skip("seLinuxChangePolicy is served from 1.33")
    recursive = {"seLinuxChangePolicy": "Recursive"}
    add_volume(cluster, "data")
    add_user(cluster, "a", "data", level("c1") | recursive)
    add_user(cluster, "b", "data", level("c2") | recursive)
    assert doctor().checks["selinux-labels"] == "ok"

    add_user(cluster, "c", "data", level("c1"))
    assert doctor().reasons("selinux-labels") == ["warning SELinuxConflict"]


def test_two_claims_on_one_disk_share_it(cluster, proxy):
    pose_as(proxy, "v1.37.0")
    for name, namespace in [("c1", cluster.namespace), ("c2", cluster.add_namespace())]:
        add_volume(cluster, name, handle="disk", namespace=namespace)
        add_user(cluster, "user", name, level(name), namespace=namespace)

    report = Doctor(cluster.plane, proxy=proxy)()
    assert report.reasons("selinux-labels") == ["problem SELinuxConflict"]


def test_without_the_volumes_a_shared_claim_is_still_a_warning(cluster, proxy):
    proxy.fail("^GET /api/v1/persistentvolumes", 403)
    add_user(cluster, "a", "data", level("c1"))
    add_user(cluster, "b", "data", level("c2"))

    report = Doctor(cluster.plane, proxy=proxy)("--target-version=1.37")
    assert report.reasons("selinux-labels") == ["warning SELinuxConflict", "unknown CannotRead"]
