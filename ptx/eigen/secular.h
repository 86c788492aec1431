// The secular equation of diag(d) + rho z z': f(x) = 1 / rho + sum z^2 / (d - x) = 0. All of it is by one warp.
#ifndef SUNZI_PTX_EIGEN_SECULAR_H
#define SUNZI_PTX_EIGEN_SECULAR_H

#include "ptx/eigen/lockstep.h"

#define ROUNDOFF 0x1p-53

// They ascend strictly, and their weights z^2 add up to at most 2.
struct __attribute__((aligned(16))) pole {
    double value, weight;
};

// Root j lies above pole j and under the next. Held as an offset from the nearer one, its distance to every pole keeps
// all of its digits.
struct root {
    double base, offset;
    double rise; // over pole j
};

// Some terms of f: their sum, that of their sizes, its derivative, and half its second derivative.
struct terms {
    double sum, size, slope, curve;
};

SHARED_FN struct terms with_term(struct terms t, struct pole pole, double base, double offset) {
    const double nearness = 1 / ((pole.value - base) - offset);
    const double term = pole.weight * nearness;
    const double slope = term * nearness;
    const struct terms more = {t.sum + term, t.size + fabs(term), t.slope + slope, fma(slope, nearness, t.curve)};
    return more;
}

// 1 / rho and the terms of all but the poles j and j + 1.
SHARED_FN struct terms far_terms(const struct pole *poles, int count, int j, double base, double offset,
                                 double inverse_rho) {
    double sum[HELD_LANES] = {0};
    double size[HELD_LANES] = {0};
    double slope[HELD_LANES] = {0};
    double curve[HELD_LANES] = {0};
    BY_LANES(i, 0, count) {
        if (i == j || i == j + 1) continue;
        const int lane = i % HELD_LANES;
        struct terms t = {sum[lane], size[lane], slope[lane], curve[lane]};
        t = with_term(t, poles[i], base, offset);
        sum[lane] = t.sum;
        size[lane] = t.size;
        slope[lane] = t.slope;
        curve[lane] = t.curve;
    }
    const struct terms all = {inverse_rho + over_lanes(ADD_UP, sum), inverse_rho + over_lanes(ADD_UP, size),
                              over_lanes(ADD_UP, slope), over_lanes(ADD_UP, curve)};
    return all;
}

// f is g - weight / x, where g is the `rest` of its terms. This replaces g by the one pole that matches two derivatives
// at x, and returns the size of the root on x's side. So the error is cubed, and a tiny weight does no harm.
SHARED_FN double fitted_distance(struct terms rest, double weight, double x) {
    const double bend = rest.slope > 0 ? rest.curve / rest.slope : 0;
    const double m = fma(bend, x, 1.0);
    // a y^2 + b y = c
    const double a = fma(-rest.sum, bend, rest.slope);
    const double b = negated_if(x < 0, fma(rest.sum, m, fma(weight, bend, -rest.slope * x)));
    const double c = weight * m;
    const double root = sqrt(fabs(fma(b, b, 4 * a * c)));
    return (b > 0 ? 2 * c : root - b) / (b > 0 ? b + root : 2 * a);
}

SHARED_FN struct root find_root(const struct pole *poles, int count, double rho, int j) {
    enum { MOST_FITS = 24, MOST_TURNS = MOST_FITS + 64 }; // then halving the bits of the bracket must end
    const double CONVERGED = 0x1p-20;                     // a step whose cube is lost in rounding
    const double NEAREST = 0x1p-170;                      // of the bracket: deflation keeps a root this far off a pole
    const double inverse_rho = 1 / rho;
    const bool is_last = j == count - 1;
    const double gap = is_last ? 2 * rho : poles[j + 1].value - poles[j].value;
    struct pole own = poles[j];
    struct pole other = poles[is_last ? j : j + 1];
    double x = gap / 2;
    uint64_t nearest = size_bits(gap * NEAREST);
    uint64_t farthest = size_bits(is_last ? 2 * gap : gap);
    for (int turn = 0; turn < MOST_TURNS; turn++) {
        const struct terms far = far_terms(poles, count, j, own.value, x, inverse_rho);
        struct terms rest = is_last ? far : with_term(far, other, own.value, x);
        const double pull = own.weight / x;
        const double f = rest.sum - pull;
        if (fabs(f) <= ROUNDOFF * (rest.size + fabs(pull))) break;
        if (!turn && !is_last && f < 0) { // the upper pole is the nearer
            other = own;
            own = poles[j + 1];
            x = -x;
            rest = with_term(far, other, own.value, x);
        }
        const uint64_t now = size_bits(x);
        const bool is_short = (f < 0) == (x > 0);
        nearest = is_short ? now : nearest;
        farthest = is_short ? farthest : now;
        const double fitted = fitted_distance(rest, own.weight, x);
        const bool has_converged = fabs(fitted - fabs(x)) <= CONVERGED * fabs(x);
        const bool is_inside = turn < MOST_FITS && double_bits(fitted) > nearest && double_bits(fitted) < farthest;
        x = negated_if(x < 0, has_converged || is_inside ? fitted : bits_double(nearest + (farthest - nearest) / 2));
        if (has_converged || farthest - nearest <= 1) break;
    }
    const struct root root = {own.value, x, x < 0 ? gap + x : x};
    return root;
}

// The weight of pole p for which the computed roots are exact, as Gu and Eisenstat have it:
//
//     (x_p - d_p) / rho times the product over the other j of (x_j - d_p) / (d_j - d_p).
//
// Most factors are near 1. Their product is held as its excess over 1, or their roundings would cost the vectors
// sqrt(count) u of orthogonality.
SHARED_FN double exact_weight(const struct pole *poles, const struct root *roots, int count, double rho, int p) {
    const double SMALL_FACTOR = 0x1p-4;
    const double SMALL_EXCESS = 0x1p-1;
    const double own = poles[p].value;
    double excess[HELD_LANES] = {0};
    double product[HELD_LANES];
    for (int lane = 0; lane < HELD_LANES; lane++) product[lane] = 1;
    BY_LANES(j, 0, count) {
        if (j == p) continue;
        const int lane = j % HELD_LANES;
        const double nearness = 1 / (poles[j].value - own);
        const double more = roots[j].rise * nearness;
        if (size_bits(more) < size_bits(SMALL_FACTOR) && size_bits(excess[lane]) < size_bits(SMALL_EXCESS))
            excess[lane] += fma(excess[lane], more, more);
        else
            product[lane] *= ((roots[j].base - own) + roots[j].offset) * nearness;
    }
    for (int lane = 0; lane < HELD_LANES; lane++) product[lane] = fma(product[lane], excess[lane], product[lane]);
    return roots[p].rise / rho * over_lanes(MULTIPLY_UP, product);
}

#endif
