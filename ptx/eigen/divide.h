// Cuppen's divide and conquer on a real tridiagonal matrix, a whole depth of the tree at a time.
//
// A node of the tree is a span of rows, torn in two at an off-diagonal e. With its halves' eigenpairs known, it is
// diag(d) + |e| z z', where z is the last row of the first half's vectors and the first row of the second's. Those rows
// are carried up the tree by themselves, so the values need no vectors, and are the same with them or without.
#ifndef SUNZI_PTX_EIGEN_DIVIDE_H
#define SUNZI_PTX_EIGEN_DIVIDE_H

#include "ptx/eigen/secular.h"

// A node's eigenpairs, in the order of their values, are its strings. Deflation drops a string whose z is negligible,
// and joins strings whose values are nearly equal into one pole. Each string leaves one eigenvector of the node:
enum fate {
    SET_ASIDE, // its own
    FOUNDING,  // that of its pole's root
    JOINING,   // the one that is orthogonal to z, over itself and the strings of its pole before it
};

struct string {
    double value, z;
    double first, last; // its entries in the node's first and last row
    double before;      // the weight of the pole that it joined
    int32_t pole, fate;
};

// Every array has an entry for each row of the matrix, and a node uses those of its span.
struct tree {
    const double *diagonal; // and each off-diagonal is `beside` doubles after the entry above it
    int32_t stride, beside;
    int32_t order;
    double *values, *firsts, *lasts; // of the eigenvectors of the depth last merged, in no order
    double *scales;                  // that normalise them
    int32_t *places;                 // of the halves' eigenpairs among the strings
    struct string *strings;
    int32_t *pole_counts; // at a node's first row
    struct pole *poles;
    struct root *roots;
    double *corrections; // of a pole's z, to its exact weight
};

// The most rows that a node at this depth has. The first half of a node has as many as it may, so that a depth's
// products are one batch.
SHARED_FN int slot_at(int order, int depth) { return ((order - 1) >> depth) + 1; }

SHARED_FN struct span half_span(struct span node, int slot, bool second) {
    const int middle = min_int(node.first + slot, node.end);
    return second ? span_of(middle, node.end) : span_of(node.first, middle);
}

// It may be empty.
SHARED_FN struct span node_numbered(int order, int depth, int index) {
    struct span node = span_of(0, order);
    for (int d = 1; d <= depth; d++) node = half_span(node, slot_at(order, d), index >> (depth - d) & 1);
    return node;
}

SHARED_FN struct span node_around(int order, int depth, int row) {
    struct span node = span_of(0, order);
    for (int d = 1; d <= depth; d++) node = half_span(node, slot_at(order, d), row >= node.first + slot_at(order, d));
    return node;
}

// Between `row` and the one above.
SHARED_FN double off_diagonal(const struct tree *t, int row) {
    return row > 0 && row < t->order ? t->diagonal[(int64_t)(row - 1) * t->stride + t->beside] : 0;
}

// In the order in which a depth takes them, after the leaves have been torn.
enum merging_pass { TEAR, SORT_STRINGS, DEFLATE, FIND_ROOTS, CORRECT_WEIGHTS, NORMALISE, MERGING_PASSES };

struct merging {
    struct tree tree;
    int32_t depth;
    enum merging_pass pass;
};

SHARED_FN int64_t merging_errands(const struct merging *x) {
    if (x->pass == TEAR) return ceil_div(x->tree.order, WARP_SIZE);
    return x->pass == DEFLATE ? 1 << x->depth : x->tree.order;
}

SHARED_FN double tear_of(const struct merging *x, struct span node) {
    const int middle = node.first + slot_at(x->tree.order, x->depth + 1);
    return middle < node.end ? off_diagonal(&x->tree, middle) : 0;
}

SHARED_FN void tear_errand(const struct merging *x, int64_t errand) {
    const struct tree *t = &x->tree;
    const int first = (int)errand * WARP_SIZE;
    BY_LANES(row, first, min_int(first + WARP_SIZE, t->order)) {
        const double torn = fabs(off_diagonal(t, row)) + fabs(off_diagonal(t, row + 1));
        t->values[row] = t->diagonal[(int64_t)row * t->stride] - torn;
        t->firsts[row] = t->lasts[row] = 1;
    }
}

SHARED_FN void sort_errand(const struct merging *x, int64_t errand) {
    const struct tree *t = &x->tree;
    const int row = (int)errand;
    const struct span node = node_around(t->order, x->depth, row);
    const int place = node.first + place_among(t->values + node.first, node.end - node.first, row - node.first);
    if (!leads_lanes()) return;
    const int middle = node.first + slot_at(t->order, x->depth + 1);
    const bool is_second = row >= middle;
    struct string *s = &t->strings[place];
    t->places[row] = place;
    s->value = t->values[row];
    s->z = is_second ? negated_if(tear_of(x, node) < 0, t->firsts[row]) : t->lasts[row];
    s->first = is_second ? 0 : t->firsts[row];
    s->last = is_second || middle >= node.end ? t->lasts[row] : 0;
}

