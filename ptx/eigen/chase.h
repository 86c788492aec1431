// From a band to a real tridiagonal matrix, by chasing bulges as Lang does.
//
// Sweep s clears column s under its subdiagonal. Its step k has the `width` rows from s + 1 + k width on: the square D
// on the diagonal, and the square C to its left. The step before filled C with a bulge, by its reflector G from the
// right. This step's reflector H clears only the first column of that, and later sweeps meet the rest:
//
//     C = H' C G,  D = H' D H,  with G = I - sigma u u' and H = I - tau v v'.
#ifndef SUNZI_PTX_EIGEN_CHASE_H
#define SUNZI_PTX_EIGEN_CHASE_H

#include "ptx/eigen/lockstep.h"

enum {
    REAL_BAND = 64,                      // subdiagonals; half as many if complex
    CHASE_THREADS = THREADS + WARP_SIZE, // the last warp only tells the next sweep of each step
    PROGRESS_WORDS = 8,                  // from one sweep's counter to the next, which is in another sector
    MOST_HELD = REAL_BAND * REAL_BAND / THREADS,
};

SHARED_FN int band_width(int parts) { return REAL_BAND / parts; }

// Each column has twice the width from its diagonal down, for the bulges. A width of zero columns follows the last.
SHARED_FN int64_t band_index(int parts, int row, int column) {
    return ((int64_t)column * (2 * band_width(parts) - 1) + row) * parts;
}

// `band` has those columns, and takes them from the lower triangle of `matrix`.
struct pack_band {
    struct sunzi_view matrix, band;
};

SHARED_FN void pack_band_errand(const struct pack_band *x, int64_t errand) {
    const struct strand s = strand_at(&x->band, errand);
    BY_LANES(under, s.rows.first, s.rows.end) {
        struct value entry = {0, 0};
        if (under <= band_width(parts_of_view(&x->band)) && s.column + under < x->matrix.rows)
            entry = read_view(&x->matrix, 0, s.column + under, s.column);
        write_view(&x->band, 0, under, s.column, value_of(entry.re, under ? entry.im : 0));
    }
}

// The reflectors, each with its tau in place of its leading 1. A sweep's lie end to end in one column, and all fit
// above the diagonal of a square with contiguous columns.
struct trail {
    double *entries; // null to keep none
    int32_t order;
};

SHARED_FN bool is_on_trail(struct trail trail, int sweep, int along) { return sweep + 1 + along < trail.order; }

SHARED_FN double *trail_entry(int parts, struct trail trail, int sweep, int along) {
    return trail.entries + ((int64_t)(trail.order - 1 - sweep) * trail.order + along) * parts;
}

struct chase {
    double *band;
    struct trail trail;
    uint32_t *progress; // zero at first: the sweeps that are claimed, and then each one's finished steps
    bool is_complex;
};

SHARED_FN int steps_of_sweep(int parts, int order, int sweep) { return ceil_div(order - 1 - sweep, band_width(parts)); }

// A block's shared memory. The imaginary parts of an array are in its second half.
struct chase_desk {
    double c[REAL_BAND * (REAL_BAND + 1)];     // by columns, padded so that a row is in all the banks
    double d[REAL_BAND * (REAL_BAND + 1) / 2]; // the lower triangle, by rows
    double partial[2][2 * THREADS];
    double v[2][REAL_BAND]; // this and `tau` by the parity of the step
    double tau[2][2];
    double p[REAL_BAND], q[REAL_BAND], w[REAL_BAND], x[REAL_BAND];
};

enum { CHASE_SHARED_BYTES = sizeof(struct chase_desk) };

SHARED_FN struct value get_split(int parts, const double *array, int doubles, int at) {
    return value_of(array[at], parts == 2 ? array[doubles / 2 + at] : 0);
}

SHARED_FN void put_split(int parts, double *array, int doubles, int at, struct value x) {
    array[at] = x.re;
    if (parts == 2) array[doubles / 2 + at] = x.im;
}

#define GET(array, at) get_split(parts, array, sizeof(array) / sizeof(double), at)
#define PUT(array, at, x) put_split(parts, array, sizeof(array) / sizeof(double), at, x)

SHARED_FN struct value fresh_value(int parts, const double *at) {
    return value_of(fresh(at), parts == 2 ? fresh(at + 1) : 0);
}

SHARED_FN void put_value(int parts, double *at, struct value x) {
    at[0] = x.re;
    if (parts == 2) at[1] = x.im;
}

// A thread has one row of both squares, in a run of so many columns.
SHARED_FN int run_length(int parts) { return MOST_HELD / (parts * parts); }

struct held {
    struct value c[MOST_HELD], d[MOST_HELD];
};

struct chase_step {
    int sweep, index;
    double *c, *d; // the squares' corners in the band. At the first step, C is only the sweep's column.
};

