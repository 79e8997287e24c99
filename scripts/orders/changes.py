"""Makes orders out of the usual one, a change at a time."""

import itertools
import random
from collections.abc import Iterator
from typing import NamedTuple

from .rules import Order, Rules, Step

REWRITES = ["skip", "hoist", "divide", "fuse"]
VALUES = {
    "tile": ["64:128:64", "128:64:64", "128:128:64", "128:128:128", "192:128:128", "256:128:64"],
    "consumers": ["1", "2"],
    "specialize": ["0"],
    "stream": ["1"],
    "without": [*REWRITES, "exp2", "share", "lazy"],
    "rewrites": [":".join(pair) for pair in itertools.permutations(REWRITES, 2)],
    "cluster": ["1", "4"],
    "persistent": ["0"],
    "depth": ["1", "2", "3", "4"],
    "mma_depth": ["1", "3"],
    "overlap": ["0"],
    "pingpong": ["0"],
}
# Passes of LLVM that would break a kernel, and so must be refused.
UNSAFE = ["reg2mem", "deadargelim", "ipsccp", "structurizecfg", "mergereturn", "inline", "default<O2>"]

LEGAL_KINDS = {"drop": 1, "move": 2, "shuffle": 1, "set": 2, "add": 4}  # with their weights
WILD_KINDS = ["drop", "move", "move", "set anywhere", "add", "add unsafe", "repeat"]
MOST_CHANGES, MOST_ATTEMPTS = 16, 100


class Variation(NamedTuple):
    label: str
    order: Order


def short(step: Step) -> str:
    return step.name.removeprefix("tawa-")


def without(order: Order, index: int) -> Order:
    return order[:index] + order[index + 1 :]


def inserted(order: Order, step: Step, index: int) -> Variation:
    place = f"before {short(order[index])}" if index < len(order) else "last"
    return Variation(f"{short(step)} {place}", (*order[:index], step, *order[index:]))


def dropped(order: Order, index: int) -> Variation:
    return Variation(f"no {short(order[index])}", without(order, index))


def moved(order: Order, index: int, to: int) -> Variation:
    return inserted(without(order, index), order[index], to)


def given(order: Order, index: int, name: str, value: str) -> Variation:
    changed = (*order[:index], order[index].given(name, value), *order[index + 1 :])
    return Variation(f"{short(order[index])}<{name}={value}>", changed)


def settings(rules: Rules, order: Order) -> Iterator[Variation]:
    """tawa-tile takes every clause, but gets only those that no later pass does."""
    later = {name for row in rules.rows if row.name != "tawa-tile" for name in row.takes}
    for index, step in enumerate(order):
        for name in rules.row(step.name).takes:
            if step.name != "tawa-tile" or name not in later:
                yield from (given(order, index, name, value) for value in VALUES.get(name, []))


def neighbours(rules: Rules, order: Order) -> list[Variation]:
    """Every legal order one change away. One of LLVM's passes goes only at the end of each safe stretch."""
    places, names = range(len(order)), [step.name for step in order]
    all = [dropped(order, index) for index in places]
    all += settings(rules, order)
    by_distance = sorted(itertools.permutations(places, 2), key=lambda pair: abs(pair[0] - pair[1]))
    all += [moved(order, index, to) for index, to in by_distance if names[index] not in rules.needless]
    for row in rules.rows:
        if row.kind == "LLVM":
            all.append(
                inserted(order, Step(row.name), min(map(names.index, row.precedes), default=len(order)))
            )
    first_labels = {each.order: each for each in reversed(all) if each.order != order}
    return [each for each in all if first_labels.get(each.order) == each and rules.allow(each.order)]


def any_change(rules: Rules, order: Order, kind: str, dice: random.Random) -> Order:
    """It may well be illegal."""
    index = dice.choice([at for at, step in enumerate(order) if step.name not in rules.needless])
    if kind == "shuffle":
        slots = [at for at, step in enumerate(order) if "tawa-allocate" in rules.row(step.name).precedes]
        sources = dict(zip(slots, dice.sample(slots, len(slots)), strict=True))
        return tuple(order[sources.get(at, at)] for at in range(len(order)))
    if kind == "drop":
        return without(order, index)
    if kind == "move":
        return moved(order, index, dice.randrange(len(order))).order
    if kind == "set":
        return dice.choice(list(settings(rules, order))).order
    if kind == "set anywhere":
        name = dice.choice(list(VALUES))
        ours = [at for at, step in enumerate(order) if step.name.startswith("tawa-")]
        return given(order, dice.choice(ours), name, dice.choice(VALUES[name])).order
    names = {"add": rules.named("LLVM"), "add unsafe": UNSAFE, "repeat": [order[index].name]}[kind]
    return inserted(order, Step(dice.choice(names)), dice.randrange(len(order) + 1)).order


def sample(rules: Rules, order: Order, seed: int, wild_share: float) -> Variation:
    """Several legal changes, and then perhaps one that heeds no rule."""
    dice = random.Random(seed)
    for kind in dice.choices(list(LEGAL_KINDS), list(LEGAL_KINDS.values()), k=dice.randint(3, MOST_CHANGES)):
        attempts = (any_change(rules, order, kind, dice) for _ in range(MOST_ATTEMPTS))
        order = next((other for other in attempts if other != order and rules.allow(other)), order)
    if dice.random() < wild_share:
        order = any_change(rules, order, dice.choice(WILD_KINDS), dice)
    return Variation(f"seed {seed}", order)
