"""The PyTorch program that figures.py runs, with and without the preload. It knows nothing of Sunzi."""

import argparse
import math
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from fp64_counters import mark

torch = import_module("torch")

TIMED_SECONDS = 0.06  # an operation is repeated for about this long
PURIFICATION_STEPS = 8

Operations = Iterator[tuple[str, Callable[[], object]]]


def distances(positions: Any) -> Any:
    return (positions[:, None] - positions[None, :]).abs()


def gaussian_process(known: Any, wanted: Any) -> Any:
    """The posterior covariance at the wanted points, under a squared-exponential kernel with noise."""

    def kernel(x: Any, y: Any) -> Any:
        return torch.exp((x @ y.mT - (x * x).sum(1)[:, None] / 2 - (y * y).sum(1)[None, :] / 2) / x.shape[1])

    covariance = kernel(known, known)
    covariance.diagonal().add_(0.01)
    whitened = torch.linalg.solve_triangular(torch.linalg.cholesky(covariance), kernel(known, wanted), upper=False)
    return kernel(wanted, wanted) - whitened.mT @ whitened


def first_density(n: int) -> Any:
    """An insulating chain's Hamiltonian, mapped so that the eigenvalues lie in (0, 1) with the gap at one half."""
    sites = torch.arange(n, dtype=torch.float64)
    hamiltonian = -torch.exp(-distances(sites))
    hamiltonian.diagonal().copy_(1 - 2 * (sites % 2))
    return (torch.eye(n) - hamiltonian / hamiltonian.abs().sum(1).max()) / 2


def purify(density: Any) -> Any:
    """McWeeny's iteration. Every iterate decays away from its diagonal."""
    for _ in range(PURIFICATION_STEPS):
        square = density @ density
        density = torch.addmm(square, square, density, beta=3, alpha=-2)
    return density


def jobs(n: int) -> Operations:
    general, other = torch.randn(n, n), torch.randn(n, n)
    definite = (general + general.mT) / math.sqrt(n) + 4 * torch.eye(n)
    halves = [torch.randn(n // 2, n // 2, dtype=torch.complex128) for _ in range(2)]
    yield f"Product, n = {n}", partial(torch.matmul, general, other)
    yield f"Complex product, n = {n // 2}", partial(torch.matmul, *halves)
    yield f"Triangular solve, n = {n}", partial(torch.linalg.solve_triangular, definite.tril(), other, upper=False)
    yield f"Linear solve, n = {n}", partial(torch.linalg.solve, general, other)
    yield f"Cholesky, n = {n}", partial(torch.linalg.cholesky, definite)
    yield f"Inverse, n = {n}", partial(torch.linalg.inv, general)
    yield f"QR, n = {n}", partial(torch.linalg.qr, general)
    yield f"Symmetric eigenproblem, n = {n}", partial(torch.linalg.eigh, definite)
    yield f"SVD, n = {n // 4}", partial(torch.linalg.svd, torch.randn(n // 4, n // 4))
    yield f"Gaussian process, n = {n}", partial(gaussian_process, torch.randn(n, 8), torch.randn(n, 8))
    yield f"Purification, n = {n}", partial(purify, first_density(n))


def families(n: int) -> Iterator[tuple[str, Any, Any]]:
    """Each family's name, and what multiplies the normal entries of A and of B."""
    sites = torch.arange(n, dtype=torch.float64)
    chain = distances(sites)
    width = math.isqrt(n)
    lattice = torch.hypot(distances(sites % width), distances(torch.floor(sites / width)))
    grading = torch.exp(math.log(2) * torch.linspace(-40, 40, n))
    envelopes = {
        "Normal": 1,
        "Triangular": torch.ones(n, n).tril(),
        "Banded, 128 either side": chain <= 128,
        "99% zeros": torch.rand(n, n) < 0.01,
        "Diagonal, plus 1e-8 elsewhere": torch.eye(n) + 1e-8,
        "Decaying as exp(-d/4) on a chain": torch.exp(-chain / 4),
        "Decaying as exp(-d) on a square lattice": torch.exp(-lattice),
        "Times lognormal with sigma 4": torch.exp(4 * torch.randn(n, n)),
        "4 in a million NaN": torch.where(torch.rand(n, n) < 4e-6, math.nan, 1.0),
    }
    for name, envelope in envelopes.items():
        yield name, envelope, envelope
    yield "Graded along k by 2^40 either way", grading[None, :], 1 / grading[:, None]


def hard_products(n: int, dtype: Any) -> Operations:
    a, b = torch.randn(n, n, dtype=dtype), torch.randn(n, n, dtype=dtype)
    for name, of_a, of_b in families(n):
        yield name, partial(torch.matmul, a * of_a, b * of_b)


def seconds_a_call(operation: Callable[[], object], calls: int) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        operation()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / calls


def sustained(operation: Callable[[], object]) -> float:
    """The first call loads code and allocates, and the second sizes the run."""
    operation()
    seconds = seconds_a_call(operation, 1)
    calls = int(TIMED_SECONDS / seconds)
    return seconds_a_call(operation, calls) if calls > 1 else seconds


def run_in_range(operation: Callable[[], object]) -> None:
    torch.cuda.synchronize()
    torch.cuda.profiler.start()
    operation()
    torch.cuda.synchronize()
    torch.cuda.profiler.stop()


def wait_for(gate: Path) -> None:
    """Importing PyTorch takes seconds, so the runs all do that at once, and then take turns on the card."""
    while not gate.exists():
        if not gate.parent.exists():
            sys.exit(1)
        time.sleep(0.02)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gate", type=Path, help="start on the card once this file exists")
    parser.add_argument("job_order", type=int)
    parser.add_argument("family_order", type=int)
    parser.add_argument("--in-ranges", action="store_true", help="run each operation once, for ncu")
    options = parser.parse_args()
    wait_for(options.gate)
    torch.set_default_device("cuda")
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(1)
    groups = {
        "job": jobs(options.job_order),
        "real": hard_products(options.family_order, torch.float64),
        "complex": hard_products(options.family_order, torch.complex128),
    }
    for group, operations in groups.items():
        for name, operation in operations:
            if options.in_ranges:
                run_in_range(operation)
                mark(group, name)
            else:
                mark(group, name, repr(sustained(operation)))


if __name__ == "__main__":
    main()
