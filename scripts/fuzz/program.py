"""A kernel that is being written: its sizes, its arrays and its nest of open loops."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from .dice import Dice

MOST_ITERATIONS = 600_000  # of one nest, which the simulator must get through
SIZES = [8, 64, 16, 24, 32, 40, 48, 72, 96, 128, 136, 192, 264, 520, 1032, 4104]
RAGGED_SIZES = [3, 1, 2, 5, 7, 17, 31, 33, 63, 65, 100, 127, 129, 257, 1025]
CALLS = 3


@dataclass(frozen=True)
class Type:
    name: str
    tag: str  # the harness's name for it
    capacity: int  # it holds every integer up to this
    read: str  # makes an int, a float or a double of an element
    write: str = "{}"
    rounding: float = 0

    @property
    def is_integer(self) -> bool:
        return not self.rounding


HALF = Type("_Float16", "HALF", 2**11, "(float){}", rounding=2**-10)
BFLOAT = Type("__bf16", "BFLOAT", 2**8, "(float){}", "(__bf16)(float)({})", rounding=2**-7)
FLOAT = Type("float", "FLOAT", 2**24, "{}", rounding=2**-23)
DOUBLE = Type("double", "DOUBLE", 2**24, "{}", rounding=2**-23)  # its sums may be done in float
BYTE = Type("signed char", "BYTE", 2**7 - 1, "{}")
INT = Type("int", "INT", 2**24, "{}")
E4M3 = Type("tawa_e4m3", "E4M3", 2**4, "tawa_float({})", "tawa_to_e4m3({})", rounding=2**-3)


@dataclass(frozen=True)
class Axis:
    size: str  # a parameter or a literal
    most: int


@dataclass(frozen=True)
class Variable:
    name: str
    axis: Axis
    is_signed: bool = True

    @property
    def signed(self) -> str:
        return self.name if self.is_signed else f"(int){self.name}"


@dataclass(frozen=True)
class Value:
    """An integer in any arithmetic type, so small that every order of operations gives the same."""

    text: str
    bound: int  # of its magnitude
    is_int: bool = False


@dataclass
class Array:
    name: str
    type: Type
    extents: list[str]
    bound: int = 0
    pitch: str = ""  # of its rows, if it has flat indices
    count: str = "1"
    fields: str = ""  # more of its entry in the harness's table
    is_written: bool = False


@dataclass
class Block:
    variables: list[Variable]  # of the loop whose body it is
    lines: list[str] = field(default_factory=list)


@dataclass
class Program:
    element: Type  # of most inputs
    sizes: dict[str, list[int]] = field(default_factory=dict)  # in each call
    derived: dict[str, str] = field(default_factory=dict)  # more parameters, such as strides
    arrays: list[Array] = field(default_factory=list)
    readable: list[tuple[Array, list[Axis]]] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=lambda: [Block([])])
    clauses: list[str] = field(default_factory=list)
    distinct: list[str] = field(default_factory=list)
    helpers: set[str] = field(default_factory=set)
    is_near_miss: bool = False
    sums_through_index: bool = False
    names: Counter[str] = field(default_factory=Counter)

    def name(self, stem: str) -> str:
        self.names[stem] += 1
        return f"{stem}_{self.names[stem]}"

    def say(self, *lines: str) -> None:
        self.blocks[-1].lines += lines

    def let(self, stem: str, value: Value) -> Value:
        name = self.name(stem)
        self.say(f"{'int' if value.is_int else 'float'} {name} = {value.text};")
        return Value(name, value.bound, value.is_int)

    @contextmanager
    def block(self, head: str, *variables: Variable, tail: str = "}") -> Iterator[None]:
        self.blocks.append(Block(list(variables)))
        yield
        body = self.blocks.pop().lines
        self.say(f"{head} {{", *(f"  {line}" for line in body), tail)

    @contextmanager
    def hoisted(self, depth: int) -> Iterator[None]:
        """What is said meanwhile goes in front of the block at that depth."""
        self.blocks, inner = self.blocks[:depth], self.blocks[depth:]
        yield
        self.blocks += inner

    def open_variables(self) -> list[Variable]:
        return [variable for block in self.blocks for variable in block.variables]

    def room(self) -> int:
        return max(1, MOST_ITERATIONS // math.prod(variable.axis.most for variable in self.open_variables()))

    def axis(self, dice: Dice, most: int, constant_share: float = 0.2) -> Axis:
        """The first call's size is a multiple of 8 if it can be, since TMA needs that."""
        even = [size for size in SIZES if size <= most] or [min(most, 2)]
        ragged = [size for size in RAGGED_SIZES if size <= most]
        sizes = [dice.pick("size", even)]
        for call in range(1, CALLS):
            sizes.append(
                dice.pick(f"size{call}", dice.weigh(f"kind{call}", {(*even,): 6, (*ragged,): 9, (0,): 1}))
            )
        if dice.chance("constant", constant_share):
            size = max(1, sizes[dice.chance("ragged", 0.25)])
            return Axis(str(size), size)
        name = self.name("N")
        self.sizes[name] = sizes
        return Axis(name, max(sizes))

    def variable(self, dice: Dice, axis: Axis) -> Variable:
        return Variable(self.name("i"), axis, not dice.chance("unsigned", 0.08))
