import pytest

from e2e.harness import containers, devices, objects
from e2e.harness.cluster import Cluster, Rig
from e2e.harness.topology import MORE_THAN_A_SAMPLE
from e2e.harness.workspace import Workspace


@pytest.fixture(scope="session")
def workspace():
    with Workspace() as workspace:
        yield workspace


@pytest.fixture(scope="session")
def rig(workspace):
    return Rig(workspace)


@pytest.fixture(scope="session")
def device_rig(workspace):
    if not devices.are_served(workspace):
        pytest.skip(f"this Kubernetes does not serve {devices.VERSION}")
    return devices.DeviceRig(workspace)


@pytest.fixture(scope="session")
def image(workspace):
    """Muster's image, unpacked, for a test that runs it."""
    if not containers.are_possible(workspace):
        pytest.skip("this machine allows no private mount namespace")
    return containers.unpack(workspace, containers.pack_muster(workspace))


@pytest.fixture(scope="module", params=[0, MORE_THAN_A_SAMPLE], ids=["small", "large"])
def decoys(request, rig):
    """Runs a whole module again among free nodes that are in no rack or zone.

    They fill kube-scheduler's sample, and are of no use to a group that requires a topology.
    """
    with rig.standing(objects.node(f"decoy{number}", gpu=8) for number in range(request.param)):
        yield


@pytest.fixture
def cluster(request):
    """For a test marked `devices`, it has all of DRA, its controllers and a class of GPUs."""
    has_devices = request.node.get_closest_marker("devices")
    with Cluster(request.getfixturevalue("device_rig" if has_devices else "rig")) as cluster:
        if has_devices:
            cluster.rig.run_controllers()
            cluster.create_global(devices.device_class())
        yield cluster


@pytest.fixture
def proxy(cluster):
    return cluster.new_proxy()


@pytest.hookimpl(hookwrapper=True)
def pytest_pyfunc_call(pyfuncitem):
    """Makes the closing checks part of every test that has a cluster, and explains a failure."""
    cluster = pyfuncitem.funcargs.get("cluster")
    test = pyfuncitem.obj

    def checked(**arguments):
        try:
            test(**arguments)
            cluster.check_at_rest()
        except Exception:
            for run in cluster.muster.runs:
                print(f"--- {run.log_path.name}\n{run.log_tail()}")
            raise

    if cluster:
        pyfuncitem.obj = checked
    yield
    pyfuncitem.obj = test
