"""Loops, their ranges and their masks, as people spell them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from .arrays import load, loaded_integer
from .dice import Dice
from .program import Program, Variable


def some(dice: Dice, variables: Sequence[Variable], share: float = 0.6) -> list[Variable]:
    return [
        variable for place, variable in enumerate(variables) if not dice.chance(f"drop{place}", 1 - share)
    ]


def narrowed(p: Program, dice: Dice, variable: Variable, outer: Sequence[Variable]) -> tuple[str, str]:
    """A range within the variable's axis. Neither end is negative, but the first may pass the second."""
    size, first, end = variable.axis.size, "0", variable.axis.size
    other = dice.pick("other", outer[::-1]).signed if outer else "1"
    reach = dice.pick("reach", [1, 0, 5, 16, 70])
    match dice.weigh("end", {"whole": 12, "triangle": 2, "loaded": 1.5}):
        case "triangle":
            end = f"({other} + {reach} < {size} ? {other} + {reach} : {size})"
        case "loaded":
            end = loaded_integer(p, dice / "end", some(dice, outer, 0.4), f".most = {size}")
    match dice.weigh("first", {"zero": 30, "constant": 1, "window": 2, "loaded": 1}):
        case "constant":
            first = str(reach)
        case "window":
            first = f"({other} > {reach} ? {other} - {reach} : 0)"
        case "loaded":
            first = loaded_integer(p, dice / "first", some(dice, outer, 0.4), f".most = {size} / 2")
    return first, end


@contextmanager
def loop(p: Program, dice: Dice, variable: Variable, ends: tuple[str, str] | None = None) -> Iterator[None]:
    """In every spelling, `continue` in the body goes on to the next iteration."""
    i, (first, end) = variable.name, ends or ("0", variable.axis.size)
    signed = {"int": 8, "long": 1}
    type = dice.weigh("type", signed if variable.is_signed else {"size_t": 2, "unsigned": 1})
    spellings = {"up": 20, "inclusive": 1, "unequal": 1, "down": 1, "while": 1, "blocked": 2, "guarded": 1}
    step, block = dice.pick("step", [16, 4, 64, 3]), f"{i}_block"
    blocks = f"for (int {block} = {first}; {block} < {end}; {block} += {step})"
    with ExitStack() as around:
        head, opening = f"for ({type} {i} = {first}; {i} < {end}; {i}++)", []
        match dice.weigh("spelling", spellings):
            case "inclusive" if variable.is_signed:
                head = f"for ({type} {i} = {first}; {i} <= {end} - 1; ++{i})"
            case "unequal" if first == "0":
                head = f"for ({type} {i} = 0; {i} != {end}; {i}++)"
            case "down" if variable.is_signed:
                head = f"for ({type} {i} = {end} - 1; {i} >= {first}; {i}--)"
            case "while":
                next = p.name("next")
                p.say(f"{type} {next} = {first};")
                head, opening = f"while ({next} < {end})", [f"{type} {i} = {next}++;"]
            case "blocked":
                around.enter_context(p.block(blocks))
                head = f"for ({type} {i} = {block}; {i} < {block} + {step} && {i} < {end}; {i}++)"
            case "guarded":
                around.enter_context(p.block(blocks))
                head = f"for (int {i}_at = 0; {i}_at < {step}; {i}_at++)"
                opening = [f"{type} {i} = {block} + {i}_at;", f"if ({i} >= {end}) continue;"]
        with p.block(head, variable):
            p.say(*opening)
            yield


@contextmanager
def nest(p: Program, dice: Dice, variables: Sequence[Variable], whole: bool = False) -> Iterator[None]:
    rest = dice.shuffled("order", variables) if dice.chance("permuted", 0.3) else list(variables)
    with ExitStack() as loops:
        if len(rest) > 1 and dice.chance("flattened", 0.05):
            a, b, *rest = rest
            flat = p.name("flat")
            head = f"for (int {flat} = 0; {flat} < {a.axis.size} * {b.axis.size}; {flat}++)"
            loops.enter_context(p.block(head, a, b))
            p.say(f"int {a.name} = {flat} / {b.axis.size}, {b.name} = {flat} % {b.axis.size};")
        for place, variable in enumerate(rest):
            is_whole = whole or not (dice / place).chance("narrowed", 0.4)
            ends = None if is_whole else narrowed(p, dice / place / "range", variable, p.open_variables())
            loops.enter_context(loop(p, dice / place, variable, ends))
        yield


def condition(p: Program, dice: Dice, variables: Sequence[Variable], may_join: bool = True) -> str:
    if not variables:
        return f"{load(p, dice, []).text} > 0"
    a, b = variables[-1].signed, dice.pick("other", variables[-2::-1] or variables).signed
    n, test = dice.pick("n", [0, 1, 3, 20, 64]), dice.pick("test", ["<=", "<", ">", ">=", "!=", "=="])
    match dice.weigh(
        "form", {"order": 5, "band": 1, "residue": 1, "chunks": 1, "data": 3, "length": 1, "join": 1}
    ):
        case "band":
            return f"abs({a} - {b}) {test} {n}"
        case "residue":
            return f"({a} + {n}) % 3 {test} 1"
        case "chunks":
            return f"{a} / {n + 2} {test} {b} / {n + 2}"
        case "data":
            return f"{load(p, dice / 'data', some(dice, variables)).text} {test} 0"
        case "length":
            most = f".most = {variables[-1].axis.size}"
            return f"{a} {test} {loaded_integer(p, dice / 'length', some(dice, variables[:-1], 0.4), most)}"
        case "join" if may_join:
            sides = (f"({condition(p, dice / side, variables, may_join=False)})" for side in "ab")
            return dice.pick("join", [" && ", " || "]).join(sides)
    return f"{a} {test} {b} + {n}" if a != b else f"{a} {test} {n}"


@contextmanager
def masked(
    p: Program, dice: Dice, variables: Sequence[Variable], share: float, may_break: bool
) -> Iterator[None]:
    """Perhaps puts the rest of a loop's body under a condition."""
    with ExitStack() as guard:
        if variables and dice.chance("masked", share):
            test = condition(p, dice / "mask", variables)
            match dice.weigh("spelling", {"if": 3, "continue": 3, "break": 0.7}):
                case "break" if may_break:
                    p.say(f"if (!({test})) break;")
                case "continue":
                    p.say(f"if (!({test})) continue;")
                case _:
                    guard.enter_context(p.block(f"if ({test})"))
        yield
