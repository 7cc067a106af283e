"""Every private name of torch that the front end uses, and how they differ between versions.

Each name is looked up, whatever the version number, so a newer torch is simply tried.
"""

from __future__ import annotations

import functools
import importlib
import inspect
import itertools
import sys
import types
from collections.abc import Iterator
from typing import Any

import torch

from .._errors import UnsupportedError
from .._proxies import autograd

TESTED_VERSIONS = "2.8 to 2.14"
_VERSION = tuple(map(int, torch.__version__.split(".")[:2]))
# All the paths that `find` was given.
PATHS: list[str] = []


def find(path: str) -> Any:
    """The object at "module:attribute.attribute"."""
    module, _, attributes = path.partition(":")
    try:
        found = importlib.import_module(module)
        for name in filter(None, attributes.split(".")):
            found = getattr(found, name)
    except (ImportError, AttributeError) as error:
        raise UnsupportedError(
            f"tensormeta traces torch through {path.replace(':', '.')}, which torch "
            f"{torch.__version__} does not have. Use torch {TESTED_VERSIONS}, or another release "
            "of tensormeta"
        ) from error
    PATHS.append(path)
    return found


def find_newer(path: str) -> Any:
    """The same for a name that older versions lack. There it gives None."""
    try:
        return find(path)
    except UnsupportedError:
        return None


MAKE_SUBCLASS, MAKE_WRAPPER = "_make_subclass", "_make_wrapper_subclass"
make_subclass = find(f"torch:Tensor.{MAKE_SUBCLASS}")
make_wrapper_subclass = find(f"torch:Tensor.{MAKE_WRAPPER}")
# By this attribute, isinstance() knows a Parameter of another class.
IS_PARAMETER = "_is_param"
LazyTensor = find("torch.nn.parameter:UninitializedTensorMixin")
TensorBase = find("torch:_C.TensorBase")
from_numpy = find("torch:_C._VariableFunctions.from_numpy")
_skip_one_check = find_newer("torch:_C._skip_one_hop_torch_function")
without_modes = find("torch:_C.DisableTorchFunction")
with_modes = find("torch:_C._EnableTorchFunction")
without_subclasses = find("torch:_C.DisableTorchFunctionSubclass")
subclasses_are_enabled = find("torch:_C._is_torch_function_enabled")
TorchDispatchMode = find("torch.utils._python_dispatch:TorchDispatchMode")
push_dispatch_mode = find("torch:_C._push_on_torch_dispatch_stack")
pop_dispatch_mode = find("torch:_C._pop_torch_dispatch_stack")
dispatch_mode_count = find("torch:_C._len_torch_dispatch_stack")
push_mode = find("torch:_C._push_on_torch_function_stack")
pop_mode = find("torch:_C._pop_torch_function_stack")
mode_count = find("torch:_C._len_torch_function_stack")
has_active_mode = find("torch:_C._is_torch_function_mode_enabled")
mode_at = find("torch:_C._get_function_stack_at")
DeviceContext = find("torch.utils._device:DeviceContext")
is_any_autocast_enabled = find("torch:_C._is_any_autocast_enabled")
# In the order of torch.nn.attention.SDPBackend. These hold for the CPU too.
attention_switches = [
    find(f"torch:_C._get_{name}_sdp_enabled")
    for name in ("math", "flash", "mem_efficient", "cudnn")
]
attention_priority = find("torch:_C._get_sdp_priority_order")
parse_to = find("torch:_C._nn._parse_to")
has_compatible_type = find("torch:_has_compatible_shallow_copy_type")
HigherOrderOperator = find("torch._ops:HigherOrderOperator")
tree_flatten = find("torch.utils._pytree:tree_flatten")
tree_unflatten = find("torch.utils._pytree:tree_unflatten")
OpOverload = find("torch._ops:OpOverload")
OpOverloadPacket = find("torch._ops:OpOverloadPacket")
_resolve_packet = find("torch:_C._jit_resolve_packet")
_library_registry = find("torch._library.simple_registry:singleton")
_operator_names = find("torch:_C._dispatch_get_all_op_names")
_has_kernel = find("torch:_C._dispatch_has_kernel_for_dispatch_key")
fake_context_getter = find("torch._library.fake_impl:set_ctx_getter")
ScriptFunction = find("torch:_C.ScriptFunction")
ScriptMethod = find("torch:_C.ScriptMethod")
# Function.apply calls the first's `apply`, which it inherits from the second.
FunctionParent = find("torch.autograd.function:_SingleLevelFunction")
FunctionBase = find("torch:_C._FunctionBase")
# From 2.14 Function.apply is the second's own. It makes a context, and then looks up `forward`.
APPLY_IS_NATIVE = vars(torch.autograd.Function).get("apply") is vars(FunctionBase)["apply"]
APPLY_OWNER = torch.autograd.Function if APPLY_IS_NATIVE else FunctionParent
FunctionMeta = find("torch.autograd.function:FunctionMeta")
FunctionContext = find("torch.autograd.function:BackwardCFunction")

