"""Softmaxes of rows of scores, alone or as the weights of a second product."""

from collections.abc import Iterator
from contextlib import contextmanager

from .arrays import element, load, plain
from .dice import Dice
from .loops import condition, loop, masked, narrowed, nest, some
from .program import BFLOAT, FLOAT, HALF, Program, Variable
from .stores import FUNCTION_ERROR, allow, output
from .values import MOST_PRODUCT, mapped, term_of_product, within


class Softmax:
    def __init__(self, p: Program, dice: Dice) -> None:
        self.p, self.dice = p, dice
        self.rows = [p.variable(dice, p.axis(dice / "queries", 136))]
        self.key = p.variable(dice, p.axis(dice / "keys", 264 if self.rows[0].axis.most < 64 else 136))
        if dice.chance("batched", 0.4):
            self.rows.insert(0, p.variable(dice, p.axis(dice / "batch", 3)))
        self.depth, self.column = (
            p.variable(dice, p.axis(dice / name, 72, 0.85)) for name in ("depth", "width")
        )
        self.top, self.total, self.sums, self.row = map(p.name, ("top", "total", "sums", "row"))
        self.exp = dice.pick("base", ["expf", "exp2f"])
        self.weighs = not dice.chance("alone", 0.2)
        self.places = plain([*self.rows, self.column if self.weighs else self.key])
        self.y = output(p, dice / "output", self.places)
        self.y.type = dice.pick("type", [FLOAT, HALF, BFLOAT])

    def score(self) -> str:
        p, dice, variables = self.p, self.dice / "score", [*self.rows, self.key]
        dot = p.name("dot")
        p.say(f"float {dot} = 0;")
        with loop(p, dice / "loop", self.depth):
            x = term_of_product(p, dice, variables, self.depth, 0)
            p.say(f"{dot} += {x.text};")
        x = type(x)(dot, x.bound * self.depth.axis.most)
        if dice.chance("changed", 0.4):
            x = within(p, dice, mapped(p, dice / "map", x, variables, 0), 2 * MOST_PRODUCT)
        name = p.name("score")
        scaled = dice.pick("scale", ["{} * 0.125f", "{}", "{} / 3.0f", "-0.5f * {}"])
        p.say(f"float {name} = {scaled.format(x.text)};")
        return name

    @contextmanager
    def each(self, name: str, variable: Variable, ends: tuple[str, str] | None = None) -> Iterator[None]:
        with loop(self.p, self.dice / name, variable, ends):
            yield

    def value(self) -> str:
        variables = [*some(self.dice / "value", self.rows[:-1], 0.8), self.key, self.column]
        return within(self.p, self.dice, load(self.p, self.dice / "value", variables), 2).text

    def store(self, result: str) -> None:
        self.p.say(f"{element(self.y, self.places)} = {self.y.type.write.format(result)};")

    def quotient(self, dividend: str) -> str:
        forms = [f"{dividend} / {self.total}", f"{dividend} * (1 / {self.total})"]
        return self.dice.pick("quotient", [*forms, f"{self.total} > 0 ? {forms[0]} : 0"])

    def in_passes(self, ends: tuple[str, str]) -> None:
        p, dice, top, total = self.p, self.dice, self.top, self.total
        s = f"{self.row}[{self.key.name}]"
        p.say(f"float {self.row}[{self.key.axis.size} + 1];")
        with self.each("scores", self.key, ends):
            score = self.score()
            if dice.chance("masked", 0.4):
                test = condition(p, dice / "mask", [*self.rows, self.key])
                fill = dice.pick("fill", ["-INFINITY", "-1e9f"])
                p.say(
                    dice.pick(
                        "masking",
                        [f"if (!({test})) {score} = {fill};", f"{score} += {test} ? 0 : -INFINITY;"],
                    )
                )
            p.say(
                f"{s} = {score};",
                dice.pick("max", [f"{top} = fmaxf({top}, {s});", f"if ({s} > {top}) {top} = {s};"]),
            )
        weight = f"{self.exp}({s} - {top})"
        is_kept = not dice.chance("recomputed", 0.3)
        with self.each("weights", self.key, ends):
            p.say(f"{total} += {s} = {weight};" if is_kept else f"{total} += {weight};")
        weight = s if is_kept else weight
        if not self.weighs:
            with self.each("stores", self.key, ends):
                self.store(self.quotient(weight))
            return
        is_early = dice.chance("divided_first", 0.3)
        with self.each("columns", self.column):
            p.say(f"float {self.sums} = 0;")
            with self.each("values", self.key, ends):
                p.say(f"{self.sums} += {weight}{f' / {total}' * is_early} * {self.value()};")
            self.store(self.sums if is_early else self.quotient(self.sums))

    def in_one_pass(self, ends: tuple[str, str]) -> None:
        p, top, total, sum = self.p, self.top, self.total, f"{self.sums}[{self.column.name}]"
        p.say(f"float {self.sums}[{self.column.axis.size} + 1];")
        with self.each("clear", self.column):
            p.say(f"{sum} = 0;")
        with (
            self.each("scores", self.key, ends),
            masked(p, self.dice, [*self.rows, self.key], 0.3, may_break=True),
        ):
            score = self.score()
            p.say(f"float grown = fmaxf({top}, {score});")
            p.say(f"float repair = {self.exp}({top} - grown), weight = {self.exp}({score} - grown);")
            p.say(f"{total} = {total} * repair + weight, {top} = grown;")
            with self.each("values", self.column):
                p.say(f"{sum} = {sum} * repair + weight * {self.value()};")
        with self.each("columns", self.column):
            self.store(self.quotient(sum))

    def write(self) -> None:
        p, dice = self.p, self.dice
        with nest(p, dice / "nest", self.rows):
            ends = narrowed(p, dice / "range", self.key, self.rows)
            p.say(f"float {self.top} = {dice.pick('seed', ['-INFINITY', '-1e30f'])}, {self.total} = 0;")
            (self.in_one_pass if self.weighs and dice.chance("online", 0.25) else self.in_passes)(ends)
            if dice.chance("log_sum", 0.25):
                log_sums = output(p, dice / "log_sums", plain(self.rows))
                p.say(f"{element(log_sums, plain(self.rows))} = {self.top} + logf({self.total});")
                allow(log_sums, FUNCTION_ERROR, FUNCTION_ERROR)
        # Each weight may be rounded to 16 bits, and meets a value of at most 2.
        allow(self.y, FUNCTION_ERROR, 2 * BFLOAT.rounding / 2 if self.weighs else 0)
