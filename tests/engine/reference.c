#include "tests/engine/reference.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <sys/param.h>

#include "ptx/lapack/lu.h"
#include "tests/engine/problem.h"
#include "tests/engine/testing.h"

enum { MOST_ARGUMENTS = 15, BLOCK_SIZE = 64 };

static void *lapack;

// By its path, since the plain name may lead to a tuned library.
static void *open_first(const char *pattern) {
    glob_t found;
    if (glob(pattern, 0, NULL, &found)) return NULL;
    void *library = dlopen(found.gl_pathv[0], RTLD_NOW);
    globfree(&found);
    return library;
}

void need_lapack(void) {
    enum { SKIPPED_STATUS = 77 };
    open_first("/usr/lib/*/blas/libblas.so.3");
    lapack = open_first("/usr/lib/*/lapack/liblapack.so.3");
    if (lapack) return;
    puts("needs reference LAPACK (liblapack3)");
    exit(SKIPPED_STATUS);
}

// Every argument is a word, and a routine ignores those past its own. They are all 1, for the strings' hidden lengths.
static void call(const char *name, const void *const *arguments, int count) {
    typedef uintptr_t word;
    void (*routine)(word, word, word, word, word, word, word, word, word, word, word, word, word, word, word) = NULL;
    *(void **)&routine = dlsym(lapack, name);
    if (!routine) abort();
    word w[MOST_ARGUMENTS];
    for (int i = 0; i < MOST_ARGUMENTS; i++) w[i] = i < count ? (word)arguments[i] : 1;
    routine(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13], w[14]);
}

// One member, in LAPACK's terms.
struct member {
    int m, n, k, reflectors, lda, work_size;
    void *a, *b, *tau, *work;
    int *pivots;
};

#define CALL(real, complex, ...)                                                                                       \
    call(s->is_complex ? #complex "_" : #real "_", (const void *[]){__VA_ARGS__, &info},                               \
         COUNT(((const void *[]){__VA_ARGS__, &info})))

static int run_member(const struct shape *s, struct member x) {
    const char *triangle = s->upper ? "U" : "L";
    const char *op = !s->transposes ? "N" : s->is_complex ? "C" : "T";
    int info = 0;
    switch (s->operation) {
    case SUNZI_CHOLESKY: CALL(dpotrf, zpotrf, triangle, &x.m, x.a, &x.lda); break;
    case SUNZI_CHOLESKY_SOLVE: CALL(dpotrs, zpotrs, triangle, &x.m, &x.k, x.a, &x.lda, x.b, &x.m); break;
    case SUNZI_CHOLESKY_INVERT: CALL(dpotri, zpotri, triangle, &x.m, x.a, &x.lda); break;
    case SUNZI_TRIANGLE_INVERT: CALL(dtrtri, ztrtri, triangle, s->unit ? "U" : "N", &x.m, x.a, &x.lda); break;
    case SUNZI_LU: CALL(dgetrf, zgetrf, &x.m, &x.n, x.a, &x.lda, x.pivots); break;
    case SUNZI_LU_SOLVE: CALL(dgetrs, zgetrs, op, &x.m, &x.k, x.a, &x.lda, x.pivots, x.b, &x.m); break;
    case SUNZI_LU_INVERT: CALL(dgetri, zgetri, &x.m, x.b, &x.m, x.pivots, x.work, &x.work_size); break;
    case SUNZI_QR: CALL(dgeqrf, zgeqrf, &x.m, &x.n, x.a, &x.lda, x.tau, x.work, &x.work_size); break;
    case SUNZI_FORM_Q: CALL(dorgqr, zungqr, &x.m, &x.n, &x.reflectors, x.a, &x.lda, x.tau, x.work, &x.work_size); break;
    case SUNZI_APPLY_Q:
        CALL(dormqr, zunmqr, "L", op, &x.m, &x.k, &x.reflectors, x.a, &x.lda, x.tau, x.b, &x.m, x.work, &x.work_size);
        break;
    default: fail();
    }
    assert_true(info >= 0);
    return info;
}

static void copy_member(const struct sunzi_view *from, const struct sunzi_view *to, int member, bool conjugates) {
    for (int column = 0; column < to->columns; column++)
        for (int row = 0; row < to->rows; row++) {
            const struct value x = read_view(from, member, row, column);
            write_view(to, member, row, column, conjugates ? conjugated(x) : x);
        }
}

// B goes through a plain copy. LAPACK has only two of the four ops, and the others are their conjugates.
void run_lapack(const struct system *system) {
    const struct shape *s = &system->shape;
    const struct sunzi_system *x = &system->request.system;
    const bool conjugates = s->transposes != s->conjugates;
    const int steps = MIN(s->m, s->n);
    struct member own = {s->m,
                         s->n,
                         s->k,
                         (int)x->tau.rows,
                         (int)x->a.at.column_stride,
                         .work_size = BLOCK_SIZE * (MAX(s->n, s->k) + 2 * BLOCK_SIZE)};
    own.b = calloc(x->b.rows * x->b.columns + 1, sizeof(struct value));
    own.work = calloc(own.work_size, sizeof(struct value));
    own.pivots = calloc(steps, sizeof(int));
    if (!own.b || !own.work || !own.pivots) abort();
    struct sunzi_view b = x->b;
    b.at = (struct sunzi_matrix){own.b, 1, .column_stride = b.rows};
    const struct swap swaps = {x->a, .pivots = x->pivots};
    for (int member = 0; member < s->batch; member++) {
        own.a = entry_at(&x->a, member, 0, 0);
        own.tau = x->tau.rows ? entry_at(&x->tau, member, 0, 0) : NULL;
        for (int i = 0; i < steps; i++) own.pivots[i] = 1 + (x->pivots.rows ? partner_of(&swaps, member, i) : i);
        copy_member(s->operation == SUNZI_LU_INVERT ? &x->a : &x->b, &b, member, conjugates);
        x->info[member] = run_member(s, own);
        copy_member(&b, &x->b, member, conjugates);
        for (int i = 0; i < steps; i++) write_pivot(&x->pivots, member, i, own.pivots[i] - 1);
    }
    free(own.b);
    free(own.work);
    free(own.pivots);
}

struct sunzi_tuning small_card(enum sunzi_method method) {
    struct sunzi_tuning tuning = tuning_by(method);
    tuning.rates.multiprocessors = 3;
    return tuning;
}

struct system run_both(const struct system *ours, enum sunzi_method method) {
    const struct sunzi_tuning tuning = small_card(method);
    const struct system theirs = copy_system(ours, NULL);
    run_lapack(&theirs);
    model_system(ours, &tuning);
    return theirs;
}
