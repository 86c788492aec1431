"""Makes this card decide like a 1:64 one, and counts the FP64 work that a program really runs on it.

Nsight Compute reads the work off the GPU's counters, so the kernels of every library count.
"""

import csv
from collections import defaultdict
from pathlib import Path

# An instruction of the FP64 pipe counts as a multiply-add in each of a warp's 32 lanes.
FLOPS_OF_METRIC = {"sm__inst_executed_pipe_fp64.sum": 2 * 32, "sm__ops_path_tensor_src_fp64.sum": 1}
# Beside Hopper's mma.sync kernel, this is about a gaming card's ratio of INT8 to FP64.
SLOW_FP64_TFLOPS = 2
MARK = "measured\t"


class CountError(Exception):
    pass


def slow_card_settings(preload: Path, folder: Path) -> dict[str, str]:
    """The variables of a preloaded run on the stand-in for a 1:64 card. Its policy file is written in `folder`."""
    policy = folder / "slow.conf"
    rates = f"fp64_ratio = 1:64\nfp64_tflops = {SLOW_FP64_TFLOPS}\n"
    policy.write_text("".join(f"[{sm}]\nsm = {sm}\n{rates}" for sm in range(70, 130)))
    return {"LD_PRELOAD": str(preload.resolve()), "SUNZI_POLICY": str(policy), "SUNZI_KERNEL": "mma"}


def under_ncu(report: Path, command: list[str]) -> list[str]:
    """The program must start and stop the profiler around each operation, and then call `mark`."""
    counters = ["--csv", "--log-file", str(report), "--metrics", ",".join(FLOPS_OF_METRIC)]
    undisturbed = ["--replay-mode", "app-range", "--cache-control", "none", "--clock-control", "none"]
    return ["ncu", *counters, *undisturbed, *command]


def mark(*words: str) -> None:
    print(MARK + "\t".join(words), flush=True)


def marks_in(output: str) -> list[tuple[str, ...]]:
    return [tuple(line.split("\t")[1:]) for line in output.splitlines() if line.startswith(MARK)]


def flops_of_marks(report: Path, output: str, status: int) -> dict[tuple[str, ...], float]:
    """The report is ncu's CSV, which has a row for each range and metric, among lines of its own."""
    text = report.read_text() if report.exists() else ""
    flops: defaultdict[str, float] = defaultdict(float)
    for row in csv.DictReader(line for line in text.splitlines() if line.startswith('"')):
        flops[row["ID"]] += float(row["Metric Value"].replace(",", "")) * FLOPS_OF_METRIC[row["Metric Name"]]
    names = list(dict.fromkeys(marks_in(output)))  # ncu may run the program more than once
    if status or not flops or len(flops) != len(names):
        raise CountError(f"{text[-2000:]}\nncu exited with {status}, and counted {len(flops)} of {len(names)} ranges")
    return dict(zip(names, flops.values(), strict=True))
