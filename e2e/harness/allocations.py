"""Reading ResourceClaims, to tell whose devices they hold."""

from e2e.harness.api import Api, Object
from e2e.harness.objects import has_ended, name_of, node_of, uid_of
from e2e.harness.view import PODS

DEVICE_API = "/apis/resource.k8s.io/v1"
CLAIMS = f"{DEVICE_API}/resourceclaims"


def claims_in(namespace: str, resource: str = "resourceclaims") -> str:
    return f"{DEVICE_API}/namespaces/{namespace}/{resource}"


def results_of(claim: Object) -> list[Object]:
    """One for each allocated device."""
    return list(claim["status"].get("allocation", {}).get("devices", {}).get("results", []))


def is_allocated(claim: Object) -> bool:
    return "allocation" in claim["status"]


def consumers_of(claim: Object) -> list[Object]:
    return list(claim["status"].get("reservedFor", []))


def claim_names(pod: Object) -> list[str]:
    """An empty name stands for a claim that has yet to be made from its template."""
    status = pod["status"]
    made = {s["name"]: s.get("resourceClaimName") for s in status.get("resourceClaimStatuses", [])}
    names = [
        entry.get("resourceClaimName") or made.get(entry["name"], "")
        for entry in pod["spec"].get("resourceClaims", [])
    ]
    names.append(status.get("extendedResourceClaimStatus", {}).get("resourceClaimName"))
    return [name for name in names if name is not None]


def claims_of(api: Api, pod: Object) -> list[Object]:
    """Those that existed when the pod was as given."""
    then = f"resourceVersion={pod['metadata']['resourceVersion']}&resourceVersionMatch=Exact"
    listed = api.items(f"{claims_in(pod['metadata']['namespace'])}?{then}")
    return [claim for claim in listed if name_of(claim) in claim_names(pod)]


def unready_claims(api: Api, pod: Object) -> list[str]:
    """The claims that were not allocated and reserved for the pod when it was as given."""
    if not claim_names(pod):
        return []
    ready = [
        name_of(claim)
        for claim in claims_of(api, pod)
        if is_allocated(claim) and uid_of(pod) in [user["uid"] for user in consumers_of(claim)]
    ]
    return [name for name in claim_names(pod) if name not in ready]


def stranded_claims(api: Api) -> list[str]:
    """The allocated claims that no running pod, and no consumer of another kind, has reserved."""
    allocated = list(filter(is_allocated, api.items(CLAIMS)))
    pods = api.items(PODS) if allocated else []
    running = {uid_of(pod) for pod in pods if node_of(pod) and not has_ended(pod)}
    return [
        name_of(claim)
        for claim in allocated
        if not any(c["resource"] != "pods" or c["uid"] in running for c in consumers_of(claim))
    ]