module_call = find("torch.nn:Module._wrapped_call_impl")
module_call_with_hooks = find("torch.nn:Module._call_impl")
_HOOK_TABLES = ("_backward_hooks", "_backward_pre_hooks", "_forward_hooks", "_forward_pre_hooks")
global_hook_tables = tuple(f"_global{name}" for name in _HOOK_TABLES)


def _plain_module() -> dict[str, Any]:
    """Attributes with which a call is only `forward`. None, if torch looks at more than we know."""
    usual = {"_compiled_call_impl": None, "_call_impl": module_call_with_hooks}
    known = {"torch", "_C", "_get_tracing_state", "_slow_forward", "forward"}
    known |= {*_HOOK_TABLES, *global_hook_tables}
    # Names are in the order of their first use, and running hooks begins with an empty set.
    names = module_call_with_hooks.__code__.co_names
    before_hooks = set(itertools.takewhile("set".__ne__, names))
    if before_hooks != known or set(module_call.__code__.co_names) != usual.keys():
        return {}
    return usual | {name: {} for name in _HOOK_TABLES}


plain_module = _plain_module()

find("torch.compiler:_is_compiling_flag")
# Where torch.compiler.is_compiling() reads its answer.
COMPILING_FLAG = (torch.compiler, "_is_compiling_flag")

find("torch._higher_order_ops.associative_scan:associative_scan")
ASSOCIATIVE_SCAN = (find("torch._higher_order_ops.associative_scan:"), "associative_scan")
find("torch._higher_order_ops.associative_scan:generic_associative_scan")
GENERIC_ASSOCIATIVE_SCAN = (ASSOCIATIVE_SCAN[0], "generic_associative_scan")
# How torch's control-flow functions reach their operators. Older versions call torch.compile.
COMPILE_AND_CALL = find_newer("torch._higher_order_ops.utils:_hop_compile_and_call") and (
    find("torch._higher_order_ops.utils:"),
    "_hop_compile_and_call",
)
_flex = find("torch.nn.attention.flex_attention:")
find("torch.nn.attention.flex_attention:_create_empty_block_mask")
_NO_BLOCKS = find("torch.nn.attention.flex_attention:_LARGE_SPARSE_BLOCK_SIZE")
EMPTY_BLOCK_MASK = (_flex, "_create_empty_block_mask")
FLEX_COMPILATION_ENV = find_newer("torch.nn.attention.flex_attention:setup_compilation_env") and (
    _flex,
    "setup_compilation_env",
)
# The steps of torch.vmap as exported programs call them. Older versions do not export it.
EXPORTED_VMAP = sys.modules.get("torch._functorch.predispatch")

defines_setup_context = find("torch.autograd.function:_is_setup_context_defined")
# From 2.14 `checkpoint` calls the second, which takes its options by name.
CHECKPOINT_GENERATORS = [
    (find("torch.utils.checkpoint:"), generator.__name__)
    for generator in (
        find("torch.utils.checkpoint:_checkpoint_without_reentrant_generator"),
        find_newer("torch.utils.checkpoint:_checkpoint_without_reentrant_generator_impl"),
    )
    if generator
]
find("torch:_C._group_tensors_by_device_and_dtype")
GROUP_TENSORS = (find("torch:_C"), "_group_tensors_by_device_and_dtype")
for _table in autograd.HOOK_TABLES:
    find(f"torch:_C.TensorBase.{_table}")

# Whether an int64 `arange` counts its elements before it truncates its arguments.
ARANGE_COUNTS_IN_FLOATS = _VERSION >= (2, 14)

# What torch.manual_seed calls, under whichever name it was imported.
SEED_ALL = find_newer("torch.random:_manual_seed_impl") and (torch.random, "_manual_seed_impl")

# The module of the built-in functions that read and set torch's state, such as grad mode.
STATE_MODULE = "torch._C"
# The module of a built-in function, and the namespace in which its name is public.
NATIVE_NAMESPACES = {
    "torch": ("torch", ""),
    "torch._C._nn": ("torch.nn.functional", ""),
    "torch._C._linalg": ("torch.linalg", "linalg_"),
    "torch._C._fft": ("torch.fft", "fft_"),
    "torch._C._special": ("torch.special", "special_"),
    "torch._C._nested": ("torch.nested", ""),
}


