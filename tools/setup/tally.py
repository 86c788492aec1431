"""Counts the test cases in Meson's JSON test logs, and exits 1 if any failed.

Meson knows only whole programs, so the cases come from what cmocka printed. A program that printed none is one case.
A case that is in several logs counts once, with the worst of its results.
"""

import argparse
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path


class Result(IntEnum):
    """In rising rank: a case that one build skips and another passes has been tested."""

    SKIPPED = 0
    PASSED = 1
    FAILED = 2


MARKS = {"OK": Result.PASSED, "SKIPPED": Result.SKIPPED}
PROGRAM_RESULTS = {"OK": Result.PASSED, "EXPECTEDFAIL": Result.PASSED, "SKIP": Result.SKIPPED}
# Not anchored, since a test may leave a line of its own unfinished.
CMOCKA_LINE = re.compile(r"\[ +(RUN|OK|SKIPPED|FAILED) +\] (.+)")


def cmocka_cases(output: str) -> Iterator[tuple[str, Result]]:
    """A case fails unless it is seen to pass or be skipped, which covers one that took its process down."""
    for started in re.split(r"(?=\[ RUN +\] )", output)[1:]:
        (_, name), *later = CMOCKA_LINE.findall(started)
        mark = next((mark for mark, other in later if other == name), "FAILED")
        yield name, MARKS.get(mark, Result.FAILED)


def program_cases(program: str, meson_result: str, output: str) -> list[tuple[str, Result]]:
    overall = PROGRAM_RESULTS.get(meson_result, Result.FAILED)
    if meson_result == "EXPECTEDFAIL":
        return [(program, overall)]
    cases = [(f"{program}: {name}", result) for name, result in cmocka_cases(output)]
    # A leak report or a time-out can fail a program whose cases all passed.
    if not cases or (overall == Result.FAILED and all(result != Result.FAILED for _, result in cases)):
        cases.append((program, overall))
    return cases


def tally(logs: list[Path]) -> dict[tuple[str, int], Result]:
    """Keys are a case's name and its place among the cases of that name in one log."""
    results: dict[tuple[str, int], Result] = {}
    for log in logs:
        seen: Counter[str] = Counter()
        for line in log.read_bytes().splitlines():
            test = json.loads(line)
            for name, result in program_cases(test["name"], test["result"], test.get("stdout") or ""):
                seen[name] += 1
                key = (name, seen[name])
                results[key] = max(result, results.get(key, result))
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", type=Path, metavar="testlog.json")
    parser.add_argument("--failed-step", action="append", default=[], help="a failure outside the tests, by name")
    arguments = parser.parse_args()

    results = tally(arguments.logs)
    failures = arguments.failed_step + [name for (name, _), result in results.items() if result == Result.FAILED]
    for name in failures:
        print(f"FAILED: {name}")
    counts = Counter(results.values())
    print(f"{counts[Result.PASSED]} passed, {len(failures)} failed, {counts[Result.SKIPPED]} skipped")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
