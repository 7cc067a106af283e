"""Applies a function with a varying number of results over two batch dimensions."""

import torch

import tensormeta as tm


def keep_positive_rows(rows):
    """From n x m to k x m, where k depends on the values."""
    return rows[rows[:, 0] > 0]


def over_batches(x):
    kept = [keep_positive_rows(rows) for rows in x.flatten(0, 1)]
    return torch.nested.as_nested_tensor(kept).view(*x.shape[:2]) * 2


with tm.data_dependent_shapes():
    trace = tm.trace(over_batches, tm.TensorProxy((2, 3, 5, 4)))
print("shape:", trace.outputs.shape)
print("components:", trace.outputs.nested_size())

x = torch.randn(2, 3, 5, 4)
result = trace.run(x)
print("on one input:", [[tuple(a.shape) for a in row] for row in result])
torch.testing.assert_close(result[1][2], keep_positive_rows(x[1, 2]) * 2)
