// The actions that the SVD adds to those of the eigensolver. Every view here has one member.
#ifndef SUNZI_PTX_EIGEN_SINGULAR_H
#define SUNZI_PTX_EIGEN_SINGULAR_H

#include "ptx/eigen/lockstep.h"

// Times x, this is between 1 and 2. It is finite for an x of zero too.
SHARED_FN double rough_reciprocal(double x) {
    const uint64_t TWICE_THE_BIAS = 2046;
    return bits_double((TWICE_THE_BIAS - (size_bits(x) >> FRACTION_LEVELS)) << FRACTION_LEVELS);
}

// `norms` becomes those of the columns of `factor` times the matrix, and only a column of zeros has a norm of zero.
// Unless `divisors` is null, each row is first divided by about its own.
struct column_norms {
    struct sunzi_view matrix;
    double factor;
    const double *divisors;
    double *norms;
};

SHARED_FN void column_norms_errand(const struct column_norms *x, int64_t errand) {
    const double LEAST_NORMAL = 0x1p-1022;
    const int parts = parts_of_view(&x->matrix);
    double squares[HELD_LANES] = {0};
    double nonzeros[HELD_LANES] = {0};
    BY_LANES(row, 0, (int)x->matrix.rows) {
        const int lane = row % HELD_LANES;
        const struct value entry = read_view(&x->matrix, 0, row, (int)errand);
        struct value scaled = times_real(parts, entry, x->factor);
        if (x->divisors) scaled = times_real(parts, scaled, rough_reciprocal(x->divisors[row]));
        squares[lane] = add_square(parts, squares[lane], scaled);
        nonzeros[lane] = plus_count(nonzeros[lane], !is_zero_value(entry));
    }
    const double norm = sqrt(over_lanes(ADD_UP, squares));
    const double least = count_over_lanes(nonzeros) ? LEAST_NORMAL : 0;
    if (leads_lanes()) x->norms[errand] = larger_size(norm, least);
}

enum { COUNTED_OCTAVES = 96 };

// How the sizes of some numbers are spread.
struct sizes {
    double largest;
    int32_t within[COUNTED_OCTAVES]; // how many are not zero, and at least 2^-index of the largest
    int64_t nonzeros;
};

// It has an errand for each count.
struct sizing {
    const double *numbers;
    struct sizes *sizes;
    int32_t count;
};

SHARED_FN void sizing_errand(const struct sizing *x, int64_t errand) {
    double sizes[HELD_LANES] = {0};
    double found[HELD_LANES] = {0};
    BY_LANES(i, 0, x->count) { sizes[i % HELD_LANES] = larger_size(sizes[i % HELD_LANES], x->numbers[i]); }
    const double largest = over_lanes(LARGEST_SIZE, sizes);
    const bool takes_all = errand == COUNTED_OCTAVES;
    BY_LANES(i, 0, x->count) {
        const uint64_t size = size_bits(x->numbers[i]);
        const bool is_within = takes_all || size + ((uint64_t)errand << FRACTION_LEVELS) >= size_bits(largest);
        found[i % HELD_LANES] = plus_count(found[i % HELD_LANES], size && is_within);
    }
    const int count = count_over_lanes(found);
    if (!leads_lanes()) return;
    if (takes_all) {
        x->sizes->largest = largest;
        x->sizes->nonzeros = count;
    } else {
        x->sizes->within[errand] = count;
    }
}

// `to` becomes `kept` times itself, plus `from`, plus seeded real numbers that are uniform within `noise` of zero.
struct blending {
    struct sunzi_view from, to;
    double kept, noise;
    uint32_t seed;
};

SHARED_FN void blending_errand(const struct blending *x, int64_t errand) {
    const int parts = parts_of_view(&x->to);
    const struct strand s = strand_at(&x->to, errand);
    const uint32_t key = pick(pick(x->seed, UINT32_MAX) + (uint32_t)s.column, UINT32_MAX);
    BY_LANES(row, s.rows.first, s.rows.end) {
        const uint64_t fraction = (uint64_t)pick(key + (uint32_t)row, UINT32_MAX) << (FRACTION_LEVELS - 32);
        const double uniform = bits_double(double_bits(2) | fraction) - 3;
        struct value entry = read_view(&x->from, 0, row, s.column);
        entry.re = fma(uniform, x->noise, entry.re);
        const struct value own = times_real(parts, read_view(&x->to, 0, row, s.column), x->kept);
        write_view(&x->to, 0, row, s.column, sum_of(parts, own, entry));
    }
}

