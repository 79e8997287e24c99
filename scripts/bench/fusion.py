"""What fused and split reductions are for, besides the models: other scores, decoding, skinny products."""

from dataclasses import replace

from suite import Attention, Shape, Suite

LENGTHS: list[Shape] = [(4, 32, 1024 << step) for step in range(5)]
WIDE_LENGTHS: list[Shape] = [(batch, 16, length) for batch, _, length in LENGTHS]
SCORED: list[Shape] = [(4, 32, 2048), (4, 32, 8192)]
# 512 MiB of cache at batch 1, then 1 and 2 GiB. Ragged lengths fill just over half of it.
CACHES: list[Shape] = [
    (batch, key_heads, 32 // key_heads, positions // batch // key_heads)
    for batch, positions in [(1, 2**20), (8, 2**21), (64, 2**22)]
    for key_heads in (8, 32)
]
SKINNY: list[Shape] = [(m, n, k) for n, k in [(4096, 14336), (8192, 8192)] for m in (1, 16, 64, 128)]

RAGGED_DECODE = Suite(
    "attention_decode",
    CACHES[2:],
    ["flash"],
    "batch key-heads group capacity",
    settings={"ragged": True},
    trial=(1, 8, 4, 2048),
    streams=True,
)

SUITES = {
    "plain": Attention().suite(LENGTHS, ["tile", "cudnn", "flash"], {"tile": "attention"}),
    "plain_causal": Attention(causal=True).suite(
        LENGTHS, ["tile", "cudnn", "flash"], {"tile": "attention_causal"}
    ),
    "plain_fp8": Attention(fp8=True).suite(LENGTHS, ["triton"]),
    "head64": Attention(size=64).suite(LENGTHS, ["cudnn"]),
    "head64_causal": Attention(size=64, causal=True).suite(LENGTHS, ["cudnn"]),
    "head256": Attention(size=256).suite(WIDE_LENGTHS, ["cudnn"]),
    "head256_causal": Attention(size=256, causal=True).suite(WIDE_LENGTHS, ["cudnn"]),
    "head256_fp8": Attention(size=256, fp8=True).suite(WIDE_LENGTHS, ["triton"]),
    "softcap": Attention(causal=True, cap=50).suite(SCORED, ["flex"]),
    "alibi": Attention(causal=True, alibi=True).suite(SCORED, ["flex"]),
    "window": Attention(causal=True, window=1024).suite(SCORED, ["flex"]),
    "decode": replace(RAGGED_DECODE, shapes=CACHES, peers=["cudnn", "flash"], settings={"ragged": False}),
    "decode_ragged": RAGGED_DECODE,
    "skinny": Suite("gemm_nt", SKINNY, ["cublas"], streams=True),
}
