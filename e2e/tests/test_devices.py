"""Gangs whose pods ask for devices through Dynamic Resource Allocation."""

import pytest

from e2e.harness import devices
from e2e.harness.devices import asking, cards, request

pytestmark = pytest.mark.devices


def test_gang_starts_with_its_devices(cluster):
    devices.add_nodes(cluster, 2, cards(2))
    cluster.start()
    members = cluster.add_gang("a", 2, spec=asking(cluster, "two", request(2)))

    assert sorted(cluster.wait_bound(members)) == ["n1", "n2"]