_CHECKS = (
    torch.overrides.has_torch_function,
    torch.overrides.has_torch_function_unary,
    torch.overrides.has_torch_function_variadic,
)
_HOMES_OF_CHECKS = (torch, torch.overrides, find("torch:_C"))


class _Unchecked:
    """A module in which no call is found to have a __torch_function__."""

    def __init__(self, module: types.ModuleType) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return _unchecked(getattr(self._module, name))


def _unchecked(value: Any) -> Any:
    if any(value is check for check in _CHECKS):
        return lambda *operands: False
    return _Unchecked(value) if any(value is home for home in _HOMES_OF_CHECKS) else value


def redispatch(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Runs a Python function past its own look for a __torch_function__, and no later one."""
    if _skip_one_check:
        return _skip_one_check(function, (), args, kwargs)
    if not isinstance(function, types.FunctionType):
        raise _needs_newer(f"tracing into {function}")
    # Before 2.13, a copy of it runs among globals that find none.
    function = inspect.unwrap(function)  # A decorator has run already.
    code, scope = function.__code__, dict(function.__globals__)
    scope.update({name: _unchecked(scope[name]) for name in code.co_names if name in scope})
    copy = types.FunctionType(code, scope, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy(*args, **kwargs)


def decompose(overload: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Runs a custom op's CompositeImplicitAutograd kernel."""
    if not _skip_one_check:
        raise _needs_newer(f"tracing the composite op {overload}, which has no fake function,")
    return redispatch(overload.decompose, args, kwargs)


def _needs_newer(what: str) -> UnsupportedError:
    return UnsupportedError(f"{what} needs torch 2.13 or later, and this is {torch.__version__}")


def function_of(context: Any) -> Any:
    """The autograd.Function that made a FunctionContext."""
    return context._forward_cls


def checkpoint_context(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The context_fn among the arguments of one of CHECKPOINT_GENERATORS."""
    return kwargs["context_fn"] if len(args) == 3 and "context_fn" in kwargs else args[2]


def func_step(name: str) -> tuple[Any, str]:
    """Where torch.func's transforms find one of their steps."""
    find(f"torch._functorch.eager_transforms:{name}")
    return sys.modules["torch._functorch.eager_transforms"], name


def generated_function_name(overload: Any) -> str:
    """Of the autograd.Function that register_autograd makes for a custom op."""
    return f"GeneratedBackwardFor_{overload._namespace}_{overload._opname}_{overload._overloadname}"


def autograd_functions(registration: Any) -> tuple[Any, Any]:
    """The setup_context and the backward that register_autograd was given."""
    return registration._setup_context_fn, registration._backward_fn


def vmap_step(name: str) -> tuple[Any, str]:
    """The module in which torch.vmap looks up one of its steps, and that name."""
    find(f"torch._functorch.vmap:{name}")
    return sys.modules["torch._functorch.vmap"], name


_default_devices = find("torch:_GLOBAL_DEVICE_CONTEXT")


def default_device_context() -> Any:
    """The mode that torch.set_default_device has entered on this thread, or None."""
    return getattr(_default_devices, "device_context", None)


def set_default_device_context(context: Any) -> None:
    _default_devices.device_context = context


def eager_stance() -> tuple[Any, str, Any] | None:
    """An owner, an attribute, and the value that turns torch.compile off, if that is in use."""
    if "torch._dynamo" not in sys.modules:
        return None
    return _eager_stance()


@functools.cache
def _eager_stance() -> tuple[Any, str, Any]:
    find("torch._dynamo.eval_frame:_stance")
    stance = find("torch._dynamo.eval_frame:DynamoStance")("force_eager")
    return find("torch._dynamo.eval_frame:"), "_stance", stance


def script_source(function: Any) -> Any:
    """The Python function behind one that torch.jit.script compiled, or None."""
    return getattr(function, "_torchdynamo_inline", None)


class NoBlockMask:
    """What flex_attention reads of the BlockMask that it makes when it is given none."""

    BLOCK_SIZE = (_NO_BLOCKS, _NO_BLOCKS)

    def __init__(self, query: Any) -> None:
        self.kv_num_blocks = query  # For its device.

    def as_tuple(self) -> tuple[Any, ...]:
        return (*self.BLOCK_SIZE, _flex.noop_mask)


def block_mask_parts(fields: Any) -> tuple[list[Any], list[Any], Any]:
    """Of BlockMask.as_tuple(): the tensors that list the keys' blocks, their size, and mask_mod."""
    *block_size, mask_mod = fields[-3:]
    if all(type(size) is int and size == _NO_BLOCKS for size in block_size):
        return [], [], mask_mod
    return [blocks for blocks in fields[2:6] if blocks is not None], block_size, mask_mod


def carry_structure(combine_fn: Any) -> Any:
    """The structure of the carry that torch's scan has bound to its body, or None."""
    return getattr(combine_fn, "keywords", {}).get("spec_init")


def qualified_name(op: Any) -> str:
    """Such as "aten::add", of an OpOverload or an OpOverloadPacket."""
    packet = op.overloadpacket if isinstance(op, OpOverload) else op
    return str(packet._qualified_op_name)


def schema_of(overload: Any) -> Any:
    return overload._schema


def max_seqlen_of(jagged: Any) -> int | None:
    """The one that it was given or has found, without looking for it."""
    length: int | None = jagged._maybe_max_seqlen
    return length


def schemas_of(op: Any) -> list[Any]:
    """That of an OpOverload, or those of an OpOverloadPacket."""
    return [op._schema] if isinstance(op, OpOverload) else list(op._schemas.values())


def aten_schema(name: str) -> Any:
    """That of the default overload of ATen's op with this name, or None."""
    overload = getattr(getattr(torch.ops.aten, name, None), "default", None)
    return overload and schema_of(overload)


def choose_overload(packet: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    names = packet.overloads()
    if len(names) > 1:
        with without_modes():
            names = [_resolve_packet(qualified_name(packet), *args, **kwargs)]
    return getattr(packet, names[0])


def fake_function(overload: Any) -> Any:
    """What torch.library.register_fake was given, or None."""
    return _library_registry.find(overload.name()).fake_impl.kernel


def is_defined(qualified: str, overload: str) -> bool:
    return f"{qualified}.{overload}".removesuffix(".") in _operator_names()


def is_composite(overload: Any) -> bool:
    return bool(_has_kernel(overload.name(), "CompositeImplicitAutograd"))


def quantized_kernel(name: str, overload: str) -> Any:
    """The Python function behind an op of quantized_decomposed, or None."""
    module = find("torch.ao.quantization.fx._decomposed:")
    return getattr(module, f"{name}_{overload}", None) or getattr(module, name, None)


# What names each new process group, if this build of torch has them.
NAME_GROUP = find_newer("torch.distributed.distributed_c10d:_process_group_name") and (
    torch.distributed.distributed_c10d,
    "_process_group_name",
)
# The attribute of a DTensor that says how it is placed.
SHARDING = "_spec"
# The scopes of torch.ops in which an op communicates, or prepares to.
DISTRIBUTED_SCOPES = frozenset(
    (
        *("c10d", "c10d_functional", "_c10d_functional", "_c10d_functional_autograd"),
        *("_dtensor", "fsdp", "symm_mem"),
    )
)


def check_distributed() -> None:
    """Older versions have other parts to stand in for, and collectives without gradients."""
    if _VERSION < (2, 13):
        raise _needs_newer("torch.distributed, in a trace or its run,")


def process_groups() -> Iterator[tuple[Any, tuple[int, ...], list[str]]]:
    """Those that this process is in, the oldest first, with their ranks and types of device."""
    for group, ranks in torch.distributed.distributed_c10d._world.pg_group_ranks.items():
        if isinstance(group, torch.distributed.ProcessGroup):
            yield group, tuple(ranks), [device.type for device in group._device_types]


@functools.cache
def functional_collectives() -> Any:
    check_distributed()
    find("torch.distributed._functional_collectives:")  # It registers their gradients.
    return find("torch:ops._c10d_functional")


# Where Dynamo keeps a node's fake value.
DYNAMO_EXAMPLE = "example_value"
DYNAMO_CHECKPOINT = "tag_activation_checkpoint"


def symbolic_parts(number: Any) -> tuple[Any, Any, Any]:
    """The SymPy form of one of torch's own numbers, and its symbols' ranges and examples."""
    node = number.node
    return node.expr, node.shape_env.var_to_range, node.shape_env.backed_var_to_val


def has_example(number: Any) -> bool:
    return bool(number.node.has_hint())


_FAKE_MODE_KEY = find("torch:_C._TorchDispatchModeKey.FAKE")


def keep_devices_asleep(mode: Any) -> None:
    """torch starts an accelerator that a call names, unless a mode stands in FakeTensor's place."""
    mode._mode_key = _FAKE_MODE_KEY