// Also begins C u.
SHARED_FN void load_squares(int parts, struct chase_step step, struct chase_desk *desk, struct held *held, int thread) {
    const int width = band_width(parts);
    const int i = thread % width;
    const int left = thread / width * run_length(parts);
    const struct value zero = {0, 0};
    UNROLL for (int m = 0; m < run_length(parts); m++) {
        const int j = left + m;
        held->c[m] = step.index || !j ? fresh_value(parts, step.c + band_index(parts, i, j)) : zero;
        held->d[m] = j <= i ? fresh_value(parts, step.d + band_index(parts, i, j)) : zero;
    }
    struct value sum = zero;
    UNROLL for (int m = 0; m < run_length(parts); m++) {
        const int j = left + m;
        PUT(desk->c, j * (width + 1) + i, held->c[m]);
        if (j <= i) PUT(desk->d, i * (i + 1) / 2 + j, held->d[m]);
        if (step.index) sum = plus_product(parts, sum, held->c[m], GET(desk->v[(step.index + 1) % 2], j));
    }
    PUT(desk->partial[0], thread, sum);
}

SHARED_FN struct value sum_of_runs(int parts, const struct chase_desk *desk, int which, int i) {
    struct value sum = GET(desk->partial[which], i);
    UNROLL for (int run = 1; run < THREADS / band_width(parts); run++) {
        sum = sum_of(parts, sum, GET(desk->partial[which], run * band_width(parts) + i));
    }
    return sum;
}

// `tail` is the sum of squares under alpha. The matrix is scaled to about 1, so what might underflow can be dropped.
SHARED_FN struct reflector bulge_reflector(int parts, struct value alpha, double tail) {
    const double NEGLIGIBLE = 0x1p-600;
    struct reflector h = {alpha.re, {0, 0}, {0, 0}, LEVEL_OF_ONE, {0, 0}};
    const double rest = parts == 2 ? fma(alpha.im, alpha.im, tail) : tail;
    if (size_bits(rest) < size_bits(NEGLIGIBLE)) return h;
    h.beta = negated_if(!(double_bits(alpha.re) >> 63), sqrt(fma(alpha.re, alpha.re, rest)));
    const struct value gap = value_of(alpha.re - h.beta, alpha.im);
    h.tau = value_of(-gap.re / h.beta, parts == 2 ? -gap.im / h.beta : 0);
    h.scale = parts == 2 ? times_real(parts, conjugated(gap), 1 / add_square(parts, 0, gap)) : value_of(1 / gap.re, 0);
    return h;
}

// By one warp: p = sigma C u, and H from the first column of C G = C - p u'.
SHARED_FN void choose_reflector(int parts, struct trail trail, struct chase_step step, struct chase_desk *desk) {
    const int width = band_width(parts);
    const struct value zero = {0, 0};
    double tail[HELD_LANES] = {0};
    BY_LANES(i, 0, width) {
        const struct value p =
            step.index ? times(parts, GET(desk->tau[(step.index + 1) % 2], 0), sum_of_runs(parts, desk, 0, i)) : zero;
        const struct value x = sum_of(parts, GET(desk->c, i), negated(p));
        PUT(desk->p, i, p);
        PUT(desk->x, i, x);
        tail[i % HELD_LANES] = add_square(parts, tail[i % HELD_LANES], i ? x : zero);
    }
    meet_lanes();
    const struct reflector h = bulge_reflector(parts, GET(desk->x, 0), over_lanes(ADD_UP, tail));
    if (leads_lanes()) PUT(desk->tau[step.index % 2], 0, h.tau);
    BY_LANES(i, 0, width) {
        const struct value v = times(parts, GET(desk->x, i), h.scale);
        const int along = step.index * width + i;
        PUT(desk->v[step.index % 2], i, i ? v : value_of(1, 0));
        put_value(parts, step.c + band_index(parts, i, 0), i ? zero : value_of(h.beta, 0));
        if (trail.entries && is_on_trail(trail, step.sweep, along))
            put_value(parts, trail_entry(parts, trail, step.sweep, along), i ? v : h.tau);
    }
}

// Begins D v and v' C.
SHARED_FN void multiply_squares(int parts, struct chase_step step, struct chase_desk *desk, int thread) {
    const int width = band_width(parts);
    const int i = thread % width;
    struct value dv = {0, 0};
    struct value vc = {0, 0};
    UNROLL for (int m = 0; m < run_length(parts); m++) {
        const int j = thread / width * run_length(parts) + m;
        const struct value v = GET(desk->v[step.index % 2], j);
        struct value d = GET(desk->d, j <= i ? i * (i + 1) / 2 + j : j * (j + 1) / 2 + i);
        d.im = negated_if(j > i, d.im);
        dv = plus_product(parts, dv, d, v);
        vc = add_dot_term(parts, vc, v, GET(desk->c, i * (width + 1) + j));
    }
    PUT(desk->partial[0], thread, dv);
    PUT(desk->partial[1], thread, vc);
}

