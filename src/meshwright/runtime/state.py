"""Weights and AdamW's moments on one rank, and their distributed checkpoints."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.distributed.checkpoint.api import CheckpointException
from torch.distributed.checkpoint.metadata import (
    ChunkStorageMetadata,
    MetadataIndex,
    TensorProperties,
)
from torch.distributed.checkpoint.planner import TensorWriteData, WriteItem, WriteItemType
from torch.distributed.checkpoint.state_dict_loader import load
from torch.distributed.checkpoint.state_dict_saver import save

from meshwright.errors import MeshwrightError
from meshwright.runtime.holdings import Holding, occupied
from meshwright.runtime.saved_runs import damaged
from meshwright.runtime.spec import RunSpec, Settings
from meshwright.runtime.starting_weights import draw_weights, read_weights

_BETAS = (0.9, 0.95)
_FINAL_RATE = 0.1
_MOMENTS = ("exp_avg", "exp_avg_sq")


def learning_rate(settings: Settings, step: int) -> float:
    """For a step counted from 1. It never depends on `steps`, so a run can be made longer."""
    warmup, end = settings.warmup_steps, settings.decay_steps
    if step <= warmup:
        return settings.learning_rate * step / warmup
    progress = 0.0 if end is None else min(1.0, (step - warmup) / max(1, end - warmup))
    cosine = (1 + math.cos(math.pi * progress)) / 2
    return settings.learning_rate * (_FINAL_RATE + (1 - _FINAL_RATE) * cosine)


class TrainingState:
    """The optimizer works on plain local tensors, since AdamW treats each element alone."""

    def __init__(self, holdings: Sequence[Holding], spec: RunSpec) -> None:
        self._spec, self._holdings = spec, occupied(holdings)
        self._weights = [holding.weights for holding in self._holdings]
        matrices = [weights for weights in self._weights if weights.ndim > 1]
        scales = [weights for weights in self._weights if weights.ndim == 1]
        groups: list[dict[str, Any]] = [{"params": matrices}, {"params": scales, "weight_decay": 0}]
        self._optimizer = torch.optim.AdamW(
            groups,
            betas=_BETAS,
            weight_decay=spec.settings.weight_decay,
            fused=True,
        )
        for weights in self._weights:
            moments = {name: torch.zeros_like(weights) for name in _MOMENTS}
            self._optimizer.state[weights] = {"step": weights.new_zeros(()), **moments}

    def start(self) -> None:
        spec = self._spec
        if spec.weights:
            read_weights(self._holdings, spec.weights)
        else:
            draw_weights(self._holdings, spec.partition.workload.model, spec.settings.seed)

    def update(self, step: int) -> None:
        for group in self._optimizer.param_groups:
            group["lr"] = learning_rate(self._spec.settings, step)
        for holding, weights in zip(self._holdings, self._weights, strict=True):
            weights.grad = holding.gradient
        self._optimizer.step()
        self._optimizer.zero_grad()

    def save(self, folder: Path) -> None:
        try:
            save(dict(self._boxes()), checkpoint_id=folder)
        except CheckpointException as error:
            cause = next(iter(error.failures.values()))[0]
            raise MeshwrightError(
                f"{folder} could not be written ({cause}). Earlier checkpoints are whole."
            ) from None

    def load(self, folder: Path, step: int) -> None:
        """Each rank reads its own boxes, whichever layout wrote them."""
        boxes = self._boxes()
        loaded = dict(boxes)
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                load(dict(loaded), checkpoint_id=folder, no_dist=True)
        except CheckpointException:
            raise damaged(folder) from None
        for name, box in boxes:
            if box is not loaded[name]:  # the other copy of a tied table
                box.part.copy_(loaded[name].part)
        for weights in self._weights:
            self._optimizer.state[weights]["step"].fill_(step)

    def _boxes(self) -> list[tuple[str, _Box]]:
        boxes = []
        for holding, weights in zip(self._holdings, self._weights, strict=True):
            boxes.append((holding.name, _Box.of(holding, weights)))
            for name in _MOMENTS:
                moment = self._optimizer.state[weights][name]
                boxes.append((f"adamw.{name}.{holding.name}", _Box.of(holding, moment)))
        return boxes


class _Box(Tensor):
    """Stands for a whole tensor of which a rank has one box, in the checkpoint library's terms."""

    part: Tensor
    place: ChunkStorageMetadata

    @classmethod
    def of(cls, holding: Holding, part: Tensor) -> _Box:
        box = part.new_zeros(()).expand(holding.shape).as_subclass(cls)
        box.part, box.place = part, ChunkStorageMetadata(torch.Size(holding.offsets), part.shape)
        return box

    def __create_write_items__(self, name: str, _: Any) -> list[WriteItem]:
        data = TensorWriteData(self.place, TensorProperties(self.part.dtype), self.size())
        index = MetadataIndex(name, self.place.offsets)
        return [WriteItem(index, WriteItemType.SHARD, tensor_data=data)]

    def __create_chunk_list__(self) -> list[ChunkStorageMetadata]:
        return [self.place]

    def __get_tensor_shard__(self, _: MetadataIndex) -> Tensor:
        return self.part
