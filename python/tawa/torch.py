"""Kernels as PyTorch custom operators, which torch.compile, CUDA graphs and autograd understand."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch

from tawa.kernel import REMEMBERED_CALLS, Kernel
from tawa.signature import Parameter


def operator(name: str, kernel: Kernel, returns: Sequence[str] = (), backward: Kernel | None = None) -> Any:
    """Registers `torch.ops.NAMESPACE.NAME`, for a name of the form "NAMESPACE::NAME", and returns it.

    The operator allocates and returns the arrays named in `returns`, and takes the other parameters as the
    kernel does. `backward` takes any of the kernel's parameters by name, and `dX` is the gradient of `X`.
    """
    forward = _Function(kernel, [returns] if isinstance(returns, str) else returns)
    gradient = _Gradient(forward, backward) if backward else None  # before anything is registered
    registered = forward.register(name)
    if gradient:
        gradient.attach(registered, f"{name}_backward")
    return registered


def _first_tensor(values: Sequence[Any]) -> torch.Tensor:
    return next(value for value in values if isinstance(value, torch.Tensor))


def _as_result(outputs: Sequence[torch.Tensor]) -> Any:
    return outputs[0] if len(outputs) == 1 else tuple(outputs) or None


def _as_outputs(result: Any) -> tuple[torch.Tensor, ...]:
    return result if isinstance(result, tuple) else (result,)


class _Function:
    """A kernel as a function from some of its parameters to the others."""

    def __init__(self, kernel: Kernel, returns: Sequence[str]) -> None:
        self.kernel, self.signature = kernel, kernel.signature
        self.outputs = [self._output_named(name, returns) for name in returns]
        self.inputs = self.signature.given(self.signature.arrays.keys() - set(returns))
        self.mutated = [each.identifier for each in self.inputs if each.name in kernel.writes]
        self.names = [each.name for each in (*self.inputs, *self.outputs)]
        self._remembered_plan = lru_cache(REMEMBERED_CALLS)(self._plan)
        if not any(each.is_array for each in self.inputs):
            raise self.signature.error("an operator needs an array among its inputs, to tell the device")

    def _output_named(self, name: str, returns: Sequence[str]) -> Parameter:
        error = self.signature.error
        if name not in self.kernel.writes:
            raise error(f"cannot return '{name}'; the arrays that it writes are {sorted(self.kernel.writes)}")
        if returns.count(name) > 1:
            raise error(f"cannot return '{name}' twice")
        array = self.signature.arrays[name]
        if None in (array.shape or ()) or not hasattr(torch, array.type):
            raise error(f"cannot allocate '{array}'; declare its type and all its extents, or pass it in")
        return array

    def _schema_of(self, parameter: Parameter) -> str:
        name = parameter.identifier
        if parameter.is_array:
            return (
                f"Tensor(a{self.mutated.index(name)}!) {name}" if name in self.mutated else f"Tensor? {name}"
            )
        return f"{'float' if parameter.is_float else 'bool' if parameter.type == 'bool' else 'SymInt'} {name}"

    def register(self, name: str) -> Any:
        results = ", ".join("Tensor" for _ in self.outputs)
        schema = f"({', '.join(map(self._schema_of, self.inputs))}) -> ({results})"
        registered = torch.library.custom_op(name, self.run, mutates_args=self.mutated, schema=schema)
        registered.register_fake(self.pretend)
        return registered

    def _key_of(self, inputs: Sequence[Any]) -> list[Any]:
        """What the sizes depend on: each array's shape, and each integer."""
        return [
            value.shape if isinstance(value, torch.Tensor) else None if each.is_float else value
            for each, value in zip(self.inputs, inputs, strict=True)
        ]

    def _plan(self, *key: Any) -> tuple[dict[str, int], list[list[Any]]]:
        """The value of each integer parameter, and the shape of each output."""
        items = [(each, item) for each, item in zip(self.inputs, key, strict=True) if item is not None]
        shapes = {each.name: item for each, item in items if each.is_array}
        if not shapes:
            raise self.signature.error("all the arrays are None, so none tells the device")
        sizes = self.signature.infer(shapes, {each.name: item for each, item in items if not each.is_array})
        outputs = [self.signature.shape_of(each, sizes) for each in self.outputs]
        for each, shape in zip(self.outputs, outputs, strict=True):
            if any(isinstance(extent, int) and extent < 0 for extent in shape):
                raise self.signature.error(f"'{each.name}' would have shape {tuple(shape)}")
        return sizes, outputs

    def _allocate(self, shapes: Sequence[Sequence[int]], inputs: Sequence[Any]) -> list[torch.Tensor]:
        device = _first_tensor(inputs).device
        return [
            (torch.zeros if each.name in self.kernel.reads else torch.empty)(
                shape, dtype=getattr(torch, each.type), device=device
            )
            for each, shape in zip(self.outputs, shapes, strict=True)
        ]

    def by_name(self, inputs: Sequence[Any], outputs: Sequence[torch.Tensor]) -> dict[str, Any]:
        """All the kernel's values. The sizes may be symbolic, so they are not remembered."""
        sizes, _ = self._plan(*self._key_of(inputs))
        return sizes | dict(zip(self.names, (*inputs, *outputs), strict=True))

    def pretend(self, *inputs: Any) -> Any:
        _, shapes = self._plan(*self._key_of(inputs))
        return _as_result(self._allocate(shapes, inputs))

    def run(self, *inputs: Any) -> Any:
        sizes, shapes = self._remembered_plan(*self._key_of(inputs))
        outputs = self._allocate(shapes, inputs)
        values = sizes | dict(zip(self.names, (*inputs, *outputs), strict=True))
        with torch.cuda.device_of(_first_tensor(inputs)):
            self.kernel(*[values[each.name] for each in self.kernel.given])
        return _as_result(outputs)


