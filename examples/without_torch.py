"""Traces attention with symbolic sizes, using tensormeta alone."""

import tensormeta as tm


def attention(q, k, v):
    scores = q @ k.mT / 8
    return tm.torch.softmax(scores, -1) @ v


batch, seq = tm.Dim("batch"), tm.Dim("seq")
q, k, v = (tm.TensorProxy((batch, 12, seq, 64), "bfloat16", "cuda") for _ in range(3))
trace = tm.trace(attention, q, k, v)

print(trace)
print(trace.outputs.shape)
