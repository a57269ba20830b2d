"""A page and its inputs as one HTML file, with no script and nothing to fetch."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import jinja2

from meshwright.report.charts import Page
from meshwright.report.inputs import Inputs
from meshwright.version import VERSION


def render(page: Page, inputs: Inputs, notes: Sequence[str] = ()) -> str:
    return _template().render(page=page, inputs=inputs, notes=notes, version=VERSION).lstrip()


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("meshwright.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html")


def _visible(value: object) -> object:
    """Control codes and marks that turn text around are spelled out. Markup is a subclass."""
    if type(value) is not str or value.isprintable():
        return value
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in value)
