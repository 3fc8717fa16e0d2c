"""Holds the torch.compile back end against eager PyTorch."""

import copy
import math
import random
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.checkpoint import checkpoint

import kiln.torch
from kiln.torch import interpolation


@pytest.fixture(autouse=True)
def report(device):
    """A test fails if any of its work falls back, unless it takes those out of the report."""
    torch.manual_seed(0)
    torch.compiler.reset()
    with kiln.torch.report() as report, torch.device(device):
        yield report
    assert not report.fallbacks


@pytest.fixture
def compiled(target):
    def compile(function, fullgraph=True, dynamic=None, **options):
        options["target"] = target
        return torch.compile(
            function,
            backend=kiln.torch.backend,
            options=options,
            fullgraph=fullgraph,
            dynamic=dynamic,
        )

    return compile


def observe(function, inputs):
    """The results, the inputs afterwards, and the gradients."""
    inputs = tree_map_only(
        torch.Tensor, lambda x: x.detach().clone().requires_grad_(x.requires_grad), inputs
    )
    outputs = tree_leaves(function(*inputs))
    if roots := [y for y in outputs if y.requires_grad]:
        sum((y * torch.arange(y.numel()).view(y.shape).cos()).sum() for y in roots).backward()
    tensors = [x for x in tree_leaves(inputs) if torch.is_tensor(x)]
    return outputs, tensors, [x.grad for x in tensors]


@pytest.fixture
def check(compiled):
    def check(function, *inputs, tolerance=2e-5, **options):
        own, eager = (observe(f, inputs) for f in (compiled(function, **options), function))
        assert_close(own, eager, atol=tolerance, rtol=tolerance, equal_nan=True)
        assert_close(own[0], eager[0], atol=math.inf, rtol=0, equal_nan=True, check_stride=True)

    return check


def kernels_in(report):
    return sum(len(plan["kernels"]) for plan in report.plans())


def test_autocast_can_be_turned_off_inside(compiled, device):
    def function(a, b):
        with torch.autocast(device, enabled=False):
            return torch.cos(a @ b)

    with torch.autocast(device, torch.bfloat16):
        result = compiled(function)(torch.ones(1, 1), torch.full((1, 1), 4001.0))
    assert result.item() == pytest.approx(math.cos(4001), abs=1e-5)


def test_no_grad_inside(compiled):
    def function(w):
        with torch.no_grad():
            square = w @ w
        return square * w

    w = torch.ones(1, 1, requires_grad=True)
    compiled(function)(w).sum().backward()
    assert w.grad.item() == 1


@pytest.mark.parametrize("approximate", ["none", "tanh"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 2e-6), (torch.float64, 1e-13)])
def test_the_gradient_of_gelu(check, approximate, dtype, tolerance):
    x = torch.cat([torch.linspace(-12, 12, 999), torch.tensor([-1e9, 1e9, math.nan])]).to(dtype)
    check(lambda x: F.gelu(x, approximate=approximate), x.requires_grad_(), tolerance=tolerance)


@pytest.mark.parametrize(
    ("shape", "factors"), [((2, 3, 5), 3), ((2, 8, 5, 7), (2, 4)), ((2, 3, 2, 4, 3), (1, 2, 2))]
)
@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
def test_upsampling_by_whole_factors_takes_no_scatter(check, report, shape, factors, mode):
    x = torch.randn(shape)
    x = x.contiguous(memory_format=torch.channels_last) if x.dim() == 4 else x
    check(lambda x: F.interpolate(x, scale_factor=factors, mode=mode), x.requires_grad_())
    assert kernels_in(report) == 2


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("factor", [0.5, 1.5, 2.0, 2.75])
def test_upsampling_by_any_factor(check, report, factor, dynamic):
    x = torch.randn(2, 3, 4, 6, requires_grad=True)
    check(lambda x: F.interpolate(x, scale_factor=factor), x, dynamic=dynamic)
    for op, reason in list(report.fallbacks):
        if "'cpu'" in reason:  # the host works out the scale of a symbolic size
            del report.fallbacks[op, reason]


