"""Usage: hard_matrices.py ORDER

Runs PyTorch's eigh and svd under the preload, on matrices that have broken other solvers. The worst vector's residual,
in u |A|_2, and its loss of orthogonality, in u, must each be at most 40 + 2 sqrt(n), or else twice the library's.
"""

import functools
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

U = 2.0**-53
DEVICE = "cuda"
REAL = {"dtype": torch.float64, "device": DEVICE}
TYPES = {"d": torch.float64, "z": torch.complex128}
DECLINED = ("check-failed", "not-finite")


def fractions(count):
    return torch.linspace(0, 1, count, **REAL)


def gaussian(rows, columns, dtype):
    return torch.randn(rows, columns, dtype=dtype, device=DEVICE)


@functools.cache
def basis(rows, columns, dtype, _side):
    return torch.linalg.qr(gaussian(rows, columns, dtype)).Q


def hermitian_matrices(n, dtype):
    """Yields each name with a matrix whose lower triangle counts."""
    index, ramp, eye = torch.arange(n, **REAL), fractions(n), torch.eye(n, **REAL)
    apart, ones = (index[:, None] - index).abs(), torch.ones(n, **REAL)
    noise, q = gaussian(n, n, dtype), basis(n, n, dtype, "left")
    signs = 1 - 2 * (index % 2)
    spectra = {
        "evenly spaced": 2 * ramp - 1,
        "17 decades": 1e-17**ramp,
        "17 decades, both signs": signs * 1e-17**ramp,
        "one outlier": torch.where(index > 0, 1e-10 * ramp, 1),
        "two values": signs,
        "half zero": (ramp < 0.5).double(),
        "close triples": (index // 3 + (index % 3) * 1e-15**ramp) / n,
        "a few ulps apart": 1 + 4 * U * index,
    }
    for name, values in spectra.items():
        yield name, (q * values) @ q.mH

    def tridiagonal(diagonal, below):
        return torch.diag(diagonal) + torch.diag(below[1:], -1)

    yield "Wilkinson", tridiagonal((index - n // 2).abs(), ones)
    yield "glued Wilkinson", tridiagonal((index % 25 - 12).abs(), torch.where(index % 25 > 0, ones, 1e-9))
    yield "second difference", tridiagonal(2 * ones, -ones)
    yield "Clement", tridiagonal(0 * ones, (index * (n - index)).sqrt())
    width = math.isqrt(n)
    yield "periodic lattice", 4 * eye - sum((apart == step).double() for step in (1, width, n - width, n - 1))
    yield "star graph", ((index[:, None] > 0) & (index == 0)).double()
    yield "complete graph", n * eye - 1
    yield "all ones", 1 + 0 * eye
    yield "identity", eye
    yield "zero", 0 * eye
    yield "Hilbert", 1 / (1 + index[:, None] + index)
    yield "Gaussian kernel", torch.exp(-((apart / (0.07 * n)) ** 2))
    yield "exponential kernel", torch.exp(-apart / (0.2 * n))
    yield "normal", noise
    yield "far from zero", noise + 1e8 * eye
    yield "Gram", noise @ noise.mH
    yield "rank 7", noise[:, :7] @ noise[:, :7].mH
    yield "graded down", noise * 1e-13**ramp * 1e-13 ** ramp[:, None]
    yield "graded up", noise * 1e-13 ** (1 - ramp) * 1e-13 ** (1 - ramp[:, None])
    yield "decaying", noise * 0.2**apart
    yield "interleaved blocks", noise * (apart % 4 == 0)
    yield "near overflow", noise * 1e299
    yield "near underflow", noise * 1e-299


def general_matrices(m, n, dtype):
    """For m >= n."""
    ramp, noise = fractions(n), gaussian(m, n, dtype)
    left, right = basis(m, n, dtype, "left"), basis(n, n, dtype, "right")
    yield "normal", noise
    yield "isometry", left
    yield "17 decades", (left * 1e-17**ramp) @ right
    yield "one near zero", (left * torch.where(ramp > 0, 1, ramp + 3e-16)) @ right
    yield "rank 7", noise[:, :7] @ right[:7]
    yield "zero columns", noise * (ramp > 0.25)
    yield "graded columns", noise * 1e-20**ramp
    yield "graded rows", noise * 1e-20 ** fractions(m)[:, None]
    yield "Hilbert", 1 / (1 + torch.arange(m, **REAL)[:, None] + torch.arange(n, **REAL))
    yield "nilpotent", torch.diag(torch.ones(m - 1, **REAL), 1)[:, :n]
    yield "all ones", torch.ones(m, n, **REAL)
    yield "zero", 0 * noise
    yield "near underflow", noise * 1e-299


def problems(order):
    for letter, dtype in TYPES.items():
        for name, a in hermitian_matrices(order, dtype):
            below = a.tril(-1).to(dtype)
            yield f"eigh {letter} {name}", below + below.mH + torch.diag(a.diagonal().real)
    for name, a in general_matrices(order, order, TYPES["d"]):
        yield f"svd d {name}", a
    for name, a in general_matrices(order, order // 2, TYPES["z"]):
        yield f"svd z wide {name}", a.to(TYPES["z"]).T


def coarse(x):
    """Multiples of 2^-24. Their products are exact, and so are sums of those that stay under 32."""
    if x.is_complex():
        return torch.complex(coarse(x.real), coarse(x.imag))
    return torch.round(x * 2**24) / 2**24


def worst_column(a, b, expected):
    """Of a b - expected, in u, where no row of `a` or column of `b` is much longer than 1."""
    a, b = a.resolve_conj(), b.resolve_conj()
    rough_a, rough_b = coarse(a), coarse(b)
    difference = (rough_a @ rough_b - expected) + ((a - rough_a) @ rough_b + a @ (b - rough_b))
    return float(torch.linalg.vector_norm(difference / U, dim=0).max())


def errors_of(name, a):
    """Solves the problem. PyTorch raises an error where the library says that it did not converge."""
    try:
        return errors_of_solution(name, a)
    except torch.linalg.LinAlgError:
        return [math.inf, math.inf]


def errors_of_solution(name, a):
    """Values that are out of order count as an infinite residual."""
    if name.startswith("eigh"):
        values, vectors = torch.linalg.eigh(a)
        sides, steps = [(a, vectors, vectors)], values.diff()
    else:
        left, values, right = torch.linalg.svd(a, full_matrices=False)
        sides, steps = [(a, right.mH, left), (a.mH, left, right.mH)], -values.diff()
    norm = float(values.abs().max()) or 1.0
    scale = 2.0 ** -math.frexp(norm)[1]
    eye = torch.eye(len(values), dtype=a.dtype, device=DEVICE)
    residuals = [worst_column(x * scale, v, w * (values * scale)) / (norm * scale) for x, v, w in sides]
    losses = [worst_column(v.mH, v, eye) for _, v, _ in sides]
    residuals.append(0 if bool((steps >= 0).all()) else math.inf)
    return [math.inf if any(map(math.isnan, found)) else max(found) for found in (residuals, losses)]


def fate_in(log):
    """Of the first solver in the rest of the log, whose thread may take a moment."""
    text = ""
    for _ in range(400):
        text += log.read()
        if line := re.search(r"call=cusolverDn.(?:syev|heev|gesvd).* path=(\w+) reason=(\S+)(.*)\n", text):
            if line[1] == "forwarded":
                return ("declined: " if line[2] in DECLINED else "MISSED: ") + line[2]
            return "repaired" if "repaired=" in line[3] else "taken"
        time.sleep(0.005)
    return "MISSED: no line"


def errors_in_library(doubtful):
    """In a process without the preload, on the very same matrices."""
    with tempfile.NamedTemporaryFile() as file:
        torch.save(doubtful, file.name)
        environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
        return json.loads(subprocess.check_output([sys.executable, __file__, "--library", file.name], env=environment))


def main(order):
    torch.manual_seed(1)
    limit, path = 40 + 2 * math.sqrt(order), Path(os.environ["SUNZI_LOG_FILE"])
    fates, errors, doubtful = {}, {}, {}
    path.touch()
    with path.open() as log:
        for name, a in problems(order):
            log.read()
            errors[name] = errors_of(name, a)
            fates[name] = fate_in(log)
            print(
                "{:36} residual {:8.1f}  orthogonality {:8.1f}  {}".format(name, *errors[name], fates[name]), flush=True
            )
            if max(errors[name]) > limit and fates[name] in ("taken", "repaired"):
                doubtful[name] = a
    failed = [name for name, fate in fates.items() if fate.startswith("MISSED")]
    for name, theirs in (errors_in_library(doubtful) if doubtful else {}).items():
        print("{:36} {:.1f} and {:.1f}; the library has {:.1f} and {:.1f}".format(name, *errors[name], *theirs))
        if any(
            ours > max(limit, 2 * other) or ours == math.inf for ours, other in zip(errors[name], theirs, strict=True)
        ):
            failed.append(name)
    counts = [
        f"{sum(fate.startswith(word) for fate in fates.values())} {word}" for word in ("taken", "repaired", "declined")
    ]
    print(f"limit {limit:.0f}: " + ", ".join(counts) + (f", failed: {'; '.join(failed)}" if failed else ""))
    return bool(failed)


if sys.argv[1] == "--library":
    print(json.dumps({name: errors_of(name, a) for name, a in torch.load(sys.argv[2]).items()}))
else:
    sys.exit(main(int(sys.argv[1])))
