"""Times the offline page, from loading to its first answer, against loading bare Pyodide.

Needs `make pyodide` and Chromium. Each round starts a new browser, so nothing is cached. Exits with 1 if the page
takes more than 1.3 times as long.
"""

import os
import shutil
import statistics
import sys
import tempfile
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock

import psutil
from playwright.sync_api import sync_playwright

import tracekb
from tracekb_service import build_site

MAX_RATIO = 1.3
ROUNDS = 5
PYODIDE = Path(__file__).parents[2] / ".venv-pyodide"
BARE = """<!doctype html><script type="module">
import { loadPyodide } from "./pyodide/pyodide.mjs";
document.body.innerHTML = `<p class="card">${(await loadPyodide()).runPython("1 + 1")}</p>`;
</script><body>"""
# None of the samples, which the build has answered already.
LOG = """step 17 | loss 2.31
[rank1]: Traceback (most recent call last):
[rank1]:   File "/srv/app/train.py", line 70, in main
[rank1]:     loss.backward()
[rank1]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 1 has a total capacity of 23.64 GiB
"""
PASTE = """log => {
    const box = document.getElementById("log");
    box?.focus();
    box && document.execCommand("insertText", false, log) && box.form.requestSubmit();
}"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def browser_cpu():
    processes = [child for child in psutil.Process().children(recursive=True) if "chrom" in child.name()]
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def seconds_to_answer(chromium, address):
    """On the clock, and of the browser's CPU."""
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    browser = chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
    page = browser.new_page()
    # A new browser is still busy with itself for a moment.
    time.sleep(1)
    start, cpu = time.perf_counter(), browser_cpu()
    page.goto(address)
    page.evaluate(PASTE, LOG)
    page.wait_for_function("() => document.querySelector('.card')", timeout=300_000)
    taken = time.perf_counter() - start, browser_cpu() - cpu
    browser.close()
    return taken


def main():
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(scratch)
        (folder / "bare.html").write_text(BARE)
        (folder / "pyodide").symlink_to(PYODIDE)
        build_site(tracekb.load(), folder / "site", pyodide=PYODIDE)
        with mock.patch.dict(os.environ, PATH=""):
            build_site(tracekb.load(), folder / "without-node", pyodide=PYODIDE)
        with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as host:
            threading.Thread(target=host.serve_forever, daemon=True).start()
            addresses = {
                "bare Pyodide": f"http://127.0.0.1:{host.server_port}/bare.html",
                "the page, from a disk": (folder / "site/index.html").as_uri(),
                "built without Node": (folder / "without-node/index.html").as_uri(),
            }
            rounds = [
                [seconds_to_answer(playwright.chromium, one) for one in addresses.values()] for _ in range(ROUNDS)
            ]
            host.shutdown()
    medians = [tuple(map(statistics.median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]
    bare, bare_cpu = medians[0]
    for name, (clock, cpu) in zip(addresses, medians, strict=True):
        print(f"{name:24}{clock:6.2f} s  x{clock / bare:.2f}   {cpu:6.2f} s of CPU  x{cpu / bare_cpu:.2f}")
    return 0 if medians[1][0] / bare <= MAX_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
