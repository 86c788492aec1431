// What a routine is written with: views, temporaries, and other routines. Each only adds actions to a walk, and does
// every member of a batch at once. An empty result adds none.
#ifndef SUNZI_EMU_ROUTINES_ROUTINES_H
#define SUNZI_EMU_ROUTINES_ROUTINES_H

#include <sys/param.h>

#include "emu/routines/actions.h"
#include "emu/routines/views.h"

static const struct sunzi_scalar ZERO = {.value = {0}};
static const struct sunzi_scalar ONE = {.value = {1}};
static const struct sunzi_scalar MINUS_ONE = {.value = {-1}};

// Memory on the walk's stack, with any contents. It lasts until `walk->stacked` is set back to what it was before.
void *sunzi_stack_bytes(struct walk *walk, size_t bytes);

// A matrix there, with the type and the members of `like`.
struct sunzi_view sunzi_temporary(struct walk *walk, struct sunzi_view like, int64_t rows, int64_t columns);

// to = from, or only the triangle of `to` if that has a structure.
void sunzi_copy(struct walk *walk, struct sunzi_view from, struct sunzi_view to);

// to += from.
void sunzi_add(struct walk *walk, struct sunzi_view from, struct sunzi_view to);

// Zeros, with ones on the diagonal that starts at row `first_one` of the first column.
void sunzi_set_identity(struct walk *walk, struct sunzi_view x, int64_t first_one);

// For a routine that cannot fail.
void sunzi_clear_info(struct walk *walk, const struct sunzi_system *system);

// D = alpha A B + beta C. If D has a structure, only its triangle is read and written.
// struct sunzi_product explains the cushions.
void sunzi_multiply_add_cushioned(struct walk *walk, struct sunzi_scalar alpha, struct sunzi_scalar beta,
                                  struct operands x, struct sunzi_matrix cushions);

static inline void sunzi_multiply_add(struct walk *walk, struct sunzi_scalar alpha, struct sunzi_scalar beta,
                                      struct operands x) {
    sunzi_multiply_add_cushioned(walk, alpha, beta, x, (struct sunzi_matrix){0});
}

// C = alpha A B + beta C, likewise.
static inline void sunzi_gemm(struct walk *walk, struct sunzi_scalar alpha, struct sunzi_view a, struct sunzi_view b,
                              struct sunzi_scalar beta, struct sunzi_view c) {
    sunzi_multiply_add(walk, alpha, beta, (struct operands){a, b, c, c});
}

// B = alpha T B, for a triangular T. On the right, transpose both.
void sunzi_trmm(struct walk *walk, struct sunzi_scalar alpha, struct sunzi_view t, struct sunzi_view b);

// B = alpha T^-1 B, likewise.
void sunzi_trsm(struct walk *walk, struct sunzi_scalar alpha, struct sunzi_view t, struct sunzi_view b);

// Whether a product is a TRMM that overwrites its general operand.
bool sunzi_is_in_place(const struct sunzi_product *product);

#define ON_PRODUCT(NAME, name) void sunzi_walk_##name(struct walk *walk, const struct sunzi_product *product);
#define ON_SYSTEM(NAME, name) void sunzi_walk_##name(struct walk *walk, const struct sunzi_system *system);
#include "emu/routines/operations.def"

#endif
