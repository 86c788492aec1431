"""Measures the figures of the manual, prints them as blocks of Markdown for paste.py, and draws the README's chart.

It needs the machine to itself for about two minutes. The jobs need PyTorch and Nsight Compute's ncu, and the CPU's
jobs NumPy and SciPy.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import figures_chart
from fp64_counters import SLOW_FP64_TFLOPS, CountError, flops_of_marks, marks_in, slow_card_settings, under_ncu

JOB_ORDER, FAMILY_ORDER, CPU_ORDER = 8192, 5000, 4096
# Each run of `sunzi bench`, by its settings. The jobs have the plain d:8192 and z:4096, so that no case is given twice.
BENCHES = {
    "": "d:1024 d:2048 d:4096 d:16384 z:1024 z:2048 z:8192",
    "--kernel mma": "d:512 d:8192 d:8192x8192x128 d:128x8192x8192 d:64/8192",
    "--precision 32": "d:4096",
    "--precision 64": "d:4096",
}
CARDS = "T4", "RTX 3070", "RTX 4060", "RTX 4090", "RTX 5090", "L40S", "H20", "A100 80GB"
CALLS = (
    "dgemm 256 256 256",
    "dgemm 1024 1024 1024",
    "dgemm 4096 4096 4096",
    "dgemm 4096 4096 128",
    "zgemm 4096 4096 4096",
    "dtrsm 4096 4096",
    "dpotrf 4096",
    "dgetrf 8192 8192",
    "dgeqrf 8192 8192",
    "dsyevd 4096 4096",
)
# The README's jobs, by their names up to the comma.
HEADLINE_JOBS = "Product", "Linear solve", "Cholesky", "QR", "Symmetric eigenproblem", "SVD"
HEADLINE_CPU_JOBS = (
    "Product",
    "Linear solve",
    "Symmetric eigenproblem",
    "Gaussian process",
    "Principal components",
    "A mix of jobs",
)
PACKAGES = {"torch": "PyTorch", "nvidia-cublas": "cuBLAS", "numpy": "NumPy", "scipy": "SciPy"}
PARTS = "bench", "jobs", "cpu", "cards"

Figures = dict[tuple[str, ...], float]  # by the group and the name of an operation


def print_block(name: str, *lines: str) -> None:
    print(f"<!-- figures: {name} -->", "", *lines, "", "<!-- end of figures -->", "", sep="\n", flush=True)


def print_table(name: str, header: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    columns = list(header)
    lines = ("| " + " | ".join(cells) + " |" for cells in (columns, ["---"] * len(columns), *rows))
    print_block(name, *lines)


def output_of(sunzi: Path, *arguments: str) -> str:
    """Its complaints go to stderr, and the shapes that it did measure still count."""
    return subprocess.run([sunzi, *arguments], stdout=subprocess.PIPE, text=True, check=False).stdout


def fields_of(text: str) -> dict[str, str]:
    return dict(re.findall(r"(\w+)=(\S+)", text))


def print_benches(sunzi: Path) -> None:
    speeds, stages = [], []
    for settings, shapes in BENCHES.items():
        for block in output_of(sunzi, "bench", *settings.split(), *shapes.split()).split("\n\n")[1:]:
            fields = fields_of(block)
            case = f"`{settings} {fields['shape']}`" if settings else f"`{fields['shape']}`"
            rates = re.findall(r"(\S+) TFLOP/s", block)
            results = [
                fields.get(key, "-") for key in ("speedup", "predicted_speedup", "auto", "method", "moduli", "error")
            ]
            speeds.append([case, *rates, *results])
            times = dict(re.findall(r"^ +(\w+) +([\d.]+) ms(?!.*TFLOP)", block, re.MULTILINE))
            stages.append((case, times))
    header = "Native, TFLOP/s", "Sunzi, TFLOP/s", "Speedup", "Predicted", "Mode `auto`", "Method", "Moduli", "Error"
    print_table("products", ["`sunzi bench`", *header], (row for row in speeds if "--precision" not in row[0]))
    print_table("precision", ["`sunzi bench`", *header], (row for row in speeds if "--precision" in row[0]))
    names = list(dict.fromkeys(name for _, times in stages for name in times))
    rows = ([case, *(times.get(name, "-") for name in names)] for case, times in stages)
    print_table("stages", ["`sunzi bench`", *names], rows)


def print_cards(sunzi: Path) -> None:
    def speedup(card: str, call: str) -> str:
        figure = fields_of(output_of(sunzi, "explain", "--device", card, *call.split())).get("speedup")
        return f"{float(figure):.1f}" if figure else "-"

    rows = ([card, *(speedup(card, call) for call in CALLS)] for card in CARDS)
    print_table("cards", ["Card (projected)", *(f"`{call}`" for call in CALLS)], rows)


class Run:
    """A process of figures_jobs.py. It starts at once, and stays off the card until its figures are asked for."""

    def __init__(self, gate: Path, settings: dict[str, str], counted: bool = False) -> None:
        self.gate = gate
        self.report = gate.with_suffix(".csv")
        program = Path(__file__).with_name("figures_jobs.py")
        command = [sys.executable, str(program), str(gate), str(JOB_ORDER), str(FAMILY_ORDER)]
        if counted:
            command = under_ncu(self.report, [*command, "--in-ranges"])
        self.process = subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.PIPE, text=True)

    def finish(self) -> str:
        self.gate.touch()
        return self.process.communicate()[0]

    def seconds(self) -> Figures:
        output = self.finish()
        if self.process.returncode:
            sys.exit(f"the {self.gate.name} run of the jobs exited with {self.process.returncode}")
        return {words[:-1]: float(words[-1]) for words in marks_in(output)}

    def flops(self) -> Figures:
        """Empty if the card's counters cannot be read, which leaves the measured figures standing."""
        output = self.finish()
        try:
            return flops_of_marks(self.report, output, self.process.returncode)
        except CountError as error:
            print(error, file=sys.stderr)
            return {}


