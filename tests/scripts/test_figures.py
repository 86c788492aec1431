"""tools/figures/figures.py and paste.py, with stand-ins for PyTorch, NumPy and ncu, on the card of tests/tools/."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
SCRIPT = ROOT / "tools/figures/figures.py"
# Any expression has a value. An operation takes 100 ms natively, 50 preloaded, and 200 as a slow card.
TORCH = """
import os, time
now = [0.0]
time.perf_counter = lambda: now[0]
tick = 0.2 if "SUNZI_KERNEL" in os.environ else 0.05 if "LD_PRELOAD" in os.environ else 0.1
class Anything:
    def __call__(self, *arguments, **named):
        return self
    __getattr__ = __getitem__ = __call__
    def __iter__(self):
        return iter([self] * 3)
for name in "add radd sub rsub mul rmul truediv rtruediv mod matmul neg lt le".split():
    setattr(Anything, f"__{name}__", Anything.__call__)
def __getattr__(name):
    return Anything()
class cuda:
    profiler = Anything()
    def synchronize():
        now[0] += tick
"""
# A job takes 600 ms natively, and 150 under `sunzi run`, where the first takes 900 more.
NUMPY = """
import itertools, os, time
from torch import Anything
step, start = (0.15, 0.9) if "UNDER_SUNZI" in os.environ else (0.6, 0)
clock = (count * step + (start if count else 0) for count in itertools.count())
time.perf_counter = lambda: next(clock)
def __getattr__(name):
    return Anything()
"""
# Every range has 3.8 TFLOP natively, and 0.1 as a slow card.
NCU = r"""#!/bin/bash
report=$3
while [[ $1 == --* ]]; do if [[ $1 == --csv ]]; then shift; else shift 2; fi; done
"$@" | tee "$report.out"
[[ -e ${0%/*}/no-counters ]] && exit 1
awk -v flops="$([[ $SUNZI_KERNEL ]] && echo 1e11 || echo 3.8e12)" 'BEGIN { print "\"ID\",Metric Name,Metric Value" }
    { print "\"" NR "\",sm__ops_path_tensor_src_fp64.sum," flops }' "$report.out" >"$report"
"""
# The fake card takes any shape, but only a small one quickly.
SUNZI = """#!/bin/bash
[[ $1 == run ]] && UNDER_SUNZI=1 exec "${@:4}"
[[ $1 == bench ]] && exec sunzi-fake bench --moduli 12 d:100
exec sunzi-fake "$@"
"""


def run(*parts, counters=True):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = {
            "torch.py": TORCH,
            "numpy.py": NUMPY,
            "scipy/__init__.py": "",
            "scipy/linalg.py": "from numpy import __getattr__",
            "ncu": NCU,
            "tools/sunzi/sunzi": SUNZI,
            "counters" if counters else "no-counters": "",
        }
        for file, text in files.items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(text)
            (folder / file).chmod(0o755)
        (folder / "shim").mkdir()
        (folder / "shim/libsunzi.so").symlink_to(os.environ["LIBSUNZI"])
        environment = os.environ | {"PATH": f"{folder}:{os.environ['PATH']}", "PYTHONPATH": name, "HOME": name}
        chart = folder / "chart.svg"
        command = [sys.executable, "-B", SCRIPT, folder, "--chart", chart, "--only", *parts]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        labels = [element.text for element in ElementTree.parse(chart).iter()] if chart.exists() else []
        return done, labels


def paste(figures):
    """Into a copy of the manual. Returns the process, and the pages as one text."""
    with tempfile.TemporaryDirectory() as name:
        shutil.copy(ROOT / "README.md", name)
        shutil.copytree(ROOT / "docs", Path(name, "docs"))
        Path(name, "figures").write_text(figures)
        command = [sys.executable, SCRIPT.with_name("paste.py"), Path(name, "figures"), "--root", name]
        done = subprocess.run(command, capture_output=True, text=True)
        return done, "".join(page.read_text() for page in sorted(Path(name).rglob("*.md")))


class Figures(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.whole = run("cards", "bench", "jobs", "cpu")

    def test_charges_the_counted_fp64_work_to_both_sides(self):
        done, labels = self.whole
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("| Product, n = 8192 | 100.0 | 2.00 | 2.6% | 8.0 |", done.stdout)  # (0.1 + 1.9) / (0.2 + 0.05)
        self.assertIn("| Triangular | 2.00 | 2.6% | 8.0 | 2.00 | 2.6% | 8.0 |", done.stdout)
        self.assertLessEqual({"SVD, n = 2048", "2.0x", "8.0x", "GeForce RTX 4060, measured"}, set(labels))

    def test_keeps_the_measurements_where_counters_cannot_be_read(self):
        done, labels = run("jobs", "cpu", counters=False)
        self.assertIn("| Product, n = 8192 | 100.0 | 2.00 | - | - |", done.stdout)
        self.assertIn("ncu exited with 1", done.stderr)
        self.assertNotIn("8.0x", labels)

    def test_reads_what_the_command_prints(self):
        done, _ = self.whole
        self.assertRegex(done.stdout, r"\| `--kernel mma d:100` (\| [\d.e+-]+ ){4}\| \w+ \| residues \| 12 \| 0.75 \|")
        self.assertRegex(done.stdout, r"\| `sunzi bench` \|.* multiply \|")
        self.assertRegex(done.stdout, r"\| T4 (\| [\d.]+ ){7}\|")
        self.assertNotIn("| - |", done.stdout.partition("figures: products")[0])

    def test_times_cpu_jobs_apart_from_the_start_and_then_with_it(self):
        done, labels = self.whole
        self.assertIn("| Product, n = 4096 | 600 | 150 | 4.0 |", done.stdout)
        self.assertIn("with CUDA's start | 6000 | 2400 | 2.5 |", done.stdout)
        self.assertIn("| Gaussian process, n = 4096 | 4.0x | - |", done.stdout)
        self.assertLessEqual({"Gaussian process, n = 4096", "4.0x"}, set(labels))

    def test_one_run_replaces_every_block_of_the_manual(self):
        done, manual = paste(self.whole[0].stdout)
        self.assertIn("Left as they were: none", done.stdout, done.stderr)
        self.assertIn("| Product, n = 8192 | 2.0x | 8.0x |", manual)
        self.assertIn("## Limits", manual)

    def test_pastes_nothing_if_a_block_has_no_place(self):
        done, manual = paste(self.whole[0].stdout.replace("figures: stages", "figures: steps"))
        self.assertEqual((done.returncode, done.stderr), (1, "the manual has no place for: steps\n"))
        self.assertEqual(manual, paste("")[1])


if __name__ == "__main__":
    unittest.main()
