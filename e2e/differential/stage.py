"""One random cluster's objects. No kubelet and no controller touches them."""

import contextlib
import itertools
from collections import defaultdict
from typing import Self

from e2e.harness.api import Api, ApiError, Object, collection_path
from e2e.harness.cluster import Rig
from e2e.harness.objects import name_of
from e2e.harness.view import PODS
from e2e.harness.waiting import wait_for


class Stage:
    def __init__(self, rig: Rig) -> None:
        self.api: Api = rig.plane.api
        self.minor_version = int(rig.plane.version().split(".")[1])
        self.nodes: list[Object] = []
        self.residents: list[Object] = []  # pods on nodes
        self.probes: list[Object] = []  # pending pods
        self.owners: list[Object] = []  # probes for which objects were made
        self.added: defaultdict[str, list[Object]] = defaultdict(list)  # by kind
        self.drafts: dict[str, Object] = {}  # for the claims that pods may name, by name
        self._collections: set[str] = set()
        self._cleanup = contextlib.ExitStack()
        self._serial = itertools.count()
        self.namespaces = [next(rig.namespaces) for _ in range(3)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def global_name(self, word: str) -> str:
        """For an object outside the namespaces."""
        return f"{self.namespaces[0]}-{word}"

    def new_name(self, word: str) -> str:
        return f"{word}-{next(self._serial)}"

    def add(self, obj: Object) -> Object:
        """Creates it with its status. Admission learns of classes late, so a 403 is retried."""
        stored = wait_for(lambda: self._create_unless_forbidden(obj), f"{obj} to be admitted")
        self.added[obj["kind"]].append(stored)
        collection = collection_path(obj)
        if "namespace" in obj["metadata"]:
            if collection not in self._collections:
                self._cleanup.callback(self.api.delete_all, collection)
        elif obj["kind"] != "Namespace":  # no controller would finish that
            self._cleanup.callback(self.api.delete, stored)
        self._collections.add(collection)
        if "finalizers" in obj["metadata"]:
            self._cleanup.callback(self.api.patch, stored, {"metadata": {"finalizers": None}})
        if "status" in obj and obj["kind"] != "Node":
            return self.set_status(stored, obj["status"])
        return stored

    def set_status(self, obj: Object, status: Object) -> Object:
        return self.api.patch(obj, {"status": status}, "status")

    def node_names(self) -> list[str]:
        return list(map(name_of, self.nodes))

    def drafts_of(self, pod: Object) -> list[Object]:
        names = (name for entry in pod["spec"].get("resourceClaims", []) for name in entry.values())
        return [self.drafts[name] for name in names if name in self.drafts]

    def wait_cached(self, latest_pod: Object) -> None:
        """A starting kube-scheduler lists from the API server's caches, which may be behind."""
        cached = f"{PODS}?resourceVersion=0&fieldSelector=metadata.name%3D{name_of(latest_pod)}"
        wait_for(lambda: self.api.items(cached), "the cache of pods to catch up")
        for collection in self._collections:
            if not collection.endswith("/pods"):
                self._wait_cached(collection)

    def _wait_cached(self, collection: str) -> None:
        def versions(query: str) -> set[str]:
            return {o["metadata"]["resourceVersion"] for o in self.api.items(collection + query)}

        wait_for(lambda: versions("?resourceVersion=0") == versions(""), f"{collection} in cache")

    def _create_unless_forbidden(self, obj: Object) -> Object | None:
        try:
            return self.api.create(obj)
        except ApiError as error:
            if error.status != 403:
                raise
        return None
