"""tools/setup/tally.py gives tools/check its last line and its exit status, so it must miss no failure."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TALLY = Path(__file__).resolve().parents[2] / "tools/setup/tally.py"
PASSES = "[ RUN      ] adds\n[       OK ] adds\n"
FAILS = "[ RUN      ] adds\n[  FAILED  ] adds\n[==========] 1 test(s) run.\n[  FAILED  ] adds\n"
SKIPS = "[ RUN      ] adds\n[  SKIPPED ] adds\n[==========] 1 test(s) run.\n[  SKIPPED ] adds\n"


def tally(*logs, options=()):
    """Each log is a list of (Meson's result, standard output). Returns the exit status and the last line."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.json") for index in range(len(logs))]
        for path, log in zip(paths, logs, strict=True):
            tests = [{"name": f"t{i}", "result": result, "stdout": output} for i, (result, output) in enumerate(log)]
            path.write_text("".join(json.dumps(test) + "\n" for test in tests))
        run = subprocess.run([sys.executable, TALLY, *options, *paths], capture_output=True, text=True)
    return run.returncode, run.stdout.splitlines()[-1]


class Tally(unittest.TestCase):
    def test_counts_cases_and_not_cmockas_closing_lists(self):
        self.assertEqual(tally([("FAIL", PASSES + PASSES + FAILS + SKIPS)]), (1, "2 passed, 1 failed, 1 skipped"))

    def test_a_program_without_cases_is_one(self):
        self.assertEqual(tally([("OK", ""), ("SKIP", "no GPU\n")]), (0, "1 passed, 0 failed, 1 skipped"))

    def test_a_case_that_never_ends_fails(self):
        self.assertEqual(tally([("TIMEOUT", PASSES + "[ RUN      ] hangs\n")]), (1, "1 passed, 1 failed, 0 skipped"))

    def test_a_program_can_fail_after_its_cases_pass(self):
        self.assertEqual(tally([("FAIL", PASSES)]), (1, "1 passed, 1 failed, 0 skipped"))

    def test_a_mark_may_follow_an_unfinished_line(self):
        self.assertEqual(tally([("OK", PASSES.replace("\n[", "\nnote["))]), (0, "1 passed, 0 failed, 0 skipped"))

    def test_a_case_run_twice_counts_once(self):
        self.assertEqual(tally([("OK", PASSES)], [("OK", SKIPS)]), (0, "1 passed, 0 failed, 0 skipped"))
        self.assertEqual(tally([("FAIL", FAILS)], [("OK", PASSES)]), (1, "0 passed, 1 failed, 0 skipped"))

    def test_a_failed_step_is_a_failure(self):
        self.assertEqual(tally(options=["--failed-step=Build"]), (1, "0 passed, 1 failed, 0 skipped"))


if __name__ == "__main__":
    unittest.main()
