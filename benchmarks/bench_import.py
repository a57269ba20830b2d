"""Importing a tree of 10,000 hosts and planning on it, and refusing files made to exhaust."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TREE = [
    *(f"SwitchName=leaf{n} Nodes=host[{20 * n}-{20 * n + 19}]" for n in range(500)),
    *(f"SwitchName=group{n} Switches=leaf[{20 * n}-{20 * n + 19}]" for n in range(25)),
    "SwitchName=hall0 Switches=group[0-12]",
    "SwitchName=hall1 Switches=group[13-24]",
    "SwitchName=root Switches=hall[0-1]",
]
HOSTILE = {
    "a huge host range": "SwitchName=a Nodes=n[1-99999999999]",
    "deep nesting": "- topology: " + "[" * 100_000,
    "an alias bomb": "- topology: &a0 x\n"
    + "".join(f"- &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30)),
}


def measure(title: str, target: float | None, *arguments: object, status: int = 0) -> None:
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [sys.executable, "-m", "meshwright", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != status:
        sys.exit(done.stderr)
    cpu = sum(after[:2]) - sum(before[:2])
    print(f"{title:40} {wall:5.1f} s ({cpu:.1f} s of CPU)" + f", target {target} s" * bool(target))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        source, cluster = Path(folder, "topology.conf"), Path(folder, "cluster.yaml")
        source.write_text("\n".join(TREE))
        measure("import 10,000 hosts", None, "import", source, "-o", cluster)
        job = "plan", "llama-3.1-405b", cluster, "--seq-len", 8192, "--global-batch"
        measure("plan 1,024 GPUs (compiles once)", None, *job, 1024, "--gpus", 1024)
        measure("plan 16,384 GPUs of them", 15, *job, 2048, "--gpus", 16384)
        measure("plan all 80,000 GPUs", 15, *job, 10_000)
        for title, text in HOSTILE.items():
            source.write_text(text)
            measure(f"refuse {title}", 2, "import", source, status=2)


if __name__ == "__main__":
    main()
