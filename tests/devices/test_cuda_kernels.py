"""The decompositions of CUDA's own ops, run on the CPU against what they stand for."""

import pytest
import torch
import torch.nn.functional as F
from torch.utils import _pytree as pytree

import tensormeta as tm

aten = torch.ops.aten
sdpa = F.scaled_dot_product_attention


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        yield


def as_on_gpu(function, *tensors):
    """Traces for CUDA, and runs the prims on the CPU."""
    proxies = [tm.TensorProxy(t.shape, t.dtype, "cuda", strides=t.stride()) for t in tensors]
    trace = tm.trace(function, *proxies).lower("prims")

    def on_cpu(*inputs):
        known = {a.value_id: b for a, b in zip(trace.inputs, inputs, strict=True)}

        def moved(item):
            if isinstance(item, tm.TensorProxy):
                return known[item.value_id]
            return "cpu" if isinstance(item, tm.device) else item

        for node in trace.nodes:
            results = pytree.tree_leaves(node.op(*pytree.tree_map(moved, node.args)))
            known.update((a.value_id, b) for a, b in zip(node.outputs, results, strict=False))
        return pytree.tree_map(moved, trace.outputs)

    return tm.trace(on_cpu, *tensors).run(*tensors)


def close(actual, expected, tolerance=2e-2):
    torch.testing.assert_close(actual, expected, rtol=tolerance, atol=tolerance)


def operands(queries=4, keys=6, shared=2, dtype=torch.float16):
    shapes = [(2, 2, queries, 8), (2, shared, keys, 8), (2, shared, keys, 8)]
    return [torch.randn(shape, dtype=dtype) for shape in shapes]


def test_flash_attention_is_causal_from_the_last_key():
    q, k, v = operands(shared=1)
    call = aten._scaled_dot_product_flash_attention
    output, logs = as_on_gpu(lambda *a: call(*a, is_causal=True)[:2], q, k, v)
    visible = torch.ones(4, 6, dtype=torch.bool).tril(2)
    close(output, sdpa(q, k, v, visible, enable_gqa=True))
    scores = (q.float() @ k.float().mT / 8**0.5).masked_fill(~visible, -torch.inf)
    close(logs, scores.logsumexp(-1))


@pytest.mark.parametrize("kernel", ["efficient", "cudnn"])
def test_kernels_with_a_bias(kernel):
    tensors = *operands(), torch.randn(2, 2, 4, 6, dtype=torch.float16)
    call = getattr(aten, f"_scaled_dot_product_{kernel}_attention")
    output, logs = as_on_gpu(lambda *a: call(*a, True, scale=0.5)[:2], *tensors)
    close(output, sdpa(*tensors, scale=0.5))
    assert logs.shape == {"efficient": (2, 2, 32), "cudnn": (2, 2, 4, 1)}[kernel]


@pytest.mark.parametrize("kernel", ["flash", "efficient", "cudnn"])
def test_gradients_of_attention(kernel):
    call = getattr(aten, f"_scaled_dot_product_{kernel}_attention")
    visible = torch.ones(4, 6, dtype=torch.bool).tril(2)
    tensors = [*operands(), *[torch.randn(2, 2, 4, 6).half()] * (kernel != "flash")]

    def gradients(attend, *given):
        inputs = [a.detach().requires_grad_() for a in given[: 4 if kernel == "efficient" else 3]]
        output = attend(*inputs, *given[len(inputs) :])
        return torch.autograd.grad(output.float().square().sum(), inputs)

    def fused(*given):
        return (call(*given, is_causal=True) if kernel == "flash" else call(*given, True))[0]

    def plain(q, k, v, mask=visible):
        return sdpa(q, k, v, mask)

    close(as_on_gpu(lambda *a: gradients(fused, *a), *tensors), gradients(plain, *tensors))
    proxies = [tm.TensorProxy(a.shape, a.dtype, "cuda") for a in tensors]
    assert f"{kernel}_attention_backward" in str(
        tm.trace(lambda *a: gradients(fused, *a), *proxies)
    )


