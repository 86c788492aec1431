// The routines on a Cholesky factor, or on any other triangle.
#include "cpu/lapack/routines.h"

static struct sunzi_view factor(struct cpu_recipe *recipe) {
    const struct sunzi_view a = cpu_send_triangle(recipe, recipe->call->a, SUNZI_HERMITIAN);
    cpu_ask(recipe, SUNZI_CHOLESKY, (struct sunzi_system){a, .info = recipe->info});
    cpu_fetch(recipe, a, recipe->call->a);
    return with_structure(a, SUNZI_TRIANGULAR, a.at.stored);
}

static struct sunzi_view send_triangular(struct cpu_recipe *recipe) {
    const struct cpu_lapack *call = recipe->call;
    return cpu_send_triangle(recipe, call->a, call->diagonal == 'U' ? SUNZI_UNIT_TRIANGULAR : SUNZI_TRIANGULAR);
}

static void solve(struct cpu_recipe *recipe, struct sunzi_view a) {
    const struct cpu_lapack *call = recipe->call;
    const struct sunzi_view b = cpu_send(recipe, call->b, call->n, call->right_sides);
    cpu_ask(recipe, SUNZI_CHOLESKY_SOLVE, (struct sunzi_system){.a = a, .b = b});
    cpu_fetch(recipe, b, call->b);
}

static void invert(struct cpu_recipe *recipe, enum sunzi_operation operation) {
    const struct sunzi_view a = send_triangular(recipe);
    cpu_ask(recipe, operation, (struct sunzi_system){a, .info = recipe->info});
    cpu_fetch(recipe, a, recipe->call->a);
}

static void potrf(struct cpu_recipe *recipe) { factor(recipe); }
static void potrs(struct cpu_recipe *recipe) { solve(recipe, send_triangular(recipe)); }
static void posv(struct cpu_recipe *recipe) { solve(recipe, factor(recipe)); }
static void potri(struct cpu_recipe *recipe) { invert(recipe, SUNZI_CHOLESKY_INVERT); }
static void trtri(struct cpu_recipe *recipe) { invert(recipe, SUNZI_TRIANGLE_INVERT); }

static void trtrs(struct cpu_recipe *recipe) {
    const struct cpu_lapack *call = recipe->call;
    struct sunzi_view t = send_triangular(recipe);
    const struct sunzi_view b = cpu_send(recipe, call->b, call->n, call->right_sides);
    if (call->op != 'N') t = call->op == 'C' ? adjoint(t) : transposed(t);
    cpu_ask_to_solve(recipe, t, b);
    cpu_fetch(recipe, b, call->b);
}

static bool is_regular(const struct cpu_lapack *call) {
    const struct cpu_block a = {call->a, call->n, call->n, sizeof(double) << call->shape.is_complex, SUNZI_FULL};
    return call->diagonal == 'U' || !cpu_has_zero_on_diagonal(&a);
}

const struct cpu_lapack_routine cpu_potrf = {
    {P_UPLO, P_N, P_A, P_LDA, P_INFO}, cpu_describe_square, .write_recipe = potrf};

const struct cpu_lapack_routine cpu_potrs = {
    {P_UPLO, P_N, P_NRHS, P_A, P_LDA, P_B, P_LDB, P_INFO}, cpu_describe_solve, potrs, .suits = is_regular};

const struct cpu_lapack_routine cpu_posv = {
    {P_UPLO, P_N, P_NRHS, P_A, P_LDA, P_B, P_LDB, P_INFO}, cpu_describe_driver, .write_recipe = posv};

const struct cpu_lapack_routine cpu_potri = {
    {P_UPLO, P_N, P_A, P_LDA, P_INFO}, cpu_describe_square, potri, .suits = is_regular};

const struct cpu_lapack_routine cpu_trtri = {
    {P_UPLO, P_DIAG, P_N, P_A, P_LDA, P_INFO}, cpu_describe_square, trtri, .suits = is_regular};

const struct cpu_lapack_routine cpu_trtrs = {{P_UPLO, P_TRANS, P_DIAG, P_N, P_NRHS, P_A, P_LDA, P_B, P_LDB, P_INFO},
                                             cpu_describe_solve,
                                             trtrs,
                                             .suits = is_regular};
