"""Usage: mutate.py SOURCE PROGRAM. Edits the PTX inside copies of the program, and checks each report."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

SEEDS = range(9)  # each timing of copies with each order of warps

# Two tiles a block, each going round the ring; one short tile; rows that TMA cannot load.
LONG, SHORT, UNALIGNED = (512, 256, 384), (256, 256, 128), (256, 256, 131)

WAIT = r"\{[^{}]*mbarrier\.try_wait\.parity\S* \w+, \[(?P<barrier>[^\]]+)\], (?P<parity>[^;]+);[^{}]*\}"
FLIPPED_WAIT = (
    r"{ .reg .pred p; .reg .b32 x; xor.b32 x, \g<parity>, 1;"
    r" W: mbarrier.try_wait.parity.shared.b64 p, [\g<barrier>], x; @!p bra W; }"
)
# The waits that no copy or product follows are those for the cluster's last releases.
LAST_WAITS = WAIT + r"(?=(?:(?!expect_tx|wgmma)[\s\S])*?(?:try_wait|\bret;))"
EXPECT = r"(mbarrier\.arrive\.expect_tx[^;]*\]), ([^;]+);"
INIT = r"(mbarrier\.init[^;]*\]), ([^;]+);"
RING = r"slot \d of aref A,B"


def only(role, replacement):
    """Changes an instruction for one role, whatever the order in which the roles' code is laid out."""
    others = "ge" if role == "producer" else "lt"
    return (
        f"{{ .reg .pred other; .reg .b32 t; mov.u32 t, %tid.x; setp.{others}.u32 other, t, 128;"
        rf" @other bra KEEP; {replacement} bra DONE; KEEP: \g<0> DONE: }}"
    )


def recount(change):
    return rf"{{ .reg .b32 n; {change}; \1, n; }}"


@dataclass
class Mutation:
    name: str
    pattern: str
    replacement: str
    report: list[str]  # patterns, with PRODUCT and STORE for those lines of the source
    sizes: tuple[int, int, int] = LONG


MUTATIONS = [
    Mutation(
        "drop the wait for a full slot",
        WAIT,
        only("consumer", ""),
        ["read before it is full", "slot 0 of aref A,B", "in block ., role consumer.*\n +at PRODUCT"],
    ),
    Mutation(
        "drop the wait for an empty slot",
        WAIT,
        only("producer", ""),
        ["barrier overrun|overwritten while still", RING, "in block ., role producer.*\n +at PRODUCT"],
    ),
    Mutation(
        "drop the release",
        r"mbarrier\.arrive\.relaxed\.cluster[^;]*;",
        "",
        [
            "deadlock",
            "role producer, warp 0 waits for the empty barrier of slot 0 of aref A,B.*\n +at PRODUCT",
        ],
    ),
    Mutation(
        "flip the consumers' parity",
        WAIT,
        only("consumer", FLIPPED_WAIT),
        ["read before it is full|deadlock", "slot 0 of aref A,B", "role consumer.*\n +at PRODUCT"],
    ),
    Mutation(
        "flip the producer's parity",
        WAIT,
        only("producer", FLIPPED_WAIT),
        [
            "deadlock",
            "role producer, warp 0 waits for the empty barrier of slot 0 of aref A,B.*\n +at PRODUCT",
        ],
    ),
    Mutation(
        "release a slot before its product is done",
        r"(wgmma\.wait_group\S*) 1;",
        r"\1 2;",
        [
            "overwritten while still read",
            RING,
            "in block ., role producer.*\n +at PRODUCT",
            "against block ., role consumer.*\n +at PRODUCT",
        ],
    ),
    Mutation(
        "drop the wait for the last product",
        r"wgmma\.wait_group\S* 0;",
        "",
        ["register touched while in flight", "role consumer.*\n +at STORE", "against.*\n +at PRODUCT.*wgmma"],
        SHORT,
    ),
    Mutation(
        "drop wgmma's fence",
        r"wgmma\.fence[^;]*;",
        "",
        ["missing wgmma fence", "role consumer.*\n +at PRODUCT"],
    ),
    Mutation(
        "expect too many bytes",
        EXPECT,
        recount(r"add.u32 n, \2, 16"),
        [
            "deadlock",
            "role consumer.* full barrier of slot 0 of aref A,B.* 0 of 1 arrivals and 16 bytes\n +at PRODUCT",
        ],
    ),
    Mutation(
        "expect too few bytes",
        EXPECT,
        recount(r"sub.u32 n, \2, 16"),
        ["wrong byte count", f"full barrier of {RING}.* 16 bytes more", "role producer.*\n +at PRODUCT"],
    ),
    Mutation(
        "expect too many arrivals",
        INIT,
        recount(r"add.u32 n, \2, 1"),
        [
            "deadlock",
            "role consumer.* full barrier of slot 0 of aref A,B.* lacks 1 of 2 arrivals.*\n +at PRODUCT",
        ],
    ),
    Mutation(
        "expect too few releases",
        INIT,
        recount(r"add.u32 n, \2, 1; shr.u32 n, n, 1"),
        ["barrier overrun|overwritten while still", RING, "role (producer|consumer).*\n +at PRODUCT"],
    ),
    Mutation(
        "multicast to one block only",
        r"(multicast::cluster[^;]*\]), [^;\]]+;",
        r"\1, 1;",
        [
            "deadlock",
            "block 1, role consumer.* full barrier of slot 0 of aref A,B.* 32768 bytes\n +at PRODUCT",
        ],
    ),
    Mutation(
        "swizzle by 64 bytes for 128",
        r"(wgmma\.mma_async[^;]*\}), (%\w+)([^;]*;)",
        r"{ .reg .b64 a; xor.b64 a, \2, 0xc000000000000000; \1, a\3 }",
        ["wrong swizzle", "slot 0 of aref A,B", "role consumer.*\n +at PRODUCT"],
    ),
    Mutation(
        "drop the proxy fence after threads fill a slot",
        r"fence\.proxy\.async[^;]*;",
        only("producer", ""),
        ["missing proxy fence", "slot 0 of aref A,B", "against block ., role producer.*\n +at PRODUCT"],
        UNALIGNED,
    ),
    Mutation(
        "drop the proxy fence before a store",
        r"fence\.proxy\.async[^;]*;",
        "",
        ["missing proxy fence", "the staging buffer", "role consumer.*\n +at STORE"],
    ),
    Mutation(
        "drop the wait for a store",
        r"cp\.async\.bulk\.wait_group[^;]*;",
        "",
        ["overwritten while still read", "the staging buffer.* TMA store", "role consumer.*\n +at STORE"],
    ),
    Mutation(
        "drop the warp's barrier before a store",
        r"bar\.warp\.sync[^;]*;",
        "",
        ["read before it is full", "the staging buffer.* no bar.warp.sync", "role consumer.*\n +at STORE"],
    ),
    Mutation(
        "drop the barrier after initialising",
        r"barrier\.cluster\.\w+[^;]*;",
        "",
        ["barrier misused", f"barrier of {RING}.* initialised", "role (producer|consumer).*\n +at PRODUCT"],
    ),
    Mutation(
        "leave the cluster early",
        LAST_WAITS,
        "",
        ["block exits too early", f"empty barrier of {RING}", "role consumer.*\n +at (PRODUCT|STORE)"],
    ),
    Mutation(
        "store past shared memory",
        r"(stmatrix\S* \[%\w+)[^\]]*",
        r"\1+65536",
        ["out of bounds", "shared offset", "role consumer.*\n +at STORE"],
    ),
    Mutation(
        "load past an array",
        r"(ld\.global[^\[;]*\[%\w+)[^\]]*",
        r"\1+1048576",
        ["out of bounds", "global memory", "role producer.*\n +at PRODUCT"],
        UNALIGNED,
    ),
    Mutation(
        "take too many registers",
        r"(setmaxnreg\.inc\S*) \d+",
        r"\1 256",
        ["deadlock", "role consumer.* waits for registers: it has 168 a thread and wants 256"],
    ),
    Mutation(
        "misspell an instruction",
        r"wgmma\.commit_group",
        "wgmma.commit",
        ["unknown instruction 'wgmma.commit"],
    ),
]


