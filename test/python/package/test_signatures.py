"""Signatures as libraries on disk hold them."""

import unittest

from tawa.signature import Signature

VERSION_1 = """{"name":"f","parameters":[
  {"name":"B","type":"int32"},{"name":"N","type":"uint64"},{"name":"K","type":"int32"},{"name":"R","type":"int32"},
  {"name":"starts","shape":[["+","B",1]],"type":"int32"},
  {"name":"x","shape":[["*","B","N"],null],"type":"bfloat16"},
  {"name":"packed","shape":[["/",["+","K",1],2],["-",8,"R"]],"type":"uint8"}]}"""


class Version1(unittest.TestCase):
    signature = Signature(VERSION_1)

    def test_a_quotient_tells_nothing(self):
        given = self.signature.given(self.signature.arrays)
        self.assertEqual([each.name for each in given], ["K", "starts", "x", "packed"])

    def test_sums_and_products_are_solved(self):
        shapes = {"starts": (4,), "x": (15, 9), "packed": (3, 6)}
        sizes = self.signature.infer(shapes, {"K": 5})
        self.assertEqual(sizes, {"B": 3, "N": 5, "K": 5, "R": 2})
        self.signature.check_shapes(shapes, sizes)

    def test_a_product_that_does_not_divide(self):
        shapes = {"starts": (4,), "x": (16, 9), "packed": (3, 6)}
        with self.assertRaisesRegex(ValueError, r"'x' has shape \(16, 9\), but is declared \[B \* N\]\[\]"):
            self.signature.check_shapes(shapes, self.signature.infer(shapes, {"K": 5}))

    def test_a_factor_of_zero(self):
        with self.assertRaisesRegex(ValueError, "'x' is empty, so it does not tell 'N'"):
            self.signature.infer({"starts": (1,), "x": (0, 9), "packed": (3, 6)}, {"K": 5})