def test_packed_sequences_in_a_window():
    q, k, v = torch.randn(3, 7, 2, 8, dtype=torch.float16)
    offsets = torch.tensor([0, 3, 7], dtype=torch.int32)

    def attend(q, k, v, at):
        call = aten._flash_attention_forward
        return call(q, k, v, at, at, 4, 4, 0.0, True, False, window_size_left=1)[:2]

    output, logs = as_on_gpu(attend, q.clone(), k.clone(), v.clone(), offsets)
    visible = torch.block_diag(*(torch.ones(n, n).tril().triu(-1) for n in (3, 4))).bool()
    close(output, sdpa(*(a.transpose(0, 1) for a in (q, k, v)), visible).transpose(0, 1))
    assert logs.shape == (2, 7)


def test_fused_cells():
    x, h, c = torch.randn(2, 3), torch.randn(2, 4), torch.randn(2, 4)
    with torch.no_grad():
        lstm, gru = torch.nn.LSTMCell(3, 4), torch.nn.GRUCell(3, 4)
        for cell, kernel, state, expected in (
            (lstm, aten._thnn_fused_lstm_cell, c, lstm(x, (h, c))),
            (gru, aten._thnn_fused_gru_cell, h, (gru(x, h),)),
        ):
            gates = x @ cell.weight_ih.T, h @ cell.weight_hh.T
            results = as_on_gpu(kernel, *gates, state, cell.bias_ih.data, cell.bias_hh.data)
            close(results[:-1], expected, 1e-5)


def test_cudnns_convolution_and_batch_norm():
    x, w, z, c = (torch.randn(s) for s in [(2, 3, 5, 5), (3, 3, 3, 3), (2, 3, 2, 5), (3,)])
    fused = as_on_gpu(
        lambda x, w, z, b: torch.cudnn_convolution_add_relu(
            x, w, z, 2, b, (2, 1), (0, 1), (1, 1), 1
        ),
        *(x, w, z, c),
    )
    close(fused, F.relu(F.conv2d(x, w, c, (2, 1), (0, 1)) + 2 * z), 1e-4)
    normalized = as_on_gpu(
        lambda x, w: aten.cudnn_batch_norm(x, w, w, None, None, True, 0, 0), x, c
    )
    close(normalized[:3], torch.native_batch_norm(x, c, c, None, None, True, 0, 0), 1e-4)


def float8(*shape):
    return torch.randn(shape).to(torch.float8_e4m3fn)


def scaled(recipe_a, recipe_b, *tensors):
    def multiply(a, b, scale_a, scale_b):
        left, right = ([scale_a], [recipe_a], []), ([scale_b], [recipe_b], [])
        return torch._scaled_mm_v2(a, b.t(), *left, *right, None, torch.float32)

    return as_on_gpu(multiply, *tensors)


def test_scales_for_blocks_and_tiles_of_128():
    a, b = float8(3, 256), float8(256, 256)
    by_block, by_tile = torch.rand(3, 2), torch.rand(4, 2)
    left = a.float() * by_block.repeat_interleave(128, 1)
    right = b.float() * torch.kron(by_tile[:2].T.contiguous(), torch.ones(128, 128))
    close(scaled(4, 5, a, b, by_block, by_tile), left @ right.T, 1e-3)


def test_swizzled_scales_for_blocks_of_32():
    from torch.testing._internal.common_quantized import to_blocked

    a, b = float8(130, 160), float8(16, 160)
    scales = [(2.0 ** torch.randint(-2, 2, (n, 5))).to(torch.float8_e8m0fnu) for n in (130, 16)]
    left, right = (
        x.float() * scale.float().repeat_interleave(32, 1)
        for x, scale in zip((a, b), scales, strict=True)
    )
    close(scaled(3, 3, a, b, *map(to_blocked, scales)), left @ right.T, 1e-3)


def test_scaled_groups():
    a, b, rows, columns = float8(5, 16), float8(2, 32, 16), torch.rand(5), torch.rand(2, 32)
    ends = torch.tensor([2, 5], dtype=torch.int32)
    result = as_on_gpu(
        lambda a, b, *rest: torch._scaled_grouped_mm(a, b.mT, *rest), a, b, rows, columns, ends
    )
    left, right = a.float() * rows[:, None], b.float() * columns[..., None]
    close(result.float(), torch.cat([left[:2] @ right[0].T, left[2:] @ right[1].T]))


def test_half_precision_transforms():
    x = torch.randn(3, 16, dtype=torch.float16)
    close(as_on_gpu(lambda x: torch.fft.irfft(torch.fft.rfft(x)), x), x)
