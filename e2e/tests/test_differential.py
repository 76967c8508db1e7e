"""Muster finds feasible just the nodes that the real kube-scheduler offers to its extender."""

import os
from collections import Counter

import pytest
import yaml

from e2e.differential import judges, scene
from e2e.differential.dice import Dice
from e2e.differential.slips import slips_for
from e2e.differential.stage import Stage
from e2e.harness.objects import name_of

pytestmark = pytest.mark.core

MOST_FURTHER_SEEDS = 4
# kube-scheduler misreads this from 1.34: github.com/kubernetes/kubernetes/issues/141526.
MISREAD = "a namespaceSelector that only excludes"


class Coverage:
    """For each step: how often it changed kube-scheduler's answer, and how often it left a node.

    Where Muster only guesses, that is no test of a step that it should be able to predict."""

    def __init__(self, topics):
        self.guessed = {step for topic in topics for step in topic.guessed}
        self.steps, self.dropped, self.causes = set(), set(), set()
        self.changed, self.passed = Counter(), Counter()
        self.pairs = self.guesses = 0

    def note(self, step, before, after, shape):
        self.steps.add(step)
        if step in self.guessed or not shape["unchecked"]:
            self.changed[step] += before != after
            self.passed[step] += bool(after)

    def untested(self):
        return {s for s in self.steps - self.dropped if not (self.changed[s] and self.passed[s])}

    def add_round(self, steps, offers, shapes):
        self.pairs += len(offers)
        self.guesses += sum(bool(shapes[name]["unchecked"]) for name in offers)
        self.causes |= {cause["cause"] for name in offers for cause in shapes[name]["causes"]}
        for step in steps:
            before, after = name_of(step.before), name_of(step.after)
            if {before, after} <= offers.keys():
                self.note(step.name, offers[before], offers[after], shapes[after])


def was_stored(step):
    """An older API server drops the fields that it does not know."""
    before, after = ((p["spec"], p["metadata"].get("labels")) for p in (step.before, step.after))
    return before != after


def disagreement(stage, probe, offered, shape):
    """For what it says that it has not checked, Muster may only be too hopeful."""
    feasible = set(shape["feasibleNodes"])
    is_counted = shape["fit"] == bool(feasible)
    slips = slips_for(stage, probe)
    missed, hoped_for = offered - feasible - slips.offered, feasible - offered - slips.refused
    if is_counted and not missed and (shape["unchecked"] or not hoped_for):
        return None
    why = {node: cause["message"] for cause in shape["causes"] for node in cause["nodeNames"]}
    return {
        "only kube-scheduler accepts": {node: why[node] for node in missed},
        "only Muster accepts": sorted(hoped_for),
        "Muster places": shape["fit"],
        "pod": {key: probe["metadata"].get(key) for key in ("namespace", "name", "labels")},
        "spec": probe["spec"],
        "claims": stage.drafts_of(probe),
    }


def compare(rig, topics, seed, coverage, wanted):
    dice = Dice(seed)
    with Stage(rig) as stage:
        steps, names = scene.set_up(dice, stage, topics, wanted)
        coverage.steps |= names
        stored = {step.name for step in steps if was_stored(step)}
        coverage.dropped |= {step.name for step in steps} - stored
        judges.add_lowest_class(stage)
        probes = {name_of(probe): probe for probe in stage.probes}
        earlier = {}
        for change in scene.states(dice, stage, topics):
            offers, shapes = judges.ask_kube_scheduler(rig, stage), judges.ask_muster(rig, stage)
            for name, shape in shapes.items():
                if MISREAD in shape["unchecked"]:
                    shape["unchecked"].remove(MISREAD)
                    if stage.minor_version >= 34:
                        del offers[name]
            found = (disagreement(stage, probes[n], offers[n], shapes[n]) for n in offers)
            if faults := sorted(filter(None, found), key=lambda fault: len(str(fault))):
                where = f"seed {seed}, {change or 'at first'}"
                pytest.fail(f"{where}: {len(faults)} differ, such as\n{yaml.safe_dump(faults[0])}")
            coverage.add_round(steps, offers, shapes)
            for name in earlier if change else ():
                coverage.note(change, earlier[name], offers[name], shapes[name])
            earlier = offers
            if wanted and not coverage.untested():
                break


def compare_seeds(rig, topics, usual):
    first, _, last = os.environ.get("MUSTER_SEEDS", usual).partition("-")
    seeds = range(int(first), int(last or first) + 1)
    rig.scheduler.kill()
    coverage = Coverage(topics)
    for seed in seeds:
        compare(rig, topics, seed, coverage, wanted=set())
    for seed in range(seeds.stop, seeds.stop + MOST_FURTHER_SEEDS):
        if coverage.untested():
            compare(rig, topics, seed, coverage, wanted=coverage.untested())

    print(f"{coverage.pairs} pairs, of which Muster guesses at {coverage.guesses}")
    for step in sorted(coverage.steps):
        print(
            f"{step}: mattered in {coverage.changed[step]}, left a node in {coverage.passed[step]}"
        )
    assert coverage.causes == {cause for topic in topics for cause in topic.causes}
    assert coverage.untested() == set()


def test_muster_and_kube_scheduler_find_the_same_nodes_feasible(rig):
    compare_seeds(rig, scene.WITHOUT_DEVICES, usual="1-2")


def test_they_agree_about_devices(device_rig):
    device_rig.kill_controllers()
    compare_seeds(device_rig, scene.DEVICES, usual="1")