def scatters_in(report):
    schedules = [kernel["schedule"] for plan in report.plans() for kernel in plan["kernels"]]
    return [name for name in schedules if name.startswith(("atomics", "grouped"))]


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ((2, 16, 11, 10), {"mode": "bilinear", "scale_factor": 2}),
        ((1, 2, 1, 19), {"mode": "bilinear", "size": (5, 60), "align_corners": True}),
        ((1, 2, 3, 17), {"mode": "bicubic", "scale_factor": (1, 1.7)}),
        ((2, 2, 21), {"mode": "nearest", "size": 29}),
    ],
)
def test_the_gradient_of_any_upsampling_takes_no_scatter(check, report, shape, settings):
    x = torch.randn(shape)
    x = x.contiguous(memory_format=torch.channels_last) if shape[1] == 16 else x
    check(lambda x: F.interpolate(x, **settings).add_(1), x.requires_grad_(), tolerance=1e-4)
    assert not scatters_in(report)


def random_upsampling(draw):
    mode = draw.choice(list(interpolation.RADII))
    rank = {"linear": 1, "trilinear": 3}.get(mode, 2)
    settings = {
        "mode": mode,
        "scale_factor": [draw.choice([1, 1.25, 2, 3, 8, draw.uniform(1, 4)]) for _ in range(rank)],
        "recompute_scale_factor": draw.random() < 0.5,
        "align_corners": None if "nearest" in mode else draw.random() < 0.5,
    }
    shape = [1, 2, *(draw.randint(1, 20) for _ in range(rank))]
    return torch.randn(shape, dtype=torch.float64, requires_grad=True), settings


def test_gathers_give_the_transpose_of_random_upsamplings():
    draw = random.Random(0)
    for x, settings in (random_upsampling(draw) for _ in range(300)):
        y = F.interpolate(x, **settings)
        own = interpolation.Upsampling.apply(x, interpolation.axes_of(x, y, settings), settings)
        grad = torch.randn_like(y)
        (pulled,) = torch.autograd.grad(own, x, grad)
        assert_close((pulled * x).sum(), (grad * y).sum(), msg=f"{x.shape} {settings}")


def test_upsampling_works_under_function_transforms(compiled):
    def loss(x):
        return F.interpolate(x, scale_factor=2, mode="bilinear").sin().sum()

    x, per_sample = torch.randn(3, 1, 2, 4, 5), torch.vmap(torch.func.grad(loss))
    assert_close(compiled(per_sample)(x), per_sample(x))


def stored_strides(report):
    return [list(y.strides) for call in report.calls for y in call.sample()[1]]


def test_slices_keep_the_order_of_convolutions(check, report):
    def dense_block(x, a, b):
        y = F.conv2d(x, a)
        return F.conv2d(y[:, :4].relu() + F.conv2d(y[:, 4:], b), b)

    weights = [torch.randn(shape, requires_grad=True) for shape in [(8, 3, 1, 1), (4, 4, 1, 1)]]
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        check(dense_block, torch.randn(2, 3, 5, 6), *weights, tolerance=1e-4)
    assert [8 * 30, 30, 6, 1] not in stored_strides(report)
    inputs = [x for call in report.calls[:3] for x in call.sample()[0]]
    assert not any(list(x.strides)[1:] == [30, 6, 1] for x in inputs if x.shape[1] != 3)


def test_an_intermediate_takes_the_order_of_its_readers(check, report):
    def attend(bias, q):
        shared = bias.permute(2, 0, 1) + 1
        return (q @ (q @ q + shared).softmax(-1) + shared).softmax(-1)

    check(attend, torch.randn(6, 6, 4), torch.randn(4, 6, 6))
    assert all(strides[-1] == 1 for strides in stored_strides(report))


def test_out_arguments_are_written(check):
    def function(x, joined, mean):
        torch.cat([x, x + 1], out=joined)
        torch.mean(x, 0, out=mean)
        return x * 2

    check(function, torch.randn(3, 4), torch.zeros(6, 4), torch.zeros(4))


def test_equal_results_do_not_share_memory(compiled):
    def function(x):
        return torch.zeros(4).view(2, 2), torch.zeros(4).view(2, 2), x.clone().t()

    x = torch.zeros(2, 2)
    results = compiled(function)(x)
    for number, result in enumerate(results):
        result += number + 1
    assert [y.sum().item() for y in (x, *results)] == [0, 4, 8, 12]