def with_ptx(program, edit):
    """The program with its PTX edited in place. Blanks and comments make the room."""
    start = program.index(b"\n.version ")
    end = program.index(b"\0", start)
    ptx = re.sub(r"[ \t]+", " ", re.sub(r"//(?! tawa\.).*", "", program[start:end].decode()))
    edited = edit(ptx.replace("\n ", "\n")).encode()
    assert len(edited) <= end - start, "the edited PTX does not fit"
    return program[:start] + edited.ljust(end - start) + program[end:]


def run(path, program, sizes):
    path.write_bytes(program)
    path.chmod(0o755)
    for seed in SEEDS:
        settings = {"TAWA_DEVICE": "sim", "TAWA_SIM_SMS": "2", "TAWA_SIM_SEED": str(seed)}
        command = [path, *map(str, sizes)]
        done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, check=False)
        yield seed, done.returncode, done.stderr


def escapes(mutation, path, program, lines):
    def edit(ptx):
        edited, count = re.subn(mutation.pattern, mutation.replacement, ptx)
        assert count, f"{mutation.name}: nothing in the PTX matches"
        return edited

    for seed, status, report in run(path, with_ptx(program, edit), mutation.sizes):
        for pattern in mutation.report:
            if not status or not re.search(
                re.sub("PRODUCT|STORE", lambda mark: lines[mark[0]], pattern), report
            ):
                print(f"{mutation.name}, seed {seed}: no {pattern!r} in:\n{report or 'no report'}")
                return True
    print(f"{mutation.name}: caught")
    return False


def main():
    source, program = Path(sys.argv[1]), Path(sys.argv[2]).read_bytes()
    path = Path(sys.argv[2] + ".mutant")
    lines = {
        line.split()[-1]: rf"\S*{source.name}:{number},"
        for number, line in enumerate(source.read_text().splitlines(), 1)
        if line.endswith(("// PRODUCT", "// STORE"))
    }
    for sizes in (LONG, SHORT, UNALIGNED):
        for seed, status, report in run(path, with_ptx(program, lambda ptx: ptx), sizes):
            assert not status, f"the kernel fails unchanged, at {sizes} with seed {seed}:\n{report}"
    return sum(escapes(mutation, path, program, lines) for mutation in MUTATIONS)


if __name__ == "__main__":
    sys.exit(main())
