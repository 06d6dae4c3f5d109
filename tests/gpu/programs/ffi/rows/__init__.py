"""An operator as it was written for torch 0.4: each row's sum of squares, times a factor."""

from torch.autograd import Function

from ._ext import squares


class RowSquares(Function):
    def __init__(self, factor):
        self.factor = factor

    def forward(self, rows):
        self.sums = rows.new()
        (squares.forward_gpu if rows.is_cuda else squares.forward)(rows, self.factor, self.sums)
        self.save_for_backward(rows)
        return self.sums

    def backward(self, gradient):
        (rows,) = self.saved_tensors
        assert self.needs_input_grad == (True,) and self.sums.shape == gradient.shape
        backward = squares.backward_gpu if rows.is_cuda else squares.backward
        return backward(rows, gradient, self.factor)
