"""Prints, as a Markdown table, the share of each operation's FP64 work that is left under the preload.

Sunzi decides as on a 1:64 card. It needs ncu, NumPy and each framework that is named; cuSOLVER is reached through
PyTorch's copy.
"""

import argparse
import ctypes
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from fp64_counters import CountError, flops_of_marks, mark, slow_card_settings, under_ncu

Operations = Iterator[tuple[str, Callable[[], object]]]


def matrices(n: int) -> tuple[Any, Any]:
    """A normal matrix, and a symmetric one whose eigenvalues lie between 1 and 7."""
    np = import_module("numpy")
    general = np.random.default_rng(1).standard_normal((n, n))
    return general, (general + general.T) / n**0.5 + 4 * np.eye(n)


def common_operations(xp: Any, solve_lower: Any, general: Any, definite: Any) -> Iterator[tuple[str, Any, list[Any]]]:
    """The three frameworks spell these as NumPy does. The triangle is dense, as a Cholesky factor is."""
    yield "a @ b", xp.matmul, [general, definite]
    yield "solve_triangular", solve_lower, [xp.tril(definite), general]
    yield "cholesky", xp.linalg.cholesky, [definite]
    yield "solve", xp.linalg.solve, [general, definite]
    yield "inv", xp.linalg.inv, [general]
    yield "qr", xp.linalg.qr, [general]
    yield "eigh", xp.linalg.eigh, [definite]


def pytorch(general: Any, definite: Any) -> Operations:
    torch = import_module("torch")
    solve_lower = partial(torch.linalg.solve_triangular, upper=False)
    on_card = (torch.from_numpy(x).cuda() for x in (general, definite))
    for name, function, operands in common_operations(torch, solve_lower, *on_card):
        yield name, partial(function, *operands)


def cupy(general: Any, definite: Any) -> Operations:
    cp = import_module("cupy")
    solve_lower = partial(import_module("cupyx.scipy.linalg").solve_triangular, lower=True)
    for name, function, operands in common_operations(cp, solve_lower, cp.asarray(general), cp.asarray(definite)):
        yield name, partial(function, *operands)


