"""Times the Python package on an H100: a warm call beside torch.mm, and a Llama layer beside SDPA."""

import argparse
import random
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

import tawa
import tawa.torch

Contenders = dict[str, Callable[[], object]]


def host_microseconds(call: Callable[[], object], calls: int = 200) -> float:
    """So few calls do not fill the driver's queue."""
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        call()
    return (time.perf_counter() - start) / calls * 1e6


def device_milliseconds(call: Callable[[], object], calls: int = 10) -> float:
    """Follows calls of its own, since a contender that follows a frugal one runs on borrowed clock."""
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    for index in range(2 * calls):
        if index == calls:
            start.record()
        call()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / calls


def race(
    title: str, contenders: Contenders, timer: Callable[[Callable[[], object]], float], rounds: int
) -> None:
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for call in contenders.values():
        call()
    for _ in range(rounds):
        for name in random.sample(list(contenders), len(contenders)):
            times[name].append(timer(contenders[name]))
    print(title)
    for name, each in times.items():
        print(f"  {name:16} median {statistics.median(each):7.3f}, from {min(each):.3f} to {max(each):.3f}")


def race_calls(options: argparse.Namespace) -> None:
    source = Path(__file__).parent / "bench/kernels/gemm_nt.c"
    kernel = (tawa.load(options.library) if options.library else tawa.compile(source)).gemm_nt
    operator = tawa.torch.operator("bench::gemm_nt", kernel)
    a, b, c = (torch.randn(shape, device="cuda").half() for shape in ((1024, 256), (1024, 256), (1024, 1024)))
    transposed = b.T
    contenders: Contenders = {
        "tawa": lambda: kernel(a, b, c),
        "tawa's operator": lambda: operator(a, b, c),
        "torch.mm": lambda: torch.mm(a, transposed, out=c),
    }
    race(
        "A warm call of a 1024 x 1024 x 256 product, in us of the host",
        contenders,
        host_microseconds,
        options.rounds,
    )


def race_layers(options: argparse.Namespace) -> None:
    import transformers
    from torch.nn.attention import SDPBackend, sdpa_kernel

    import tawa.transformers  # noqa: F401

    config = transformers.LlamaConfig(
        hidden_size=4096,
        intermediate_size=14336,
        num_attention_heads=32,
        num_key_value_heads=8,
        num_hidden_layers=1,
        vocab_size=256,
        max_position_embeddings=options.tokens,
    )
    with torch.device("cuda"):
        model = transformers.LlamaModel(config).bfloat16().eval()
        hidden = torch.randn(1, options.tokens, config.hidden_size).bfloat16()
        padded = (torch.arange(options.tokens) >= 100)[None]

    @torch.no_grad()
    def prefill(attention: str, mask: torch.Tensor | None = None) -> None:
        config._attn_implementation = attention
        model(inputs_embeds=hidden, attention_mask=mask)

    plain: Contenders = {name: partial(prefill, name) for name in ("tawa", "sdpa")}
    for name, backend in ("cuDNN", SDPBackend.CUDNN_ATTENTION), ("flash", SDPBackend.FLASH_ATTENTION):
        plain[f"sdpa, {name}"] = sdpa_kernel(backend)(plain["sdpa"])
    title = f"A layer of Llama 8B prefills {options.tokens} tokens, in ms"
    race(title, plain, device_milliseconds, options.rounds)
    masked: Contenders = {name: partial(prefill, name, padded) for name in ("tawa", "sdpa")}
    race("The same, of which 100 are padding", masked, device_milliseconds, options.rounds)


def main() -> None:
    races = {"call": race_calls, "layer": race_layers}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("race", choices=races)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--tokens", type=int, default=8192, help="for the layer")
    parser.add_argument("--library", help="bench/kernels/gemm_nt.c, compiled, for a machine with no Clang")
    options = parser.parse_args()
    races[options.race](options)


if __name__ == "__main__":
    main()
