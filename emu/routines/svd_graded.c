// Keeps the digits of a graded matrix's small singular values, as Jacobi's method does.
//
// Errors of the size of u |A| mix the small values' vectors among themselves, but leave the spaces that they span, U2
// and V2, accurate. The vectors are small where A is large, so products that are accurate entry by entry give
// U2' A V2 with errors in proportion to its own size. That remainder is decomposed in its turn.
#include "emu/routines/svd.h"

// In powers of two.
enum {
    HARMLESS_GRADING = 10, // which costs the small values as many bits
    SETTLED_OCTAVES = 13,  // under a remainder's largest value, within which its vectors are good enough
    STEEPEST_GRADING = 82, // where what the spaces' errors leave in a remainder begins to show
};

// Without data, they are all alike.
static struct sizes sizes_of(struct walk *walk, const double *numbers, int64_t count) {
    const size_t stacked = walk->stacked;
    struct sizes *found = sunzi_stack_bytes(walk, sizeof *found);
    struct sizes sizes = {.largest = 1};
    add_sizing(walk, (struct sizing){numbers, found, (int32_t)count});
    sunzi_look(walk, &sizes, found, sizeof sizes);
    walk->stacked = stacked;
    return sizes;
}

// How many powers of two hold the `most` largest numbers, zeros aside.
static int octaves_of(struct sizes sizes, int64_t most) {
    int octaves = 0;
    while (octaves < COUNTED_OCTAVES && sizes.within[octaves] < MIN(most, sizes.nonzeros)) octaves++;
    return octaves;
}

// The rows are measured with the columns' scales taken out, or a diagonal matrix's grading would count twice. A tall
// matrix's values are set by its largest rows. QR keeps the digits of each column, but not those of each row.
int sunzi_grading_of(struct walk *walk, struct sunzi_view a, double factor) {
    const size_t stacked = walk->stacked;
    double *columns = stack_doubles(walk, a.columns);
    double *rows = stack_doubles(walk, a.rows);
    add_column_norms(walk, (struct column_norms){a, factor, NULL, columns});
    add_column_norms(walk, (struct column_norms){transposed(a), factor, columns, rows});
    const int of_columns = octaves_of(sizes_of(walk, columns, a.columns), a.columns);
    const int of_rows = octaves_of(sizes_of(walk, rows, a.rows), a.columns);
    const int grading = sunzi_is_measuring(walk) ? STEEPEST_GRADING : of_columns + of_rows;
    walk->stacked = stacked;
    if (grading > STEEPEST_GRADING || (a.rows > a.columns && of_rows > HARMLESS_GRADING))
        sunzi_find(walk, SUNZI_FAILED_CHECK);
    return grading > HARMLESS_GRADING ? grading : 0;
}

// Z = Z W, by way of `spare`.
static void rotate(struct walk *walk, struct sunzi_view z, struct sunzi_view w, struct sunzi_view spare) {
    sunzi_copy(walk, z, spare);
    sunzi_gemm(walk, ONE, spare, w, ZERO, z);
}

// For the triplets from number `first` on.
static void decompose_remainder(struct walk *walk, const struct triplets *x, int64_t first) {
    const int64_t order = x->a.rows;
    const int64_t count = order - first;
    const size_t stacked = walk->stacked;
    const struct sunzi_view u2 = some_columns(x->u, interval(first, order));
    const struct sunzi_view v2 = some_columns(x->v, interval(first, order));
    const struct sunzi_view t = sunzi_temporary(walk, x->a, order, count);
    const struct sunzi_view av = sunzi_temporary(walk, x->a, order, count);
    struct triplets rest = {reshaped(t, count, count, 1), .u = reshaped(av, count, count, 1),
                            .v = sunzi_temporary(walk, x->a, count, count), .values = double_at(x->values, first)};
    // U2' A V2 = P S2 Q'
    scale_into(walk, v2, x->factor, t);
    sunzi_gemm(walk, ONE, x->a, t, ZERO, av);
    sunzi_gemm(walk, ONE, adjoint(u2), av, ZERO, rest.a);
    const double scale = sunzi_scale_of(walk, rest.a);
    rest.factor = 1 / scale;
    sunzi_decompose(walk, &rest, 0);
    scale_into(walk, column_at(rest.values, count), scale, column_at(rest.values, count));
    // U2 = U2 P, and V2 = V2 Q
    rotate(walk, u2, rest.u, t);
    rotate(walk, v2, rest.v, t);
    walk->stacked = stacked;
}

// A remainder's largest value may have come out just over the last one before it.
static void sort(struct walk *walk, const struct triplets *x) {
    const size_t stacked = walk->stacked;
    const struct sunzi_view spare = sunzi_temporary(walk, x->v, x->v.rows, x->v.columns);
    double *unsorted = stack_doubles(walk, x->v.columns);
    sunzi_copy(walk, column_at(x->values, x->v.columns), column_at(unsorted, x->v.columns));
    for (int side = 0; side < 2; side++) {
        sunzi_copy(walk, side ? x->v : x->u, spare);
        add_arranging(walk, (struct arranging){spare, side ? x->v : x->u, unsorted, x->values, false});
    }
    walk->stacked = stacked;
}

// Values under the smallest scale owe that to cancellation, and have no more digits by any method.
void sunzi_decompose_graded(struct walk *walk, const struct triplets *x, int grading) {
    const int64_t order = x->a.rows;
    const bool norm_bound = walk->tuning.norm_bound;
    walk->tuning.norm_bound = false;
    sunzi_decompose(walk, x, 0);
    struct sizes sizes = sizes_of(walk, x->values, order);
    const double small_enough = sizes.largest * power_of_two(HARMLESS_GRADING - grading);
    int64_t settled = 0;
    for (int fall = 0; fall < grading && sizes.largest > small_enough && !walk->stopped; fall += SETTLED_OCTAVES) {
        settled += sizes.within[SETTLED_OCTAVES];
        if (settled == order) break;
        decompose_remainder(walk, x, settled);
        sizes = sizes_of(walk, double_at(x->values, settled), order - settled);
    }
    sort(walk, x);
    walk->tuning.norm_bound = norm_bound;
}
