#!/usr/bin/env python3
"""NumPy's and SciPy's LAPACK under libsunzi-cpu.so: `wheels_lapack.py N` checks each routine at about that order.

Results are checked by products with a vector, which never reach Sunzi.
"""

import sys

import numpy as np
import scipy.linalg as sl
from wheels import mirrored, normal


def check(name, left, right):
    """Two chains of matrices must agree."""
    x = y = np.linspace(1, 2, left[-1].shape[1])
    for matrix in reversed(left):
        x = matrix @ x
    for matrix in reversed(right):
        y = matrix @ y
    error = np.linalg.norm(x - y) / np.linalg.norm(y)
    assert error < 1e-11, (name, x.dtype, error)


def check_orthonormal(name, q, *metric):
    check(name, [q.conj().T, *metric, q], [np.eye(q.shape[1])])


def definite(n, kind):
    a = normal(n, n, kind)
    return (a + a.conj().T) / np.sqrt(n) + 6 * np.eye(n)


def routine(name, like):
    return sl.get_lapack_funcs(name, (like,))


def check_cholesky(n, kind):
    p, b, one = definite(n, kind), normal(n, 5, kind), np.eye(n)
    low = np.linalg.cholesky(p)
    check("potrf", [low, low.conj().T], [p])
    check("potrs", [p, sl.cho_solve(sl.cho_factor(p), b)], [b])
    check("posv", [p, routine("posv", p)(p, b)[1]], [b])
    check("potri", [p, mirrored(routine("potri", p)(low, lower=1)[0], True)], [one])
    check("trtri", [low, routine("trtri", p)(low, lower=1)[0]], [one])
    check("trtrs", [low.conj().T, routine("trtrs", p)(low, b, lower=1, trans=2)[0]], [b])


def check_lu(n, kind):
    a, b, one = definite(n, kind)[::-1], normal(n, 5, kind), np.eye(n)
    check("gesv", [a, np.linalg.solve(a, b)], [b])
    factors = sl.lu_factor(a)
    check("getrs", [a.conj().T, sl.lu_solve(factors, b, trans=2)], [b])
    check("getri", [a, routine("getri", a)(*factors)[0]], [one])


def check_qr(n, kind):
    a, x = normal(n, n // 2, kind), normal(n // 2, 3, kind)
    q, r = np.linalg.qr(a)
    check("geqrf", [q, r], [a])
    check_orthonormal("orgqr", q)
    check("ormqr", [sl.qr_multiply(a, x, "left")[0]], [q, x])
    b = np.stack([a @ column for column in x.T], axis=1)
    fitted, _, rank, values = np.linalg.lstsq(a, b)
    check("gelsd", [fitted], [x])
    assert rank == n // 2 and np.isclose(np.linalg.norm(values), np.linalg.norm(a), rtol=1e-12)
    check("gelsd, wide", [a.T, sl.lstsq(a.T, x)[0]], [x])
    check("gels", [routine("gels", a)(a, b)[1][: n // 2]], [x])


def check_eigenproblems(n, kind):
    a, b = definite(n, kind), definite(n, kind)
    w, v = np.linalg.eigh(a)
    check("numpy's eigh", [a, v], [v * w])
    cut = (w[n // 3 - 1] + w[n // 3]) / 2
    for driver, subset, count in [
        ("ev", {}, n),
        ("evr", {}, n),
        ("evr", {"subset_by_value": (-np.inf, cut)}, n // 3),
        ("evx", {"subset_by_index": (0, 2)}, 3),
    ]:
        values, vectors = sl.eigh(a, driver=driver, **subset)
        assert np.allclose(values, w[:count], rtol=1e-12), driver
        check(driver, [a, vectors], [vectors * values])
        check_orthonormal(driver, vectors)
    for driver, subset in ("gv", {}), ("gvd", {}), ("gvx", {"subset_by_index": (1, 4)}):
        values, vectors = sl.eigh(a, b, driver=driver, **subset)
        check(driver, [a, vectors], [b, vectors * values])
        check_orthonormal(driver, vectors, b)
    up = sl.cholesky(b)
    reduced = routine("hegst" if kind == "z" else "sygst", a)(a, up)[0]
    check("sygst", [up.conj().T, mirrored(reduced.conj().T, True), up], [a])


def check_svd(n, kind):
    a = normal(n // 2, n, kind)
    for name, (u, s, vt) in ("gesdd", np.linalg.svd(a)), ("gesvd", sl.svd(a, False, lapack_driver="gesvd")):
        check(name, [u * s, vt[: len(s)]], [a])
        check_orthonormal(name, u)
        check_orthonormal(name, vt.conj().T)


def check_refusals(n):
    singular = definite(n, "d")
    singular[n // 2] = singular[:, n // 2] = 0
    for function in np.linalg.cholesky, np.linalg.inv:
        try:
            function(singular)
        except np.linalg.LinAlgError:
            continue
        raise AssertionError(f"{function.__name__} took a singular matrix")
    assert np.linalg.lstsq(singular, singular[0], rcond=1e-10)[2] == n - 1


def main():
    n = int(sys.argv[1])
    np.seterr(all="raise")
    for kind in "dz":
        for family in check_cholesky, check_lu, check_qr, check_eigenproblems, check_svd:
            family(n, kind)
    check_refusals(min(n, 300))
    print(f"NumPy {np.__version__} and SciPy passed")


if __name__ == "__main__":
    main()
