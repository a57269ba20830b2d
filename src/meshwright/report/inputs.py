"""What a reader needs to get the same result again."""

from __future__ import annotations

import hashlib
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from meshwright.documents.files import read_text
from meshwright.errors import InputError
from meshwright.report.charts import Table

_FLAGS = {"features": "feature"}
_JOINED = ("stage_layers", "chunk_layers")
_READ = ("model", "cluster", "clusters", "flows", "table", "background", "catalog", "calibration")
_LARGEST_COPIED = 2**17


@dataclass(frozen=True)
class Call:
    """A public function's arguments, without those that were left at their defaults."""

    command: str
    function: str
    positional: Mapping[str, Any]
    keywords: Mapping[str, Any]

    def get(self, name: str) -> Any:
        return self.positional.get(name, self.keywords.get(name))

    def files(self) -> list[str]:
        given = (one for name in _READ for one in _each(self.get(name)))
        paths = (os.fspath(one) for one in given if isinstance(one, str | os.PathLike))
        inner = (os.path.join(p, "config.json") if os.path.isdir(p) else p for p in paths)
        return list(dict.fromkeys(path for path in inner if os.path.isfile(path)))

    def written(self) -> str:
        """As a command line, or as Python when an argument is an object."""
        values = [*self.positional.values(), *self.keywords.values()]
        if all(isinstance(x, str | int | float | os.PathLike) for v in values for x in _each(v)):
            words = [str(one) for value in self.positional.values() for one in _each(value)]
            return shlex.join(["meshwright", self.command, *words, *self._flags()])
        arguments = [repr(_literal(value)) for value in self.positional.values()]
        arguments += [f"{name}={_literal(value)!r}" for name, value in self.keywords.items()]
        return f"meshwright.{self.function}({', '.join(arguments)})"

    def _flags(self) -> Iterator[str]:
        for name, value in self.keywords.items():
            flag = _FLAGS.get(name, name).replace("_", "-")
            if isinstance(value, bool):
                yield f"--{flag}" if value else f"--no-{flag}"
            elif name in _JOINED:
                yield from (f"--{flag}", ",".join(map(str, _each(value))))
            else:
                yield from (word for one in _each(value) for word in (f"--{flag}", str(one)))


@dataclass(frozen=True)
class Inputs:
    command: str
    call: str
    documents: Mapping[str, str]
    tables: Sequence[Table]


def describe_inputs(call: Call, documents: Mapping[str, str], extract: Mapping[str, Any]) -> Inputs:
    """`extract` is the part of the catalog that was used."""
    copies, digests = {}, []
    for path in call.files():
        with open(path, "rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        digests.append((path, f"{os.path.getsize(path):,}", digest))
        try:
            copies[f"The file {path}"] = read_text(path, _LARGEST_COPIED)
        except InputError:
            continue  # its digest stands for it
    figures = {
        (f"{kind} {name}", key): figure
        for kind, entries in extract.items()
        if kind != "version"
        for name, entry in entries.items()
        for key, figure in entry.items()
    }
    rows = [
        (*names, figure["value"], figure.get("source") or f"Assumed: {figure.get('assumption')}")
        for names, figure in figures.items()
    ]
    assumed = sum("source" not in figure for figure in figures.values())
    tables = [
        Table("The files that were read", ["<file", "bytes", "<SHA-256"], digests),
        Table(
            f"{len(rows):,} catalog figures, of which {assumed:,} are assumptions",
            ["<entry", "<figure", "<value", "<source"],
            rows,
        ),
    ]
    return Inputs(call.command, call.written(), {**documents, **copies}, tables)


def _each(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]


def _literal(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_literal(one) for one in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.to_dict() if hasattr(value, "to_dict") else value
