"""A whole C file: a kernel, the same loops with no pragma, and the calls that compare them."""

from dataclasses import dataclass

from .arrays import declaration
from .dice import Dice
from .program import BFLOAT, BYTE, CALLS, E4M3, FLOAT, HALF, Program
from .softmax import Softmax
from .stores import accumulate, near_miss, output_variables, store

TILES = ["64, 64, 64", "64, 32, 32", "128, 64, 32", "128, 128, 64", "64, 128, 16"]
CLAUSES = [
    [f"tile({tile})" for tile in TILES],
    ["depth(2)", "depth(3)", "depth(1)"],
    ["mma_depth(1)"],
    ["cluster(1)", "cluster(2)", "cluster(4)"],
    ["persistent(0)", "stream(1)"],
    ["specialize(0)", "overlap(0)", "pingpong(0)"],
    [f"without({word})" for word in ("fuse", "divide", "hoist", "exp2", "share", "skip", "lazy")],
    ["precision(tf32)", "precision(exact)"],
]


@dataclass(frozen=True)
class Case:
    source: str
    level: str
    is_near_miss: bool


def choose_clauses(p: Program, dice: Dice) -> None:
    p.clauses += [dice.pick(f"which{n}", kind) for n, kind in enumerate(CLAUSES) if dice.chance(str(n), 0.12)]
    if p.distinct:
        p.clauses.append(f"distinct({', '.join(p.distinct)})")
    # With no clause about splits, a product has ten variants to compile.
    split = dice.weigh("split", {"split(1)": 5, "": 3, "split(2)": 1, "split(5)": 1, "deterministic": 1})
    is_forbidden = "stream(1)" in p.clauses or (split == "deterministic" and p.sums_through_index)
    p.clauses += [split] * (not is_forbidden)


def write_calls(p: Program, dice: Dice) -> list[str]:
    sizes = ", ".join(f"int {name}" for name in p.sizes) or "void"
    lines = [f"static void trial({sizes}) {{", *(f"  int {name} = {x};" for name, x in p.derived.items())]
    lines += ["  Array all[] = {"]
    lines += [
        f'    {{"{array.name}", {array.type.tag}, {array.count}, {array.fields}}},' for array in p.arrays
    ]
    lines += [
        "  };",
        f"  prepare(all, {len(p.arrays)}, {'ON_HOST' if dice.chance('host', 0.3) else 'ON_DEVICE'});",
    ]
    for function, copy in (("loops", "want"), ("kernel", "got")):
        arguments = [*p.sizes, *p.derived, *(f"all[{place}].{copy}" for place in range(len(p.arrays)))]
        lines.append(f"  {function}({', '.join(arguments)});")
    lines += [f"  compare(all, {len(p.arrays)});", "}", "", "void run_trials(void) {"]
    for call in range(CALLS):
        lines.append(f"  trial({', '.join(str(sizes[call]) for sizes in p.sizes.values())});")
    return [*lines, "}"]


def generate(dice: Dice) -> Case:
    p = Program(dice.weigh("element", {HALF: 8, BFLOAT: 3, FLOAT: 2, BYTE: 2, E4M3: 1}))
    for number in range(dice.weigh("statements", {1: 7, 2: 3, 3: 1})):
        own = dice / f"statement{number}"
        statement = own.weigh("kind", {store: 12, accumulate: 4, None: 4, near_miss: 1})
        if statement:
            statement(p, own, output_variables(p, own / "axes"))
        else:
            Softmax(p, own).write()
    choose_clauses(p, dice / "clauses")
    parameters = [f"int {name}" for name in (*p.sizes, *p.derived)]
    parameters += ["const " * (not array.is_written) + declaration(array) for array in p.arrays]
    body = [f"({', '.join(parameters)}) {{", *(f"  {line}" for line in p.blocks[0].lines), "}\n"]
    function = "\n".join(body)
    lines = ['#include "harness.h"', "", *sorted(p.helpers), f"#pragma tawa kernel {' '.join(p.clauses)}"]
    lines += [
        f"static void kernel{function}",
        f"static void loops{function}",
        *write_calls(p, dice / "calls"),
    ]
    level = dice.weigh("level", {"-O1": 3, "-O2": 3, "-O0": 1, "-O3": 1, "-Os": 1})
    return Case("\n".join(lines) + "\n", level, p.is_near_miss)
