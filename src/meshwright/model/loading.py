"""Finding the model that a user names."""

from __future__ import annotations

import os
import re
from pathlib import Path

from meshwright.catalog.store import presets
from meshwright.documents.files import PathLike, is_file
from meshwright.documents.schema import check_version
from meshwright.documents.trees import Tree, read_tree
from meshwright.errors import InputError, suggest
from meshwright.model.architecture import MODEL_VERSION, Model
from meshwright.model.families import from_config

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def find_model(model: PathLike | Model) -> Model:
    """A preset, a config.json or its folder, a model file, or a hub id."""
    if isinstance(model, Model):
        return model
    name = os.fspath(model)
    known = presets("models")
    if name.lower() in known:
        return parse_model(read_tree(known[name.lower()]), name.lower())
    path = Path(name, "config.json") if os.path.isdir(name) else Path(name)
    if is_file(path):
        label = path.absolute().parent.name if path.name == "config.json" else path.stem
        return parse_model(read_tree(path), label)
    if is_hub_id(name) and path.suffix not in (".json", ".yaml", ".yml"):
        return parse_model(read_tree(_download_config(name)), name)
    raise InputError(
        "is not a preset, a file or a folder with a config.json",
        field="MODEL",
        value=name,
        remedy=f"{suggest(name, known)} A hub id has the form owner/name.",
    )


def is_hub_id(name: str) -> bool:
    return _HUB_ID.fullmatch(name) is not None


def parse_model(tree: Tree, name: str) -> Model:
    with tree.blamed():
        if not {"stack", "hidden", "vocabulary"} & set(tree.data):
            return from_config(tree.data, name)
        check_version(tree.data, MODEL_VERSION)
        return Model.parse({"name": name, **tree.data})


def _download_config(repository: str) -> str:
    from huggingface_hub import hf_hub_download

    try:
        return str(hf_hub_download(repository, "config.json"))
    except Exception as error:  # the hub's errors share no base class with its HTTP client's
        raise InputError(
            f"is not a local path, and the hub gave no config.json ({type(error).__name__})",
            field="MODEL",
            value=repository,
            remedy="Check the name, run `hf auth login` for a gated model, or pass the config.",
        ) from None
