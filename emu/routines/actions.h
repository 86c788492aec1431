// A request as a list of actions. The list depends on the request's sizes and layout, and on the card, so the cost
// model, the launcher and the C model all walk the same one.
#ifndef SUNZI_EMU_ROUTINES_ACTIONS_H
#define SUNZI_EMU_ROUTINES_ACTIONS_H

#include "emu/engine.h"
#include "ptx/lapack/block.h"

// All but the first run in FP64 on one diagonal block, or only move data. ptx/lapack/block.h defines them.
enum action_kind {
    ACTION_PRODUCT,
    ACTION_SUBSTITUTE, // D becomes the X for which A X = beta D, with A lower triangular; or zero if alpha is
    ACTION_FACTOR,     // the lower triangle of D, of order m, becomes its Cholesky factor
    ACTION_COPY,       // D = C
};

struct action {
    enum action_kind kind;
    struct sunzi_product product;
    int32_t first_row; // of a factor action's block, in the whole matrix
};

// A visitor embeds this as its first member.
struct walk {
    void (*visit)(struct walk *walk, const struct action *action);
    void *scratch;    // sunzi_scratch_bytes of memory, which actions pass data through
    int solved_order; // of the diagonal blocks that a solve substitutes in; sunzi_walk sets it
    bool stopped;     // set by the visitor to hear no more
};

// Visits the actions in the order in which they must run.
void sunzi_walk(struct walk *walk, const struct sunzi_request *request, const struct sunzi_tuning *tuning);

size_t sunzi_scratch_bytes(const struct sunzi_request *request);

// Whether the request can be done over from the start once some of D is written.
bool sunzi_is_repeatable(const struct sunzi_request *request);

// The rest is for emu/routines/.

#define OPERATION(NAME, name) void sunzi_walk_##name(struct walk *walk, const struct sunzi_product *product);
#include "emu/routines/operations.def"

// The scratch memory that sunzi_walk_multiply needs. It is 0 unless the product is a TRMM in place.
size_t sunzi_in_place_bytes(const struct sunzi_product *product);

void sunzi_add_action(struct walk *walk, struct action action);

// Adds the product or its transpose, whichever writes D down its columns, as the kernels do fastest.
void sunzi_add_product(struct walk *walk, struct sunzi_product product);

// D' = alpha B' A' + beta C'.
struct sunzi_product sunzi_transposed(const struct sunzi_product *product);

static inline struct sunzi_scalar sunzi_constant(double value) { return (struct sunzi_scalar){.value = {value, 0}}; }

// Where to halve a triangle that is larger than a diagonal block: after a whole number of blocks.
static inline int64_t sunzi_half(int64_t order, int64_t block) { return (order + 2 * block - 1) / (2 * block) * block; }

// A product with a triangular A, cut in two along the diagonal. A's `leading` rows have no entry in the columns of the
// `trailing` ones, so in a lower triangle they are the top half.
struct halves {
    struct sunzi_product leading, trailing; // each diagonal block, with its rows of B, C and D
    struct sunzi_product coupling;          // the block between them, from B's leading rows into D's trailing ones
};

struct halves sunzi_halve(const struct sunzi_product *product, int block);

#endif
