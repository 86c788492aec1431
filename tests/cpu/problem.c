#include "tests/cpu/problem.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "shim/common/objects.h"

static char pick(const char *letters, unsigned *seed) { return letters[(size_t)rand_r(seed) % strlen(letters)]; }
static double uniform(unsigned *seed) { return 2.0 * rand_r(seed) / RAND_MAX - 1; }

// The allocation ends with the last entry, so that a sanitizer sees any access past it.
static size_t doubles_of(const struct cpu_block *block) {
    return (size_t)((block->width - 1) * block->matrix.ld + block->height) * block->element_bytes / sizeof(double);
}

// A `diagonal` other than 0 takes the place of that entry's real part.
static struct cpu_matrix make_matrix(struct cpu_block block, double scale, double diagonal, unsigned *seed) {
    const size_t parts = block.element_bytes / sizeof(double);
    block.matrix.ld = block.height + rand_r(seed) % 3;
    double *data = malloc(doubles_of(&block) * sizeof *data);
    for (size_t at = 0; at < doubles_of(&block); at++) {
        const int64_t i = (int64_t)(at / parts) % block.matrix.ld;
        const int64_t j = (int64_t)(at / parts) / block.matrix.ld;
        const bool is_stored =
            i < block.height && (block.triangle == SUNZI_FULL || (block.triangle == SUNZI_LOWER ? i >= j : i <= j));
        data[at] = is_stored ? scale * uniform(seed) : NAN;
        if (i == j && at % parts == 0 && diagonal != 0) data[at] = diagonal;
    }
    return (struct cpu_matrix){(char *)data, block.matrix.ld};
}

static void choose_letters(struct cpu_call *call, unsigned *seed) {
    const char *ops = call->is_complex ? "NTC" : "NT";
    if (cpu_is_update(call)) ops = cpu_is_hermitian(call) ? "NC" : "NT";
    call->side = pick("LR", seed);
    call->uplo = pick("LU", seed);
    call->op_a = pick(ops, seed);
    call->op_b = pick(ops, seed);
    call->diagonal = pick("NU", seed);
}

static void choose_scalars(struct cpu_call *call, unsigned *seed) {
    const bool has_beta = !cpu_is_in_place(call) && rand_r(seed) % 2;
    call->alpha[0] = 2 + uniform(seed);
    if (call->is_complex && call->routine != SUNZI_ROUTINE_HERK) call->alpha[1] = uniform(seed);
    if (has_beta) call->beta[0] = 2 + uniform(seed);
    if (has_beta && call->is_complex && !(cpu_is_hermitian(call) && cpu_is_update(call))) call->beta[1] = uniform(seed);
}

struct problem make_problem(const struct cpu_entry *entry, int64_t m, int64_t n, int64_t k, unsigned seed) {
    struct cpu_call call = {.routine = entry->routine, .is_complex = entry->is_complex, .m = m, .n = n, .k = k};
    choose_letters(&call, &seed);
    choose_scalars(&call, &seed);
    if (cpu_is_update(&call)) call.m = n;
    if (cpu_has_side(&call)) call.k = call.side == 'L' ? m : n;
    // A triangle with a dominant diagonal is well conditioned.
    const double diagonal = !cpu_is_in_place(&call) ? 0 : call.diagonal == 'U' ? NAN : 2;
    call.a = make_matrix(cpu_block_a(&call), 1 / (double)call.k, diagonal, &seed);
    call.b = cpu_form(&call) == SUNZI_FORM_RANK_K ? call.a : make_matrix(cpu_block_b(&call), 1, 0, &seed);
    call.c = cpu_is_in_place(&call) ? call.b : make_matrix(cpu_block_c(&call), cpu_reads_c(&call) ? 1 : NAN, 0, &seed);

    const struct cpu_block c = cpu_block_c(&call);
    struct problem problem = {call, call, doubles_of(&c)};
    problem.twin.c.data =
        memcpy(malloc(problem.c_doubles * sizeof(double)), call.c.data, problem.c_doubles * sizeof(double));
    if (cpu_is_in_place(&call)) problem.twin.b = problem.twin.c;
    return problem;
}

void free_problem(const struct problem *problem) {
    const struct cpu_call *call = &problem->call;
    if (call->b.data != call->a.data && call->b.data != call->c.data) free(call->b.data);
    free(call->a.data);
    free(call->c.data);
    free(problem->twin.c.data);
}

void *unhooked(void *library, const char *name) { return sunzi_libc_dlsym()(library, name); }

void call_with(void *function, const struct cpu_entry *entry, const struct cpu_call *call) {
    struct cpu_arguments arguments;
    cpu_encode(entry, call, &arguments);
    cpu_invoke(function, &arguments);
}

bool twins_agree(const struct problem *problem) {
    const double *x = (const double *)problem->call.c.data;
    const double *y = (const double *)problem->twin.c.data;
    for (size_t i = 0; i < problem->c_doubles; i++)
        if (!(isnan(x[i]) && isnan(y[i])) && !(fabs(x[i] - y[i]) < 1e-12)) return false;
    return isfinite(y[0]);
}