@dataclass
class Result:
    native_seconds: float
    speedup: float
    fp64_left: float | None = None
    projected: float | None = None

    def cells(self) -> list[str]:
        projection = [f"{self.fp64_left:.1%}", f"{self.projected:.1f}"] if self.projected else ["-", "-"]
        return [f"{self.speedup:.2f}", *projection]


class Jobs:
    def __init__(self, preload: Path, folder: Path) -> None:
        self.folder = folder
        self.slow_card = slow_card_settings(preload, folder)
        self.native_count = Run(folder / "native-count", {}, counted=True)
        self.native = Run(folder / "native", {})
        self.preloaded = Run(folder / "preloaded", {"LD_PRELOAD": self.slow_card["LD_PRELOAD"]})
        self.slow = Run(folder / "slow", self.slow_card)

    def measure(self) -> dict[tuple[str, ...], Result]:
        native_flops = self.native_count.flops()
        slow_count = Run(self.folder / "slow-count", self.slow_card, counted=True)  # one ncu at a time
        native = self.native.seconds()
        preloaded = self.preloaded.seconds()
        slow = self.slow.seconds()
        slow_flops = slow_count.flops()
        results = {key: Result(seconds, seconds / preloaded[key]) for key, seconds in native.items()}
        rate = SLOW_FP64_TFLOPS * 1e12
        for key in native_flops.keys() & slow_flops.keys():
            if native_flops[key]:
                results[key].fp64_left = slow_flops[key] / native_flops[key]
                results[key].projected = (native[key] + native_flops[key] / rate) / (slow[key] + slow_flops[key] / rate)
        return results


def print_jobs(results: dict[tuple[str, ...], Result], card: str) -> dict[str, Result]:
    jobs = {name: result for (group, name), result in results.items() if group == "job"}
    header = ["speedup", "FP64 left", "1:64 card, projected"]
    rows = ([name, f"{result.native_seconds * 1e3:.1f}", *result.cells()] for name, result in jobs.items())
    print_table("jobs", ["Job", "Native, ms", f"{card}, measured", *header[1:]], rows)

    families = [name for group, name in results if group == "real"]
    rows = ([name, *results["real", name].cells(), *results["complex", name].cells()] for name in families)
    columns = ["Entries", "DGEMM " + header[0], *header[1:], "ZGEMM " + header[0], *header[1:]]
    print_table("hard matrices", columns, rows)
    return jobs


