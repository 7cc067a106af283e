"""Every torch.nn module, in training and in evaluation, against eager."""

import copy
import itertools

import pytest
import torch
from torch import nn
from torch.testing._internal.common_modules import module_db
from torch.utils import _pytree as pytree

import tensormeta as tm

pytestmark = pytest.mark.filterwarnings("ignore")

SAMPLES_FOR_A_MODULE = 6
INDICES = torch.tensor([[1, 0, 3], [2, 2, 4]])


def unpooling(count):
    pool = getattr(nn, f"MaxPool{count}d")(2, return_indices=True)
    return lambda: ((2,), pool(torch.randn(2, 3, *[4] * count)))


def on_random(arguments, *shapes):
    return lambda: (arguments, tuple(map(torch.randn, shapes)))


# What PyTorch's own database leaves out, or has only in float64:
# the constructor's arguments, and those of forward.
FURTHER = {
    nn.AdaptiveLogSoftmaxWithLoss: lambda: ((16, 5, [2]), (torch.randn(3, 16), INDICES[0])),
    nn.AlphaDropout: on_random((), (2, 3)),
    nn.ChannelShuffle: on_random((2,), (2, 4, 3)),
    nn.CosineSimilarity: on_random((), (2, 3), (2, 3)),
    nn.CrossMapLRN2d: on_random((3,), (2, 4, 3, 3)),
    nn.Dropout: on_random((0.5, True), (2, 3)),
    nn.Dropout1d: on_random((), (2, 3)),
    nn.Dropout2d: on_random((), (2, 3, 4, 5)),
    nn.Dropout3d: on_random((), (2, 3, 4, 5)),
    nn.EmbeddingBag: lambda: ((5, 4), (INDICES,)),
    nn.FeatureAlphaDropout: on_random((), (2, 3, 4)),
    nn.Flatten: on_random((), (2, 3, 4)),
    nn.Fold: on_random(((4, 5), 2), (2, 12, 12)),
    nn.FractionalMaxPool2d: on_random((2, 3), (2, 3, 7, 7)),
    nn.FractionalMaxPool3d: on_random((2, None, 0.5), (2, 3, 7, 7, 7)),
    nn.Hardsigmoid: on_random((), (2, 3)),
    nn.Identity: on_random((), (2, 3)),
    nn.MaxUnpool1d: unpooling(1),
    nn.MaxUnpool2d: unpooling(2),
    nn.MaxUnpool3d: unpooling(3),
    nn.PairwiseDistance: on_random((), (2, 3), (2, 3)),
    nn.PixelShuffle: on_random((2,), (2, 8, 3, 3)),
    nn.PixelUnshuffle: on_random((2,), (2, 3, 4, 4)),
    nn.RReLU: on_random((), (2, 3)),
    nn.TransformerDecoder: lambda: (
        (nn.TransformerDecoderLayer(4, 2, 8), 2),
        (torch.randn(3, 2, 4), torch.randn(5, 2, 4)),
    ),
    nn.TripletMarginLoss: on_random((), (2, 3), (2, 3), (2, 3)),
    nn.TripletMarginWithDistanceLoss: on_random((), (2, 3), (2, 3), (2, 3)),
    nn.Unflatten: on_random((1, (2, 3)), (2, 6)),
    nn.Unfold: on_random((2,), (2, 3, 4, 5)),
    nn.Upsample: on_random((None, 1.5, "bicubic"), (2, 3, 4, 5)),
    nn.UpsamplingBilinear2d: on_random((7,), (2, 3, 4, 5)),
    nn.UpsamplingNearest2d: on_random((None, 2), (2, 3, 4, 5)),
}
IN_DATABASE = {info.module_cls: info for info in module_db if info.name.startswith("nn.")}
# Containers and base classes, and modules that need a process group.
NOT_CALLED = {
    "Container",
    "DataParallel",
    "Module",
    "ModuleDict",
    "ModuleList",
    "NLLLoss2d",
    "ParameterDict",
    "ParameterList",
    "RNNBase",
    "RNNCellBase",
    "Sequential",
    "SyncBatchNorm",
}
MODULES = sorted({*IN_DATABASE, *FURTHER}, key=lambda cls: cls.__name__)


