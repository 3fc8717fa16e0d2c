"""Holds the example back end against eager PyTorch. The first argument is the target."""

import random
import sys
import unittest
from pathlib import Path

try:
    import torch
    import transformers
except ImportError as missing:
    print(f"SKIPPED: {missing}")
    sys.exit(77)

sys.path.append(str(Path(__file__).parents[2] / "examples" / "torch_backend"))
from backend import Backend  # noqa: E402

TARGET = sys.argv.pop(1)
DEVICE = "cuda" if TARGET == "native" else "cpu"
if DEVICE == "cuda" and not torch.cuda.is_available():
    print("SKIPPED: PyTorch has no GPU")
    sys.exit(77)


def random_function(seed):
    """A chain of operations on tensors whose shapes broadcast to (4, 6, 8)."""

    def function(*values):
        values = list(values)
        for op, first, second, axis in plan:
            a, b = values[first], values[second]
            values.append(operations[op](a, b, axis % a.dim()))
        return values[-1], values[-4], values[-9]

    operations = [
        lambda a, b, axis: a + b,
        lambda a, b, axis: torch.where(a > b, a.tanh(), 0.5 * b),
        lambda a, b, axis: a / (b * b + 1),
        lambda a, b, axis: a.mean(axis, keepdim=True),
        lambda a, b, axis: a - a.amax(axis, keepdim=True),
        lambda a, b, axis: a.softmax(axis) * b,
        lambda a, b, axis: a * torch.arange(8, device=a.device) / 8,
        lambda a, b, axis: torch.cat([x.sin() for x in reversed(a.chunk(2, axis))], axis),
        lambda a, b, axis: b + (a.sum(0) if a.dim() > 1 else a),
    ]
    choose = random.Random(seed).randrange
    plan = [(choose(len(operations)), -1 - choose(3), -1 - choose(3), choose(6)) for _ in range(12)]
    return function


class BackendTest(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)
        torch.compiler.reset()
        self.backend = Backend(TARGET)

    @torch.no_grad()
    def check(self, function, *inputs):
        compiled = torch.compile(function, backend=self.backend, fullgraph=True)
        torch.testing.assert_close(compiled(*inputs), function(*inputs), atol=2e-5, rtol=2e-5)

    def check_model(self, model):
        model = model.to(DEVICE).eval()
        tokens = torch.randint(96, (2, 16), device=DEVICE)
        self.check(lambda ids: model(ids, use_cache=False).logits, tokens)
        self.assertGreater(self.backend.counts["kiln"], 2 * self.backend.counts["pytorch"])

    def test_llama(self):
        sizes = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2}
        heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
        config = transformers.LlamaConfig(vocab_size=96, **sizes, **heads)
        self.check_model(transformers.LlamaForCausalLM(config))

    def test_gpt2(self):
        config = transformers.GPT2Config(vocab_size=99, n_embd=32, n_layer=2, n_head=4)
        self.check_model(transformers.GPT2LMHeadModel(config))

    def test_index_add(self):
        base, rows = torch.randn(5, 7, device=DEVICE), torch.randn(5, 30, device=DEVICE)
        index = torch.randint(7, (30,), device=DEVICE)
        self.check(lambda y, i, x: y.index_add(1, i, x.exp(), alpha=0.5), base, index, rows)
        self.assertEqual(self.backend.counts, {"kiln": 2, "launches": 2})

    def test_indexing(self):
        x = torch.randn(5, 7, device=DEVICE)
        rows, columns = (torch.randint(-5, 5, s, device=DEVICE) for s in [(6, 1), (4,)])
        self.check(lambda x, i, j: x.exp()[i, j - 2] * 2, x, rows, columns)
        self.assertEqual(self.backend.counts["pytorch"], 0)
        self.check(lambda x, i: x[i] + x[:, i].sum(), x, columns)

    def test_mutation_keeps_its_place(self):
        def function(x):
            before, copy = x * 2, x + 1
            x[1:].add_(copy[1:])
            copy.mul_(3)
            return before + x + copy + (x + 1)

        x = torch.randn(64, device=DEVICE)
        with torch.no_grad():
            compiled = torch.compile(function, backend=self.backend, fullgraph=True)
            torch.testing.assert_close(compiled(x.clone()), function(x))

    def test_gradients(self):
        def function(x):
            return (x.softmax(-1) * x.sin()).sum()

        x = torch.randn(8, 16, device=DEVICE, requires_grad=True)
        compiled = torch.compile(function, backend=self.backend, fullgraph=True)
        torch.testing.assert_close(*(torch.autograd.grad(f(x), x) for f in (compiled, function)))

    def test_a_product_of_an_odd_width(self):
        a, b = (torch.randint(4, s, device=DEVICE).bfloat16() for s in [(2, 256, 8), (515, 8)])
        self.check(torch.nn.functional.linear, a, b)
        self.check(lambda x, w: (x @ w.t()).view(-1), a, b)

    def test_new_sizes_reuse_kernels(self):
        def function(x):
            return torch.nn.functional.gelu(x, approximate="tanh") * 2

        for size in (100, 200, 300):
            self.check(function, torch.randn(size, device=DEVICE))
        self.assertEqual(len(self.backend.generators), 1)
        self.assertLessEqual(self.backend.jit.compiles(), 1)

    def test_random_graphs(self):
        shapes = [(4, 6, 8), (6, 1), (4, 6, 8)]
        for seed in range(6):
            with self.subTest(seed):
                torch.compiler.reset()
                self.check(random_function(seed), *(torch.randn(s, device=DEVICE) for s in shapes))


unittest.main()
