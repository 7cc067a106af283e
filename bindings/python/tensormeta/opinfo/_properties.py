"""For ops that have several right answers, what makes an answer right.

Each function takes the executor's results, eager's, a tolerance, and then the op's own arguments,
with every tensor widened. It yields each property's name and whether it holds.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from ._closeness import precision
from ._info import OpInfo
from ._outcome import Outcome, is_tensor, mapped, widened

if TYPE_CHECKING:
    from torch import Tensor

Verdicts = Iterator[tuple[str, bool]]
Results = list["Tensor"]


def _equal(a: Tensor, b: Tensor) -> bool:
    return bool(((a == b) | (a.isnan() & b.isnan())).all())


def _close(a: Tensor, b: Tensor, tolerance: float) -> bool:
    """In the norm, as the errors of factorizations are bounded."""
    return not b.numel() or bool((a - b).abs().max() <= tolerance * b.abs().max().clamp(min=1e-300))


def _selects(x: Tensor, dim: int, values: Tensor, indices: Tensor) -> Verdicts:
    x = x.reshape(x.shape or (1,))
    if indices.ndim < x.ndim:
        values, indices = values.unsqueeze(dim), indices.unsqueeze(dim)
    yield "the indices are in range", bool(((indices >= 0) & (indices < x.shape[dim])).all())
    yield "no index repeats", bool(indices.sort(dim).values.diff(dim=dim).all())
    yield "each index is that of its value", _equal(x.gather(dim, indices), values)


def _topk(
    got: Results, want: Results, _: float, x: Tensor, k: int, dim: int = -1, *rest: Any, **kw: Any
) -> Verdicts:
    in_order = kw.get("sorted", rest[1] if len(rest) > 1 else True)
    ours, eagers = (r[0] if in_order else r[0].sort(dim).values for r in (got, want))
    yield "the values are eager's", _equal(ours, eagers)
    yield from _selects(x, dim, *got)


def _sort(
    got: Results, want: Results, _: float, x: Tensor, dim: int = -1, *rest: Any, **kw: Any
) -> Verdicts:
    """Of sort and argsort."""
    yield "a stable sort keeps equal values in order", not kw.get("stable")
    values = x.gather(dim, want[-1])
    yield "the values are eager's", len(got) == 1 or _equal(got[0], values)
    yield from _selects(x, dim, values, got[-1])


def _at_rank(
    got: Results, want: Results, _: float, x: Tensor, dim: int = -1, *rest: Any, **kw: Any
) -> Verdicts:
    yield "the values are eager's", _equal(got[0], want[0])
    if len(got) == 2:
        yield from _selects(x, dim, *got)


def _kthvalue(
    got: Results, want: Results, tolerance: float, x: Tensor, k: int, *rest: Any, **kw: Any
) -> Verdicts:
    return _at_rank(got, want, tolerance, x, *rest, **kw)


def _has_orthonormal_columns(q: Tensor, tolerance: float) -> bool:
    import torch

    return _close(q.mH @ q, torch.eye(q.shape[-1], dtype=q.dtype), tolerance)


def _qr(got: Results, want: Results, tolerance: float, a: Tensor, *_: Any, **kw: Any) -> Verdicts:
    q, r = got
    yield "R is upper triangular", not r.tril(-1).any()
    yield "R is eager's, but for signs", _close(r.abs(), want[1].abs(), tolerance)
    if q.numel():
        yield "Q is orthonormal", _has_orthonormal_columns(q, tolerance)
        yield "Q @ R is the input", _close(q @ r, a, tolerance)


def _svd(
    got: Results, want: Results, tolerance: float, a: Tensor, *_: Any, adjoint: bool, **kw: Any
) -> Verdicts:
    u, s, v = got
    yield "the singular values are eager's", _close(s, want[1], tolerance)
    if want[0].any():
        v, count = v.mH if adjoint else v, s.shape[-1]
        yield "U is orthonormal", _has_orthonormal_columns(u, tolerance)
        yield "V is orthonormal", _has_orthonormal_columns(v, tolerance)
        product = (u[..., :count] * s.unsqueeze(-2)) @ v[..., :count].mH
        yield "the factors multiply to the input", _close(product, a, tolerance)


def _eigh(
    got: Results, want: Results, tolerance: float, a: Tensor, UPLO: str = "L", *_: Any, **kw: Any
) -> Verdicts:
    values, vectors = got
    yield "the eigenvalues are eager's", _close(values, want[0], tolerance)
    if vectors.numel():
        half = a.tril(-1) if UPLO.upper() == "L" else a.triu(1)
        whole = half + half.mH + a.diagonal(0, -2, -1).real.diag_embed()
        yield "the eigenvectors are orthonormal", _has_orthonormal_columns(vectors, tolerance)
        product = (vectors * values.unsqueeze(-2)) @ vectors.mH
        yield "the factors multiply to the input", _close(product, whole, tolerance)


def _eig(got: Results, want: Results, tolerance: float, a: Tensor, **kw: Any) -> Verdicts:
    gaps = (got[0].unsqueeze(-1) - want[0].unsqueeze(-2)).abs()
    nearest = max(gaps.amin(-1).max(), gaps.amin(-2).max())
    # A repeated eigenvalue moves by the square root of a change in the matrix.
    yield "the eigenvalues are eager's", bool(nearest <= tolerance**0.5 * a.abs().max())
    if len(got) == 2:
        values, vectors = got
        lengths = vectors.abs().square().sum(-2)
        yield "the eigenvectors have length 1", _close(lengths, lengths.new_ones(()), tolerance)
        residual = a.to(vectors.dtype) @ vectors - vectors * values.unsqueeze(-2)
        yield "A @ v is λ * v", bool(residual.abs().max() <= tolerance * a.abs().max())


def _lu(got: Results, want: Results, tolerance: float, a: Tensor, **kw: Any) -> Verdicts:
    p, lower, upper = got
    yield "L and U are triangular", not (lower.triu(1).any() or upper.tril(-1).any())
    yield "L has ones on its diagonal", bool((lower.diagonal(0, -2, -1) == 1).all())
    yield "each pivot is a largest one", bool(lower.abs().max() <= 1.5)
    yield "P permutes", _has_orthonormal_columns(p, 0) and bool(((p == 0) | (p == 1)).all())
    yield "P @ L @ U is the input", _close(p @ lower @ upper, a, tolerance)


_PROPERTIES: dict[str, Callable[..., Verdicts]] = {
    **dict.fromkeys(("topk", "prims.topk"), _topk),
    **dict.fromkeys(("sort", "argsort"), _sort),
    **dict.fromkeys(("median", "nanmedian", "mode"), _at_rank),
    "kthvalue": _kthvalue,
    **dict.fromkeys(("linalg.qr", "qr"), _qr),
    **dict.fromkeys(("linalg.svd", "_linalg_svd"), functools.partial(_svd, adjoint=True)),
    "svd": functools.partial(_svd, adjoint=False),
    **dict.fromkeys(("linalg.eigh", "_linalg_eigh"), _eigh),
    **dict.fromkeys(("linalg.eig", "linalg.eigvals"), _eig),
    "linalg.lu": _lu,
}


def has_several_answers(info: OpInfo, expected: Outcome) -> bool:
    return info._facts.name in _PROPERTIES and expected._replay is not None


def broken_property(info: OpInfo, actual: Outcome, expected: Outcome) -> str | None:
    """The first that the executor's results lack."""
    assert expected._replay is not None

    def wide(tree: Any) -> Any:
        return mapped(tree, lambda leaf: widened(leaf) if is_tensor(leaf) else leaf)

    args, kwargs = wide(expected._replay.arguments())
    first = expected.inputs[0]
    tolerance = precision(info, first.dtype) * (10 + max(first.shape, default=0) ** 0.5)
    verdicts = _PROPERTIES[info._facts.name](
        wide(actual.results), wide(expected.results), tolerance, *args, **kwargs
    )
    return next((name for name, holds in verdicts if not holds), None)
