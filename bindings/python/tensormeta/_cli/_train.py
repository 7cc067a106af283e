"""The step that `tensormeta trace --train` records."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from .._calls.structure import Flattener
from ._errors import UsageError
from ._targets import require_module

# Each is a class of torch.optim, and what it is given.
OPTIMIZERS: dict[str, tuple[str, dict[str, Any]]] = {
    "sgd": ("SGD", {}),
    "momentum": ("SGD", {"momentum": 0.9}),
    "adam": ("Adam", {}),
    "adamw": ("AdamW", {}),
    "adamw-fused": ("AdamW", {"fused": True}),
}


def _checkpoint_layers(model: Any) -> None:
    """One of transformers' knows its layers. Of any other, they are the first list of modules."""
    if getattr(model, "supports_gradient_checkpointing", False):
        model.gradient_checkpointing_enable({"use_reentrant": False})
        return
    torch, checkpoint = require_module("torch"), require_module("torch.utils.checkpoint").checkpoint
    lists = (
        m for m in model.modules() if isinstance(m, (torch.nn.Sequential, torch.nn.ModuleList))
    )
    layers = next(lists, None)
    if layers is None:
        raise UsageError("--checkpoint: the model has no Sequential or ModuleList of layers")

    def checkpointed(forward: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *args, **kwargs: checkpoint(forward, *args, use_reentrant=False, **kwargs)

    for layer in layers:
        layer.forward = checkpointed(layer.forward)


def _loss_of(result: Any) -> Any:
    """The model's own, or else the sum of its outputs' means."""
    loss = result.get("loss") if isinstance(result, dict) else getattr(result, "loss", None)
    if loss is not None:
        return loss
    outputs = Flattener()
    outputs.flatten(result)
    means = [x.mean() for x in outputs.leaves if getattr(x, "requires_grad", False)]
    if not means:
        raise UsageError("--train: no output of the model depends on its parameters")
    return sum(means[1:], means[0])


def _attend_without_a_mask(model: Any) -> None:
    """Eager gives unpadded text to a causal kernel. For a tracer, transformers builds a mask."""
    config = getattr(model, "config", None)
    is_plain = getattr(config, "_attn_implementation", None) == "sdpa"
    if is_plain and getattr(config, "sliding_window", None) is None:
        # An implementation that has no mask function gets no mask.
        implementations = require_module("transformers").AttentionInterface
        implementations.register("unmasked", implementations()["sdpa"])
        model.set_attn_implementation("unmasked")


def _for_training(model: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
    """A language model predicts its own input, and keeps no cache."""
    takes = inspect.signature(model.forward).parameters
    added: dict[str, Any] = {"use_cache": False} if "use_cache" in takes else {}
    predicts_tokens = type(model).__name__.endswith(("CausalLM", "LMHeadModel", "MaskedLM"))
    if predicts_tokens and "input_ids" in kwargs:
        added["labels"] = kwargs["input_ids"]
    return added | kwargs


def training_step(
    model: Any, optimizer_name: str, checkpoints: bool, is_masked: bool
) -> Callable[..., Any]:
    """A function that takes the model's arguments, and trains it once."""
    torch = require_module("torch")
    modules = model.parameters() if isinstance(model, torch.nn.Module) else ()
    parameters = [parameter for parameter in modules if parameter.requires_grad]
    if not parameters:
        raise UsageError("--train needs a module with parameters that require grad")
    model.train()
    if not is_masked:
        _attend_without_a_mask(model)
    if checkpoints:
        _checkpoint_layers(model)
    class_name, options = OPTIMIZERS[optimizer_name]
    optimizer = getattr(torch.optim, class_name)(parameters, **options)

    def step(model: Any, optimizer: Any, /, *args: Any, **kwargs: Any) -> Any:
        optimizer.zero_grad()
        loss = _loss_of(model(*args, **_for_training(model, kwargs)))
        loss.backward()
        optimizer.step()
        return loss.detach()

    # The modules of a partial's argument keep their own names.
    bound = functools.partial(step, model, optimizer)
    vars(bound)["__name__"] = f"{type(model).__name__} with {class_name}"
    return bound
