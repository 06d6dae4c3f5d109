import itertools

import torch
from torch.testing import assert_close

import products  # isort: skip (torch loads the libraries that it needs)

torch.manual_seed(0)
torch.set_default_device("cuda")

# Not the default stream, on which a call that ignored torch's stream would pass too.
with torch.cuda.stream(torch.cuda.Stream()):
    for m, k, n in itertools.product((1, 5), (1, 7), (1, 3)):
        a = torch.rand(m, k)
        for b in (torch.rand(k, n), torch.rand(n, k).T):
            products.gemm(a, b, c := torch.ones(m, n))
            assert_close(c, a @ b + 1)

        x = torch.rand(k).double()
        products.gemv(a.double(), x, y := torch.empty(m).double())
        assert_close(y, a.double() @ x)

        a, b = torch.rand(4, m, k), torch.rand(4, k, n)
        for product in (products.strided, products.batched):
            product(a, b, c := torch.empty(4, m, n))
            assert_close(c, a @ b)

    for kind in (torch.float32, torch.float64):
        products.twice(x := torch.ones(1000, dtype=kind))
        assert x.sum() == 2000