def measure_cpu_jobs(sunzi: Path) -> dict[str, Result]:
    """The preloaded run's summary goes to stderr, and shows what the card took."""

    def seconds(*launcher: str) -> dict[str, float]:
        program = Path(__file__).with_name("figures_cpu_jobs.py")
        command = [*launcher, sys.executable, str(program), str(CPU_ORDER)]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        if done.returncode:
            sys.exit(f"{' '.join(command)} exited with {done.returncode}")
        return {name: float(figure) for _, name, figure in marks_in(done.stdout)}

    native, preloaded = seconds(), seconds(str(sunzi), "run", "--cpu", "--")
    return {name: Result(native[name], native[name] / preloaded[name]) for name in native}


def cpus() -> str:
    return f"{len(os.sched_getaffinity(0))} CPUs"


def print_cpu_jobs(jobs: dict[str, Result], card: str) -> None:
    rows = (
        [name, f"{job.native_seconds * 1e3:.0f}", f"{job.native_seconds / job.speedup * 1e3:.0f}", f"{job.speedup:.1f}"]
        for name, job in jobs.items()
    )
    print_table("CPU jobs", ["Job", f"{cpus()}, ms", f"With the {card}, ms", "Speedup, measured"], rows)


def print_machine(card: str) -> None:
    parts = [cpus()]
    if shutil.which("nvidia-smi"):
        releases = output_of(Path("nvidia-smi"), "--query-gpu=driver_version", "--format=csv,noheader").split()
        parts += [f"driver {release}" for release in releases[:1]]
    for package, title in PACKAGES.items():
        with suppress(metadata.PackageNotFoundError):
            parts.append(f"{title} {metadata.version(package)}")
    print_block("machine", f"The measurements are from one {card}, with {', '.join(parts)}.")


def print_headlines(jobs: dict[str, Result], cpu_jobs: dict[str, Result], card: str, chart: Path | None) -> None:
    def pick(results: dict[str, Result], wanted: tuple[str, ...]) -> dict[str, figures_chart.Speedups]:
        return {name: (job.speedup, job.projected) for name, job in results.items() if name.split(",")[0] in wanted}

    groups = {
        "PyTorch, against the card's own FP64": pick(jobs, HEADLINE_JOBS),
        f"NumPy and SciPy, against {cpus()}": pick(cpu_jobs, HEADLINE_CPU_JOBS),
    }
    rows = []
    for heading, group in groups.items():
        rows.append([f"**{heading}**", "", ""])
        rows += [[name, *map(figures_chart.times, pair)] for name, pair in group.items()]
    print_table("headlines", ["Job", f"{card}, **measured**", "A card with 1:64 FP64, **projected**"], rows)
    if chart:
        chart.write_text(figures_chart.draw((f"{card}, measured", "A card with 1:64 FP64, projected"), groups))


def card_name(sunzi: Path) -> str:
    cards: list[str] = re.findall(r"^Device 0: (?:NVIDIA )?(.*)", output_of(sunzi, "info"), re.MULTILINE)
    if not cards:
        sys.exit("there is no GPU")
    return cards[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="Sunzi's build folder")
    parser.add_argument(
        "--only", nargs="+", choices=PARTS, default=PARTS, help="the default is all; cards needs no GPU"
    )
    parser.add_argument("--chart", type=Path, help="the SVG file to draw in, if both jobs and cpu are measured")
    options = parser.parse_args()
    sunzi = options.build.resolve() / "tools/sunzi/sunzi"
    preload = options.build / "shim/libsunzi.so"
    for path in sunzi, preload:
        if not path.is_file():
            parser.error(f"there is no {path}")
    if "jobs" in options.only and not shutil.which("ncu"):
        parser.error("ncu, the command of Nsight Compute, is not on PATH")
    if options.chart and not options.chart.parent.is_dir():
        parser.error(f"there is no folder {options.chart.parent}")

    with tempfile.TemporaryDirectory() as folder:
        jobs = Jobs(preload, Path(folder)) if "jobs" in options.only else None
        if "cards" in options.only:
            print_cards(sunzi)
        if "bench" in options.only:
            print_benches(sunzi)
        card = card_name(sunzi) if {"jobs", "cpu"} & set(options.only) else ""
        on_card = print_jobs(jobs.measure(), card) if jobs else {}
    if "cpu" in options.only:
        on_cpu = measure_cpu_jobs(sunzi)
        print_cpu_jobs(on_cpu, card)
        if on_card:
            print_machine(card)
            print_headlines(on_card, on_cpu, card, options.chart)


if __name__ == "__main__":
    main()