def jax(general: Any, definite: Any) -> Operations:
    """Compiling is not counted, since it tries products of its own."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    module = import_module("jax")
    module.config.update("jax_enable_x64", True)
    jnp = module.numpy
    solve_lower = partial(import_module("jax.scipy.linalg").solve_triangular, lower=True)

    def run(compiled: Any, operands: list[Any]) -> None:
        module.block_until_ready(compiled(*operands))

    for name, function, operands in common_operations(jnp, solve_lower, jnp.asarray(general), jnp.asarray(definite)):
        module.block_until_ready(operands)
        yield name, partial(run, module.jit(function).lower(*operands).compile(), operands)


def cusolver(general: Any, definite: Any) -> Operations:
    """Each routine takes the lower triangle, and n right-hand sides or all n eigenvectors."""
    lower, no_transpose, non_unit, real_64, a_x_is_b_x, with_vectors, whole_range = 0, 0, 0, 1, 1, 1, 1001
    torch = import_module("torch")
    n = len(general)
    a, b = (torch.from_numpy(x).cuda() for x in (general, definite))
    factor = torch.linalg.cholesky(b).mT.contiguous()  # so column-major, as is `lu`
    lu, pivots = torch.linalg.lu_factor(a)
    lu = lu.mT.contiguous()
    library = ctypes.CDLL(re.findall(r"/\S*libcusolver\.so\S*", Path("/proc/self/maps").read_text())[0])
    handle = ctypes.c_void_p()

    def call(name: str, *arguments: Any) -> None:
        words = (ctypes.c_void_p(x.data_ptr()) if torch.is_tensor(x) else x for x in arguments)
        if status := library["cusolverDn" + name](*words):
            sys.exit(f"cusolverDn{name} returned {status}")

    def with_workspace(name: str, *arguments: Any) -> Callable[[], None]:
        elements = ctypes.c_int()
        call(name + "_bufferSize", handle, *arguments, ctypes.byref(elements))
        return partial(call, name, handle, *arguments, a.new_empty(2 * elements.value), elements, info)

    call("Create", ctypes.byref(handle))
    info, values = pivots.new_zeros(1), a.new_empty(n)
    yield "potrs", partial(call, "Dpotrs", handle, lower, n, n, factor, n, a.clone(), n, info)
    yield "potri", with_workspace("Dpotri", lower, n, factor.clone(), n)
    yield "getrs", partial(call, "Dgetrs", handle, no_transpose, n, n, lu, n, pivots, b.clone(), n, info)

    triangle = handle, lower, non_unit, ctypes.c_int64(n), real_64, factor.clone(), ctypes.c_int64(n)
    on_card, on_host = ctypes.c_size_t(), ctypes.c_size_t()
    call("Xtrtri_bufferSize", *triangle, ctypes.byref(on_card), ctypes.byref(on_host))
    workspaces = a.new_empty(on_card.value // 8 + 1), on_card, ctypes.create_string_buffer(on_host.value + 1), on_host
    yield "trtri", partial(call, "Xtrtri", *triangle, *workspaces, info)

    c = a + a.mT.contiguous()
    yield "sygvd", with_workspace("Dsygvd", a_x_is_b_x, with_vectors, lower, n, c, n, b.clone(), n, values)
    pencil = torch.complex(a, a.mT.contiguous()), n, b.to(torch.complex128), n
    pencil[0].diagonal().imag.zero_()
    no_bounds = ctypes.c_double(), ctypes.c_double(), 0, 0
    found = ctypes.c_int()
    head = a_x_is_b_x, with_vectors, whole_range, lower, n
    yield "hegvdx", with_workspace("Zhegvdx", *head, *pencil, *no_bounds, ctypes.byref(found), values)


LIBRARIES = {library.__name__: library for library in (pytorch, cupy, jax, cusolver)}


def run_in_ranges(libraries: list[str], n: int) -> None:
    driver = ctypes.CDLL("libcuda.so.1")
    context = ctypes.c_void_p()
    if driver.cuInit(0) or driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0):
        sys.exit("there is no GPU")
    data = matrices(n)
    for library in libraries:
        for name, operation in LIBRARIES[library](*data):
            driver.cuCtxSetCurrent(context)
            driver.cuCtxSynchronize()
            driver.cuProfilerStart()
            operation()
            driver.cuCtxSetCurrent(context)
            driver.cuCtxSynchronize()
            driver.cuProfilerStop()
            mark(library, name)


def count(folder: Path, settings: dict[str, str]) -> dict[tuple[str, ...], float]:
    """The FP64 flops of each library's operations, from a run of this script under ncu."""
    report = folder / "report.csv"
    report.unlink(missing_ok=True)
    command = under_ncu(report, [sys.executable, *sys.argv, "--in-ranges"])
    done = subprocess.run(command, env=os.environ | settings, stdout=subprocess.PIPE, text=True, check=False)
    return flops_of_marks(report, done.stdout, done.returncode)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preload", type=Path, help="the path of libsunzi.so")
    parser.add_argument("--only", nargs="+", choices=LIBRARIES, default=list(LIBRARIES), help="the default is all")
    parser.add_argument("-n", type=int, default=4096, help="the order of the matrices; the default is 4096")
    parser.add_argument("--in-ranges", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.in_ranges:
        run_in_ranges(options.only, options.n)
        return
    if not options.preload.is_file():
        parser.error(f"there is no {options.preload}")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        try:
            native = count(folder, {})
            preloaded = count(folder, slow_card_settings(options.preload, folder))
        except CountError as error:
            sys.exit(str(error))
        except FileNotFoundError:
            sys.exit("ncu, the command of Nsight Compute, is not on PATH")
    print("| Library | Operation | Native GFLOP | FP64 left |\n| --- | --- | --- | --- |")
    for (library, operation), flops in native.items():
        left = f"{preloaded[library, operation] / flops:.1%}" if flops else "-"
        print(f"| {library} | `{operation}` | {flops / 1e9:.0f} | {left} |")


if __name__ == "__main__":
    main()
