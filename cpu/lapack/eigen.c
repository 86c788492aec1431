// The Hermitian eigenproblems. LAPACK's drivers differ in their methods and their work arrays, and the card has one
// method for all. Where they leave A destroyed, it stays as it was.
#include "cpu/lapack/routines.h"

static bool wants_vectors(const struct cpu_lapack *call) { return call->job == 'V'; }

static struct sunzi_range range_of(const struct cpu_lapack *call) {
    if (call->range == 'V') return (struct sunzi_range){SUNZI_BY_VALUE, .above = call->above, .up_to = call->up_to};
    if (call->range != 'I') return (struct sunzi_range){.kind = SUNZI_ALL_VALUES};
    return (struct sunzi_range){SUNZI_BY_INDEX, .first = call->lowest - 1, .count = call->highest - call->lowest + 1};
}

static int64_t most_values(const struct cpu_lapack *call) {
    return call->range == 'I' ? range_of(call).count : call->n;
}

static bool has_valid_range(const struct cpu_lapack *call) {
    if (call->range == 'V') return !call->n || call->above < call->up_to;
    if (call->range != 'I') return !call->range || call->range == 'A';
    return call->lowest >= 1 && call->lowest <= MAX(call->n, 1) && call->highest >= MIN(call->n, call->lowest) &&
           call->highest <= call->n;
}

// The routines with a range have their vectors in Z.
static bool has_valid_z(const struct cpu_lapack *call) {
    if (!call->range) return true;
    return wants_vectors(call) ? cpu_holds(call, call->z, call->n, most_values(call)) && call->z.data
                               : cpu_holds(call, call->z, 1, 1);
}

static bool has_valid_pencil(const struct cpu_lapack *call) {
    return call->pencil >= SUNZI_AX_IS_LBX && call->pencil <= SUNZI_BAX_IS_LX &&
           cpu_holds(call, call->b, call->n, call->n);
}

static bool describe(struct cpu_lapack *call, double work, double real_work, double integer_work) {
    call->work[CPU_WORK].least = work;
    call->work[CPU_RWORK].least = real_work;
    call->work[CPU_IWORK].least = integer_work;
    if (!cpu_describe_square(call) || !cpu_is_among(call->job, "NV") || !has_valid_range(call)) return false;
    call->shape.vectors = wants_vectors(call) ? most_values(call) : 0;
    return has_valid_z(call) && (!sunzi_is_pencil(call->shape.routine) || has_valid_pencil(call));
}

// The lengths of work are those of LAPACK's manual.
static bool describe_by_qr(struct cpu_lapack *call) {
    const double n = (double)call->n;
    return describe(call, (call->shape.is_complex ? 2 : 3) * n - 1, 0, 0);
}

static bool describe_by_bisection(struct cpu_lapack *call) {
    return describe(call, (call->shape.is_complex ? 2 : 8) * (double)call->n, 0, 0);
}

static bool describe_by_representations(struct cpu_lapack *call) {
    const double n = (double)call->n;
    return describe(call, (call->shape.is_complex ? 2 : 26) * n, 24 * n, 10 * n);
}

static bool describe_by_conquest(struct cpu_lapack *call) {
    const double n = (double)call->n;
    if (!wants_vectors(call)) return describe(call, (call->shape.is_complex ? 1 : 2) * n + 1, n, 1);
    const double work = call->shape.is_complex ? 2 * n + n * n : 1 + 6 * n + 2 * n * n;
    return describe(call, work, 1 + 5 * n + 2 * n * n, 3 + 5 * n);
}

static bool describe_sygst(struct cpu_lapack *call) { return cpu_describe_square(call) && has_valid_pencil(call); }

