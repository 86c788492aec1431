// The actions that scale an eigenproblem, check its solution and repair it.
#ifndef SUNZI_PTX_EIGEN_CHECKS_H
#define SUNZI_PTX_EIGEN_CHECKS_H

#include "ptx/eigen/lockstep.h"

// `largest`, which starts at zero, becomes the bits of the largest size of a part that the matrix stores.
struct measure {
    struct sunzi_view matrix;
    uint64_t *largest;
};

SHARED_FN void measure_errand(const struct measure *x, int64_t errand) {
    const struct strand s = strand_at(&x->matrix, errand);
    double sizes[HELD_LANES] = {0};
    BY_LANES(row, s.rows.first, s.rows.end) {
        if (!is_kept(&x->matrix, row, s.column)) continue;
        const struct value entry = read_view(&x->matrix, s.member, row, s.column);
        sizes[row % HELD_LANES] = larger_size(sizes[row % HELD_LANES], larger_size(entry.re, entry.im));
    }
    const uint64_t largest = double_bits(over_lanes(LARGEST_SIZE, sizes));
    if (leads_lanes() && largest) raise_to(x->largest, largest);
}

// `to` becomes `from` times a factor: each column's own, or the same for all if `factors` is null.
struct rescale {
    struct sunzi_view from, to;
    double factor;
    const double *factors;
};

SHARED_FN void rescale_errand(const struct rescale *x, int64_t errand) {
    const struct strand s = strand_at(&x->to, errand);
    const double factor = x->factors ? x->factors[s.column] : x->factor;
    BY_LANES(row, s.rows.first, s.rows.end) {
        const struct value entry = read_view(&x->from, s.member, row, s.column);
        write_view(&x->to, s.member, row, s.column, times_real(parts_of_view(&x->to), entry, factor));
    }
}

// A column's part in the two sums that a similarity keeps.
struct moments {
    double trace, squares;
};

struct column_moments {
    struct sunzi_view matrix;
    struct moments *of_columns;
};

SHARED_FN void column_moments_errand(const struct column_moments *x, int64_t errand) {
    const int column = (int)errand;
    double squares[HELD_LANES] = {0};
    BY_LANES(row, 0, (int)x->matrix.rows) {
        squares[row % HELD_LANES] =
            add_square(parts_of_view(&x->matrix), squares[row % HELD_LANES], read_view(&x->matrix, 0, row, column));
    }
    const struct moments moments = {read_view(&x->matrix, 0, column, column).re, over_lanes(ADD_UP, squares)};
    if (leads_lanes()) x->of_columns[column] = moments;
}

// Takes the mean of the diagonal off it, if every entry is within a factor of two of that. Such a subtraction is exact
// (Sterbenz), and the later roundings are then those of a smaller matrix. `centre` gets what was taken off, or zero.
struct centring {
    struct sunzi_view matrix;
    const struct moments *of_columns;
    double *centre;
};

SHARED_FN void centring_errand(const struct centring *x, int64_t errand) {
    const int order = (int)x->matrix.rows;
    double traces[HELD_LANES] = {0};
    double far[HELD_LANES] = {0};
    BY_LANES(i, 0, order) traces[i % HELD_LANES] += x->of_columns[i].trace;
    const double mean = over_lanes(ADD_UP, traces) / order;
    BY_LANES(i, 0, order) {
        const double entry = negated_if(mean < 0, x->of_columns[i].trace);
        const bool is_near = 2 * entry >= fabs(mean) && entry <= 2 * fabs(mean);
        far[i % HELD_LANES] = plus_count(far[i % HELD_LANES], !is_near);
    }
    const double centre = count_over_lanes(far) ? 0 : mean;
    BY_LANES(i, 0, order) write_view(&x->matrix, 0, i, i, value_of(x->of_columns[i].trace - centre, 0));
    if (leads_lanes()) x->centre[errand] = centre;
}

// What the host needs to know of all the eigenvalues.
struct digest {
    double norm, squares; // their largest size, and the sum of their squares
    struct moments drift; // of their sums from the matrix's
    int32_t first, end;   // of those in the range
};

// The range is in the caller's units, which are `unit` times those of the values.
struct summary {
    const double *values;
    const struct moments *of_columns;
    struct digest *digest;
    int32_t count;
    double unit, above, up_to;
};

