import importlib.util
import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import torch
from support import DEVICE, ON_GPU, library
from torch.testing import assert_close

import tawa.torch

kernels = library("operators")
gemm = tawa.torch.operator("test::gemm", kernels.gemm, returns=["C"])
gemm_into = tawa.torch.operator("test::gemm_into", kernels.gemm)
weigh = tawa.torch.operator("test::weigh", kernels.weigh, returns=["Y"], backward=kernels.weigh_backward)
convolve = tawa.torch.operator("test::convolve", library("small").convolve, returns=["Y"])


def factor(*shape):
    """Products of these are exact."""
    return torch.randint(-2, 3, shape, device=DEVICE).half()


def doubles(*shape):
    return torch.randn(shape, dtype=torch.float64, device=DEVICE, requires_grad=True)


def product(a, b):
    return (a.float() @ b.float().T).half()


def assert_equal(got, want):
    assert_close(got, want, rtol=0, atol=0)


class Tensors(unittest.TestCase):
    def test_a_call_writes_the_tensor_itself(self):
        a, b, whole = factor(70, 64), torch.nn.Parameter(factor(24, 64)), factor(3, 70, 24)
        want = torch.stack([whole[0], product(a, b), whole[2]])
        kernels.gemm(a, b, whole[1])
        assert_equal(whole, want)

    def test_types_that_numpy_lacks(self):
        x = torch.randn(33, device=DEVICE).to(torch.float8_e4m3fn)
        y = torch.empty(33, dtype=torch.bfloat16, device=DEVICE)
        kernels.widen(x, y)
        assert_equal(y, x.bfloat16())

    def test_refusals(self):
        a, c = factor(8, 8), factor(8, 8)
        self.assertRaisesRegex(TypeError, "'B' has dtype bfloat16", kernels.gemm, a, a.bfloat16(), c)
        self.assertRaisesRegex(ValueError, "'B' must be contiguous", kernels.gemm, a, a.T, c)
        self.assertRaisesRegex(ValueError, "'B' has shape", kernels.gemm, a, factor(8, 9), c)
        for unshared in a.to("meta"), a.to_sparse():
            self.assertRaisesRegex(ValueError, "'B' does not share its memory", kernels.gemm, a, unshared, c)


class Operators(unittest.TestCase):
    def test_results(self):
        a, b = factor(70, 64), factor(24, 64)
        assert_equal(torch.ops.test.gemm(a, b), product(a, b))

    def test_an_output_that_is_read_starts_at_zero_and_has_a_solved_size(self):
        x, w = factor(9).float(), factor(3).float()
        assert_equal(convolve(x, w), (x.unfold(0, 3, 1) * w).sum(1))
        self.assertRaisesRegex(ValueError, r"'Y' would have shape \(-5,\)", convolve, w, x)

    def test_opcheck(self):
        a, b = factor(70, 64), factor(24, 64)
        for operator, inputs in (
            (gemm, (a, b)),
            (gemm_into, (a, b, factor(70, 24))),
            (convolve, (factor(9).float(), factor(3).float())),
            (weigh, (0.5, doubles(5, 3), doubles(3))),
        ):
            self.assertEqual(set(torch.library.opcheck(operator, inputs).values()), {"SUCCESS"})

    def test_gradients(self):
        self.assertTrue(torch.autograd.gradcheck(lambda x, w: weigh(0.5, x, w), (doubles(4, 3), doubles(3))))

    def test_a_missing_gradient(self):
        partial = tawa.torch.operator("test::partial", kernels.weigh, ["Y"], kernels.weigh_backward_x)
        x, w = doubles(4, 3), doubles(3)
        partial(1.0, x, w.detach()).sum().backward()
        assert_close(x.grad, 2 * x * w)
        with self.assertRaisesRegex(RuntimeError, "'W' requires a gradient, but the kernel writes no 'dW'"):
            partial(1.0, x, w).sum().backward()

    def test_refusals(self):
        def refused(text, *arguments):
            self.assertRaisesRegex(ValueError, text, tawa.torch.operator, "test::refused", *arguments)

        refused("cannot return 'A'", kernels.gemm, ["A"])
        refused(r"cannot allocate 'float32 y\[\]'", library("small").copy, ["y"])
        refused("must return them", kernels.weigh, [], kernels.weigh_backward)
        refused("writes no gradient", kernels.gemm, ["C"], kernels.weigh_backward)
        self.assertRaisesRegex(ValueError, "'B' has shape", gemm, factor(8, 8), factor(8))