// The pole that later strings may still join.
struct open_pole {
    struct pole pole;
    double carry; // what the weight's sum has lost
    int index;
};

// Joining turns the pole's vector and the string's, and drops the entry gap cos sin that this leaves between them.
SHARED_FN void deflate_string(const struct tree *t, struct open_pole *open, int first, int at, double value, double z,
                              bool is_dropped, double tolerance) {
    enum fate fate = SET_ASIDE;
    const double before = open->pole.weight;
    if (!is_dropped) {
        const double gap = value - open->pole.value;
        const double more = fma(z, z, open->carry);
        const double weight = before + more;
        const double coupling = gap * z;
        const double allowed = tolerance * weight;
        fate = open->index >= 0 && coupling * coupling * before <= allowed * allowed ? JOINING : FOUNDING;
        if (fate == JOINING) {
            const double shift = gap * (before / weight);
            const struct open_pole joined = {{value - shift, weight}, more - (weight - before), open->index};
            value = open->pole.value + shift;
            *open = joined;
        } else {
            const struct open_pole founded = {{value, z * z}, 0, open->index + 1};
            *open = founded;
        }
    }
    if (!leads_lanes()) return;
    if (!is_dropped) t->poles[first + open->index] = open->pole;
    t->values[at] = value;
    t->strings[at].before = before;
    t->strings[at].pole = first + open->index;
    t->strings[at].fate = fate;
}

// A scan that all lanes follow. They only share out the loads, whose latency would otherwise be most of its time.
SHARED_FN void deflate_errand(const struct merging *x, int64_t errand) {
    const double LEAST_SIZE = 0x1p-120; // far under the matrix's, and enough that no cube of a gap underflows
    const struct tree *t = &x->tree;
    const struct span node = node_numbered(t->order, x->depth, (int)errand);
    if (node.first == node.end) return;
    const double rho = fabs(tear_of(x, node));
    const double widest = larger_size(t->strings[node.first].value, t->strings[node.end - 1].value);
    const double tolerance = ROUNDOFF * larger_size(larger_size(widest, rho), LEAST_SIZE);
    struct open_pole open = {{0, 0}, 0, -1};
    for (int first = node.first; first < node.end; first += WARP_SIZE) {
        const int count = min_int(WARP_SIZE, node.end - first);
        double values[HELD_LANES] = {0};
        double zs[HELD_LANES] = {0};
        BY_LANES(i, 0, count) {
            values[i % HELD_LANES] = t->strings[first + i].value;
            zs[i % HELD_LANES] = t->strings[first + i].z;
        }
        for (int i = 0; i < count; i++) {
            const double z = of_lane(zs, i);
            const bool is_dropped = size_bits(rho * z) <= size_bits(tolerance);
            deflate_string(t, &open, node.first, first + i, of_lane(values, i), z, is_dropped, tolerance);
        }
    }
    if (leads_lanes()) t->pole_counts[node.first] = open.index + 1;
}

SHARED_FN void root_errand(const struct merging *x, int64_t errand) {
    const struct tree *t = &x->tree;
    const struct span node = node_around(t->order, x->depth, (int)errand);
    const int count = t->pole_counts[node.first];
    const int j = (int)errand - node.first;
    if (j >= count) return;
    const struct root root = find_root(t->poles + node.first, count, fabs(tear_of(x, node)), j);
    if (leads_lanes()) t->roots[errand] = root;
}

SHARED_FN void weight_errand(const struct merging *x, int64_t errand) {
    const struct tree *t = &x->tree;
    const struct span node = node_around(t->order, x->depth, (int)errand);
    const int count = t->pole_counts[node.first];
    const int p = (int)errand - node.first;
    if (p >= count) return;
    const double weight = exact_weight(t->poles + node.first, t->roots + node.first, count, fabs(tear_of(x, node)), p);
    const double correction = sqrt(weight / t->poles[errand].weight);
    if (leads_lanes()) t->corrections[errand] = correction;
}

// How much of string `at` there is in the eigenvector that string `own` leaves, before that is normalised.
SHARED_FN double amplitude_in(const struct tree *t, int own, int at) {
    const struct string *vector = &t->strings[own];
    const struct string *s = &t->strings[at];
    if (vector->fate == SET_ASIDE || s->fate == SET_ASIDE) return own == at ? 1 : 0;
    if (vector->fate == JOINING) {
        if (s->pole != vector->pole || at > own) return 0;
        return at < own ? s->z : -s->before / s->z;
    }
    const struct root *root = &t->roots[vector->pole];
    return s->z * t->corrections[s->pole] / ((t->poles[s->pole].value - root->base) - root->offset);
}

