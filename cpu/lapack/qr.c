// QR, and the routines on its reflectors.
#include "cpu/lapack/routines.h"

static bool describe_geqrf(struct cpu_lapack *call) {
    cpu_set_sizes(call, call->m, call->n, MIN(call->m, call->n));
    call->work[CPU_WORK].least = (double)call->n;
    return cpu_holds(call, call->a, call->m, call->n);
}

static bool describe_orgqr(struct cpu_lapack *call) {
    cpu_set_sizes(call, call->m, call->n, call->k);
    call->work[CPU_WORK].least = (double)call->n;
    return call->k <= call->n && call->n <= call->m && cpu_holds(call, call->a, call->m, call->n);
}

static bool describe_ormqr(struct cpu_lapack *call) {
    const int64_t order = call->side == 'R' ? call->n : call->m;
    const int64_t vectors = call->side == 'R' ? call->m : call->n;
    cpu_set_sizes(call, order, vectors, call->k);
    call->work[CPU_WORK].least = (double)vectors;
    return cpu_has_unitary_op(call) && call->k <= order && cpu_holds(call, call->a, order, call->k) &&
           cpu_holds(call, call->b, call->m, call->n);
}

static void geqrf(struct cpu_recipe *recipe) {
    const struct cpu_lapack *call = recipe->call;
    const struct sunzi_view a = cpu_send(recipe, call->a, call->m, call->n);
    const struct sunzi_view tau = cpu_make_matrix(recipe, call->shape.k, 1);
    cpu_ask(recipe, SUNZI_QR, (struct sunzi_system){a, .tau = tau});
    cpu_fetch(recipe, a, call->a);
    cpu_fetch_numbers(recipe, tau, call->tau);
}

// They lie under the diagonal of the first K columns, and the rest may hold anything.
static struct sunzi_system send_reflectors(struct cpu_recipe *recipe, int64_t columns) {
    const struct cpu_lapack *call = recipe->call;
    const struct sunzi_view a = cpu_make_matrix(recipe, call->shape.m, columns);
    cpu_send_to(recipe, call->a, lower(some_columns(a, interval(0, call->k))));
    return (struct sunzi_system){a, .tau = cpu_send_numbers(recipe, call->tau, call->k)};
}

static void orgqr(struct cpu_recipe *recipe) {
    const struct sunzi_system system = send_reflectors(recipe, recipe->call->n);
    cpu_ask(recipe, SUNZI_FORM_Q, system);
    cpu_fetch(recipe, system.a, recipe->call->a);
}

// C op(Q) is the transpose of op(Q)^T C^T.
static void ormqr(struct cpu_recipe *recipe) {
    const struct cpu_lapack *call = recipe->call;
    struct sunzi_system system = send_reflectors(recipe, call->k);
    const struct sunzi_view c = cpu_send(recipe, call->b, call->m, call->n);
    system.b = call->side == 'R' ? transposed(c) : c;
    system.transposes = (call->op != 'N') != (call->side == 'R');
    system.conjugates = call->op == 'C';
    cpu_ask(recipe, SUNZI_APPLY_Q, system);
    cpu_fetch(recipe, c, call->b);
}

const struct cpu_lapack_routine cpu_geqrf = {
    {P_M, P_N, P_A, P_LDA, P_TAU, P_WORK, P_LWORK, P_INFO}, describe_geqrf, .write_recipe = geqrf};

const struct cpu_lapack_routine cpu_orgqr = {
    {P_M, P_N, P_K, P_A, P_LDA, P_TAU, P_WORK, P_LWORK, P_INFO}, describe_orgqr, .write_recipe = orgqr};

const struct cpu_lapack_routine cpu_ormqr = {
    {P_SIDE, P_TRANS, P_M, P_N, P_K, P_A, P_LDA, P_TAU, P_B, P_LDB, P_WORK, P_LWORK, P_INFO},
    describe_ormqr,
    .write_recipe = ormqr};
