"""The memory and traffic of one of 1,024 GPUs in a step of an 8B Llama, on a machine with none."""

import torch
import torch.distributed as dist
import transformers
from torch.distributed.tensor import Replicate, init_device_mesh
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.testing._internal.distributed.fake_pg import FakeStore

import tensormeta as tm

dist.init_process_group("fake", store=FakeStore(), rank=3, world_size=1024)
mesh = init_device_mesh("cuda", (128, 8), mesh_dim_names=("data", "tensor"))

config = transformers.LlamaConfig(
    vocab_size=128256, intermediate_size=14336, num_key_value_heads=8, use_cache=False
)
with torch.device("meta"):
    model = transformers.LlamaForCausalLM(config).bfloat16()
# For a tracer, transformers would build a mask where eager calls a causal kernel.
transformers.AttentionInterface.register("unmasked", transformers.AttentionInterface()["sdpa"])
model.set_attn_implementation("unmasked")

columns = (*(f"self_attn.{name}_proj" for name in "qkv"), "mlp.gate_proj", "mlp.up_proj")
plan = {
    "model.embed_tokens": RowwiseParallel(input_layouts=Replicate()),
    **{f"model.layers.*.{name}": ColwiseParallel() for name in columns},
    **{
        f"model.layers.*.{name}": RowwiseParallel()
        for name in ("self_attn.o_proj", "mlp.down_proj")
    },
    "lm_head": ColwiseParallel(output_layouts=Replicate()),
}
parallelize_module(model, mesh["tensor"], plan, src_data_rank=None)
# One call of a foreach op cannot take both DTensors and the norms' plain weights.
optimizer = torch.optim.AdamW(model.parameters(), foreach=False)


def step(tokens):
    loss = model(tokens, labels=tokens).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    return loss.detach()


with tm.target("cuda"):
    trace = tm.trace(step, tm.TensorProxy((1, 4096), "int64", "cuda"))
print(trace.summary(depth=5))
dist.destroy_process_group()
