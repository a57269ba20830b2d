"""The cache of the catalog's parsed files."""

from meshwright.catalog.shipped import read_shipped


def test_an_edit_or_a_broken_cache_is_never_read_stale(tmp_path):
    file = tmp_path / "kind.yaml"
    for text, data in (("a: 1", {"a": 1}), ("a: 2", {"a": 2}), ("3: b", {3: "b"})):
        file.write_text(text)
        assert read_shipped(file).data == read_shipped(file).data == data
    for rubbish in ("{", "[]", "{}"):
        (tmp_path / "__pycache__/kind.json").write_text(rubbish)
        assert read_shipped(file).data == {3: "b"}
