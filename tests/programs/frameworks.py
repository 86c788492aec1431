"""Usage: frameworks.py pytorch|pytorch_graphs|cupy|jax|jax_graphs [SIZE]

Runs a framework's products and solvers under the preload. Each must agree with NumPy, and add a call that Sunzi took to
SUNZI_LOG_FILE.
"""

import os
import re
import sys
import time
from pathlib import Path

import numpy as np

SIZE = int(sys.argv[2]) if len(sys.argv) > 2 else 768
ROWS = slice(None, None, max(1, SIZE // 16))  # the rows that NumPy recomputes
LOG = Path(os.environ["SUNZI_LOG_FILE"])
FORCED = os.environ.get("SUNZI_MODE") == "force"
EMULATED = "path=(emulated|mixed)"
TAKEN = "path=(emulated|mixed|fp64)"
REPLAYED = EMULATED + ".* replay=first"
CHAIN = 6  # products in a row, which is enough for JAX to make a graph of them
OVER_JAXS_JACOBI = 1100  # rows; JAX calls gesvdj for a small matrix, and gesvd for this
generator = np.random.default_rng(1)
failures = []


def normal(*shape, is_complex=False):
    values = generator.standard_normal(shape)
    return values + 1j * generator.standard_normal(shape) if is_complex else values


def logged():
    return LOG.read_text().splitlines() if LOG.exists() else []


def check(name, compute, expected, pattern=EMULATED):
    """`compute` waits for the GPU. The log's thread may take a moment longer."""
    before = len(logged())
    error = np.abs(compute() - expected).max() / np.abs(expected).max()
    for _ in range(100):
        time.sleep(0.02)
        lines = logged()[before:]
        if calls := {line.split()[1] for line in lines if re.search(pattern, line)}:
            break
    print(f"{name}: error {error:.1e},", " ".join(sorted(calls)) or f"no line has {pattern}: {lines[-3:]}")
    if not (error < 1e-12 and calls):
        failures.append(name)


def check_products(to_device, to_host):
    def check_product(name, a, b):
        check(name, lambda: to_host(to_device(a) @ to_device(b))[..., ROWS, :], a[..., ROWS, :] @ b)

    m, n, k = SIZE, SIZE + 8, SIZE + 3
    check_product("real", normal(m, k), normal(k, n))
    check_product("complex", normal(m, k, is_complex=True), normal(k, n, is_complex=True))
    check_product("batched", normal(2, m, k), normal(2, k, n))


def check_bits(name, result, expected):
    same = np.array_equal(result, expected)
    print(f"{name}: {'the same' if same else 'other'} bits")
    if not same:
        failures.append(name)


def positive_definite(n, is_complex=False):
    """Its eigenvalues lie between 1 and 9."""
    noise = normal(n, n, is_complex=is_complex)
    return (noise + noise.conj().T) / np.sqrt(n * (1 + is_complex)) + 5 * np.eye(n)


def check_solvers(to_device, to_host, cholesky, solve_lower):
    """On a card with fast FP64, only mode force is sure to take these."""

    def check_type(kind, is_complex):
        matrix = positive_definite(SIZE, is_complex)
        factor, x = np.linalg.cholesky(matrix), normal(SIZE, SIZE + 8, is_complex=is_complex)
        lower, right = to_device(factor), to_device(factor @ x)
        check(f"{kind}-cholesky", lambda: to_host(cholesky(to_device(matrix))), factor, "potrf.*" + EMULATED)
        check(f"{kind}-triangular", lambda: to_host(solve_lower(lower, right)), x, "trsm.*" + EMULATED)

    if FORCED:
        check_type("real", False)
        check_type("complex", True)


def check_lapack(to_device, to_host, linalg, lu_factor):
    """`linalg` is the framework's module of that name."""

    def check_type(kind, is_complex):
        def check_call(name, routine, function, arguments, expected):
            check(
                f"{kind}-{name}",
                lambda: to_host(function(*map(to_device, arguments))),
                expected,
                f"{routine} .*{TAKEN}",
            )

        # Pivoting puts the shuffled rows back, so the factors follow from Cholesky's.
        definite = positive_definite(SIZE, is_complex)
        shuffled, factor = generator.permutation(definite), np.linalg.cholesky(definite)
        lu = np.tril(factor / factor.diagonal(), -1) + (factor * factor.diagonal()).conj().T
        x = normal(SIZE, 4, is_complex=is_complex)
        check_call("lu", "getrf", lambda a: lu_factor(a)[0], [shuffled], lu)
        check_call("solve", "getrf", linalg.solve, [shuffled, shuffled @ x], x)
        check_call("inv", "getrf", linalg.inv, [shuffled], np.linalg.inv(shuffled))

        tall = normal(SIZE, SIZE // 2, is_complex=is_complex)
        q, r = np.linalg.qr(tall)
        check_call("qr-r", "geqrf", lambda a: linalg.qr(a)[1], [tall], r)
        check_call("qr-q", "(or|un)gqr", lambda a: linalg.qr(a)[0], [tall], q)
        if linalg.__name__.startswith("torch"):  # the others solve least squares by an SVD
            best = np.linalg.solve(r, q.conj().T @ x)
            check_call("lstsq", "(or|un)mqr", lambda a, b: linalg.lstsq(a, b)[0], [tall, x], best)

        batch = np.stack([positive_definite(256, is_complex) for _ in range(16)])
        check_call("cholesky-batch", "potrfBatched", linalg.cholesky, [batch], np.linalg.cholesky(batch))

    if FORCED:
        check_type("real", False)
        check_type("complex", True)


def check_spectral(to_device, to_host, linalg):
    """Vectors are judged by the matrix that they give back, since their signs are free."""

    def from_eigenpairs(a):
        values, vectors = map(to_host, linalg.eigh(a))
        return (vectors * values) @ vectors.conj().T

    def from_svd(a):
        left, values, right = map(to_host, linalg.svd(a))
        return (left[:, : len(values)] * values) @ right[: len(values)]

    def svdvals(a):
        return to_host(linalg.svdvals(a) if hasattr(linalg, "svdvals") else linalg.svd(a, compute_uv=False))

    def check_type(kind, is_complex):
        def check_call(name, routine, function, matrix, expected):
            check(f"{kind}-{name}", lambda: function(to_device(matrix)), expected, rf"{routine}\w* .*{TAKEN}")

        square = positive_definite(SIZE, is_complex)
        tall = normal(max(SIZE, OVER_JAXS_JACOBI), SIZE // 2, is_complex=is_complex)
        check_call("eigh", "(sy|he)ev", from_eigenpairs, square, square)
        check_call("eigvalsh", "(sy|he)ev", lambda a: to_host(linalg.eigvalsh(a)), square, np.linalg.eigvalsh(square))
        check_call("svd", "gesvd", from_svd, square, square)
        check_call("svd-wide", "gesvd", from_svd, tall.T.copy(), tall.T)
        check_call("svdvals", "gesvd", svdvals, tall, np.linalg.svd(tall, compute_uv=False))
        check_call("pinv", "gesvd", lambda a: to_host(linalg.pinv(a)), tall, np.linalg.pinv(tall))

    if FORCED:
        check_type("real", False)
        check_type("complex", True)


def check_batched_lu(to_device, to_host, inverse, members, order, routine):
    """Each framework goes to cuBLAS's batched routines only for some sizes."""
    if FORCED:
        batch = np.stack([generator.permutation(positive_definite(order)) for _ in range(members)])
        check("inv-batch", lambda: to_host(inverse(to_device(batch))), np.linalg.inv(batch), f"{routine} .*{TAKEN}")


def chain(a, x):
    for _ in range(CHAIN):
        x = a @ x
    return x


def chain_rows(a, x):
    """The ROWS of chain(a, x)."""
    return chain(a.T, np.eye(len(a))[:, ROWS]).T @ x


def pytorch():
    import torch

    def gpu(x):
        return torch.from_numpy(x).cuda()

    def host(x):
        return x.resolve_conj().cpu().numpy()

    check_products(gpu, host)
    a, b, bias = normal(SIZE, SIZE), normal(SIZE, SIZE), normal(SIZE)
    pair = np.stack([a, b])
    check("bmm", lambda: host(torch.bmm(gpu(pair), gpu(pair)))[:, ROWS], pair[:, ROWS] @ pair)
    check("linear", lambda: host(torch.nn.functional.linear(gpu(a), gpu(b), gpu(bias)))[ROWS], a[ROWS] @ b.T + bias)
    check_solvers(gpu, host, torch.linalg.cholesky, lambda a, b: torch.linalg.solve_triangular(a, b, upper=False))
    check_lapack(gpu, host, torch.linalg, torch.linalg.lu_factor)
    identities = np.tile(np.eye(16), (40, 1, 1))
    check_batched_lu(gpu, host, lambda a: torch.linalg.solve(a, gpu(identities)), 40, 16, "getrsBatched")
    check_spectral(gpu, host, torch.linalg)
    return torch.__version__


def pytorch_graphs():
    """A replay must read the data that it meets, and give the bits of direct calls."""
    import torch

    a, x, other = (normal(SIZE, SIZE) / np.sqrt(SIZE) for _ in range(3))
    a_there, x_there = torch.from_numpy(a).cuda(), torch.from_numpy(x).cuda()
    warming = torch.cuda.Stream()  # in FP32, so that the first call that Sunzi takes is a captured one
    warming.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(warming):
        chain(a_there.float(), x_there.float())
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = chain(a_there, x_there)

    def replay(data):
        x_there.copy_(torch.from_numpy(data))
        graph.replay()
        return result.cpu().numpy()

    check("graph", lambda: replay(x)[ROWS], chain_rows(a, x), REPLAYED)
    replayed = replay(other)
    direct = chain(a_there, x_there).cpu().numpy()
    check_bits("graph-on-new-data", replayed, direct)

    compiled = torch.compile(chain, mode="reduce-overhead")
    runs = []

    def warm_record_and_replay():
        runs.extend(compiled(a_there, x_there).cpu().numpy() for _ in range(4))
        return runs[-1][ROWS]

    check("compile", warm_record_and_replay, chain_rows(a, other), REPLAYED)
    check_bits("compile-bits", runs, [direct] * len(runs))
    return torch.__version__


def cupy():
    import cupy
    from cupyx.scipy.linalg import lu_factor, solve_triangular

    check_products(cupy.asarray, cupy.asnumpy)
    check_solvers(cupy.asarray, cupy.asnumpy, cupy.linalg.cholesky, lambda a, b: solve_triangular(a, b, lower=True))
    check_lapack(cupy.asarray, cupy.asnumpy, cupy.linalg, lu_factor)
    check_batched_lu(cupy.asarray, cupy.asnumpy, cupy.linalg.inv, 16, 256, "getriBatched")
    check_spectral(cupy.asarray, cupy.asnumpy, cupy.linalg)
    return cupy.__version__


def jax():
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax
    from jax.scipy.linalg import lu_factor, solve_triangular

    jax.config.update("jax_enable_x64", True)
    gpu = jax.numpy.asarray
    check_products(gpu, np.asarray)
    check_solvers(gpu, np.asarray, jax.numpy.linalg.cholesky, lambda a, b: solve_triangular(a, b, lower=True))
    check_lapack(gpu, np.asarray, jax.numpy.linalg, lu_factor)
    check_batched_lu(gpu, np.asarray, jax.numpy.linalg.inv, 16, 256, "getrfBatched")
    check_spectral(gpu, np.asarray, jax.numpy.linalg)

    def loop(a, x):
        return jax.lax.fori_loop(0, CHAIN, lambda _, y: a @ y, x)

    def check_jitted(function, pattern):
        """Compiling comes first. It times cuBLAS against kernels of its own, so the size must be one where we win."""
        size = max(SIZE, 4096)
        a, x = normal(size, size) / np.sqrt(size), normal(size, size)
        compiled = jax.jit(function).lower(gpu(a), gpu(x)).compile()
        runs = []

        def run_thrice():
            runs.extend(np.asarray(compiled(gpu(a), gpu(x))) for _ in range(3))
            return runs[-1][ROWS]

        check(function.__name__, run_thrice, chain_rows(a, x), pattern)
        check_bits(function.__name__ + "-bits", runs, [runs[0]] * len(runs))

    check_jitted(chain, REPLAYED)
    check_jitted(loop, EMULATED)
    return jax.__version__


def jax_graphs():
    """With its default preallocation, JAX leaves little of the card, and updates its graphs from new captures."""
    import ctypes

    import jax

    jax.config.update("jax_enable_x64", True)
    size, calls, left = 4096, 50, 6 << 30
    a, x = normal(size, size) / np.sqrt(size), normal(size, size)
    on_card = jax.numpy.asarray(a)
    compiled = jax.jit(chain).lower(on_card, on_card).compile()
    driver, context, ballast = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_uint64()
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    assert not driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) and not driver.cuCtxSetCurrent(context)
    assert not driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
    if free.value > left:
        assert not driver.cuMemAlloc_v2(ctypes.byref(ballast), ctypes.c_size_t(free.value - left))
    first = jax.numpy.asarray(x)
    fresh = [first + 0 for _ in range(min(calls, total.value >> 29))]

    def run_all():
        results = [compiled(on_card, fresh[call % len(fresh)]) for call in range(calls)]
        return np.asarray(results[-1])[ROWS]

    check("fresh-arrays", run_all, chain_rows(a, x), REPLAYED)
    return jax.__version__


version = {check.__name__: check for check in (pytorch, pytorch_graphs, cupy, jax, jax_graphs)}[sys.argv[1]]()
if FORCED and (lost := [line for line in logged() if re.search("reason=(capture|driver-error|no-memory)", line)]):
    print(lost[0])
    failures.append("forwarded")
print(f"version {version}" + (f", failed: {' '.join(failures)}" if failures else ""))
sys.exit(bool(failures))
