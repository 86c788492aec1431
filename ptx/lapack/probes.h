// The arithmetic that checks a LAPACK routine's residual, which the kernels and the C model share.
//
// A probe vector has two columns. The first has its entries. The second has their sizes: what the entries would be
// with the magnitudes of all the matrices that they have been through.
#ifndef SUNZI_PTX_LAPACK_PROBES_H
#define SUNZI_PTX_LAPACK_PROBES_H

#include <float.h>

#include "ptx/base/shapes.h"
#include "ptx/lapack/arithmetic.h"

enum { PROBE_ENTRIES, PROBE_SIZES, PROBE_COLUMNS };

// So many threads share a row, each with every eighth of its terms.
enum { PROBE_PHASES = 8, PROBED_ROWS = THREADS / PROBE_PHASES };

// `to` = matrix `from`, or the seeded vector if there is no matrix. A triangular matrix may be a trapezoid.
struct probe_product {
    struct sunzi_view matrix, from, to;
};

// Compares two vectors that should be equal, and raises `*error` to the worst member's difference.
struct judge {
    struct sunzi_view expected, found; // the first owes nothing to the routine's result but the pivots
    const int32_t *info;               // if not null, a member that has failed is passed over
    double *error;
    double unit;       // of a difference, for a size of 1
    bool by_norms;     // against the largest size, and not each entry's own
    bool may_overflow; // even where the input is far from that
};

struct probe_sum {
    struct value entry;
    double size;
};

SHARED_FN double magnitude_of(struct value x) { return fabs(x.re) + fabs(x.im); }

// From 1/2 to 1, of either sign, so that no column goes unseen.
SHARED_FN struct probe_sum seeded_entry(int row) {
    const uint32_t bits = pick((uint32_t)row, UINT32_MAX);
    const double size = 0.5 + bits * 0x1p-33;
    const struct probe_sum x = {{negated_if(bits & 1, size), 0}, size};
    return x;
}

// Underflow costs what rounding DBL_MIN does, so each entry and each term counts for that much more.
SHARED_FN struct probe_sum probe_phase(const struct probe_product *x, int member, int row, int phase) {
    const int parts = parts_of_view(&x->to);
    const struct span terms = columns_of(&x->matrix.at, span_of(row, row + 1), (int)x->matrix.columns);
    struct probe_sum sum = {{0, 0}, 0};
    if (!x->matrix.rows) return phase ? sum : seeded_entry(row);
    for (int column = terms.first + phase; column < terms.end; column += PROBE_PHASES) {
        const struct value a = read_view(&x->matrix, member, row, column);
        const struct value entry = read_entry(&x->from.at, parts, member, column, PROBE_ENTRIES);
        const double size = read_entry(&x->from.at, parts, member, column, PROBE_SIZES).re;
        sum.entry = subtract_product(parts, sum.entry, negated(a), entry);
        sum.size = fma(magnitude_of(a) + DBL_MIN, size, sum.size + DBL_MIN);
    }
    return sum;
}

SHARED_FN void write_probe_row(const struct probe_product *x, int member, int row, const struct probe_sum *phases) {
    struct probe_sum sum = phases[0];
    for (int phase = 1; phase < PROBE_PHASES; phase++) {
        sum.entry = sum_of(parts_of_view(&x->to), sum.entry, phases[phase].entry);
        sum.size += phases[phase].size;
    }
    write_view(&x->to, member, row, PROBE_ENTRIES, sum.entry);
    write_view(&x->to, member, row, PROBE_SIZES, value_of(sum.size, 0));
}

// What the judge keeps the largest of, over a member's rows. Each is a magnitude's bits, in which NaN comes highest.
enum { EXPECTED_SIZE, FOUND_SIZE, DIFFERENCE, DIFFERENCE_OVER_SIZE, MAXIMA };

// Reflectors change a vector's entries and leave its sizes, so the entry counts too.
SHARED_FN double size_in(const struct sunzi_view *x, int member, int row) {
    return read_view(x, member, row, PROBE_SIZES).re + magnitude_of(read_view(x, member, row, PROBE_ENTRIES));
}

SHARED_FN void judge_row(const struct judge *x, int member, int row, uint64_t *maxima) {
    const struct value expected = read_view(&x->expected, member, row, PROBE_ENTRIES);
    const struct value found = read_view(&x->found, member, row, PROBE_ENTRIES);
    double own[MAXIMA];
    own[EXPECTED_SIZE] = size_in(&x->expected, member, row);
    own[FOUND_SIZE] = size_in(&x->found, member, row);
    own[DIFFERENCE] = magnitude_of(sum_of(parts_of_view(&x->found), found, negated(expected)));
    own[DIFFERENCE_OVER_SIZE] = own[DIFFERENCE] / (own[EXPECTED_SIZE] + own[FOUND_SIZE] + DBL_MIN);
    UNROLL for (int i = 0; i < MAXIMA; i++) {
        const uint64_t bits = double_bits(own[i]) << 1 >> 1;
        maxima[i] = bits > maxima[i] ? bits : maxima[i];
    }
}

// NaN or Inf in a result is a fault only if neither the input nor an overflow can explain it.
SHARED_FN double judged_error(const struct judge *x, int member, const uint64_t *maxima) {
    const double FAR_FROM_OVERFLOW = 0x1p900;
    const double expected_size = bits_double(maxima[EXPECTED_SIZE]);
    const double size = expected_size + bits_double(maxima[FOUND_SIZE]);
    if (x->info && x->info[member]) return 0;
    if (!isfinite(size)) return !x->may_overflow && expected_size < FAR_FROM_OVERFLOW ? INFINITY : 0;
    if (x->by_norms) return bits_double(maxima[DIFFERENCE]) / size / x->unit;
    return bits_double(maxima[DIFFERENCE_OVER_SIZE]) / x->unit;
}

#endif
