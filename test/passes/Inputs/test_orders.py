import csv
import os
import tempfile
import unittest
from pathlib import Path

from scripts.orders import study  # isort: skip (it puts the benchmark on the path)
from report import Error, Record, Result
from roofline import Work

from scripts.orders.changes import neighbours, sample
from scripts.orders.rules import Rules

RULES = Rules.of(Path(os.environ["TAWA_BUILD"]))


class Orders(unittest.TestCase):
    def test_neighbours_are_the_legal_changes(self) -> None:
        labels = {each.label for each in neighbours(RULES, RULES.usual())}
        legal = {"no multicast", "insert-arefs<depth=3>", "gvn last", "speculate before share-sums"}
        self.assertLessEqual(legal, labels)
        self.assertFalse(labels & {"no allocate", "tile<depth=3>", "stagger before share-sums"})

    def test_only_wild_samples_break_the_rules(self) -> None:
        def legal(share: float) -> list[bool]:
            return [RULES.allow(sample(RULES, RULES.usual(), seed, share).order) for seed in range(3)]

        self.assertTrue(all(legal(0)))
        self.assertFalse(all(legal(1)))

    def test_orders_with_one_program_share_its_time(self) -> None:
        rows = [(study.USUAL, "right", "a"), ("b", "right", "b"), ("c", "right", "b"), ("d", "wrong", "d")]
        suites = {"gemm_nt": [study.Entry(*row, "", "") for row in rows]}
        self.assertEqual(list(study.contenders(suites["gemm_nt"])), ["tawa", "b"])
        times = {"tawa": [1.0], "b": [2.0]}
        results = [Result.of("gemm_nt", "1", n, "cool", Work(10**9, 1), Error(0, 0), times[n]) for n in times]
        with tempfile.NamedTemporaryFile("r") as file:
            study.write_table(Path(file.name), suites, study.timings(suites, Record({}, results=results)))
            ratios = [row["ratio"] for row in csv.DictReader(file)]
        self.assertEqual(ratios, ["1.000", "0.500", "0.500", ""])