class _Gradient:
    """Pairs a backward kernel's parameters with those of the forward one."""

    def __init__(self, forward: _Function, kernel: Kernel) -> None:
        error = kernel.signature.error
        if forward.mutated:
            raise forward.signature.error(
                f"it writes {forward.mutated}, so to have a gradient it must return them"
            )
        made = [f"d{each.name}" for each in forward.inputs if f"d{each.name}" in kernel.writes]
        if not made:
            raise error(f"it writes no gradient, such as 'dX' for an input 'X' of {forward.signature.name}")
        self.forward, self.backward = forward, _Function(kernel, made)
        self.incoming = [f"d{each.name}" for each in forward.outputs]
        self.needed = [each.name for each in self.backward.inputs]
        known = {each.name for each in forward.signature.parameters}.union(self.incoming)
        for name in self.needed:
            if name not in known or name in kernel.writes:
                raise error(
                    f"'{name}' is neither a value of {forward.signature.name} nor the gradient of one"
                )

    def attach(self, registered: Any, name: str) -> None:
        self.run_backward = self.backward.register(name)
        registered.register_autograd(self.differentiate, setup_context=self.save)

    def save(self, ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        values = self.forward.by_name(inputs, _as_outputs(output))
        kept = {name: values[name] for name in self.needed if name not in self.incoming}
        ctx.tensor_names = [name for name, value in kept.items() if isinstance(value, torch.Tensor)]
        ctx.save_for_backward(*(kept.pop(name) for name in ctx.tensor_names))
        ctx.others = kept
        constant = [each.name for each in self.forward.outputs if f"d{each.name}" not in self.needed]
        ctx.mark_non_differentiable(*(values[name] for name in constant))

    def differentiate(self, ctx: Any, *incoming: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        values = ctx.others | dict(zip(ctx.tensor_names, ctx.saved_tensors, strict=True))
        for name, gradient in zip(self.incoming, incoming, strict=True):
            if name in self.needed:
                values[name] = gradient.contiguous()  # that of a sum is one element, expanded
        results = _as_outputs(self.run_backward(*(values[name] for name in self.needed)))
        made = {each.name: result for each, result in zip(self.backward.outputs, results, strict=True)}
        wanted = list(zip(self.forward.inputs, ctx.needs_input_grad, strict=True))
        for each, is_wanted in wanted:
            if is_wanted and f"d{each.name}" not in made:
                text = f"'{each.name}' requires a gradient, but the kernel writes no 'd{each.name}'"
                raise self.backward.signature.error(text, RuntimeError)
        return tuple(made[f"d{each.name}"] if is_wanted else None for each, is_wanted in wanted)
