#include "emu/routines/actions.h"

#include <stdlib.h>

#include "emu/plan/traits.h"

static void (*const walkers[SUNZI_OPERATIONS])(struct walk *, const struct sunzi_product *) = {
#define OPERATION(NAME, name) [SUNZI_##NAME] = sunzi_walk_##name,
#include "emu/routines/operations.def"
};

// Where FP64 is slow, smaller blocks are worth their launches.
void sunzi_walk(struct walk *walk, const struct sunzi_request *request, const struct sunzi_tuning *tuning) {
    const bool has_local_path = tuning->rates.sm >= AMPERE_SM && !tuning->moduli && tuning->precision <= 53;
    const bool is_slow = !sunzi_has_fast_fp64(tuning->break_even) && tuning->method == SUNZI_BEST_METHOD;
    walk->solved_order = has_local_path && is_slow ? BLOCK_ORDER / 2 : BLOCK_ORDER;
    for (int i = 0; i < request->count && !walk->stopped; i++) walkers[request->operation](walk, &request->products[i]);
}

size_t sunzi_scratch_bytes(const struct sunzi_request *request) {
    size_t most = 0;
    for (int i = 0; i < request->count && request->operation == SUNZI_MULTIPLY; i++) {
        const size_t bytes = sunzi_in_place_bytes(&request->products[i]);
        if (bytes > most) most = bytes;
    }
    return most;
}

bool sunzi_is_repeatable(const struct sunzi_request *request) {
    if (request->operation == SUNZI_SOLVE || request->operation == SUNZI_CHOLESKY) return false;
    for (const struct sunzi_product *p = request->products; p < request->products + request->count; p++) {
        const bool reads_c = p->beta.device || !read_coefficient(p, &p->beta).is_zero;
        if (reads_c && p->c.data == p->d.data) return false;
    }
    return !sunzi_scratch_bytes(request);
}

void sunzi_add_action(struct walk *walk, struct action action) {
    if (!walk->stopped) walk->visit(walk, &action);
}

struct sunzi_product sunzi_transposed(const struct sunzi_product *p) {
    struct sunzi_product t = *p;
    t.m = p->n;
    t.n = p->m;
    t.a = transposed_view(p->b);
    t.b = transposed_view(p->a);
    t.c = transposed_view(p->c);
    t.d = transposed_view(p->d);
    t.bias = transposed_view(p->bias);
    t.triangle = other_triangle(p->triangle);
    return t;
}

void sunzi_add_product(struct walk *walk, struct sunzi_product p) {
    const bool along_rows = llabs(p.d.row_stride) > llabs(p.d.column_stride);
    sunzi_add_action(walk, (struct action){.kind = ACTION_PRODUCT, .product = along_rows ? sunzi_transposed(&p) : p});
}

// The part of the product that takes B's rows `from` into D's rows `to`.
static struct sunzi_product part_of(struct sunzi_product p, struct span to, struct span from) {
    p.m = to.end - to.first;
    p.k = from.end - from.first;
    p.a = block_view(p.a, to.first, from.first);
    p.b = block_view(p.b, from.first, 0);
    p.c = block_view(p.c, to.first, 0);
    p.d = block_view(p.d, to.first, 0);
    return p;
}

struct halves sunzi_halve(const struct sunzi_product *p, int block) {
    const int half = (int)sunzi_half(p->m, block);
    const struct span top = span_of(0, half);
    const struct span bottom = span_of(half, (int)p->m);
    const struct span leading = p->a.stored == SUNZI_LOWER ? top : bottom;
    const struct span trailing = p->a.stored == SUNZI_LOWER ? bottom : top;
    return (struct halves){.leading = part_of(*p, leading, leading),
                           .trailing = part_of(*p, trailing, trailing),
                           .coupling = part_of(*p, trailing, leading)};
}
