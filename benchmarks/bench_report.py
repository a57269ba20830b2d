"""The size of reports for 131,072 GPUs, and the time that Chromium takes to draw them."""

import shutil
import tempfile
import time
from pathlib import Path

from measure import command, report

TARGET_MB, TARGET_S = 10, 3
CLUSTER = ("dgx-h100", "--gpus", 131072)
JOB = ("--global-batch", 32768, "--seq-len", 8192, "--tp", 8, "--pp", 16, "--vpp", 4)
RUNS = {
    "simulate": ("llama-3.1-405b", *CLUSTER, *JOB, "--schedule", "interleaved", "--zero", 1),
    "fabric": CLUSTER,
    "collective": (CLUSTER[0], "all-reduce", *CLUSTER[1:]),
}


def draw(paths):
    """From opening the file until the whole page has been painted into a picture."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, session = browser.new_page(), browser.new_browser_cdp_session()

        def cpu_seconds():
            processes = session.send("SystemInfo.getProcessInfo")["processInfo"]
            return sum(process["cpuTime"] for process in processes)

        page.screenshot()  # the browser's own start is not the report's
        for path in paths:
            used, started = cpu_seconds(), time.perf_counter()
            page.goto(path.as_uri())
            page.screenshot(full_page=True)
            report(f"{path.stem}: drawn", time.perf_counter() - started, target_s=TARGET_S)
            report(f"{path.stem}: drawn, in CPU time of all the browser", cpu_seconds() - used)


def main(folder):
    paths = [folder / f"{name}.html" for name in RUNS]
    for path in paths:
        seconds, gib, _ = command(path.stem, *RUNS[path.stem], "--report", path)
        report(f"{path.stem}: the command with its report", seconds, gib)
        size = path.stat().st_size / 1e6
        verdict = f"target {TARGET_MB} MB{' MISSED' * (size > TARGET_MB)}"
        print(f"{path.stem + ': size':<58}{size:7.2f} MB{' ' * 12}{verdict}", flush=True)
    if shutil.which("chromium"):
        draw(paths)
    else:
        print("There is no chromium on PATH, so drawing was not timed.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
