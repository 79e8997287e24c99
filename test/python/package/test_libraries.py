"""Compiling, the cache, and loading."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import unittest
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
from support import INPUTS, library

import tawa

FILL = "#pragma tawa kernel\nvoid fill(int n, int y[n]) {\n  for (int i = 0; i < n; i++) y[i] = VALUE;\n}\n"


def filled(kernels):
    y = np.zeros(1, np.int32)
    kernels.fill(y)
    return y[0]


class InFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(
            self.enterContext(tempfile.TemporaryDirectory(suffix=" with $paces; 'and' quotes"))
        )
        self.cache = self.folder / "cache"

    def use_own_cache(self):
        self.enterContext(mock.patch.dict(os.environ, TAWA_CACHE_DIR=str(self.cache)))

    def python(self, code, **environment):
        command = [sys.executable, "-c", f"import tawa, numpy\n{code}"]
        return subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True)

    def clang_that(self, shell):
        """A Clang that first runs this, whenever it links."""
        path = self.folder / "clang"
        path.write_text(f'#!/bin/sh\ncase "$*" in *" -shared "*) {shell};; esac\nexec clang-22 "$@"\n')
        path.chmod(0o755)
        return str(path)


class Compiling(InFolder):
    def test_the_readmes_product(self):
        root = INPUTS.parents[2]
        source = (root / "README.md").read_text().split("```c\n")[1].split("```")[0]
        with warnings.catch_warnings(action="error"):
            gemm = tawa.compile(source, ["-mllvm", "-tawa-split=1"]).gemm
        random = np.random.default_rng(0)
        a, b = (random.integers(-3, 4, shape).astype(np.float16) for shape in ((130, 72), (40, 72)))
        c = np.zeros((130, 40), np.float16)
        gemm(a, b, c)
        np.testing.assert_array_equal(c, a.astype(np.float32) @ b.T)

    def test_the_key_follows_source_includes_flags_and_plugin(self):
        self.use_own_cache()
        source, header = self.folder / "-fill.c", self.folder / "value.h"
        source.write_bytes(b"\xef\xbb\xbf" + f'#include "value.h"\n{FILL}'.replace("\n", "\r\n").encode())
        header.write_text("#define VALUE (1 + MORE)\n")
        first = tawa.compile(source, ["-DMORE=0"])
        self.assertEqual(filled(first), 1)
        self.assertIs(tawa.compile(str(source), ["-DMORE=0"]), first)
        self.assertEqual(filled(tawa.compile(source, ['-DMORE=sizeof "$(false); \'"'])), 13)
        header.write_text("#define VALUE (2 + MORE)\n")
        self.assertEqual(filled(tawa.compile(source, ["-DMORE=0"])), 2)
        source.write_text(source.read_text().replace("VALUE", "-VALUE"))
        last = tawa.compile(source, ["-DMORE=0"])
        self.assertEqual(filled(last), -2)
        with mock.patch("tawa.compiler.plugin_digest", return_value="another"):
            self.assertIsNot(tawa.compile(source, ["-DMORE=0"]), last)
        self.assertEqual(filled(first), 1)

    def test_a_macro_that_only_a_clause_uses(self):
        self.use_own_cache()
        source = FILL.replace("kernel", "kernel split(PIECES)")
        self.assertEqual(filled(tawa.compile(f"#define VALUE 3\n#define PIECES 1\n{source}")), 3)
        with self.assertRaisesRegex(tawa.CompileError, "split"):
            tawa.compile(f"#define VALUE 3\n#define PIECES 0\n{source}")

    def test_processes_and_threads_compile_once(self):
        code = (
            "from concurrent.futures import ThreadPoolExecutor\n"
            f"for each in ThreadPoolExecutor().map(tawa.compile, [{FILL.replace('VALUE', '7')!r}] * 2):\n"
            "  y = numpy.zeros(1, 'int32'); each.fill(y); print(y[0])"
        )
        log, clang = self.folder / "log", self.clang_that('echo link >>"$LOG"')
        children = [
            self.python(code, TAWA_CACHE_DIR=str(self.cache), TAWA_CLANG=clang, LOG=str(log))
            for _ in range(2)
        ]
        self.assertEqual([child.communicate()[0] for child in children], ["7\n7\n"] * 2)
        self.assertEqual(log.read_text(), "link\n")
        self.assertEqual(sorted(path.suffix for path in self.cache.iterdir()), [".lock", ".so"])

    def test_an_edit_during_a_compilation_is_not_cached_as_the_old_text(self):
        self.use_own_cache()
        source = self.folder / "fill.c"
        source.write_text(FILL.replace("VALUE", "1"))
        clang = self.clang_that('sed -i "s/= 1;/= 2;/" "$SOURCE"')
        with mock.patch.dict(os.environ, TAWA_CLANG=clang, SOURCE=str(source)):
            self.assertEqual(filled(tawa.compile(source)), 2)
        source.write_text(FILL.replace("VALUE", "1"))
        self.assertEqual(filled(tawa.compile(source)), 1)

    def test_errors(self):
        self.use_own_cache()
        with self.assertRaisesRegex(tawa.CompileError, "<stdin>:3:.*undeclared identifier 'VALUE'"):
            tawa.compile(FILL)
        with self.assertRaisesRegex(tawa.CompileError, "no such file.*missing.c"):
            tawa.compile("missing.c")
        with self.assertRaisesRegex(TypeError, "list of words"):
            tawa.compile(FILL, "-DVALUE=1")
        with mock.patch.dict(os.environ, TAWA_CLANG="no-such-clang"):
            self.assertRaisesRegex(tawa.CompileError, "cannot run 'no-such-clang'", tawa.compile, FILL)
        self.assertEqual(list(self.cache.glob("*.so")), [])

    def test_warnings_are_shown(self):
        self.use_own_cache()
        # assertWarns would wake every lazy module of transformers.
        with (
            warnings.catch_warnings(record=True, action="always") as shown,
            self.assertRaisesRegex(tawa.LoadError, "no kernel"),
        ):
            tawa.compile("#warning look here\nvoid plain(void) {}")
        self.assertIn("look here", str(shown[0].message))


class Loading(InFolder):
    def test_it_needs_no_clang(self):
        copy = shutil.copy(library("small"), self.folder / "small.so")
        code = f"y = numpy.zeros((1, 1), 'f'); tawa.load({str(copy)!r}).scale(3, y + 2, y); print(y[0, 0])"
        self.assertEqual(self.python(code, PATH="").communicate()[0], "6.0\n")

    def test_a_pickle_holds_the_path(self):
        self.assertIs(pickle.loads(pickle.dumps(library("small"))), library("small"))

    def test_other_files(self):
        whole, path = Path(library("small")).read_bytes(), self.folder / "library.so"
        self.assertRaisesRegex(tawa.LoadError, "library.so: No such file", tawa.load, path)
        for contents, text in (b"", "no 64-bit ELF"), (whole[:20], "truncated"), (whole[:9000], "truncated"):
            path.write_bytes(contents)
            self.assertRaisesRegex(tawa.LoadError, text, tawa.load, path)

    def test_a_library_that_changed(self):
        path = shutil.copy(library("small"), self.folder / "small.so")
        self.assertIn("scale", dir(tawa.load(path)))
        os.unlink(path)
        Path(path).write_bytes(Path(library("small")).read_bytes() + b"\0")
        self.assertRaisesRegex(tawa.LoadError, "has changed since", tawa.load, path)

    def test_a_newer_signature(self):
        source = 'const long newer[3] __asm__("f.tawa.signature") = {2};'
        self.use_own_cache()
        self.assertRaisesRegex(
            tawa.LoadError, "version 2, but this package reads up to 1", tawa.compile, source
        )
