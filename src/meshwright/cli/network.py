"""`collective` and `traffic`."""

from typing import Annotated, Any

from typer import Argument, Option

from meshwright.cli.options import (
    COMMON,
    REPORT,
    Cluster,
    Gpus,
    Ideal,
    Output,
    Placement,
    with_flags,
)
from meshwright.cli.running import run

PACKETS = {
    "engine": Annotated[
        str | None, Option(help="flow, or packet to see queues and pauses. [default: flow]")
    ],
    "background": Annotated[
        str | None, Option(metavar="FLOWS.csv", help="Other traffic, for the packet engine.")
    ],
    "fail": Annotated[
        list[str] | None,
        Option(metavar="LINK@TIME", help="Cut a cable mid-run, as in 'uplink 0 of leaf 0@20us'."),
    ],
}


@with_flags(PACKETS, REPORT, COMMON)
def collective(
    cluster: Cluster,
    collective: Annotated[
        str,
        Argument(
            metavar="COLLECTIVE",
            help="all-reduce, reduce-scatter, all-gather, all-to-all, broadcast, reduce, "
            "send-recv or send.",
        ),
    ],
    size: Annotated[
        list[str] | None, Option(help="The whole buffer, such as 1GiB. [default: a sweep]")
    ] = None,
    min_size: Annotated[str, Option(help="Where the sweep starts.")] = "8",
    max_size: Annotated[str, Option(help="Where the sweep ends.")] = "8GiB",
    gpus: Gpus = None,
    algorithm: Annotated[
        str,
        Option(
            help="auto (the best that NCCL has), any (the best of all), or a name, such as ring."
        ),
    ] = "auto",
    placement: Placement = None,
    ideal: Ideal = False,
    **flags: Any,
) -> None:
    """Time a collective, at one size or over a sweep.

    \b
    Example:
      meshwright collective dgx-h100 all-reduce --gpus 64 --size 1GiB
    """
    arguments = dict(locals())
    run("time_collective", "network.show_collective", arguments.pop("flags") | arguments, "Routing")


@with_flags(PACKETS, REPORT, COMMON)
def traffic(
    cluster: Cluster,
    flows: Annotated[
        str, Argument(metavar="FLOWS.csv", help="Columns src, dst, size; optionally start, class.")
    ],
    gpus: Gpus = None,
    ideal: Ideal = False,
    tolerance: Annotated[
        float | None, Option(help="How long rates may be held; 0 is exact. [default: 0.03]")
    ] = None,
    **flags: Any,
) -> None:
    """Find when each of a table of flows finishes.

    \b
    Example:
      meshwright traffic llama3-24k examples/incast.csv
    """
    arguments = dict(locals())
    run(
        "simulate_traffic",
        "network.show_traffic",
        arguments.pop("flags") | arguments,
        "Simulating",
    )


@with_flags(COMMON)
def transports(
    transports: Annotated[
        list[str] | None, Argument(metavar="TRANSPORT...", help="Catalog names. [default: all]")
    ] = None,
    size: Annotated[str | None, Option(help="Of each flow. [default: 64MiB]")] = None,
    trials: Annotated[int | None, Option(help="Permutations to run. [default: 2]")] = None,
    nic: Annotated[str | None, Option(help="The links' speed. [default: 400 Gb/s]")] = None,
    queue_pairs: Annotated[int | None, Option(help="On hashed paths. [default: 1]")] = None,
    output: Output = None,
    **flags: Any,
) -> None:
    """Derive transports' efficiency and jitter from packet runs.

    \b
    Example:
      meshwright transports roce --queue-pairs 16 -o roce.yaml
    """
    arguments = dict(locals())
    run(
        "derive_transports",
        "packets.show_transports",
        arguments.pop("flags") | arguments,
        "Running packets",
    )