def calls(cls, training):
    """Modules, each with the arguments and keywords of a call."""
    if cls in FURTHER:
        arguments, inputs = FURTHER[cls]()
        yield cls(*arguments), inputs, {}
        return
    info = IN_DATABASE[cls]
    samples = info.module_inputs_func(
        info, device="cpu", dtype=torch.float32, requires_grad=False, training=training
    )
    step = max(len(samples) // SAMPLES_FOR_A_MODULE, 1)
    for sample in itertools.islice(samples, 0, None, step):
        made, forward = sample.constructor_input, sample.forward_input
        if forward is not None:
            yield cls(*made.args, **made.kwargs), forward.args, forward.kwargs


def layouts(tree):
    return [
        (
            tuple(t.shape),
            str(t.dtype).rpartition(".")[2],
            [
                stride
                for stride, size in zip(t.stride(), t.shape, strict=True)
                if size > 1 and t.numel()
            ],
            t.requires_grad,
        )
        for t in pytree.tree_leaves(tree)
        if isinstance(t, torch.Tensor | tm.TensorProxy)
    ]


def check(module, args, kwargs):
    if isinstance(module, nn.modules.lazy.LazyModuleMixin):
        module(*args, **kwargs)
    reference, (own_args, own_kwargs) = copy.deepcopy((module, (args, kwargs)))
    state = torch.get_rng_state()
    expected = reference(*own_args, **own_kwargs)
    is_random = not torch.equal(state, torch.get_rng_state())

    with tm.data_dependent_shapes():
        trace = tm.trace(module, *args, **kwargs)
    actual = trace.lower("prims").run(*args, **kwargs)
    assert layouts(actual) == layouts(expected)
    if not isinstance(module, nn.AdaptiveLogSoftmaxWithLoss):
        assert layouts(trace.outputs) == layouts(expected)
    if not is_random:
        torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4, equal_nan=True)
        torch.testing.assert_close(module.state_dict(), reference.state_dict(), equal_nan=True)


@pytest.mark.parametrize("training", [True, False], ids=["train", "eval"])
@pytest.mark.parametrize("cls", MODULES, ids=lambda cls: cls.__name__)
def test_a_module_agrees_with_eager(cls, training):
    torch.manual_seed(0)
    checked = [check(module.train(training), *call) for module, *call in calls(cls, training)]
    assert checked


def test_no_module_is_left_out():
    public = {
        name
        for name, cls in vars(nn).items()
        if isinstance(cls, type) and issubclass(cls, nn.Module) and not name.startswith("Lazy")
    }
    assert public - NOT_CALLED - {cls.__name__ for cls in MODULES} == set()


@pytest.mark.parametrize("batch_first", [True, False])
def test_transformers_agree_with_their_fused_inference_kernels(batch_first):
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=batch_first).eval()
    x = torch.randn(3, 5, 8)
    with torch.no_grad():
        torch.testing.assert_close(tm.trace(layer, x).run(x), layer(x))


@pytest.mark.parametrize("cls", [nn.RNN, nn.GRU, nn.LSTM])
def test_a_recurrent_network_leaves_its_length_and_batch_symbolic(cls):
    module = cls(3, 4, num_layers=2, bidirectional=True, batch_first=True)
    batch, length = tm.Dim("batch"), tm.Dim("length")
    trace = tm.trace(module, tm.TensorProxy((batch, length, 3)))
    assert trace.outputs[0].shape == (batch, length, 8)
    assert list(trace.guards) == []
    x = torch.randn(2, 7, 3)
    torch.testing.assert_close(trace.run(x), module(x))


@pytest.mark.parametrize("enforce_sorted", [True, False])
def test_packed_sequences_take_their_lengths_at_run_time(enforce_sorted):
    module = nn.LSTM(3, 4)

    def fn(x, lengths):
        packed = nn.utils.rnn.pack_padded_sequence(x, lengths, enforce_sorted=enforce_sorted)
        output, states = module(packed)
        return nn.utils.rnn.pad_packed_sequence(output), states

    x = torch.randn(5, 3, 3)
    with pytest.raises(tm.DataDependentError, match="data_dependent_shapes"):
        tm.trace(fn, x, torch.tensor([4, 2, 1]))
    with tm.data_dependent_shapes():
        trace = tm.trace(fn, x, torch.tensor([4, 2, 1]))
    lengths = torch.tensor([5, 5, 3] if enforce_sorted else [3, 5, 4])
    torch.testing.assert_close(trace.run(x, lengths), fn(x, lengths))


@pytest.mark.parametrize(
    "wrap",
    [nn.utils.weight_norm, nn.utils.parametrizations.weight_norm, nn.utils.spectral_norm],
    ids=["weight_norm", "parametrized_weight_norm", "spectral_norm"],
)
def test_a_normalised_weight(wrap):
    module, x = wrap(nn.Conv1d(3, 4, 2)).eval(), torch.randn(2, 3, 5)
    torch.testing.assert_close(tm.trace(module, x).lower("prims").run(x), module(x))


def test_a_vision_stack_needs_no_guard():
    model = nn.Sequential(
        nn.Conv2d(3, 4, 3, stride=2, padding=1),
        nn.BatchNorm2d(4),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(3, 2, 1, ceil_mode=True),
        nn.Upsample(scale_factor=2, mode="bilinear"),
        nn.GroupNorm(2, 4, affine=False),
        nn.ReLU(inplace=True),
        nn.AdaptiveAvgPool2d(3),
    ).eval()
    trace = tm.trace(model, tm.TensorProxy((tm.Dim("n"), 3, tm.Dim("h"), tm.Dim("w"))))
    assert list(trace.guards) == []
    for shape in [(1, 3, 1, 2), (2, 3, 17, 30)]:
        x = torch.randn(shape)
        torch.testing.assert_close(trace.lower("prims").run(x), model(x), atol=1e-4, rtol=1e-4)
