"""kube-scheduler refuses a planned node for a reason that Muster does not model."""

import pytest

from e2e.harness import objects
from e2e.harness.objects import away_from_group
from e2e.harness.storage import add_bound_claim, mounting, reaching

pytestmark = pytest.mark.core


def test_members_that_repel_each_other_are_spread(cluster):
    nodes = cluster.add_nodes(4, gpu=8)
    cluster.start()

    members = cluster.add_gang("a", 4, gpu=1, spec=away_from_group("a"))
    assert sorted(cluster.wait_bound(members)) == nodes


def test_members_that_repel_each_other_hold_nothing_while_nodes_are_too_few(cluster):
    cluster.add_nodes(2, gpu=8)
    # No call comes for the member that fits nowhere, so only this deadline tells Muster.
    cluster.start("--placement-timeout", "2s")
    members = cluster.add_gang("a", 3, gpu=1, spec=away_from_group("a"))
    cluster.wait_status("a", "Waiting")

    others = cluster.add_gang("b", 2, gpu=8)
    cluster.wait_bound(others)
    assert cluster.bound(members) == []

    cluster.succeed(*others)
    cluster.add_node("n3", gpu=8)
    assert sorted(cluster.wait_bound(members)) == ["n1", "n2", "n3"]


def test_gang_avoids_the_node_of_a_pod_that_repels_it(cluster):
    cluster.add_node("tightest", gpu=2)
    cluster.add_node("roomy", gpu=8)
    cluster.add_pod("hermit", on="tightest", spec=away_from_group("a"))
    cluster.start()

    assert cluster.wait_bound(cluster.add_gang("a", 2, gpu=1)) == ["roomy", "roomy"]


def test_gang_follows_its_volume(cluster):
    cluster.add_nodes(6, prefix="small", gpu=4)
    with_volume = cluster.add_nodes(2, prefix="large", gpu=8)
    add_bound_claim(cluster, "data", **reaching(*with_volume))
    cluster.start()

    members = cluster.add_gang("a", 4, gpu=4, spec=mounting("data"))
    assert sorted(set(cluster.wait_bound(members))) == with_volume


def test_gang_stays_within_the_affinity_that_its_profile_adds(cluster):
    cluster.add_nodes(6, prefix="small", gpu=4)
    pool = cluster.add_nodes(2, prefix="pool", gpu=8, labels={"pool": "training"})
    cluster.start(
        config=cluster.rig.config_with_affinity(objects.node_selector("pool", "training"))
    )

    assert sorted(set(cluster.wait_bound(cluster.add_gang("a", 4, gpu=4)))) == pool


def test_gang_with_a_missing_claim_lets_others_use_the_room_and_starts_when_it_exists(cluster):
    nodes = cluster.add_nodes(2, gpu=8)
    cluster.start("--placement-timeout", "2s")
    cluster.add_group("a", 2)
    members = [
        cluster.add_pod("plain", group="a", gpu=8),
        cluster.add_pod("reader", group="a", gpu=8, spec=mounting("data")),
    ]
    cluster.wait_unschedulable(members[1:], "persistentvolumeclaim")

    others = cluster.add_gang("b", 2, gpu=8)
    cluster.wait_bound(others)
    assert cluster.bound(members) == []

    add_bound_claim(cluster, "data", **reaching(*nodes))
    cluster.succeed(*others)
    cluster.wait_bound(members)
