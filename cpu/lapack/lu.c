// LU, and the routines on its factors.
#include "cpu/lapack/routines.h"

static bool describe_getrf(struct cpu_lapack *call) {
    cpu_set_sizes(call, call->m, call->n, MIN(call->m, call->n));
    return cpu_holds(call, call->a, call->m, call->n);
}

static bool describe_getri(struct cpu_lapack *call) {
    call->work[CPU_WORK].least = (double)call->n;
    return cpu_describe_square(call);
}

static struct sunzi_system factor(struct cpu_recipe *recipe, int64_t rows) {
    const struct cpu_lapack *call = recipe->call;
    const struct sunzi_view a = cpu_send(recipe, call->a, rows, call->n);
    const struct sunzi_pivots pivots = cpu_make_pivots(recipe, MIN(rows, call->n));
    cpu_ask(recipe, SUNZI_LU, (struct sunzi_system){a, .pivots = pivots, .info = recipe->info});
    cpu_fetch(recipe, a, call->a);
    cpu_fetch_pivots(recipe, pivots);
    return (struct sunzi_system){a, .pivots = pivots};
}

static struct sunzi_system send_factors(struct cpu_recipe *recipe) {
    const struct cpu_lapack *call = recipe->call;
    const struct sunzi_view a = cpu_send(recipe, call->a, call->n, call->n);
    return (struct sunzi_system){a, .pivots = cpu_send_pivots(recipe, call->n)};
}

static void solve(struct cpu_recipe *recipe, struct sunzi_system system) {
    const struct cpu_lapack *call = recipe->call;
    system.b = cpu_send(recipe, call->b, call->n, call->right_sides);
    system.transposes = cpu_is_among(call->op, "TC");
    system.conjugates = call->op == 'C' && call->shape.is_complex;
    cpu_ask(recipe, SUNZI_LU_SOLVE, system);
    cpu_fetch(recipe, system.b, call->b);
}

static void getrf(struct cpu_recipe *recipe) { factor(recipe, recipe->call->m); }
static void getrs(struct cpu_recipe *recipe) { solve(recipe, send_factors(recipe)); }
static void gesv(struct cpu_recipe *recipe) { solve(recipe, factor(recipe, recipe->call->n)); }

static void getri(struct cpu_recipe *recipe) {
    const struct cpu_lapack *call = recipe->call;
    struct sunzi_system system = send_factors(recipe);
    system.b = cpu_make_matrix(recipe, call->n, call->n);
    system.info = recipe->info;
    cpu_ask(recipe, SUNZI_LU_INVERT, system);
    cpu_fetch(recipe, system.b, call->a);
}

// LAPACK takes any swaps, and the engine those that GETRF can give.
static bool has_getrfs_pivots(const struct cpu_lapack *call) {
    for (int64_t i = 0; i < call->n; i++) {
        const int64_t row = cpu_get_integer(call, call->pivots, i);
        if (row <= i || row > call->n) return false;
    }
    return true;
}

const struct cpu_lapack_routine cpu_getrf = {
    {P_M, P_N, P_A, P_LDA, P_IPIV, P_INFO}, describe_getrf, .write_recipe = getrf};

const struct cpu_lapack_routine cpu_getrs = {{P_TRANS, P_N, P_NRHS, P_A, P_LDA, P_IPIV, P_B, P_LDB, P_INFO},
                                             cpu_describe_solve,
                                             getrs,
                                             .suits = has_getrfs_pivots};

const struct cpu_lapack_routine cpu_gesv = {
    {P_N, P_NRHS, P_A, P_LDA, P_IPIV, P_B, P_LDB, P_INFO}, cpu_describe_driver, .write_recipe = gesv};

const struct cpu_lapack_routine cpu_getri = {
    {P_N, P_A, P_LDA, P_IPIV, P_WORK, P_LWORK, P_INFO}, describe_getri, getri, .suits = has_getrfs_pivots};
