"""Sources that grow in one way each, and what it costs to compile them.

growth.py KIND[=SIZE]...      prints these kernels, by default at ten times the usual size
growth.py -- COMPILER FLAG... prints a table of CPU time and peak memory, at the usual size and ten times it
"""

import os
import subprocess
import sys
from collections.abc import Callable

EACH = "for (int i = 0; i < n; i++)"


def lines(pattern: str, count: int) -> str:
    """The pattern for each number in turn, with @ for the number and $ for the next."""
    return "".join(pattern.replace("@", str(i)).replace("$", str(i + 1)) + "\n" for i in range(count))


def kernel(body: str, name: str = "grown", more: str = "") -> str:
    return f"#pragma tawa kernel\nvoid {name}(int n, {more}const float *x, float *y) {{\n{body}}}\n"


def for_each(body: str) -> str:
    return kernel(f"{EACH} {{\nfloat v = x[i];\n{body}y[i] = v;\n}}\n")


def temporaries(step: str, count: int) -> str:
    first = f"float t0[n];\n{EACH} t0[i] = x[i];\n"
    return kernel(first + lines("float t$[n]; " + step, count) + f"{EACH} y[i] = t{count}[i];\n")


def kernels(count: int) -> str:
    return lines(kernel(f"{EACH} y[i] = x[i] + @;\n", "grown@"), count)


def host_code(count: int) -> str:
    return lines("float host@(float v) { return v * @; }", count) + kernels(count // 100)


def operations(count: int) -> str:
    return for_each(lines("v = v * x[i] + @;", count))


def branches(count: int) -> str:
    return for_each(lines("if (v > @) v = v * x[i]; else v = v + 1;", count))


def cases(count: int) -> str:
    return for_each("switch ((int)v) {\n" + lines("case @: v = x[i] * @; break;", count) + "}\n")


def nested_ifs(count: int) -> str:
    return for_each(lines("if (x[i] > @) { v += 1;", count) + "}" * count)


def nested_calls(count: int) -> str:
    helpers = lines("static float level$(float v) { return level@(v) + 1; }", count)
    return "static float level0(float v) { return v; }\n" + helpers + for_each(f"v = level{count}(v);\n")


def calls(count: int) -> str:
    helpers = lines("static float step@(float v, float w) { return v * w + @; }", count)
    return helpers + for_each(lines("v = step@(v, x[i]);", count))


def stores(count: int) -> str:
    return kernel(f"{EACH} {{\n" + lines(f"y[{count} * i + @] = x[i] * @;", count) + "}\n")


def arguments(count: int) -> str:
    return kernel(f"{EACH} y[i] = x[i]\n{lines('+ a@', count)};\n", more=lines("float a@,", count))


def outputs(count: int) -> str:
    return kernel(
        lines("for (int i = 0; i < n + @; i++) y@[i] = x[i];", count), more=lines("float *y@,", count)
    )


def sums(count: int) -> str:
    loop = "for (int k = 0; k < n; k++) {\n" + lines("s@ += x[k] * x[k + i + @];", count) + "}\n"
    return for_each(lines("float s@ = 0;", count) + loop + lines("v *= s@;", count))


def maps(count: int) -> str:
    return temporaries(f"{EACH} t$[i] = t@[i] * t@[i] + t@[i];", count)


def stencils(count: int) -> str:
    return temporaries(f"{EACH} t$[i] = i + 1 < n ? t@[i] + t@[i + 1] : t@[i];", count)


def norms(count: int) -> str:
    return temporaries(f"float s@ = 0; {EACH} s@ += t@[i]; {EACH} t$[i] = t@[i] / s@;", count)


def rows(step: str, count: int, width: str = "n") -> str:
    """A chain of temporaries for each row."""
    steps = lines("float t$[W]; " + step, count)
    body = f"float t0[W];\n{EACH} t0[i] = x[r * W + i];\n{steps}{EACH} y[r * W + i] = t{count}[i];\n"
    body = body.replace("i < n", "i < W").replace("W", width)
    return kernel(f"for (int r = 0; r < m; r++) {{\n{body}}}\n", more="int m, const float *w, ")


NORM = f"float s@ = 0; {EACH} s@ += t@[i] * t@[i]; {EACH} t$[i] = x[i] * s@ + t@[i];"
LAYER = f"{EACH} {{ t$[i] = t@[i]; for (int k = 0; k < W; k++) t$[i] += w[i * W + k] * t@[k]; }}"


def row_norms(count: int) -> str:
    return rows(NORM, count)


def short_norms(count: int) -> str:
    return rows(NORM, count, "64")


def layers(count: int) -> str:
    return rows(LAYER, count)


def softmaxes(count: int) -> str:
    top = f"float m@ = t@[0]; {EACH} m@ = __builtin_fmaxf(m@, t@[i]);"
    weight = "__builtin_expf(t@[i] - m@)"
    return rows(f"{top} float s@ = 0; {EACH} s@ += {weight}; {EACH} t$[i] = {weight} / s@;", count)


def ragged_norms(count: int) -> str:
    total = "float s@ = 0; for (int i = @; i < n; i++) s@ += t@[i];"
    return temporaries(f"{total} {EACH} t$[i] = t@[i] / s@;", count)


def epilogue(count: int) -> str:
    body = f"""{EACH} for (int j = 0; j < n; j++) {{
float v = 0;
for (int k = 0; k < n; k++) v += (float)A[i * n + k] * B[j * n + k];
{lines("v = v * v + @;", count)}y[i * n + j] = v;
}}
"""
    return kernel(body, more="const _Float16 *A, const _Float16 *B, ")


USUAL: dict[Callable[[int], str], int] = {
    kernels: 10,
    host_code: 1000,
    operations: 40,
    branches: 20,
    cases: 16,
    nested_ifs: 6,
    nested_calls: 6,
    calls: 40,
    stores: 12,
    arguments: 20,
    outputs: 3,
    sums: 4,
    maps: 10,
    stencils: 2,
    norms: 2,
    row_norms: 2,
    short_norms: 2,
    layers: 1,
    softmaxes: 1,
    ragged_norms: 2,
    epilogue: 20,
}


def cost(compiler: list[str], source: str) -> str:
    with subprocess.Popen([*compiler, "-c", "-xc", "-", "-o", os.devnull], stdin=subprocess.PIPE) as child:
        assert child.stdin
        child.stdin.write(source.encode())
        child.stdin.close()
        _, status, usage = os.wait4(child.pid, 0)
    return "refused" if status else f"{usage.ru_utime + usage.ru_stime:.2f} s, {usage.ru_maxrss // 1024} MiB"


def print_costs(compiler: list[str]) -> None:
    for kind, size in USUAL.items():
        costs = [cost(compiler, kind(count)) for count in (size, 10 * size)]
        print("", kind.__name__, size, *costs, "", sep=" | ", flush=True)


def print_kernels(wanted: list[str]) -> None:
    kinds = {kind.__name__: kind for kind in USUAL}
    for word in wanted:
        name, _, size = word.partition("=")
        print(kinds[name](int(size or 10 * USUAL[kinds[name]])).replace("grown", name))


if __name__ == "__main__":
    if sys.argv[1] == "--":
        print_costs(sys.argv[2:])
    else:
        print_kernels(sys.argv[1:])