// `middle` holds U' A V, and the lower triangles of `left` and `right` hold (I - U' U) / 2 and (I - V' V) / 2. Those
// become the E and F for which U + U E and V + V F are singular vectors to first order, and `better` their values.
struct twisting {
    struct sunzi_view middle, left, right;
    const double *values; // of either sign
    double *better;
};

// A turn whose square would show is left out, as is 0 / 0. So clusters and zeros need no care.
SHARED_FN struct value small_turn(int parts, struct value twice_top, double bottom) {
    const double LARGEST_TURN = 0x1p-32;
    const struct value turn = times_real(parts, twice_top, 0.5 / bottom);
    return size_bits(larger_size(turn.re, turn.im)) > size_bits(LARGEST_TURN) ? value_of(0, 0) : turn;
}

// An entry of U' A V, as it would be with orthonormal U and V.
SHARED_FN struct value straightened(int parts, struct value middle, struct value left, double column_value,
                                    struct value right, double row_value) {
    const struct value both = sum_of(parts, times_real(parts, left, column_value), times_real(parts, right, row_value));
    return sum_of(parts, middle, both);
}

// Writes both entries of a Hermitian matrix plus a skew one, from theirs under the diagonal.
SHARED_FN void write_pair(const struct sunzi_view *x, int i, int j, struct value hermitian, struct value skew) {
    const int parts = parts_of_view(x);
    write_view(x, 0, j, i, conjugated(sum_of(parts, hermitian, negated(skew))));
    write_view(x, 0, i, j, sum_of(parts, hermitian, skew));
}

SHARED_FN void twisting_errand(const struct twisting *x, int64_t errand) {
    const int parts = parts_of_view(&x->middle);
    const struct strand s = strand_at(&x->middle, errand);
    const int j = s.column;
    BY_LANES(i, max_int(s.rows.first, j), s.rows.end) {
        const double si = x->values[i];
        const double sj = x->values[j];
        const struct value left = read_view(&x->left, 0, i, j);
        const struct value right = read_view(&x->right, 0, i, j);
        const struct value under = straightened(parts, read_view(&x->middle, 0, i, j), left, sj, right, si);
        const struct value over = straightened(parts, conjugated(read_view(&x->middle, 0, j, i)), left, si, right, sj);
        const struct value together = small_turn(parts, sum_of(parts, under, over), sj - si);
        const struct value apart = small_turn(parts, sum_of(parts, under, negated(over)), sj + si);
        write_pair(&x->left, i, j, left, sum_of(parts, together, apart));
        write_pair(&x->right, i, j, right, sum_of(parts, together, negated(apart)));
        if (i == j) x->better[j] = under.re;
    }
}

// `sorted` becomes the sizes of the values, descending, and `to` the columns of `from` in that order. With
// `takes_signs`, the column of a negative value is negated. There is an errand for each column, even with no rows.
struct arranging {
    struct sunzi_view from, to;
    const double *values;
    double *sorted;
    bool takes_signs;
};

SHARED_FN void arranging_errand(const struct arranging *x, int64_t errand) {
    const int own = (int)errand;
    const uint64_t size = size_bits(x->values[own]);
    const bool negates = x->takes_signs && double_bits(x->values[own]) != size;
    double before[HELD_LANES] = {0};
    BY_LANES(i, 0, (int)x->from.columns) {
        const uint64_t other = size_bits(x->values[i]);
        before[i % HELD_LANES] = plus_count(before[i % HELD_LANES], other > size || (other == size && i < own));
    }
    const int place = count_over_lanes(before);
    if (leads_lanes()) x->sorted[place] = bits_double(size);
    BY_LANES(row, 0, (int)x->from.rows) {
        const struct value entry = read_view(&x->from, 0, row, own);
        write_view(&x->to, 0, row, place, negates ? negated(entry) : entry);
    }
}

#endif
