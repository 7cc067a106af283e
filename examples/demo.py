"""Traces an 8B-parameter Llama that has no weights, for any batch size and length."""

import itertools
import time

import torch
import transformers

import tensormeta as tm

config = transformers.LlamaConfig(vocab_size=128256, intermediate_size=14336, num_key_value_heads=8)
with torch.device("meta"):
    model = transformers.LlamaForCausalLM(config).eval()

batch, seq = tm.Dim("batch", example=8), tm.Dim("seq", max=8192, example=512)
input_ids = tm.TensorProxy((batch, seq), "int64", "meta")

tm.trace(model, input_ids)  # The first trace also loads the torch front end.
start = time.perf_counter()
trace = tm.trace(model, input_ids)
print(f"Traced {len(trace.nodes)} calls in {(time.perf_counter() - start) * 1e3:.0f} ms.")

keys = trace.outputs.past_key_values.layers[0].keys
print("logits:", trace.outputs.logits.shape)
print("cached keys:", keys.shape, "with strides", keys.stride())
print("guards:", [str(guard) for guard in trace.guards])

lowered = trace.lower("prims")
print(f"\nThe first of {len(lowered.nodes)} prims:")
for node in itertools.islice(lowered.nodes, 12):
    print(" ", node)

print("\nA call whose result depends on data is refused, with the reason:")
try:
    tm.trace(torch.where, tm.TensorProxy((2, 3), "bool"))
except tm.DataDependentError as error:
    print(" ", error)
