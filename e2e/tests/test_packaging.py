"""The image, the source archive and `make install`."""

import os
import shutil
import subprocess

import pytest

from e2e.harness import containers, paths
from e2e.harness.workspace import LOOPBACK

VERSION = subprocess.check_output([paths.MUSTER, "version"], text=True).split()[1]


def make(folder, *arguments):
    """Unoptimised, to be quick. Nothing is inherited from the make that runs the tests."""
    command = ["make", "-s", "-j2", "-C", folder, "CFLAGS=-O0 -U_FORTIFY_SOURCE", *arguments]
    subprocess.run(command, env={"PATH": os.environ["PATH"]}, check=True)


def assert_starts_a_gang(cluster):
    cluster.muster.wait_ready()
    cluster.start_scheduler()
    cluster.add_nodes(2, gpu=8)
    cluster.wait_bound(cluster.add_gang("a", 2, gpu=8))


@pytest.mark.skipif(paths.is_sanitized(), reason="the image would hold the sanitizers too")
def test_image_is_small_reproducible_and_holds_one_program(workspace):
    archive = containers.pack_muster(workspace)
    image = containers.unpack(workspace, archive)

    assert archive.stat().st_size < 15 * 2**20
    assert archive.read_bytes() == containers.pack_muster(workspace).read_bytes()
    assert [file.name for file in image.root.glob("**/*bin/*")] == ["muster"]
    assert image.user != 0
    if shutil.which("dpkg-query"):
        assert "Version: " in (image.root / "var/lib/dpkg/status.d/libc6").read_text()
        assert (image.root / "usr/share/doc/libc6/copyright").is_file()


def test_image_finds_the_api_server_by_name_and_starts_a_gang(cluster, workspace, image):
    root = shutil.copytree(image.root, workspace.new_path("root"))
    server = {
        "server": f"https://api.test:{cluster.plane.port}",
        "tls-server-name": LOOPBACK,
        "certificate-authority": "/etc/ca.crt",
    }
    files = {
        "hosts": f"{LOOPBACK} api.test\n",
        "ca.crt": cluster.plane.authority.certificate.read_text(),
        "kubeconfig": cluster.plane.kubeconfig(
            {"token": cluster.plane.token()}, server
        ).read_text(),
    }
    containers.write_files(root / "etc", files)

    _, *arguments = cluster.muster.serve_command("--kubeconfig", "/etc/kubeconfig")
    cluster.muster.launch(
        containers.confined(root, image.user, "m", [image.entrypoint, *arguments])
    )
    assert_starts_a_gang(cluster)


def from_tarball(folder):
    make(paths.ROOT, "dist", f"BUILD={folder}")
    archive = folder / f"muster-{VERSION}.tar.gz"
    subprocess.run(["tar", "-xzf", archive, "-C", folder], check=True)
    sources = folder / f"muster-{VERSION}"
    # With no git to ask, it must find the same files.
    make(sources, "dist")
    assert (sources / "build" / archive.name).read_bytes() == archive.read_bytes()
    return sources


def from_clone(folder):
    if not (paths.ROOT / ".git").exists():
        pytest.skip("these sources are not a git checkout")
    subprocess.run(["git", "clone", "-q", paths.ROOT, folder / "clone"], check=True)
    return folder / "clone"


@pytest.mark.parametrize("obtain", [from_tarball, from_clone])
def test_fresh_sources_give_an_installed_muster_that_starts_a_gang(
    cluster, workspace, tmp_path, obtain
):
    sources, where = obtain(tmp_path), [f"DESTDIR={tmp_path}/a stage", "PREFIX=/opt"]
    programs = tmp_path / "a stage/opt/bin"
    make(sources, "install", "image", *where)
    assert containers.unpack(workspace, sources / f"build/muster-{VERSION}.oci.tar").root.is_dir()
    workspace.output([paths.helm(), "lint", sources / paths.CHART.relative_to(paths.ROOT)])
    moved = sources.rename(tmp_path / "moved")

    kubectl = ["env", f"PATH={programs}", paths.kubernetes_program("kubectl")]
    assert workspace.output([*kubectl, "muster", "version"]) == f"muster {VERSION}\n"
    _, *arguments = cluster.muster.serve_command("--kubeconfig", cluster.kubeconfig())
    cluster.muster.launch([programs / "muster", *arguments])
    assert_starts_a_gang(cluster)

    make(moved, "uninstall", *where)
    assert list(programs.iterdir()) == []
