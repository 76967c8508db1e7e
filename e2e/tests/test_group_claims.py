"""The claims that a PodGroup has made for its members, and `muster fit` with devices."""

import json

import pytest

from e2e.harness import devices, objects
from e2e.harness.allocations import claims_in
from e2e.harness.asking import Asker, job
from e2e.harness.devices import at_least, cards, claiming, request, template
from e2e.harness.objects import name_of, uid_of

pytestmark = pytest.mark.devices

ENTRY = {"name": "card", "resourceClaimTemplateName": "one"}
SHARING = {"resourceClaims": [{"name": "card", "resourceClaimName": "a-card"}]}


def claims(cluster):
    return {name_of(c): c for c in cluster.api.get(claims_in(cluster.namespace))["items"]}


def test_group_gets_one_claim_that_keeps_members_on_a_node_and_goes_with_it(cluster):
    devices.add_nodes(cluster, 3, cards(1), gpu=2)
    labelled = template("one", request())
    labelled["spec"]["metadata"] = {"labels": {"team": "vision"}}
    cluster.create(labelled)
    cluster.start()
    group = cluster.add_group("a", 3, resourceClaims=[ENTRY])
    members = cluster.add_members("a", 3, gpu=1, spec=SHARING)
    cluster.wait_status("a", "Waiting", "2 of 3 fit")

    devices.add_nodes(cluster, 1, cards(1), "large", gpu=3)
    assert set(cluster.wait_bound(members)) == {"large1"}
    status = cluster.wait_status("a", "Running")["status"]
    assert status["resourceClaimStatuses"] == [{"name": "card", "resourceClaimName": "a-card"}]
    assert "no member shares" not in status["message"]
    (made,) = claims(cluster).values()
    assert made["metadata"]["labels"] == {"team": "vision"}
    assert made["metadata"]["annotations"] == {"resource.kubernetes.io/pod-claim-name": "card"}
    assert [owner["uid"] for owner in made["metadata"]["ownerReferences"]] == [uid_of(group)]

    cluster.succeed(*members)
    cluster.api.delete(group)
    cluster.wait(lambda: not claims(cluster), "the claim to go with its group")


def test_group_waits_for_its_template_and_never_uses_a_strangers_claim(cluster):
    devices.add_nodes(cluster, 1, cards(1))
    stranger = cluster.create(devices.claim("a-card", request()))
    cluster.start()
    cluster.add_group("a", 2, resourceClaims=[ENTRY])
    members = cluster.add_members("a", 2, spec=SHARING)
    cluster.wait_status("a", "Gathering", "a-card exists, and was not made for this group")

    cluster.api.delete(stranger)
    cluster.wait_status("a", "Gathering", "ResourceClaimTemplate one does not exist")

    cluster.create(template("one", request()))
    cluster.wait_bound(members)


def test_members_that_repeat_the_template_are_told_how_to_share(cluster):
    devices.add_nodes(cluster, 1, cards(2))
    cluster.create(template("one", request()))
    cluster.start()
    cluster.add_group("a", 2, resourceClaims=[ENTRY])
    cluster.wait_bound(cluster.add_members("a", 2, spec={"resourceClaims": [ENTRY]}))
    cluster.wait_status(
        "a", "Running", "no member shares claim card, which takes resourceClaimName"
    )


def test_gang_of_more_than_256_consumers_says_so_and_holds_nothing(cluster):
    devices.add_nodes(cluster, 3, [])
    cluster.create_global(devices.resource_slice("fabric", cards(1), allNodes=True))
    cluster.create(template("one", request()))
    cluster.start()
    cluster.add_group("a", 257, resourceClaims=[ENTRY])
    cluster.add_members("a", 257, spec=SHARING)
    cluster.wait_status("a", "Waiting", "a-card can be reserved for at most 256 pods")
    assert "allocation" not in claims(cluster)["a-card"]["status"]


def test_fit_counts_the_devices_of_templates_in_the_manifests_and_in_the_cluster(cluster):
    devices.add_nodes(cluster, 2, cards(2, "40Gi"), "small")
    devices.add_nodes(cluster, 1, cards(2, "80Gi"), "large")
    ask = Asker(cluster)
    large = template("large", request(1, at_least("80Gi")))

    item = ask.fit(large, job("a", 2, spec=claiming(large)))
    assert {place["node"] for place in item["placements"]} == {"large1"}
    refused = ask.run("fit", "-f", "-", stdin=json.dumps(job("a", 2, spec=claiming(large))))
    assert "ResourceClaimTemplate large: it is neither in the manifests nor" in refused.stderr

    cluster.create(large)
    item = ask.fit(job("a", 3, spec=claiming(large)))
    assert "2 of 3 fit: too few devices are free for request gpu" in item["message"]
    assert not claims(cluster)


def test_fit_shares_the_claim_of_a_group_and_one_in_the_manifests(cluster):
    devices.add_nodes(cluster, 2, cards(1), gpu=2)
    ask = Asker(cluster)
    one = template("one", request())
    for size, outlook in (2, "Starts"), (3, "Waits"):
        pods = job("a", size, gpu=1, spec=SHARING)
        group = objects.pod_group("a", size, resourceClaims=[ENTRY])
        assert ask.fit(one, group, pods)["outlook"] == outlook
        assert ask.fit(devices.claim("a-card", request()), pods)["outlook"] == outlook
