"""Where the project's files and the programs under test are."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy"
CHART = DEPLOY / "helm" / "muster"
MANIFESTS = DEPLOY / "manifests"
EXAMPLES = DEPLOY / "examples"
DATA = ROOT / "e2e" / "data"
SETUP = ROOT / "e2e" / "setup"
MUSTER = Path(os.environ.get("MUSTER_BINARY", ROOT / "build" / "muster"))


@functools.cache
def is_sanitized() -> bool:
    """Such a Muster keeps freed memory, so its size says nothing."""
    return b"__asan_init" in MUSTER.read_bytes()


@functools.cache
def _search_path(script: str) -> str:
    return subprocess.check_output([SETUP / script], text=True).strip()


def _program(name: str, script: str) -> Path:
    found = shutil.which(name, path=_search_path(script))
    if not found:
        raise FileNotFoundError(f"{name} is not in {_search_path(script)}")
    return Path(found)


def kubernetes_program(name: str) -> Path:
    return _program(name, "kubernetes.sh")


def helm() -> Path:
    return _program("helm", "helm.sh")


def prometheus() -> Path:
    return _program("prometheus", "prometheus.sh")


def promtool() -> Path:
    return _program("promtool", "prometheus.sh")
