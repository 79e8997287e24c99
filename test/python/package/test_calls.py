import ctypes
import inspect
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.testing import assert_array_equal
from support import library

import tawa


def floats(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


class OldOwner:
    """Speaks DLPack as it was before version 1."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


class Calls(unittest.TestCase):
    def setUp(self):
        self.kernels = library("small")

    def test_sizes_come_from_shapes(self):
        self.assertEqual(str(inspect.signature(self.kernels.scale)), "(by, X, Y)")
        for shape in (3, 5), (5, 3), (1, 7), (0, 4), (3, 5):
            x, y = floats(*shape), np.zeros(shape, np.float32)
            self.kernels.scale(2.5, x, y)
            assert_array_equal(y, 2.5 * x)

    def test_sizes_are_solved_for(self):
        x, w, y = floats(9), floats(3), np.zeros(7, np.float32)
        self.kernels.convolve(x, w, y)
        assert_array_equal(y, np.correlate(x, w))

    def test_keywords(self):
        x, y = floats(2, 3), floats(2, 3)
        self.kernels.scale(Y=y, X=x, by=-1)
        assert_array_equal(y, -x)

    def test_scalars_of_every_type(self):
        out = np.zeros(8)
        self.kernels.scalars(
            True, -3, np.uint16(60000), -(2**40), 0.1, 0.1, stream_=0.1, lambda_=0.1, out=out
        )
        want = [1, -3, 60000, -(2**40), float(np.float16(0.1)), 0.10009765625, float(np.float32(0.1)), 0.1]
        self.assertEqual(out.tolist(), want)

    def test_pointers_take_any_shape_or_none(self):
        x, y = floats(2, 4), np.zeros(4, np.float32)
        self.kernels.copy(4, 2, x, None, y)
        assert_array_equal(y, [0, 2, 4, 6])
        self.kernels.copy(4, 1, x[1], x[0], y)
        assert_array_equal(y, [4, 6, 8, 10])

    def test_structs_are_bytes(self):
        z, y = floats(4, 2), np.zeros(4, np.float32)
        self.kernels.real_parts(2, z.view(np.uint8), floats(2), y)
        assert_array_equal(y, [0, 0, 4, 6])

    def test_an_older_owner_and_a_read_only_input(self):
        x, y = floats(2, 3), np.zeros((2, 3), np.float32)
        x.flags.writeable = False
        self.kernels.scale(3, x, OldOwner(y))
        assert_array_equal(y, 3 * x)

    def test_arrays_are_let_go(self):
        x, y = floats(2, 3), floats(2, 3)
        before = sys.getrefcount(x)
        self.kernels.scale(1, x, y)
        self.assertRaises(ValueError, self.kernels.scale, 1, x, y[:1])
        self.assertEqual(sys.getrefcount(x), before)

    def test_threads_keep_their_own_results_and_errors(self):
        def work(n):
            y = np.zeros(n, np.float32)
            try:
                self.kernels.copy(n + n % 2, 1, floats(64), None, y)
            except tawa.LaunchError as error:
                return str(error).rpartition(" ")[2]
            return y.tolist()

        with ThreadPoolExecutor(4) as pool:
            got = list(pool.map(work, range(1, 25)))
        self.assertEqual(got, [str(4 * n) if n % 2 else list(range(n)) for n in range(1, 25)])


class Refusals(unittest.TestCase):
    def refused(self, kind, text, name, *values, **named):
        arrays = [each for each in values if isinstance(each, np.ndarray)]
        before = [each.copy() for each in arrays]
        with self.assertRaises(kind) as caught:
            library("small")[name](*values, **named)
        self.assertIn(text, str(caught.exception))
        for array, copy in zip(arrays, before, strict=True):
            assert_array_equal(array, copy)

    def test_dtype(self):
        text = "scale: 'X' has dtype float64, but must have float32"
        self.refused(TypeError, text, "scale", 2, np.ones((2, 3)), floats(2, 3))

    def test_shape(self):
        text = "scale: 'Y' has shape (2, 4), but is declared [M][N], where M = 2, N = 3"
        self.refused(ValueError, text, "scale", 2, floats(2, 3), floats(2, 4))
        self.refused(
            ValueError, "'X' has shape (6,), but is declared [M][N]", "scale", 2, floats(6), floats(2, 3)
        )
        text = "'X' has shape (9,), but is declared [(L + T) - 1], where L = 6, T = 3"
        self.refused(ValueError, text, "convolve", floats(9), floats(3), floats(6))
        pairs = floats(4, 2).view(np.uint8)
        text = "'by' has no shape [n / group], where n = 4, group = 0"
        self.refused(ValueError, text, "real_parts", 0, pairs, floats(2), floats(4))

    def test_strides(self):
        text = "'X' must be contiguous, but has shape (2, 3) and strides (1, 2)"
        self.refused(ValueError, text, "scale", 2, floats(3, 2).T, floats(2, 3))
        self.refused(ValueError, "'x' must be contiguous", "copy", 2, 1, floats(4)[::-1], None, floats(2))

    def test_read_only_output(self):
        y = floats(2, 3)
        y.flags.writeable = False
        self.refused(ValueError, "'Y' is read-only, but the loops write it", "scale", 2, floats(2, 3), y)

    def test_devices(self):
        class Elsewhere(OldOwner):
            def __dlpack__(self, stream=None):
                capsule = super().__dlpack__()
                move_capsule(capsule, self.device)
                return capsule

        y = Elsewhere(floats(2, 3))
        y.device = 2
        self.refused(ValueError, "'Y' is on GPU 0, but 'X' is on the CPU", "scale", 2, floats(2, 3), y)
        y.device = 10
        self.refused(ValueError, "'Y' is on DLPack's device 10", "scale", 2, floats(2, 3), y)

    def test_what_is_no_array(self):
        self.refused(TypeError, "'X' must be an array with DLPack, not list", "scale", 2, [1.0], floats(1, 1))
        self.refused(ValueError, "'X' does not share its memory", "scale", 2, np.array([["a"]]), floats(1, 1))

    def test_scalars(self):
        x, y = floats(4), floats(4)
        self.refused(TypeError, "'n' must be a number of type int32, not float", "copy", 4.0, 1, x, None, y)
        self.refused(
            ValueError, "'n' is 4294967300, which int32 cannot hold", "copy", 2**32 + 4, 1, x, None, y
        )
        self.refused(TypeError, "'by' must be a number of type float32, not str", "scale", "2", x, y)

    def test_arguments(self):
        self.refused(TypeError, "it takes (by, X, Y)", "scale", 2, 3, 1.0, floats(2, 3), floats(2, 3))
        self.refused(TypeError, "'stream' must have", "scale", 1, floats(2, 3), floats(2, 3), stream=7)
        self.refused(TypeError, "Python cannot pass 'z'", "by_value")

    def test_none(self):
        self.refused(tawa.LaunchError, "'X' is null, but the loops read it", "scale", 2, None, floats(2, 3))
        self.refused(ValueError, "the arrays that would tell 'M' are None", "scale", 2, None, None)

    def test_loops_that_leave_an_array(self):
        text = "the loops write bytes 0 to 19 of 'y', which has 16"
        self.refused(tawa.LaunchError, text, "copy", 5, 1, floats(8), None, floats(4))
        self.refused(
            tawa.LaunchError, "read bytes -12 to 3 of 'x'", "copy", 4, -1, floats(8), None, floats(4)
        )
        at = np.array([0, 1 << 28], np.int32)
        self.refused(tawa.LaunchError, "of 'x', which has 32", "gather", at, floats(8), floats(2))

    def test_overlap(self):
        x = floats(8)
        self.refused(tawa.LaunchError, "that they also read through 'x'", "copy", 4, 1, x, None, x[1:])

    def test_unknown_kernel(self):
        with self.assertRaisesRegex(AttributeError, "no kernel 'scales' among by_value, convolve, copy"):
            library("small").scales()


def move_capsule(capsule, device_type):
    address_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = address_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    ctypes.c_int32.from_address(address + 8).value = device_type
