"""The catalog's own files, parsed once: reading their YAML costs more than most commands do."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from meshwright.documents.files import read_text, write_text
from meshwright.documents.trees import Tree, read_tree
from meshwright.errors import InputError


def read_shipped(path: Path) -> Tree:
    """As Python does for modules, keep the parsed form beside the file where that is allowed."""
    text = read_text(path)
    digest = hashlib.sha256(text.encode()).hexdigest()
    cache = path.parent / "__pycache__" / f"{path.stem}.json"
    with suppress(OSError, ValueError, KeyError, TypeError):
        kept = json.loads(cache.read_bytes())
        if kept["sha256"] == digest:
            return Tree(kept["data"], str(path), text)
    tree = read_tree(path)
    with suppress(OSError, InputError, TypeError):
        written = json.dumps({"sha256": digest, "data": tree.data})
        if json.loads(written)["data"] == tree.data:
            cache.parent.mkdir(exist_ok=True)
            write_text(cache, written)
    return tree
