"""The checkpoint folder. A checkpoint gets its name only when it is whole."""

from __future__ import annotations

import fcntl
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from meshwright.documents.files import read_text, write_text
from meshwright.documents.schema import Document, Index, check_version
from meshwright.documents.trees import Tree
from meshwright.errors import InputError
from meshwright.model.architecture import Model
from meshwright.runtime.spec import RunSpec

CHECKPOINT_VERSION = 1
KEPT = 2
_PROGRESS = "progress.json"
_WHOLE = re.compile(r"step-(\d{8,})")
_PARTIAL = re.compile(r"step-\d{8,}\.partial")
_LABELS = {"name": "", "family": "", "source": None, "max_seq_len": None}
"""The parts of a model's description that change nothing in its weights."""


class Progress(Document):
    """What a checkpoint holds besides tensors."""

    version: int = CHECKPOINT_VERSION
    sequences: Index
    """Read so far, which is the position in the data."""
    data: str
    losses: tuple[float, ...]
    model: Model

    @property
    def step(self) -> int:
        return len(self.losses)


@dataclass(frozen=True)
class SavedRuns:
    folder: Path

    def whole(self) -> list[Path]:
        """Oldest first."""
        found = [(_WHOLE.fullmatch(path.name), path) for path in self.folder.glob("step-*")]
        return [path for _, path in sorted((int(m[1]), path) for m, path in found if m)]

    def draft(self, step: int) -> Path:
        return self.folder / f"step-{step:08}.partial"

    def latest(self, spec: RunSpec) -> tuple[Path, Progress] | None:
        """The checkpoint to resume from. One that belongs to another run is refused."""
        for path in self.whole()[-1:]:
            progress = _read_progress(path / _PROGRESS)
            model = spec.partition.workload.model
            if _architecture(progress.model) != _architecture(model):
                raise self._refuse(f"holds another model ({progress.model.name})")
            if progress.data != spec.corpus.fingerprint():
                raise self._refuse("holds a run with other data, sequence length or seed")
            return path, progress
        return None

    def publish(self, progress: Progress) -> None:
        """Once every rank has written its tensors."""
        draft = self.draft(progress.step)
        write_text(draft / _PROGRESS, json.dumps(progress.to_dict()))
        _sync(draft)
        draft.rename(draft.with_suffix(""))
        _sync(self.folder)
        for old in self.whole()[:-KEPT]:
            shutil.rmtree(old.rename(old.with_suffix(".partial")))

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other runs out, and clear what a failed one left half written."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock = os.open(self.folder / ".lock", os.O_RDWR | os.O_CREAT, 0o666)
        except OSError as error:
            raise self._refuse(f"cannot be written ({error.strerror})") from None
        try:
            self._lock(lock)
            for path in self.folder.glob("step-*.partial"):
                if _PARTIAL.fullmatch(path.name):
                    shutil.rmtree(path)
            yield
        finally:
            os.close(lock)

    def _lock(self, descriptor: int) -> None:
        with suppress(OSError):  # some cluster file systems have no locks
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise self._refuse("is in use by another run") from None

    def _refuse(self, problem: str) -> InputError:
        remedy = "Use another folder."
        return InputError(problem, field="--checkpoint-dir", value=self.folder, remedy=remedy)


def damaged(path: Path) -> InputError:
    return InputError(
        "is a damaged checkpoint",
        field="--checkpoint-dir",
        file=str(path),
        remedy="Move it away, and the run resumes from the one before.",
    )


def _read_progress(path: Path) -> Progress:
    try:
        data = json.loads(read_text(path))
    except (InputError, ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise damaged(path.parent)
    with Tree(data, str(path)).blamed():
        check_version(data, CHECKPOINT_VERSION)
        return Progress.parse(data)


def _architecture(model: Model) -> dict[str, Any]:
    return model.to_dict() | _LABELS


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # not every file system can sync a folder
            os.fsync(descriptor)
    finally:
        os.close(descriptor)
