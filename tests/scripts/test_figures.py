"""tools/figures/figures.py against stand-ins for PyTorch and ncu, and the real command on the card of tests/tools/."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

SCRIPT = Path(__file__).resolve().parents[2] / "tools/figures/figures.py"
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
for name in "add radd sub rsub mul rmul truediv rtruediv mod matmul neg lt le".split():
    setattr(Anything, f"__{name}__", Anything.__call__)
def __getattr__(name):
    return Anything()
class cuda:
    profiler = Anything()
    def synchronize():
        now[0] += tick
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
[[ $1 == bench ]] && exec sunzi-fake bench --moduli 12 d:100
exec sunzi-fake "$@"
"""


def run(*parts, counters=True):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = {
            "torch.py": TORCH,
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


class Figures(unittest.TestCase):
    def test_charges_the_counted_fp64_work_to_both_sides(self):
        done, labels = run("jobs")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("| Product | 100.0 | 2.00 | 2.6% | 8.0 |", done.stdout)  # (0.1 + 1.9) / (0.2 + 0.05)
        self.assertIn("| Triangular | 2.00 | 2.6% | 8.0 | 2.00 | 2.6% | 8.0 |", done.stdout)
        self.assertLessEqual({"Purification", "2.0x", "8.0x", "GeForce RTX 4060, measured"}, set(labels))

    def test_keeps_the_measurements_where_counters_cannot_be_read(self):
        done, labels = run("jobs", counters=False)
        self.assertIn("| Product | 100.0 | 2.00 | - | - |", done.stdout)
        self.assertIn("ncu exited with 1", done.stderr)
        self.assertNotIn("8.0x", labels)

    def test_reads_what_the_command_prints(self):
        done, _ = run("bench", "cards")
        self.assertRegex(done.stdout, r"\| `--kernel mma d:100` (\| [\d.e+-]+ ){4}\| \w+ \| residues \| 12 \| 0.75 \|")
        self.assertRegex(done.stdout, r"\| `sunzi bench` \|.* multiply \|")
        self.assertRegex(done.stdout, r"\| T4 (\| [\d.]+ ){7}\|")
        self.assertNotIn("| - |", done.stdout.partition("## Products")[0])


if __name__ == "__main__":
    unittest.main()