static void solve(struct cpu_recipe *recipe) {
    const struct cpu_lapack *call = recipe->call;
    const bool is_pencil = sunzi_is_pencil(call->shape.routine);
    struct sunzi_system system = {.a = cpu_send_triangle(recipe, call->a, SUNZI_HERMITIAN),
                                  .range = range_of(call),
                                  .wants_vectors = wants_vectors(call)};
    system.values = cpu_make_values(recipe, call->n);
    if (is_pencil) {
        system.b = cpu_send_triangle(recipe, call->b, SUNZI_HERMITIAN);
        system.pencil = (enum sunzi_pencil)call->pencil;
        cpu_fetch(recipe, system.b, call->b);
    }
    cpu_ask(recipe, is_pencil ? SUNZI_EIGEN_PENCIL : SUNZI_EIGEN, system);
    const struct interval most = interval(0, most_values(call));
    const bool is_counted = call->range == 'V';
    cpu_fetch_numbers(recipe, some_rows(system.values, most), call->values)->is_counted = is_counted;
    if (!wants_vectors(call)) return;
    cpu_fetch(recipe, some_columns(general(system.a), most), call->range ? call->z : call->a)->is_counted = is_counted;
}

static void sygst(struct cpu_recipe *recipe) {
    const struct cpu_lapack *call = recipe->call;
    const struct sunzi_view a = cpu_send_triangle(recipe, call->a, SUNZI_HERMITIAN);
    const struct sunzi_view b = cpu_send_triangle(recipe, call->b, SUNZI_TRIANGULAR);
    cpu_ask(recipe, SUNZI_REDUCE_PENCIL, (struct sunzi_system){a, b, .pencil = (enum sunzi_pencil)call->pencil});
    cpu_fetch(recipe, a, call->a);
}

// Any entry of a vector may be nonzero. LAPACK gives supports only when all vectors are asked for, and otherwise SciPy
// passes no room for them.
static void conclude(const struct cpu_lapack *call, int64_t count) {
    cpu_set_integer(call, call->count, 0, count);
    const bool has_supports = call->support && call->range != 'V' && count == call->n;
    for (int64_t i = 0; i < count && wants_vectors(call); i++) {
        if (call->failures) cpu_set_integer(call, call->failures, i, 0);
        if (has_supports) cpu_set_integer(call, call->support, 2 * i, 1);
        if (has_supports) cpu_set_integer(call, call->support, 2 * i + 1, call->n);
    }
}

#define MATRIX P_UPLO, P_N, P_A, P_LDA
#define PENCIL MATRIX, P_B, P_LDB
#define IN_RANGE P_VL, P_VU, P_IL, P_IU, P_ABSTOL, P_COUNT, P_W, P_Z, P_LDZ
#define ALL_WORK P_WORK, P_LWORK, P_RWORK, P_LRWORK, P_IWORK, P_LIWORK

const struct cpu_lapack_routine cpu_syev = {
    {P_JOB, MATRIX, P_W, P_WORK, P_LWORK, P_RWORK, P_INFO}, describe_by_qr, .write_recipe = solve};

const struct cpu_lapack_routine cpu_syevd = {
    {P_JOB, MATRIX, P_W, ALL_WORK, P_INFO}, describe_by_conquest, .write_recipe = solve};

const struct cpu_lapack_routine cpu_syevr = {{P_JOB, P_RANGE, MATRIX, IN_RANGE, P_ISUPPZ, ALL_WORK, P_INFO},
                                             describe_by_representations,
                                             solve,
                                             .conclude = conclude};

const struct cpu_lapack_routine cpu_syevx = {
    {P_JOB, P_RANGE, MATRIX, IN_RANGE, P_WORK, P_LWORK, P_RWORK, P_IWORK, P_IFAIL, P_INFO},
    describe_by_bisection,
    solve,
    .conclude = conclude};

const struct cpu_lapack_routine cpu_sygst = {{P_ITYPE, PENCIL, P_INFO}, describe_sygst, .write_recipe = sygst};

const struct cpu_lapack_routine cpu_sygv = {
    {P_ITYPE, P_JOB, PENCIL, P_W, P_WORK, P_LWORK, P_RWORK, P_INFO}, describe_by_qr, .write_recipe = solve};

const struct cpu_lapack_routine cpu_sygvd = {
    {P_ITYPE, P_JOB, PENCIL, P_W, ALL_WORK, P_INFO}, describe_by_conquest, .write_recipe = solve};

const struct cpu_lapack_routine cpu_sygvx = {
    {P_ITYPE, P_JOB, P_RANGE, PENCIL, IN_RANGE, P_WORK, P_LWORK, P_RWORK, P_IWORK, P_IFAIL, P_INFO},
    describe_by_bisection,
    solve,
    .conclude = conclude};
