import numpy as np
import torch

# isort: split
import shrink  # After torch, which loads the libraries that it needs.


class Shrink(torch.autograd.Function):
    def __init__(self, by):
        self.by = by

    def forward(self, x):
        return shrink.forward(x, self.by)


x = torch.from_numpy(np.array([-3, 0.5, 2], dtype=np.float)).float()
print(Shrink(1.0)(x))