SHARED_FN void summary_errand(const struct summary *x, int64_t errand) {
    double squares[HELD_LANES] = {0};
    double trace_drift[HELD_LANES] = {0};
    double squares_drift[HELD_LANES] = {0};
    double first[HELD_LANES] = {0};
    double end[HELD_LANES] = {0};
    BY_LANES(i, 0, x->count) {
        const int lane = i % HELD_LANES;
        const double value = x->values[i];
        squares[lane] = fma(value, value, squares[lane]);
        trace_drift[lane] += value - x->of_columns[i].trace;
        squares_drift[lane] += fma(value, value, -x->of_columns[i].squares);
        first[lane] = plus_count(first[lane], value * x->unit <= x->above);
        end[lane] = plus_count(end[lane], value * x->unit <= x->up_to);
    }
    const struct digest digest = {larger_size(x->values[0], x->values[x->count - 1]),
                                  over_lanes(ADD_UP, squares),
                                  {over_lanes(ADD_UP, trace_drift), over_lanes(ADD_UP, squares_drift)},
                                  count_over_lanes(first),
                                  count_over_lanes(end)};
    if (leads_lanes()) x->digest[errand] = digest;
}

// A probe is a vector of seeded signs. The mean square of a vector's dots with the probes estimates its squared norm.
enum { MOST_PROBES = 128, PROBED_KINDS = 3 };

SHARED_FN double probe_entry(int row, int probe) { return pick((uint32_t)row * MOST_PROBES + probe, 2) ? 1 : -1; }

struct probing {
    struct sunzi_view probes;
};

SHARED_FN void probing_errand(const struct probing *x, int64_t errand) {
    const struct strand s = strand_at(&x->probes, errand);
    BY_LANES(row, s.rows.first, s.rows.end) {
        write_view(&x->probes, 0, row, s.column, value_of(probe_entry(row, s.column), 0));
    }
}

// The bits of the largest sums of squares, over the probes, that any vector has. They start at zero.
struct flaws {
    uint64_t residual, orthogonality;
};

// With P for the probes, `dots` is [P, A P, Z P]' Z.
struct judging {
    struct sunzi_view dots;
    const double *values;
    struct flaws *flaws;
};

SHARED_FN void judging_errand(const struct judging *x, int64_t errand) {
    const int parts = parts_of_view(&x->dots);
    const int column = (int)errand;
    const int probes = (int)x->dots.rows / PROBED_KINDS;
    double residuals[HELD_LANES] = {0};
    double overlaps[HELD_LANES] = {0};
    BY_LANES(probe, 0, probes) {
        const struct value residual =
            subtract_product(parts, read_view(&x->dots, 0, probes + probe, column),
                             read_view(&x->dots, 0, probe, column), value_of(x->values[column], 0));
        struct value overlap = read_view(&x->dots, 0, 2 * probes + probe, column);
        overlap.re -= probe_entry(column, probe);
        residuals[probe % HELD_LANES] = add_square(parts, residuals[probe % HELD_LANES], residual);
        overlaps[probe % HELD_LANES] = add_square(parts, overlaps[probe % HELD_LANES], overlap);
    }
    const double residual = over_lanes(ADD_UP, residuals);
    const double overlap = over_lanes(ADD_UP, overlaps);
    if (!leads_lanes()) return;
    raise_to(&x->flaws->residual, size_bits(residual));
    raise_to(&x->flaws->orthogonality, size_bits(overlap));
}

// `square` holds Z' (A Z - Z L). It becomes I / 2 plus the turns between vectors that cancel that to first order, and
// `better` the values plus its diagonal. A turn whose square would show is left out, so clusters need no care.
struct turning {
    struct sunzi_view square;
    const double *values;
    double *better;
};

SHARED_FN void turning_errand(const struct turning *x, int64_t errand) {
    const double LARGEST_TURN = 0x1p-30;
    const int parts = parts_of_view(&x->square);
    const struct strand s = strand_at(&x->square, errand);
    const int j = s.column;
    BY_LANES(i, max_int(s.rows.first, j), s.rows.end) {
        const struct value under = read_view(&x->square, 0, i, j);
        if (i == j) {
            x->better[j] = x->values[j] + under.re;
            write_view(&x->square, 0, j, j, value_of(0.5, 0));
            continue;
        }
        const struct value both = sum_of(parts, under, conjugated(read_view(&x->square, 0, j, i)));
        struct value turn = times_real(parts, both, 0.5 / (x->values[j] - x->values[i]));
        if (size_bits(larger_size(turn.re, turn.im)) > size_bits(LARGEST_TURN)) turn = value_of(0, 0);
        write_view(&x->square, 0, i, j, turn);
        write_view(&x->square, 0, j, i, negated(conjugated(turn)));
    }
}

#endif
