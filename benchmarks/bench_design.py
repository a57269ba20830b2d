"""`design` for Llama 3.1 405B at 30 MW."""

import tempfile
import time

from measure import report

import meshwright

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        found = meshwright.search_designs(
            "llama-3.1-405b", system="dgx-h100", power="30MW", workers=2, output=folder
        )
    name = f"{found.clusters_covered} clusters (target 200), {found.clusters_simulated} simulated"
    report(name, time.perf_counter() - started, None, 300)
    for design in found.designs:
        print(f"  {design.name}: {design.days_to_train:.1f} days, ${design.cost_usd['total']:,.0f}")