class Compiled(unittest.TestCase):
    def test_one_graph_with_dynamic_sizes(self):
        def function(a, b, c):
            gemm_into(a + 1, b, c)
            return gemm(a.T.contiguous(), a.T.contiguous()) * 2

        compiled = torch.compile(function, fullgraph=True, dynamic=True)
        for rows in 72, 40:
            a, b, c = factor(rows, 64), factor(24, 64), factor(rows, 24)
            assert_equal(compiled(a, b, c), 2 * product(a.T, a.T))
            assert_equal(c, product(a + 1, b))

    def test_gradients(self):
        x, w = doubles(4, 3), doubles(3)
        loss = torch.compile(lambda x, w: weigh(0.5, x, w).sin().sum(), fullgraph=True)(x, w)
        assert_close(
            torch.autograd.grad(loss, (x, w)), torch.autograd.grad((0.5 * x * x * w).sin().sum(), (x, w))
        )


@unittest.skipUnless(ON_GPU, "needs TAWA_DEVICE=gpu")
class Streams(unittest.TestCase):
    def check_follows(self, stream, call):
        """The input is made late on that stream, so a launch on any other would read the old one."""
        a, b, c = factor(256, 64), factor(128, 64), factor(256, 128)
        want = product(a + 1, b)
        kernels.gemm(a, b, c)
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            torch.cuda._sleep(100_000_000)
            a += 1
        call(a, b, c)
        torch.cuda.synchronize()
        assert_equal(c, want)

    def test_the_current_stream(self):
        stream = torch.cuda.Stream()

        def call(*tensors):
            with torch.cuda.stream(stream):
                kernels.gemm(*tensors)

        self.check_follows(stream, call)

    def test_a_given_stream(self):
        stream = torch.cuda.Stream()
        self.check_follows(stream, lambda *tensors: kernels.gemm(*tensors, stream=stream))

    def test_an_owner_that_has_only_dlpack(self):
        class Owner:
            def __init__(self, tensor):
                self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__

        stream = torch.cuda.Stream()

        def call(*tensors):
            with torch.cuda.stream(stream):
                kernels.gemm(*map(Owner, tensors))
            self.assertTrue(torch.cuda.default_stream().query())

        self.check_follows(stream, call)

    @unittest.skipUnless(importlib.util.find_spec("cupy"), "needs CuPy")
    def test_cupy(self):
        import cupy

        a, b = factor(256, 64), factor(128, 64)
        arrays = [cupy.asarray(each.cpu().numpy()) for each in (a, b, factor(256, 128))]
        with cupy.cuda.Stream(non_blocking=True):
            kernels.gemm(*arrays)
            assert_equal(torch.from_numpy(arrays[2].get()), product(a, b).cpu())

    def test_a_graph(self):
        a, b, c = factor(16, 4096), factor(128, 4096), factor(16, 128)  # split, so it needs a workspace
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            kernels.gemm(a, b, c)
            result = gemm(a, b)
        for _ in range(2):
            a.copy_(factor(16, 4096))
            graph.replay()
            assert_equal((c, result), (product(a, b),) * 2)

    def test_mixed_devices(self):
        a = factor(8, 8)
        self.assertRaisesRegex(
            ValueError, "'B' is on the CPU, but 'A' is on GPU 0", kernels.gemm, a, a.cpu(), a + 1
        )


def multiply_share(rank, meeting):
    torch.distributed.init_process_group("gloo", init_method=meeting, rank=rank, world_size=2)
    torch.manual_seed(0)
    a, b = factor(70, 128), factor(24, 128)
    share = gemm(*(each.chunk(2, dim=1)[rank].contiguous() for each in (a, b))).float()
    torch.distributed.all_reduce(share)
    assert_equal(share.half(), product(a, b))
    torch.distributed.destroy_process_group()


class Distributed(unittest.TestCase):
    def test_two_processes_share_a_product(self):
        with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, GLOO_SOCKET_IFNAME="lo"):
            torch.multiprocessing.spawn(multiply_share, (Path(folder, "meeting").as_uri(),), nprocs=2)