// By one warp: w = tau D v - |tau|^2 (v' D v) v / 2, so that H' D H = D - w v' - v w'.
SHARED_FN void weigh_diagonal(int parts, struct chase_step step, struct chase_desk *desk) {
    const struct value tau = GET(desk->tau[step.index % 2], 0);
    double vdv[HELD_LANES] = {0};
    BY_LANES(i, 0, band_width(parts)) {
        const struct value dv = sum_of_runs(parts, desk, 0, i);
        PUT(desk->w, i, times(parts, tau, dv));
        vdv[i % HELD_LANES] =
            add_dot_term(parts, value_of(vdv[i % HELD_LANES], 0), GET(desk->v[step.index % 2], i), dv).re;
    }
    const double along = add_square(parts, 0, tau) / 2 * over_lanes(ADD_UP, vdv);
    BY_LANES(i, 0, band_width(parts)) {
        const struct value w = GET(desk->w, i);
        const struct value v = GET(desk->v[step.index % 2], i);
        PUT(desk->w, i, value_of(fma(-along, v.re, w.re), parts == 2 ? fma(-along, v.im, w.im) : 0));
    }
}

// By another: q = conj(tau) (v' C - (v' p) u'), so that H' C G = C - p u' - v q.
SHARED_FN void weigh_bulge(int parts, struct chase_step step, struct chase_desk *desk) {
    double re[HELD_LANES] = {0};
    double im[HELD_LANES] = {0};
    BY_LANES(i, 0, band_width(parts)) {
        const int lane = i % HELD_LANES;
        const struct value sum =
            add_dot_term(parts, value_of(re[lane], im[lane]), GET(desk->v[step.index % 2], i), GET(desk->p, i));
        re[lane] = sum.re;
        im[lane] = sum.im;
    }
    const double vp_re = over_lanes(ADD_UP, re);
    const struct value vp = value_of(vp_re, parts == 2 ? over_lanes(ADD_UP, im) : 0);
    BY_LANES(j, 0, band_width(parts)) {
        const struct value u = GET(desk->v[(step.index + 1) % 2], j);
        const struct value sum = subtract_product(parts, sum_of_runs(parts, desk, 1, j), vp, conjugated(u));
        PUT(desk->q, j, times(parts, conjugated(GET(desk->tau[step.index % 2], 0)), sum));
    }
}

SHARED_FN void store_squares(int parts, struct chase_step step, const struct chase_desk *desk, const struct held *held,
                             int thread) {
    const int i = thread % band_width(parts);
    const struct value p = GET(desk->p, i);
    const struct value v = GET(desk->v[step.index % 2], i);
    const struct value w = GET(desk->w, i);
    UNROLL for (int m = 0; m < run_length(parts); m++) {
        const int j = thread / band_width(parts) * run_length(parts) + m;
        if (step.index && j) {
            const struct value u = GET(desk->v[(step.index + 1) % 2], j);
            const struct value c = subtract_product(parts, held->c[m], p, conjugated(u));
            put_value(parts, step.c + band_index(parts, i, j), subtract_product(parts, c, v, GET(desk->q, j)));
        }
        if (j > i) continue;
        struct value d = subtract_product(parts, held->d[m], w, conjugated(GET(desk->v[step.index % 2], j)));
        d = subtract_product(parts, d, v, conjugated(GET(desk->w, j)));
        put_value(parts, step.d + band_index(parts, i, j), value_of(d.re, j < i ? d.im : 0));
    }
}

// By a block. The sweep before must have finished its step `index + 1`.
SHARED_FN void take_step(int parts, const struct chase *x, struct chase_desk *desk, int sweep, int index) {
    const int top = sweep + 1 + index * band_width(parts);
    const struct chase_step step = {sweep, index,
                                    x->band + band_index(parts, top, index ? top - band_width(parts) : sweep),
                                    x->band + band_index(parts, top, top)};
    struct held held[HELD_THREADS];
    BY_THREADS(t, THREADS, CHASE_THREADS) load_squares(parts, step, desk, &held[t % HELD_THREADS], t);
    meet_threads();
    if (is_warp(0)) choose_reflector(parts, x->trail, step, desk);
    meet_threads();
    BY_THREADS(t, THREADS, CHASE_THREADS) multiply_squares(parts, step, desk, t);
    meet_threads();
    if (is_warp(0)) weigh_diagonal(parts, step, desk);
    if (is_warp(1) && index) weigh_bulge(parts, step, desk);
    meet_threads();
    BY_THREADS(t, THREADS, CHASE_THREADS) store_squares(parts, step, desk, &held[t % HELD_THREADS], t);
    meet_threads();
}

#undef GET
#undef PUT

#endif
