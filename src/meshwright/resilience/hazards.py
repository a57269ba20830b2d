"""From the parts that a job depends on, and the catalog's rates, to what befalls the job."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from meshwright.catalog.reliability import FailureMode
from meshwright.resilience.trials import HIDDEN, PLANNED, STOP, Hazard

DAY = 86400.0
PER_1000_DAYS = 1 / (1000 * DAY)
NIC_LINK, TRUNK, SWITCH, OCS = "nic link", "trunk", "switch", "ocs"


@dataclass(frozen=True)
class Stock:
    """Parts of one kind that fail alike. A count need not be whole: a job may use a share."""

    part: str
    count: float
    bypass: str | None = None
    """What traffic goes around when one fails. Without a way around, the job stops."""
    nodes: int = 1
    """Those that one failure takes out."""


@dataclass(frozen=True)
class Exposure:
    hazards: list[Hazard]
    outstanding: dict[str, float]
    """The mean number of bypassed parts of each kind that await repair."""

    def rate(self, effect: int) -> float:
        return sum(hazard.rate for hazard in self.hazards if hazard.effect == effect)


def expose(stocks: list[Stock], modes: Mapping[str, FailureMode]) -> Exposure:
    found = [pair for stock in [*stocks, Stock("job", 1)] for pair in _hazards(stock, modes)]
    repairs = sum(hazard.rate for hazard, _ in found if hazard.repair)
    found += _hazards(Stock("repair", repairs * DAY), modes)
    outstanding: dict[str, float] = {}
    for hazard, bypass in found:
        if bypass:
            outstanding[bypass] = outstanding.get(bypass, 0.0) + hazard.rate * hazard.repair
    return Exposure([hazard for hazard, _ in found if hazard.rate], outstanding)


def at_rate(exposure: Exposure, rate: float) -> Exposure:
    """A measured rate stands for all that happens: the same mix of stops, and nothing else."""
    stops = [hazard for hazard in exposure.hazards if hazard.effect == STOP]
    scale = rate / exposure.rate(STOP) if stops else 0.0
    scaled = [replace(hazard, rate=hazard.rate * scale) for hazard in stops]
    return Exposure((scaled or [Hazard("failure", rate)]) if rate else [], {})


def _hazards(stock: Stock, modes: Mapping[str, FailureMode]) -> Iterator[tuple[Hazard, str | None]]:
    for cause, mode in modes.items():
        if mode.per != stock.part:
            continue
        rate = stock.count * mode.rate * PER_1000_DAYS
        if stock.bypass:
            # A flap stalls traffic too, but leaves nothing to repair.
            yield Hazard(cause, rate * mode.stop_share, HIDDEN, 0.0, mode.repair), stock.bypass
        else:
            effect = PLANNED if mode.planned else STOP
            lasting = rate * mode.stop_share
            yield Hazard(cause, lasting, effect, mode.detection, mode.repair, stock.nodes), None
        yield Hazard(cause, rate * (1 - mode.stop_share), HIDDEN), None
