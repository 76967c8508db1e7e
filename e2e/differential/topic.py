"""What one generator contributes. Each step has a name, by which its effect is accounted for."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from e2e.differential.dice import Dice
from e2e.differential.stage import Stage
from e2e.harness.api import Object

# Changes a pod that is yet to be created, step by step, and yields after each.
Constraint = Callable[[Dice, Stage, Object], Iterator[str]]


@dataclass(frozen=True)
class Topic:
    # Those of `muster explain` that it must bring about.
    causes: Sequence[str]
    constraints: Sequence[Constraint]
    # The steps whose effect Muster does not claim to predict.
    guessed: Collection[str] = ()
    # Changes a node, or a pod that is on one, before it is created.
    dress_node: Callable[[Dice, Object], None] | None = None
    dress_resident: Callable[[Dice, Stage, Object], None] | None = None
    # Adds objects: before the pods exist, and after.
    prepare: Callable[[Dice, Stage], None] | None = None
    complete: Callable[[Dice, Stage], None] | None = None
    # Changes the finished cluster, step by step, and yields after each.
    disturb: Callable[[Dice, Stage], Iterator[str]] | None = None
