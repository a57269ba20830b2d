"""`fabric`."""

from typing import Annotated, Any

from typer import Option

from meshwright.cli.options import COMMON, REPORT, Cluster, with_flags
from meshwright.cli.running import run


@with_flags(REPORT, COMMON)
def fabric(
    cluster: Cluster,
    gpus: Annotated[int | None, Option(help="The size to build a catalog system at.")] = None,
    pue: Annotated[float | None, Option(help="Facility power over IT power.")] = None,
    power_cap: Annotated[
        str | None, Option(help="A site's facility power, such as 30MW, to fit GPUs under.")
    ] = None,
    storeys: Annotated[int | None, Option(help="Storeys to spread the racks over.")] = None,
    cables: Annotated[
        str | None, Option(metavar="FILE.csv", help="Write the cable list to this file.")
    ] = None,
    **flags: Any,
) -> None:
    """Count, lay out, cable and price a cluster.

    \b
    Example:
      meshwright fabric dgx-h100 --gpus 4096 --power-cap 5MW --cables cables.csv
    """
    arguments = dict(locals())
    run("describe_fabric", "facility.show_fabric", arguments.pop("flags") | arguments, "Laying out")
