"""tools/figures/fp64_left.py against a stand-in for ncu, which prints what the real one would and runs nothing."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "tools/figures/fp64_left.py"
NCU = r"""#!/bin/sh
tensor=136,000,000,000
if grep -qs 1:64 "$SUNZI_POLICY"; then tensor=0; fi
cat >"$3" <<END
==PROF== Connected to process 7
"ID","Metric Name","Metric Value"
"0","sm__inst_executed_pipe_fp64.sum","1,000,000,000"
"0","sm__ops_path_tensor_src_fp64.sum","$tensor"
END
"""
ONE_RANGE = "printf 'measured\\tjax\\tqr\\n'\n"


def run(ncu):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ncu")
        path.write_text(ncu)
        path.chmod(0o755)
        Path(folder, "empty.so").touch()
        environment = {"PATH": f"{folder}:{os.environ['PATH']}"}
        command = [sys.executable, SCRIPT, Path(folder, "empty.so")]
        return subprocess.run(command, env=environment, capture_output=True, text=True)


class Fp64Left(unittest.TestCase):
    def test_weighs_both_pipes_and_counts_a_replayed_program_once(self):
        self.assertEqual(run(NCU + 2 * ONE_RANGE).stdout.splitlines()[2:], ["| jax | `qr` | 200 | 32.0% |"])

    def test_gives_no_table_when_a_range_is_missing(self):
        done = run(NCU + ONE_RANGE + ONE_RANGE.replace("qr", "inv"))
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("counted 1 of 2 ranges", done.stderr)


if __name__ == "__main__":
    unittest.main()
