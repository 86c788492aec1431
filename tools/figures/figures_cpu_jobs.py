"""The NumPy and SciPy program that figures.py runs, with and without the preload. It knows nothing of Sunzi."""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

from fp64_counters import mark

np = import_module("numpy")
linalg = import_module("scipy.linalg")

MOST_CALLS = 3
LONG_SECONDS = 1  # a job that takes longer runs once
FIELD_STEPS = 3


def gaussian_process(known: Any, wanted: Any) -> Any:
    """The posterior covariance at the wanted points, under a squared-exponential kernel with noise."""

    def kernel(x: Any, y: Any) -> Any:
        return np.exp((x @ y.T - (x * x).sum(1)[:, None] / 2 - (y * y).sum(1)[None, :] / 2) / x.shape[1])

    factor = linalg.cholesky(kernel(known, known) + 0.01 * np.eye(known.shape[0]), lower=True)
    whitened = linalg.solve_triangular(factor, kernel(known, wanted), lower=True)
    return kernel(wanted, wanted) - whitened.T @ whitened


def principal_components(samples: Any) -> Any:
    left, values, _ = linalg.svd(samples - samples.mean(0), full_matrices=False)
    return left * values


def self_consistent_field(hamiltonian: Any, overlap: Any, occupied: int) -> Any:
    """Each step solves the pencil, fills the lowest states, and shifts the sites by their charges."""
    shifted = hamiltonian
    for _ in range(FIELD_STEPS):
        states = linalg.eigh(shifted, overlap)[1][:, :occupied]
        charges = (states @ states.T * overlap).sum(1)
        shifted = hamiltonian + overlap * (charges[:, None] + charges[None, :]) / 2
    return charges


def jobs(n: int) -> Iterator[tuple[str, Callable[[], object]]]:
    normal = np.random.default_rng(1).standard_normal

    def definite(order: int) -> Any:
        general = normal((order, order))
        return (general + general.T) / order**0.5 + 4 * np.eye(order)

    half = n // 2
    general, other = normal((n, n)), normal((n, n))
    yield f"Product, n = {n}", partial(np.matmul, general, other)
    yield f"Linear solve, n = {n}", partial(np.linalg.solve, general, other)
    yield f"Cholesky, n = {n}", partial(linalg.cho_factor, definite(n))
    yield f"QR, n = {n}", partial(linalg.qr, general)
    yield f"Least squares, {2 * n} x {n // 4}", partial(np.linalg.lstsq, normal((2 * n, n // 4)), normal((2 * n, 4)))
    yield f"Symmetric eigenproblem, n = {n}", partial(np.linalg.eigh, definite(n))
    yield f"SVD, n = {half}", partial(np.linalg.svd, normal((half, half)))
    yield f"Gaussian process, n = {n}", partial(gaussian_process, normal((n, 8)), normal((n, 8)))
    yield f"Principal components, {2 * n} x {half}", partial(principal_components, normal((2 * n, half)))
    yield (
        f"Self-consistent field, n = {half}",
        partial(self_consistent_field, definite(half), definite(half), half // 2),
    )


def seconds_of(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("order", type=int)
    order = parser.parse_args().order
    all_once = 0.0
    for number, (name, job) in enumerate(jobs(order)):
        times = [seconds_of(job)]
        all_once += times[0]
        if number == 0:  # that call started whatever had to be started
            times = [seconds_of(job)]
        while len(times) < MOST_CALLS and min(times) < LONG_SECONDS:
            times.append(seconds_of(job))
        mark("cpu", name, repr(min(times)))
    mark("cpu", "A mix of jobs, with CUDA's start", repr(all_once))


if __name__ == "__main__":
    main()
