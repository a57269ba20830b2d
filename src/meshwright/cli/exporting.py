"""`export`."""

from typing import Annotated, Any

from typer import Argument, Option

from meshwright.cli.options import COMMON, Output, with_flags
from meshwright.cli.running import run


@with_flags({name: flag for name, flag in COMMON.items() if name != "seed"})
def export(
    plan: Annotated[str, Argument(metavar="PLAN", help="A plan file, written with -o.")],
    to: Annotated[str, Option(help="megatron, torchtitan or slurm.")],
    output: Output = None,
    **flags: Any,
) -> None:
    """Write a plan as a trainer's or Slurm's launch file.

    A plan found with --launcher megatron or torchtitan can always be exported to that trainer.

    \b
    Example:
      meshwright export plan.yaml --to megatron -o megatron.sh
    """
    arguments = {"plan": plan, "to": to, "output": output}
    run("export_plan", "exporting.show_export", arguments | flags, "Exporting")
