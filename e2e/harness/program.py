"""How the demo, the benchmarks and the fault run read their flags, and how they end."""

import argparse
import subprocess
import sys
from collections.abc import Callable
from typing import NoReturn

from e2e.harness.api import ApiError


def command_line(module: str, description: str) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        prog=f"python3 -m {module}",
        description=description,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )


def count(text: str) -> int:
    """A type for a flag."""
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def run(name: str, main: Callable[[], None]) -> NoReturn:
    """Exits with 0, with 130 after Ctrl-C, or with 1 and the reason for a failure."""
    try:
        main()
    except KeyboardInterrupt:
        print(f"\n{name}: interrupted; all that it started is gone", file=sys.stderr)
        sys.exit(130)
    except (AssertionError, ApiError, OSError, subprocess.SubprocessError) as failure:
        sys.exit(f"{name} failed: {failure}")
    sys.exit(0)
