// How the card does a LAPACK call: what is sent, the requests that run on it there, and what comes back. Everything
// here is pure, so the forecast and the work read the same recipe.
#ifndef SUNZI_CPU_LAPACK_RECIPE_H
#define SUNZI_CPU_LAPACK_RECIPE_H

#include "cpu/lapack/call.h"
#include "emu/routines/views.h"

enum { CPU_MOST_CARGOES = 4, CPU_MOST_REQUESTS = 12 };

enum cpu_content { CPU_MATRIX, CPU_NUMBERS, CPU_INTEGERS };

// An array of the program's, which is packed on the card.
struct cpu_cargo {
    struct cpu_block block;
    uintptr_t on_card;
    enum cpu_content content;
    bool has_real_diagonal; // as a complex Hermitian matrix has
    bool is_counted;        // only as many of a matrix's columns, or of the numbers, come back as the findings count
};

struct cpu_recipe {
    const struct cpu_lapack *call;
    uintptr_t start, vacant; // on the card
    int32_t *info;           // there, for the requests that can fail
    struct cpu_cargo inputs[CPU_MOST_CARGOES], results[CPU_MOST_CARGOES];
    struct sunzi_request requests[CPU_MOST_REQUESTS];
    int input_count, result_count, request_count;
    struct sunzi_product solve; // of the one request that is on a product
};

// For a described call with work to do, in the card's memory from `start` on. The recipe points into itself.
void cpu_write_recipe(struct cpu_recipe *recipe, const struct cpu_lapack *call, uintptr_t start);

// The same in no memory, for its sizes and its forecast.
void cpu_draft_recipe(struct cpu_recipe *recipe, const struct cpu_lapack *call);

// Packed and aligned.
size_t cpu_cargo_bytes(const struct cpu_cargo *cargoes, int count);

// The rest is what recipes are written with.

// A matrix on the card, of the call's type, and a real column.
struct sunzi_view cpu_make_matrix(struct cpu_recipe *recipe, int64_t rows, int64_t columns);
struct sunzi_view cpu_make_values(struct cpu_recipe *recipe, int64_t rows);
struct sunzi_pivots cpu_make_pivots(struct cpu_recipe *recipe, int64_t count);

// Each of these moves a whole view that was made so. Of a matrix with a structure, only the stored triangle is read or
// written in the program's memory.
struct sunzi_view cpu_send_to(struct cpu_recipe *recipe, struct cpu_matrix from, struct sunzi_view to);
struct sunzi_view cpu_send_numbers(struct cpu_recipe *recipe, const void *from, int64_t count);
struct sunzi_pivots cpu_send_pivots(struct cpu_recipe *recipe, int64_t count);
struct cpu_cargo *cpu_fetch(struct cpu_recipe *recipe, struct sunzi_view from, struct cpu_matrix to);
struct cpu_cargo *cpu_fetch_numbers(struct cpu_recipe *recipe, struct sunzi_view from, char *to);
void cpu_fetch_pivots(struct cpu_recipe *recipe, struct sunzi_pivots from);

static inline struct sunzi_view cpu_send(struct cpu_recipe *recipe, struct cpu_matrix from, int64_t rows,
                                         int64_t columns) {
    return cpu_send_to(recipe, from, cpu_make_matrix(recipe, rows, columns));
}

// The triangle that UPLO names, of order N.
struct sunzi_view cpu_send_triangle(struct cpu_recipe *recipe, struct cpu_matrix from, enum sunzi_structure structure);

void cpu_ask(struct cpu_recipe *recipe, enum sunzi_operation operation, struct sunzi_system system);

// B = T^-1 B.
void cpu_ask_to_solve(struct cpu_recipe *recipe, struct sunzi_view t, struct sunzi_view b);

static inline void cpu_ask_to_copy(struct cpu_recipe *recipe, struct sunzi_view from, struct sunzi_view to) {
    cpu_ask(recipe, SUNZI_COPY, (struct sunzi_system){.a = from, .b = to});
}

#endif
