"""The norm of gradients that are sharded over ranks."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch

from ndfold._accumulator import Accumulator
from ndfold._typing import Array

# A rank, and the ranks of the mesh that the values are sharded over, if any.
_Holder: TypeAlias = tuple[int, tuple[int, ...]]


@torch.no_grad()
def clip(parameters: Sequence[Array], max_norm: float, group: Any) -> Array:
    """See `nf.torch.clip_grad_norm_`."""
    if isinstance(group, (int, float, str)):  # torch's function has the norm's order there.
        raise TypeError(f"torch.clip_grad_norm_: expected a process group, got {group!r}")
    # A rank takes part for each mesh that it has a parameter on, even with no gradient there.
    meshes = dict.fromkeys(x.device_mesh for x in parameters if _is_dtensor(x))
    gradients = [x.grad for x in parameters if x.grad is not None]
    shards: dict[Any, list[Array]] = {mesh: [] for mesh in (None, *meshes)}
    for gradient in gradients:
        mesh = gradient.device_mesh if _is_dtensor(gradient) else None
        shards.setdefault(mesh, []).append(_counted_here(gradient))

    dtypes = set().union(*_from_all(shards, group, lambda own: {x.dtype for x in own}))
    dtype = functools.reduce(torch.promote_types, dtypes) if dtypes else torch.float32
    total = _accumulator([], dtype)
    for state in _from_all(shards, group, lambda own: _accumulator(own, dtype).to_bytes()):
        total.merge(Accumulator.from_bytes(state))
    norm = total.result()["norm2"]

    factor = (float(max_norm) / (norm + 1e-6)).clamp(max=1.0)
    for gradient in gradients:
        local = gradient.to_local() if _is_dtensor(gradient) else gradient
        local.mul_(factor.to(local.device))
    return norm.to(gradients[0].device) if gradients else norm


def _is_dtensor(x: Array) -> bool:
    return isinstance(x, getattr(sys.modules.get("torch.distributed.tensor"), "DTensor", ()))


def _counted_here(x: Array) -> Array:
    """The real values of a gradient that this rank answers for. Of replicas, the first does."""
    if _is_dtensor(x):
        if any(place.is_partial() for place in x.placements):
            replicate = sys.modules["torch.distributed.tensor"].Replicate()
            x = x.redistribute(
                placements=[replicate if p.is_partial() else p for p in x.placements]
            )
        coordinate = x.device_mesh.get_coordinate()
        counts = coordinate is not None and not any(
            index and place.is_replicate()
            for index, place in zip(coordinate, x.placements, strict=True)
        )
        x = x.to_local() if counts else torch.empty(0, dtype=x.dtype)
    if x.layout is not torch.strided:
        x = x.to_sparse_coo().coalesce().values()
    return torch.view_as_real(x.resolve_conj()) if x.is_complex() else x


def _accumulator(tensors: Sequence[Array], dtype: Any) -> Accumulator:
    accumulator = Accumulator("norm2", dtype=dtype).update(
        torch.empty(0, dtype=dtype, device="cpu")
    )
    for x in tensors:
        accumulator.update(x.detach().cpu())
    return accumulator


def _from_all(
    shards: dict[Any, list[Array]], group: Any, summary: Callable[[list[Array]], Any]
) -> list[Any]:
    """The summary of each rank's shards on each mesh, once, even if `group` overlaps a mesh."""
    rank = torch.distributed.get_rank() if group is not None or len(shards) > 1 else 0
    found: dict[_Holder, Any] = {(rank, ()): summary(shards[None])}
    by_ranks: dict[tuple[int, ...], list[Any]] = {}
    for mesh in shards:
        if mesh is not None and mesh.get_coordinate() is not None:
            by_ranks.setdefault(tuple(sorted(mesh.mesh.flatten().tolist())), []).append(mesh)
    for ranks, meshes in by_ranks.items():
        shared = {(rank, ranks): summary([x for mesh in meshes for x in shards[mesh]])}
        for mesh_group in meshes[0].get_all_groups():
            shared = _gathered(shared, mesh_group)
        found |= shared
    return list((found if group is None else _gathered(found, group)).values())


def _gathered(own: dict[_Holder, Any], group: Any) -> dict[_Holder, Any]:
    if (size := torch.distributed.get_world_size(group)) < 0:
        raise ValueError("torch.clip_grad_norm_: this rank is not a member of the group")
    parts: list[Any] = [None] * size
    torch.distributed.all_gather_object(parts, own, group)
    return {holder: value for part in parts for holder, value in part.items()}
