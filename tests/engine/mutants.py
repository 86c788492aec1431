"""Weakens the proof in one place at a time, and fails unless the test that is named for each place notices.

usage: mutants.py BUILD_ROOT LIBRARY... -- COMPILER...
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]

# What must be compiled again beside a test's own file, for a change of a header to reach it.
CHOOSING = ["emu/model/choose.c"]
REFINING = ["emu/model/refine.c"]
MODEL = {
    "tiles": CHOOSING,
    "slabs": REFINING,
    "certificate": [*CHOOSING, "emu/model/product.c"],
    "local": ["emu/model/local.c"],
    "refining": [*CHOOSING, *REFINING],
}


class Mutant(NamedTuple):
    header: str
    old: str
    new: str


# By the program and the pattern of the cases that must fail.
MUTANTS = {
    ("arithmetic", "reconstruction*"): [
        Mutant("crt.h", " & (rest != 0)", ""),
        Mutant("crt.h", "MOST_SPARE_BITS = 30", "MOST_SPARE_BITS = 28"),
        Mutant("crt.h", "<= 2045 - MOST_SPARE_BITS", "<= 2047 - MOST_SPARE_BITS"),
    ],
    ("lines", "the_scan*"): [
        Mutant("scan.h", "squares + 2 * ones + GROUP / parts", "squares"),
        Mutant("scan.h", "min_int(2 * gap, 63)) + 1", "min_int(2 * gap, 63))"),
        Mutant("scan.h", ">> 7) + 2", ">> 7)"),
        Mutant("scan.h", "sqrtf(2 * (float)depth)", "sqrtf((float)depth)"),
        Mutant("scan.h", "(low ? -63 : -31)", "(low ? -62 : -31)"),
        Mutant("scan.h", "min_float(a.cosine, b.cosine)", "max_float(a.cosine, b.cosine)"),
    ],
    ("lines", "the_angle*"): [
        Mutant("certificate.h", "- sqrtf(1 - a.cosine * a.cosine)", "- 0.99F * sqrtf(1 - a.cosine * a.cosine)"),
        Mutant("certificate.h", " - 0x1p-16F", ""),
    ],
    ("lines", "*magnitude*"): [
        Mutant("certificate.h", "(1 - 0x1p-20F) / scale_fraction", "(1 + 0x1p-20F) / scale_fraction"),
        Mutant("certificate.h", "+ bias, -61)", "+ bias, -70)"),
        Mutant("certificate.h", "s->length * 0x1p-22F", "s->length * 0x1p-23F"),
        Mutant("certificate.h", "0.49F", "0.6F"),
        Mutant("certificate.h", "0x1p-117F", "0x1p-120F"),
        Mutant("scheme.h", "t->depth * parts, t->most", "t->depth, t->most"),
    ],
    ("grids", "*"): [
        Mutant("certificate.h", "COARSE_GROWTH 2.01F", "COARSE_GROWTH 1.9F"),
        Mutant("certificate.h", "(1 + 0x1p-9F)", "1.0F"),
        Mutant("certificate.h", "+ 11 * OCTAVE", "+ 8 * OCTAVE"),
        Mutant("certificate.h", "rounding_norm(s) + OCTAVE", "rounding_norm(s)"),
        Mutant("certificate.h", "(33 - leading_zeros", "(32 - leading_zeros"),
        Mutant("certificate.h", "grid.limit[side] -= OCTAVE;", ""),
        Mutant("certificate.h", "t->precision + 1 -", "t->precision -"),
        Mutant("certificate.h", "(limit - norm) >> 16", "(limit - norm + 1) >> 16"),
        Mutant("certificate.h", "(length - roundings) / sqrtf", "length / sqrtf"),
        Mutant("certificate.h", "step_a + step_b >", "max_float(step_a, step_b) >"),
        Mutant("certificate.h", "0.415F", "0.3F"),
        Mutant("certificate.h", "WORST_RMS 2.4F", "WORST_RMS 3.0F"),
        Mutant("certificate.h", "LARGEST_NORMS = 1018", "LARGEST_NORMS = 1020"),
        Mutant("certificate.h", "t->refines ? 3 : 1", "t->refines ? 2 : 1"),
        Mutant("certificate.h", "* 0.999F", "* 1.0F"),
        Mutant("certificate.h", "NORM_STEPS 1.5F", "NORM_STEPS 1.7F"),
        Mutant("certificate.h", "belt.flags & MASKED ?", "0 ?"),
        Mutant("certificate.h", "(scale_fraction(a.norm) * scale_fraction(b.norm))", "scale_fraction(a.norm)"),
        Mutant("residue.h", "d.key + at * 0x9e3779b1U", "d.key + at / 2 * 0x9e3779b1U"),
    ],
    ("digits", "*"): [
        Mutant("digits.h", "HEADROOM = 0x2100", "HEADROOM = 0x2000"),
        Mutant("digits.h", "(height + 2) >>", "(height + 1) >>"),
        Mutant("digits.h", "LEAST_QUICK_FIELD = 64", "LEAST_QUICK_FIELD = 60"),
        Mutant("digits.h", "(127 - 62) * 128", "(127 - 64) * 128"),
        Mutant("digits.h", "positions < 6", "positions < 5"),
        Mutant("digits.h", "53 ? 5 :", "53 ? 4 :"),
        Mutant("digits.h", "SHORTEST_STEP = 3", "SHORTEST_STEP = 2"),
        Mutant("digits.h", "bits = 14 + precision", "bits = 13 + precision"),
        Mutant("digits.h", "ceil_div(precision + 7, 16)", "ceil_div(precision + 6, 16)"),
        Mutant("digits.h", "ceil_div(bits, 16)", "ceil_div(bits - 1, 16)"),
        Mutant("digits.h", "fall = 127 + 120", "fall = 126 + 120"),
        Mutant("digits.h", "LAYER_MARGIN_BITS = 4", "LAYER_MARGIN_BITS = 2"),
        Mutant("digits.h", "SHORTEST_STEP_IN_LAYERS = 7", "SHORTEST_STEP_IN_LAYERS = 3"),
        Mutant("digits.h", "? 2 * HEAD_DIGITS :", "? 2 * HEAD_DIGITS - 2 :"),
        Mutant("digits.h", "scales - demands.cushion", "scales - demands.cushion - 1"),
        Mutant("digits.h", "scales + 1081", "scales + 1079"),
        Mutant("crt.h", "+ 0x200) >> 10", "+ 0x100) >> 10"),
        Mutant("digits.h", "&& scales >= -LARGEST_SCALES", ""),
        Mutant("digits.h", "LARGEST_SCALES = 980", "LARGEST_SCALES = 984"),
    ],
    ("slabs", "*"): [
        Mutant("live.h", "DROPPED_BITS = 4", "DROPPED_BITS = 3"),
        Mutant("live.h", "t->depth * t->parts - 1", "t->depth - 1"),
        Mutant("live.h", "top_a + top_b + 2 >", "top_a + top_b + 1 >"),
        Mutant("live.h", "UNDERFLOW_EXPONENT = -1075", "UNDERFLOW_EXPONENT = -1074"),
        Mutant("live.h", "HIGHEST_FLOOR = 1023", "HIGHEST_FLOOR = 1200"),
        Mutant("live.h", "x.bottom + y.least_top", "x.least_top + y.least_top"),
        Mutant("live.h", "y.bottom + x.least_top", "y.bottom + x.top"),
        Mutant("live.h", "floors.exponent[pair / 2 ^ pair % 2]", "floors.exponent[0]"),
        Mutant("live.h", "live |= max_int(top_a, top_b) == NONFINITE_EXPONENT;", ""),
    ],
    ("local", "errors_that*"): [Mutant("digits.h", "5 + (positions > 16) + (positions > 32)", "5")],
    ("local", "overflow_keeps_its*"): [Mutant("digits.h", "1023 + LARGEST_SCALES / 2", "1023 + 600")],
    ("local", "overflow_keeps_the*"): [Mutant("digits.h", "(sum != 0) & (scales > LARGEST_SCALES)", "scales > 1100")],
    ("refining", "spikes_overflow*"): [Mutant("spikes.h", "norm >> 16 > LARGEST_MASKED_NORM", "false")],
    ("refining", "masks_respect*"): [Mutant("spikes.h", " && meets_all", "")],
    ("tiles", "*"): [
        Mutant("needs.h", "segment ^ (side ? product : 0)", "segment"),
        Mutant("needs.h", "job->least[index]", "job->least[0]"),
        Mutant("scan.h", "max_int(a.whole, b.whole)", "a.whole"),
    ],
    ("certificate", "only_the_tiles*"): [
        Mutant("choice.h", "if (price >= best.price)", "if (tiles || price >= best.price)"),
    ],
    ("certificate", "a_permutation*"): [Mutant("certificate.h", "allowed.steps = 0;", "allowed.steps += 0;")],
    ("certificate", "entries_that_share*"): [Mutant("residue.h", "scrambled ? 0x85ebca77U : 0", "0")],
}


class Bench(NamedTuple):
    compiler: list[str]
    build_root: str
    libraries: list[str]

    def passes(self, program: str, pattern: str, mutant: Mutant | None) -> bool:
        with tempfile.TemporaryDirectory() as overlay:
            if mutant:
                text = (ROOT / "ptx/math" / mutant.header).read_text()
                if text.count(mutant.old) != 1:
                    sys.exit(f"ptx/math/{mutant.header} must hold {mutant.old!r} once: bring its mutant up to date")
                Path(overlay, "ptx/math").mkdir(parents=True)
                Path(overlay, "ptx/math", mutant.header).write_text(text.replace(mutant.old, mutant.new))
            sources = [str(ROOT / name) for name in [f"tests/engine/test_{program}.c", *MODEL.get(program, [])]]
            flags = ["-std=gnu11", "-D_GNU_SOURCE", "-ffp-contract=off", "-w", "-o", f"{overlay}/test"]
            includes = [f"-I{overlay}", f"-I{ROOT}", f"-I{self.build_root}"]
            system = ["-lcmocka", "-lmpfr", "-lgmp", "-lm"]
            subprocess.run([*self.compiler, *flags, *includes, *sources, *self.libraries, *system], check=True)
            return subprocess.run([f"{overlay}/test", pattern], capture_output=True).returncode == 0


def main() -> int:
    dashes = sys.argv.index("--")
    bench = Bench(sys.argv[dashes + 1 :], sys.argv[1], sys.argv[2:dashes])
    survivors = 0
    for (program, pattern), mutants in MUTANTS.items():
        if not bench.passes(program, pattern, None):
            sys.exit(f"test_{program} '{pattern}' fails with nothing changed")
        for mutant in mutants:
            survived = bench.passes(program, pattern, mutant)
            print("SURVIVED" if survived else "caught", f"{mutant.header}: {mutant.old!r} -> {mutant.new!r}")
            survivors += survived
    return 1 if survivors else 0


if __name__ == "__main__":
    sys.exit(main())
