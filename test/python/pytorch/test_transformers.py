"""Small models with random weights, beside their eager attention."""

import copy
import unittest

import torch
import transformers
from support import DEVICE, ON_GPU

import tawa.transformers  # noqa: F401
from pytorch.accuracy import assert_as_close, distance

PROMPT, NEW_TOKENS, WINDOW = (700, 12, 200) if ON_GPU else (40, 4, 16)
# Weights this large make attention sharp, so that a wrong key or score shows in the logits.
COMMON = dict(
    vocab_size=256,
    hidden_size=128,
    intermediate_size=128,
    num_hidden_layers=2,
    num_attention_heads=4,
    num_key_value_heads=2,
    initializer_range=0.12,
    pad_token_id=0,
    bos_token_id=None,
    eos_token_id=None,
)


def tokens_and_mask(is_padded):
    torch.manual_seed(1)
    tokens = torch.randint(1, 256, (3, PROMPT), device=DEVICE)
    mask = torch.ones_like(tokens)
    if is_padded:
        mask[1, : PROMPT * 2 // 3] = 0
        mask[2, :3] = mask[2, PROMPT - 9 : PROMPT - 4] = 0
    return tokens, mask


def logits(model, tokens, mask):
    positions = (mask.cumsum(1) - 1).clamp(min=0)  # as generate() counts them
    with torch.no_grad():
        return model(tokens, attention_mask=mask, position_ids=positions).logits


class Models(unittest.TestCase):
    @classmethod
    def model(cls, attention, **changes):
        config = copy.deepcopy(cls.config)
        config.update(changes)
        torch.manual_seed(0)
        model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation=attention)
        return model.to(DEVICE, torch.bfloat16).eval()

    def setUp(self):
        self.ours, self.eager, self.exact = (
            self.model("tawa"),
            self.model("eager"),
            self.model("eager").float(),
        )

    def check_generation(self, is_padded, **options):
        """The references read the tokens that we generated, so that one near tie does not part the texts."""
        tokens, mask = tokens_and_mask(is_padded)
        made = self.ours.generate(
            tokens,
            attention_mask=mask,
            max_new_tokens=NEW_TOKENS,
            do_sample=False,
            output_logits=True,
            return_dict_in_generate=True,
            **options,
        )
        mask = torch.nn.functional.pad(mask, (0, NEW_TOKENS), value=1)
        want = (logits(each, made.sequences, mask)[:, PROMPT - 1 : -1] for each in (self.eager, self.exact))
        assert_as_close(self, f"padding={is_padded} {options}", torch.stack(made.logits, dim=1), *want)


class Checks:
    def test_prefill(self):
        for is_padded in False, True:
            tokens, mask = tokens_and_mask(is_padded)
            results = (
                logits(each, tokens, mask)[mask.bool()] for each in (self.ours, self.eager, self.exact)
            )
            assert_as_close(self, f"padding={is_padded}", *results)

    def test_generation(self):
        for is_padded in False, True:
            self.check_generation(is_padded)


class Llama(Checks, Models):
    config = transformers.LlamaConfig(head_dim=64, **COMMON)

    def test_prefill_in_chunks(self):
        self.check_generation(True, prefill_chunk_size=PROMPT // 2 + 1)

    def test_a_static_cache(self):
        self.check_generation(True, cache_implementation="static", disable_compile=True)

    def test_training_on_packed_sequences(self):
        tokens, _ = tokens_and_mask(False)
        positions = torch.arange(PROMPT, device=DEVICE)[None] % (PROMPT * 2 // 3)

        def gradients(model):
            model(tokens, position_ids=positions, labels=tokens, use_cache=False).loss.backward()
            return torch.cat([each.grad.flatten() for each in model.model.layers[0].self_attn.parameters()])

        assert_as_close(self, "gradients", *map(gradients, (self.ours, self.eager, self.exact)))

    def test_refusals(self):
        tokens, _ = tokens_and_mask(False)
        self.assertRaisesRegex(
            NotImplementedError, "dropout", self.model("tawa", attention_dropout=0.1).train(), tokens
        )
        self.assertRaisesRegex(TypeError, "must have bfloat16 or float16", self.ours.float(), tokens)


class CompiledLlama(Checks, Models):
    config = Llama.config

    def setUp(self):
        super().setUp()
        torch.compiler.reset()
        self.ours.forward = torch.compile(self.ours.forward, fullgraph=True, backend="aot_eager")

    def test_generation(self):
        self.check_generation(True, cache_implementation="static", disable_compile=True)


@unittest.skipUnless(ON_GPU, "needs TAWA_DEVICE=gpu")
class LlamaInGraphs(Models):
    config = Llama.config

    def test_generate_compiles_and_captures_its_steps(self):
        self.check_generation(True, cache_implementation="static")


class Qwen2(Checks, Models):
    config = transformers.Qwen2Config(
        head_dim=64, use_sliding_window=True, sliding_window=WINDOW, max_window_layers=1, **COMMON
    )


class Qwen3(Checks, Models):
    config = transformers.Qwen3Config(head_dim=128, **COMMON)


class Gemma2(Checks, Models):
    config = transformers.Gemma2Config(
        head_dim=256, sliding_window=WINDOW, attn_logit_softcapping=2.0, **COMMON
    )

    def test_a_static_cache(self):
        self.check_generation(True, cache_implementation="static", disable_compile=True)

    def test_the_checks_would_notice_a_lost_cap_or_window(self):
        tokens, mask = tokens_and_mask(False)
        exact = logits(self.exact, tokens, mask)
        allowed = 2 * distance(logits(self.eager, tokens, mask), exact)
        for change in {"attn_logit_softcapping": None}, {"sliding_window": 2 * WINDOW}:
            self.assertGreater(
                distance(logits(self.model("eager", **change), tokens, mask), exact), 2 * allowed
            )
