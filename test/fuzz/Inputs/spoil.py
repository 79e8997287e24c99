import sys
from dataclasses import replace
from pathlib import Path

from scripts.fuzz.dice import Dice, shrink
from scripts.fuzz.kernel import generate
from scripts.fuzz.trial import Workshop

build, folder = map(Path, sys.argv[1:])
plainest = generate(Dice({}))
spoilt = replace(plainest, source=plainest.source.replace("] = (float)", "] = 1 + (float)", 1))
outcome = Workshop(folder, build).simulate(spoilt, "spoilt", 0)
print(f"{outcome.verdict.value}: {outcome.report}")

choices = {}
assert "top_1" in generate(Dice(choices, 24)).source
left = shrink(choices, lambda fewer: "top_1" in generate(Dice(fewer)).source)
print(f"{len(left)} choice is left")
