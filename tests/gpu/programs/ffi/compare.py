"""Compares the old operator with torch's own, on the device that the argument names."""

import sys
import weakref

import pytest
import torch
from rows import RowSquares
from rows._ext import squares
from torch.testing import assert_close

torch.manual_seed(0)
device = sys.argv[1]
if device == "cuda":
    torch.cuda.set_stream(torch.cuda.Stream())

# One instance is called twice before either backward, and neither input is contiguous.
operator = RowSquares(1.5)
inputs = [torch.randn(5, rows, device=device).t().requires_grad_() for rows in (3, 4)]
for x, found in [(x, operator(x)) for x in inputs]:
    expected, weights = 1.5 * x.square().sum(1), torch.randn_like(found)
    assert_close(found, expected)
    assert_close(*(torch.autograd.grad(y, x, weights) for y in (found, expected)))
assert weakref.ref(RowSquares(1)(inputs[0]))() is None, "an output keeps itself alive"

a, b = torch.randn(2, 3).double(), torch.randn(6).double()
old_a, old_b, wide, big = a.clone(), b.clone(), torch.zeros(4).long(), 2**60 + 1
assert squares.mixed(a, b, wide[1:2], big, b"four") == 4.5
assert_close((a, b), (old_a + 0.5 * old_b.view(2, 3), old_a.flatten()))
assert wide.tolist() == [big] * 4
squares.remember(torch.ones(2))
assert squares.recall().tolist() == [1, 1]

with pytest.raises(RuntimeError, match="rows has 1 dimensions"):
    squares.forward(torch.ones(3), 1, torch.ones(3))
with pytest.raises(RuntimeError, match="cannot resize variables that require grad"):
    squares.forward(torch.ones(3, 2), 1, torch.ones(1, requires_grad=True))
with pytest.raises(TypeError, match="expected a THFloatTensor"):
    squares.forward(a, 1, torch.ones(2))
assert not squares._library._views, "a tensor is still held"
print("agrees with torch")