SHARED_FN void normalise_errand(const struct merging *x, int64_t errand) {
    const struct tree *t = &x->tree;
    const int own = (int)errand;
    const struct string *vector = &t->strings[own];
    struct span strings = node_around(t->order, x->depth, own);
    if (vector->fate != FOUNDING) strings = span_of(vector->fate == SET_ASIDE ? own : strings.first, own + 1);
    double squares[HELD_LANES] = {0};
    double firsts[HELD_LANES] = {0};
    double lasts[HELD_LANES] = {0};
    BY_LANES(i, 0, strings.end - strings.first) {
        const int lane = i % HELD_LANES;
        const int at = strings.first + i;
        const double amplitude = amplitude_in(t, own, at);
        squares[lane] = fma(amplitude, amplitude, squares[lane]);
        firsts[lane] = fma(amplitude, t->strings[at].first, firsts[lane]);
        lasts[lane] = fma(amplitude, t->strings[at].last, lasts[lane]);
    }
    const double scale = 1 / sqrt(over_lanes(ADD_UP, squares));
    const double first = scale * over_lanes(ADD_UP, firsts);
    const double last = scale * over_lanes(ADD_UP, lasts);
    if (!leads_lanes()) return;
    t->scales[own] = scale;
    t->firsts[own] = first;
    t->lasts[own] = last;
    if (vector->fate == FOUNDING) t->values[own] = t->roots[vector->pole].base + t->roots[vector->pole].offset;
}

// Each member of `amplitudes` becomes some eigenvectors of a node, in terms of its halves'. It is padded with zeros.
struct mixing {
    struct tree tree;
    struct sunzi_view amplitudes;
    int32_t depth, first_column;
    const int32_t *chosen; // the string of each column, or null for each in turn
};

SHARED_FN void mixing_errand(const struct mixing *x, int64_t errand) {
    const struct tree *t = &x->tree;
    const struct strand s = strand_at(&x->amplitudes, errand);
    const struct span node = node_numbered(t->order, x->depth, s.member);
    const int column = x->first_column + s.column;
    const int own = x->chosen ? x->chosen[column] : node.first + column;
    double *to = entry_of(&x->amplitudes.at, 1, member_of(&x->amplitudes.at, 1, s.member), 0, s.column);
    BY_LANES(i, s.rows.first, s.rows.end) {
        const double amplitude =
            own < node.end && node.first + i < node.end ? amplitude_in(t, own, t->places[node.first + i]) : 0;
        to[i] = size_bits(amplitude) ? amplitude * t->scales[own] : 0;
    }
}

// D = A B in FP64, for real members so small that a tile of the product's kernels would be nearly empty.
struct small_product {
    struct sunzi_view a, b, d;
};

SHARED_FN int64_t entries_of(const struct sunzi_view *x) { return x->members * x->rows * x->columns; }

SHARED_FN int64_t small_product_errands(const struct small_product *x) {
    return (entries_of(&x->d) + WARP_SIZE - 1) / WARP_SIZE;
}

SHARED_FN void small_product_errand(const struct small_product *x, int64_t errand) {
    const int first = (int)errand * WARP_SIZE;
    BY_LANES(at, first, min_int(first + WARP_SIZE, (int)entries_of(&x->d))) {
        const int row = at % (int)x->d.rows;
        const int column = at / (int)x->d.rows % (int)x->d.columns;
        const int member = at / (int)(x->d.rows * x->d.columns);
        const double *a = entry_of(&x->a.at, 1, member_of(&x->a.at, 1, member), row, 0);
        const double *b = entry_of(&x->b.at, 1, member_of(&x->b.at, 1, member), 0, column);
        double sum = 0;
        for (int k = 0; k < x->a.columns; k++) sum = fma(a[k * x->a.at.column_stride], b[k * x->b.at.row_stride], sum);
        *entry_of(&x->d.at, 1, member_of(&x->d.at, 1, member), row, column) = sum;
    }
}

// `to` becomes the numbers in ascending order, and `origins`, unless it is null, where each came from.
struct ordering {
    const double *from;
    double *to;
    int32_t *origins;
    int32_t count;
    const double *centre; // if not null, is added to each
};

SHARED_FN void ordering_errand(const struct ordering *x, int64_t errand) {
    const int place = place_among(x->from, x->count, (int)errand);
    if (!leads_lanes()) return;
    x->to[place] = x->centre ? x->from[errand] + *x->centre : x->from[errand];
    if (x->origins) x->origins[place] = (int32_t)errand;
}

#endif
