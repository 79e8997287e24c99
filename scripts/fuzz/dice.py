"""The choices that make a kernel. Each has a name, and zero is its plainest answer.

So a failing kernel shrinks by forgetting choices, whatever they are about, and what is left is still valid.
"""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

T = TypeVar("T")
Path = tuple[str, ...]
Choices = dict[Path, int]


@dataclass(frozen=True)
class Dice:
    choices: Choices
    seed: int | None = None  # without one, a choice that was not recorded is zero
    path: Path = ()

    def __truediv__(self, name: object) -> "Dice":
        return replace(self, path=(*self.path, str(name)))

    def roll(self, name: str, weights: Sequence[float]) -> int:
        path = (*self.path, name)
        if self.seed is not None:
            if rolled := random.Random(f"{self.seed} {path}").choices(range(len(weights)), weights)[0]:
                self.choices[path] = rolled
        return self.choices.get(path, 0) % len(weights)

    def below(self, name: str, end: int) -> int:
        return self.roll(name, [1] * end)

    def chance(self, name: str, share: float) -> bool:
        return bool(self.roll(name, [1 - share, share]))

    def pick(self, name: str, options: Sequence[T]) -> T:
        return options[self.below(name, len(options))]

    def weigh(self, name: str, options: Mapping[T, float]) -> T:
        return list(options)[self.roll(name, list(options.values()))]

    def shuffled(self, name: str, items: Sequence[T]) -> list[T]:
        rest = list(items)
        return [rest.pop(self.below(f"{name}{place}", len(rest))) for place in range(len(items))]


def shrink(choices: Choices, still_fails: Callable[[Choices], bool]) -> Choices:
    """Forgets whole families of choices, the largest first, until none can go."""
    while True:
        before = choices
        for family in sorted(
            {path[:end] for path in choices for end in range(1, len(path) + 1)}, key=by_depth
        ):
            fewer = {path: value for path, value in choices.items() if path[: len(family)] != family}
            if len(fewer) < len(choices) and still_fails(fewer):
                choices = fewer
        if choices == before:
            return choices


def by_depth(path: Path) -> tuple[int, Path]:
    return len(path), path