def test_an_unused_batch_norm_moves_its_statistics(check, report):
    def function(x, mean, variance):
        F.batch_norm(x, mean, variance, training=True)
        return mean.sum()

    check(function, torch.randn(8, 3), torch.zeros(3), torch.ones(3))
    assert len(report.calls) == 1


def test_a_bad_index_stops_the_program(compiled, target):
    if target == "sim":
        with pytest.raises(IndexError, match="index 5"):
            compiled(F.embedding)(torch.tensor([1, 5]), torch.ones(5, 8))
        return
    code = """if True:
        import torch, kiln.torch
        embed = torch.compile(torch.nn.functional.embedding, backend=kiln.torch.backend)
        for index in (4, 5):
            print(embed(torch.tensor([1, index]).cuda(), torch.ones(5, 8).cuda()).sum().item())"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.stdout == "16.0\n"
    assert "CUDA error" in run.stderr


def test_numbers_are_eagers(compiled):
    def function(x, small):
        root, steps = x**0.5, torch.arange(0.0, 4.0, dtype=torch.long, device=x.device)
        return root, x.bfloat16().float(), steps, small == 0.1, (small * 3 + 1).floor()

    x = torch.tensor([-math.inf, -0.0, 1.001, 7])
    small = torch.tensor([0.1, 0.332, 0.665, 85.5]).bfloat16()
    assert_close(compiled(function)(x, small), function(x, small), rtol=0, atol=0, equal_nan=True)


def test_the_gradient_of_a_maximum_finds_it_again(check):
    a, b = torch.randn(2, 8, 32).bfloat16()
    check(lambda a, b: ((a * b + a) * b).amax(-1), a.requires_grad_(), b, tolerance=0.05)


@pytest.mark.parametrize("foreach", [False, True])
def test_an_optimiser(compiled, report, foreach):
    def trained(wrap):
        torch.manual_seed(0)
        weights = [torch.randn(8, 16, requires_grad=True) for _ in range(2)]
        step = wrap(torch.optim.AdamW(weights, 0.1, foreach=foreach).step)
        for _ in range(3):
            for weight in weights:
                weight.grad = torch.randn_like(weight)
            step()
        return weights

    assert_close(
        trained(lambda step: compiled(step, False)), trained(lambda step: step), atol=1e-4, rtol=0
    )
    assert report.lowered["aten.copy_.default"] >= 6


def test_many_shapes_take_one_compile(compiled, report):
    def function(x):
        halves = x.view(x.size(0), 2, -1)
        return (halves[:, 0] * halves[1:, 1].sum(0) / x.size(0)).t() @ x

    run = compiled(function)
    for rows in range(5, 17):
        x = torch.randn(rows, 8)
        torch._dynamo.mark_dynamic(x, 0)
        assert_close(run(x), function(x), atol=1e-5, rtol=1e-5)
    assert report.graphs == 1


def test_dynamic_shapes_in_training(compiled, report):
    def function(x, scale):
        return F.pad(x[:, 1:].softmax(-1) * scale, (0, 2)).flatten()

    run = compiled(function, dynamic=True)
    for shape in [(3, 7), (5, 6)]:
        inputs = torch.randn(shape, requires_grad=True), shape[0]
        assert_close(observe(run, inputs), observe(function, inputs))
    assert report.graphs == 2


def test_mutation_and_aliasing(check):
    def function(x, y):
        before, old = x * 2, x.clone()
        x[1:].add_(x[:-1].clone())
        product = x.view(8, 8) @ y.view(8, 8)
        x.copy_(y)
        y.copy_(old)
        return before, product, x[::2]

    check(function, *torch.randn(2, 64))


def test_arguments_that_overlap(compiled, report):
    def function(a, b):
        a.mul_(2)
        return a + b

    own, eager = torch.arange(8.0), torch.arange(8.0)
    assert_close(compiled(function)(own[:6], own[2:]), function(eager[:6], eager[2:]))
    assert_close(own, eager)
    report.fallbacks.clear()


def test_dropout(compiled, report):
    x = torch.ones(64, 256, requires_grad=True)
    run = compiled(lambda x: F.dropout(x, 0.25) + 2 * F.dropout(x, 0.25))
    first, second = run(x), run(x)
    first.sum().backward()
    assert_close(x.grad, first)
    shares = (first * 0.75).round().long().flatten().bincount() / x.numel()
    assert_close(shares, torch.tensor([1, 3, 3, 9]) / 16, atol=0.02, rtol=0)
    assert not torch.equal(first, second)
    torch.manual_seed(0)
    assert torch.equal(run(x), first)
    assert kernels_in(report) == 2


def test_a_checkpoint_draws_the_same_mask_again(compiled, report):
    x = torch.ones(256, requires_grad=True)
    y = compiled(lambda x: checkpoint(F.dropout, x, use_reentrant=False))(x)
    y.sum().backward()
    assert_close(x.grad, y)
    report.fallbacks.clear()


def test_eager_random(compiled, report):
    results = []
    for function in (compiled(F.dropout, eager_random=True), F.dropout):
        torch.manual_seed(0)
        results.append(function(torch.ones(64)))
    assert_close(*results)
    report.fallbacks.clear()


def bytes_moved(report):
    kernels = (kernel for plan in report.plans() for kernel in plan["kernels"])
    return sum(kernel["bytes_read"] + kernel["bytes_written"] for kernel in kernels)


@pytest.mark.parametrize("pool", [F.max_pool2d, F.avg_pool2d])
@pytest.mark.parametrize("shape", [(2, 8, 13, 10), (2, 8, 12, 10)])
def test_the_gradient_of_pooling_stores_nothing_larger_than_its_result(
    compiled, report, pool, shape
):
    x = torch.randn(shape).to(memory_format=torch.channels_last).requires_grad_()

    def function(x):
        return pool(x, 3, 2, 1, ceil_mode=True)

    # On a GPU, PyTorch 2.11 gets this gradient of an average wrong in channels-last order.
    expected = observe(function, [x.contiguous()])
    assert_close(observe(compiled(function), [x]), expected, atol=2e-5, rtol=2e-5)
    assert bytes_moved(report) < 6 * x.nbytes


def test_a_roll_is_one_pass(check, report):
    check(lambda x: x.roll((-3, 9, 1), (0, -1, 0)) + 1, torch.randn(5, 8))
    assert kernels_in(report) == 1


def test_a_strided_update_gathers_nothing(check, report):
    check(lambda x, y: x.slice_scatter(y, 1, 3, 7, 2), torch.randn(5, 8), torch.randn(5, 2))
    assert not any(call.builder.uses({"lookup"}) for call in report.calls)


@pytest.mark.parametrize("mode", ["reflect", "replicate"])
def test_padding_from_inside_is_one_pass(check, report, mode):
    check(lambda x: F.pad(x, (2, 1, -1, 3), mode), torch.randn(2, 3, 6, 5), dynamic=True)
    assert kernels_in(report) == 1


def test_the_gradient_of_a_labels_score_is_no_scatter(check, report):
    scores, labels = torch.randn(6, 50, requires_grad=True), torch.randint(50, (6, 1))
    check(lambda x, t: x.log_softmax(1).gather(1, t), scores, labels)
    assert not any(call.builder.uses({"scatter"}) for call in report.calls)


def test_positions_as_indices_are_not_checked(check, report):
    def function(x):
        rows, columns = torch.arange(5, device=x.device), torch.arange(7, 3, -1, device=x.device)
        return x[rows[:, None], columns] * 2

    check(function, torch.randn(5, 8))
    (call,) = report.calls
    assert (
        "check_index("
        not in call.function.plan(*call.sample(), sources=True)["stages"][0]["source"]
    )


def test_a_product_of_an_odd_width(check, report):
    a, b = (torch.randint(2, shape).bfloat16() for shape in [(256, 256), (259, 256)])
    check(F.linear, a, b)
    assert report.lowered["aten.cat.default"] == 1


@pytest.mark.parametrize("dynamic", [False, True])
def test_attention_gets_a_mask_with_contiguous_rows(check, report, dynamic):
    def attend(q, k, v, bias):
        mask = bias.t().expand(2, 4, -1, -1)
        return F.scaled_dot_product_attention(q, k, v, mask) + F.scaled_dot_product_attention(
            q, k, v, attn_mask=bias[:, :1].expand(2, 4, 16, 16) < 9
        )

    q, k, v = (torch.randn(2, 4, 16, 32, requires_grad=True) for _ in range(3))
    check(attend, q, k, v, torch.randn(16, 16), dynamic=dynamic, tolerance=1e-4)
    assert not any("bmm" in name for name in report.library)


def test_the_report_says_what_fell_back_and_why(check, report):
    def function(x):
        return torch.fft.fft(x @ x).abs().lgamma() + 1, x[x > 0] * 2

    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        check(function, torch.randn(4, 4))
    assert report.library == {"aten.mm.default": 1}
    assert "aten.lgamma.default: kiln has no lowering for it" in str(report)
    assert "aten.abs.default: kiln has no torch.complex64" in str(report)
    assert "aten.mul.Tensor: a size depends on data" in str(report)
    report.fallbacks.clear()


def test_a_size_that_tracing_makes_up(check, report):
    x, value = torch.randn(4, 4, requires_grad=True), torch.ones((), requires_grad=True)
    check(lambda x, at, value: x.index_fill(1, at, value), x, torch.tensor([0, 2, 2]), value)
    report.fallbacks.clear()


def test_a_wrong_option_is_named(compiled):
    with pytest.raises(Exception, match="no option 'taget'"):
        compiled(torch.sin, taget="sim")(torch.ones(1))


def random_function(seed):
    """A chain of operations on [4, 6, 6] tensors, with products and updates in place among them."""
    operations = [
        lambda a, b, axis: a + b,
        lambda a, b, axis: torch.where(a > b, a.tanh(), 0.5 * b),
        lambda a, b, axis: a - b.mean(axis, keepdim=True),
        lambda a, b, axis: a.softmax(axis) * b,
        lambda a, b, axis: torch.cat([x.sin() for x in reversed(a.chunk(2, axis))], axis),
        lambda a, b, axis: a.transpose(1, 2),
        lambda a, b, axis: a @ b / 4,
        lambda a, b, axis: a.clone(),
        lambda a, b, axis: a.mul_(0.5),
        lambda a, b, axis: (a.select(axis, 1).copy_(b.select(axis, 2)), a)[1],
    ]
    draw = random.Random(seed).randrange
    plan = [(draw(len(operations)), -1 - draw(3), -1 - draw(3), draw(3)) for _ in range(10)]

    def function(*values):
        values = list(values)
        for op, first, second, axis in plan:
            values.append(operations[op](values[first], values[second] * 1, axis))
        return values[-1], values[-4], values[-7]

    return function


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize(
            "seed", range(3 if metafunc.config.getoption("target") == "sim" else 40)
        )


def test_random_graphs(check, seed):
    check(random_function(seed), *(torch.randn(4, 6, 6) for _ in range(3)), tolerance=1e-4)


@pytest.mark.gpu
def test_a_number_on_the_host(check):
    check(lambda x, k: x * k, torch.randn(8), torch.tensor(3.0, device="cpu"))


@pytest.mark.gpu
def test_the_callers_cuda_graph(compiled):
    run, x = compiled(lambda x: F.dropout(x - x.mean(0) - x.mean(1))), torch.zeros(64, 64)
    run(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = run(x)
    x.normal_()
    masks = []
    for _ in range(2):
        graph.replay()
        masks.append(y != 0)
        assert_close(y, 2 * masks[-1] * (x - x.mean(0) - x.mean(1)), atol=1e-5, rtol=0)
    assert not torch.equal(*masks)


@pytest.mark.gpu
def test_reduce_overhead():
    eager = nn.Sequential(nn.Linear(16, 16), nn.BatchNorm1d(16), nn.GELU())
    own = copy.deepcopy(eager)
    run = torch.compile(own, backend=kiln.torch.backend, mode="reduce-overhead")
    for _ in range(4):
        x = torch.randn(8, 16)
        for function, model in [(run, own), (eager, eager)]:
            model.zero_grad()
            function(x).square().sum().backward()
        assert_close(own.state_dict(), eager.state_dict())
        assert_close(own[0].weight.grad, eager[0].weight.grad, atol=1e-3, rtol=1e-3)
    manager = torch._inductor.cudagraph_trees.get_manager(0, create_if_none_exists=False)
    assert manager.new_graph_id().id == 2
