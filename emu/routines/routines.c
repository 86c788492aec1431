// The steps that every routine is made of.
#include "emu/routines/routines.h"

void *sunzi_stack_bytes(struct walk *walk, size_t bytes) {
    void *start = (void *)(walk->scratch + walk->stacked);
    walk->stacked += sunzi_aligned(bytes);
    walk->peak = MAX(walk->peak, walk->stacked);
    return start;
}

struct sunzi_view sunzi_temporary(struct walk *walk, struct sunzi_view like, int64_t rows, int64_t columns) {
    const size_t bytes = (size_t)(rows * columns * like.members) * (sizeof(double) << like.is_complex);
    const struct sunzi_matrix at = {
        .data = sunzi_stack_bytes(walk, bytes), .row_stride = 1, .column_stride = rows, .batch_stride = rows * columns};
    return (struct sunzi_view){at, rows, columns, like.members, like.is_complex};
}

static void copy(struct walk *walk, struct sunzi_view from, struct sunzi_view to, enum copying how) {
    assert(from.rows == to.rows && from.columns == to.columns);
    if (is_empty(to)) return;
    add_copy(walk, lies_along_rows(to.at) ? (struct copy){transposed(from), transposed(to), how}
                                          : (struct copy){from, to, how});
}

void sunzi_copy(struct walk *walk, struct sunzi_view from, struct sunzi_view to) { copy(walk, from, to, COPY_ALL); }
void sunzi_add(struct walk *walk, struct sunzi_view from, struct sunzi_view to) { copy(walk, from, to, COPY_ADDING); }

void sunzi_walk_copy(struct walk *walk, const struct sunzi_system *system) { sunzi_copy(walk, system->a, system->b); }

void sunzi_set_identity(struct walk *walk, struct sunzi_view x, int64_t first_one) {
    if (!is_empty(x)) add_identity(walk, (struct identity){x, (int32_t)first_one});
}

void sunzi_clear_info(struct walk *walk, const struct sunzi_system *system) {
    if (system->info_count) add_clear(walk, (struct clear){system->info, system->info_count});
}

void sunzi_multiply_add_cushioned(struct walk *walk, struct sunzi_scalar alpha, struct sunzi_scalar beta,
                                  struct operands x, struct sunzi_matrix cushions) {
    assert(x.a.rows == x.d.rows && x.a.columns == x.b.rows && x.b.columns == x.d.columns);
    if (is_empty(x.d)) return;
    assert(x.a.columns > 0);
    if (lies_along_rows(x.d.at)) { // D' = alpha B' A' + beta C'
        x = (struct operands){transposed(x.b), transposed(x.a), transposed(x.c), transposed(x.d)};
        cushions = transposed_view(cushions);
    }
    const struct sunzi_product product = {.m = x.d.rows,
                                          .n = x.d.columns,
                                          .k = x.a.columns,
                                          .batch = x.d.members,
                                          .a = x.a.at,
                                          .b = x.b.at,
                                          .c = general(x.c).at,
                                          .d = general(x.d).at,
                                          .cushions = cushions,
                                          .alpha = alpha,
                                          .beta = beta,
                                          .triangle = x.d.at.structure ? x.d.at.stored : SUNZI_FULL,
                                          .is_complex = x.d.is_complex,
                                          .hermitian = x.d.is_complex && x.d.at.structure == SUNZI_HERMITIAN};
    add_product_as_it_is(walk, &product);
}
