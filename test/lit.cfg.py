"""Runs every .c, .ll and .test file under test/, but those in folders named unit or Inputs.

One area or file: /usr/lib/llvm-22/bin/lit -sv build/test/AREA[/FILE]
"""

import os
import platform

import lit.formats

config = globals()["config"]
config.name = "Tawa"
config.test_format = lit.formats.ShTest()
config.suffixes = [".c", ".ll", ".test"]
config.excludes = ["unit", "Inputs"]
config.test_source_root = f"{config.source_root}/test"
config.test_exec_root = f"{config.build_root}/test"
config.environment["PATH"] = os.pathsep.join([config.llvm_tools, config.environment["PATH"]])

config.environment["PTXAS"] = config.ptxas
# These only write in more styles what others cover. With them, slow machines would take CI past 15 minutes.
if os.environ.get("TAWA_LONG_TESTS"):
    config.available_features.add("long")

lib = f"{config.build_root}/lib"
# Without this the C loops, which are the tests' reference, call a library for each _Float16 that they read.
fast_halves = "-mf16c" if platform.machine() == "x86_64" else ""
plain_cc = f"clang {fast_halves} -I{config.build_root}/include -I{config.source_root}"
config.plugin = (
    f"-fpass-plugin={lib}/libtawa.so -mllvm -tawa-ptxas={config.source_root}/test/Inputs/quick_ptxas"
)
config.substitutions += [
    ("%tawa_opt", f"opt -load-pass-plugin={lib}/libtawa.so"),
    ("%tawa_cc", f"{plain_cc} {config.plugin}"),
    ("%plain_cc", f"{plain_cc} -Wno-unknown-pragmas"),
    ("%tawa_link", f"--rtlib=compiler-rt -L{lib} -Wl,-rpath,{lib} -ltawa_rt -lm"),
    ("%ptxas", config.ptxas),
    ("%root", config.source_root),
    ("%build", config.build_root),
]
