"""A linear layer whose input may be a sparse matrix, at a cost set by its non-zero values."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import nn

from sida.methods.networks.training import Matrix, tensor


def _product(rows: sparse.csr_matrix, dense: torch.Tensor) -> torch.Tensor:
    """`rows @ dense`. On a CPU, `embedding_bag` does this faster than `torch.sparse`."""
    return nn.functional.embedding_bag(
        torch.as_tensor(rows.indices.astype(np.int64), device=dense.device),
        dense,
        torch.as_tensor(rows.indptr.astype(np.int64), device=dense.device),
        mode="sum",
        per_sample_weights=torch.as_tensor(rows.data, dtype=dense.dtype, device=dense.device),
        include_last_offset=True,
    )


class _SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: sparse.csr_matrix, weight: torch.Tensor) -> torch.Tensor:
        ctx.rows = rows
        return _product(rows, weight.detach())

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[None, torch.Tensor]:
        return None, _product(ctx.rows.T.tocsr(), gradients[0].contiguous())


class GeneLayer(nn.Module):
    def __init__(self, genes: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(genes, width)))
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, rows: Matrix | torch.Tensor) -> torch.Tensor:
        if sparse.issparse(rows):
            return _SparseProduct.apply(rows, self.weight) + self.bias
        if isinstance(rows, np.ndarray):
            rows = tensor(rows, self.weight.device)
        return torch.addmm(self.bias, rows, self.weight)
