"""`calibrate`."""

from typing import Annotated, Any

from typer import Argument, Option

from meshwright.cli.options import COMMON, Output, with_flags
from meshwright.cli.running import run


@with_flags(COMMON)
def calibrate(
    cluster: Annotated[
        str | None,
        Argument(metavar="CLUSTER", help="A preset, a cluster file or a catalog system."),
    ] = None,
    files: Annotated[
        list[str] | None,
        Argument(metavar="FILE...", help="nccl-tests logs, or tables of collectives or steps."),
    ] = None,
    output: Output = None,
    series: Annotated[
        str | None, Option(metavar="PATTERN", help="Take only these series of a table.")
    ] = None,
    measure: Annotated[
        bool, Option("--measure", help="Time this machine's device; CLUSTER is then a new name.")
    ] = False,
    **flags: Any,
) -> None:
    """Fit a cluster's figures to what you measured on it.

    It shows the error before, and after on measurements held out of the fit. -o writes a file
    for --calibration.

    \b
    Example:
      meshwright calibrate dgx-h100 examples/nccl-tests.log -o fitted.yaml
      meshwright calibrate --measure -o this-machine.yaml
    """
    arguments = dict(locals())
    run("calibrate", "calibration.show_calibration", arguments.pop("flags") | arguments, "Fitting")
