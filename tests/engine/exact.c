#include "tests/engine/exact.h"

#include <complex.h>
#include <math.h>
#include <mpfr.h>
#include <stdlib.h>
#include <string.h>

#include "ptx/math/result.h"

// Errors are measured against the size of a sum's terms, and a sum in so many bits is off by under 2^-200 of that.
enum { EXACT_BITS = 255 };

// Spelled out here, and not by ptx/base/view.h's reader, which is under test.
static double complex value_at(const struct sunzi_product *p, const struct sunzi_matrix *x, int member, int row,
                               int column) {
    const bool is_operand = x == &p->a || x == &p->b;
    const int structure = is_operand ? x->structure : SUNZI_GENERAL;
    if (structure == SUNZI_UNIT_TRIANGULAR && row == column) return 1;
    const bool mirrored = structure && (x->stored == SUNZI_LOWER ? row < column : row > column);
    const double *at = mirrored ? entry(p, x, member, column, row) : entry(p, x, member, row, column);
    const bool conjugate = (is_operand && x->conjugate) != (mirrored && structure == SUNZI_HERMITIAN);
    const bool is_real = !p->is_complex || (structure == SUNZI_HERMITIAN && row == column);
    return __builtin_complex(at[0], is_real ? 0 : conjugate ? -at[1] : at[1]);
}

static bool has_entry(const struct sunzi_matrix *x, int row, int column) {
    return !is_triangular(x) || (x->stored == SUNZI_LOWER ? row >= column : row <= column);
}

static double complex scalar(const struct sunzi_product *p, const struct sunzi_scalar *s) {
    return __builtin_complex(s->value[0], p->is_complex && !s->is_real ? s->value[1] : 0);
}

// A running sum three ways: exact, in plain FP64, and of sizes. Long doubles have the range for the last.
struct sum {
    mpfr_t exact[2];
    double plain[2];
    long double size[2];
    long double squares[2]; // of the row and the column
};

static void clear(struct sum *s) {
    for (int part = 0; part < 2; part++) {
        mpfr_set_zero(s->exact[part], 1);
        s->plain[part] = 0;
        s->size[part] = 0;
        s->squares[part] = 0;
    }
}

static void add_term(struct sum *s, int part, double x, double y) {
    MPFR_DECL_INIT(term, 106);
    MPFR_DECL_INIT(factor, 53);
    s->plain[part] = fma(x, y, s->plain[part]);
    if (x == 0 || y == 0) return; // against NaN or Inf, only the plain sum is looked at
    mpfr_set_d(term, x, MPFR_RNDN);
    mpfr_set_d(factor, y, MPFR_RNDN);
    mpfr_mul(term, term, factor, MPFR_RNDN);
    mpfr_add(s->exact[part], s->exact[part], term, MPFR_RNDN);
    s->size[part] += fabsl((long double)x * y);
}

static long double square_of(double complex x) {
    return (long double)creal(x) * creal(x) + (long double)cimag(x) * cimag(x);
}

static void add_product(struct sum *s, double complex x, double complex y, bool is_complex) {
    s->squares[0] += square_of(x);
    s->squares[1] += square_of(y);
    add_term(s, 0, creal(x), creal(y));
    if (!is_complex) return;
    add_term(s, 0, -cimag(x), cimag(y));
    add_term(s, 1, creal(x), cimag(y));
    add_term(s, 1, cimag(x), creal(y));
}

static void add_scaled(struct sum *s, int part, double factor, const struct sum *x, int x_part) {
    MPFR_DECL_INIT(f, 53);
    if (factor == 0) return;
    mpfr_set_d(f, factor, MPFR_RNDN);
    mpfr_fma(s->exact[part], f, x->exact[x_part], s->exact[part], MPFR_RNDN);
    s->plain[part] = fma(factor, x->plain[x_part], s->plain[part]);
    s->size[part] += fabs(factor) * x->size[x_part];
}

// Adds alpha times entry (i, j) of A B, or its conjugate.
static void add_entry(struct sum *total, struct sum *dot, const struct sunzi_product *p, int member, int i, int j,
                      bool conjugate) {
    const double complex alpha = scalar(p, &p->alpha);
    const double sign = conjugate ? -1 : 1;
    clear(dot);
    for (int l = 0; l < p->k && alpha != 0; l++)
        if (has_entry(&p->a, i, l) && has_entry(&p->b, l, j))
            add_product(dot, value_at(p, &p->a, member, i, l), value_at(p, &p->b, member, l, j), p->is_complex);
    add_scaled(total, 0, creal(alpha), dot, 0);
    add_scaled(total, 0, -cimag(alpha), dot, 1);
    add_scaled(total, 1, sign * creal(alpha), dot, 1);
    add_scaled(total, 1, sign * cimag(alpha), dot, 0);
}

static void reference(const struct problem *problem, int member, int i, int j, struct sum *dot, struct sum *total) {
    const struct sunzi_product *p = &problem->product;
    const double complex beta = scalar(p, &p->beta);
    const bool is_real = p->hermitian && i == j;
    clear(total);
    if (beta != 0) {
        const double complex c = value_at(p, &p->c, member, i, j);
        add_product(total, beta, is_real ? creal(c) : c, p->is_complex);
    }
    add_entry(total, dot, p, member, i, j, false);
    if (problem->operation == SUNZI_RANK_2K) add_entry(total, dot, p, member, j, i, p->hermitian);
    if (p->bias.data) add_product(total, 1, value_at(p, &p->bias, member, i, j), p->is_complex);
    if (!is_real) return;
    mpfr_set_zero(total->exact[1], 1);
    total->plain[1] = 0;
}

// Underflow may cost FP64 itself 2^-1075 a term.
static double error_of(const struct sum *want, const double got[2], const long double size[2], int64_t terms) {
    MPFR_DECL_INIT(difference, 64);
    double units = 0;
    for (int part = 0; part < 2; part++) {
        mpfr_sub_d(difference, want->exact[part], got[part], MPFR_RNDN);
        const long double unit = size[part] * 0x1p-53L + (long double)terms * 0x1p-1074L;
        units = fmax(units, (double)(fabsl(mpfr_get_ld(difference, MPFR_RNDN)) / unit));
    }
    return units;
}

static void count_error(struct errors *e, double units) {
    e->max = fmax(e->max, units);
    e->rms += units * units;
}

static void grade_entry(struct grade *g, const struct sunzi_product *p, const struct sum *want, long double norms,
                        const double got[2]) {
    const bool finite = isfinite(want->plain[0]) && isfinite(want->plain[1]);
    if (!finite || !isfinite(got[0]) || !isfinite(got[1])) {
        const bool same_real = got[0] == want->plain[0] || (isnan(got[0]) && isnan(want->plain[0]));
        g->wrong_class += p->is_complex ? finite || (isfinite(got[0]) && isfinite(got[1])) : !same_real;
        g->nonfinite++;
        return;
    }
    count_error(&g->result, error_of(want, got, want->size, p->k));
    count_error(&g->plain, error_of(want, want->plain, want->size, p->k));
    g->normwise = fmax(g->normwise, error_of(want, got, (long double[]){norms, norms}, p->k));
    g->misrounded += got[0] != mpfr_get_d(want->exact[0], MPFR_RNDN) || got[1] != mpfr_get_d(want->exact[1], MPFR_RNDN);
}

static bool may_write(const struct sunzi_product *p, int i, int j) {
    return p->triangle == SUNZI_FULL || (p->triangle == SUNZI_LOWER ? i >= j : i <= j);
}

int stray_doubles(const struct problem *before, const struct problem *after) {
    const struct sunzi_product *p = &before->product;
    struct problem rest = copy_problem(after); // gets D put back as it was
    for (int member = 0; member < p->batch; member++)
        for (int j = 0; j < p->n; j++)
            for (int i = 0; i < p->m; i++)
                if (may_write(p, i, j))
                    memcpy(entry(p, &rest.product.d, member, i, j), entry(p, &p->d, member, i, j),
                           sizeof(double) << p->is_complex);
    int count = 0;
    for (size_t at = 0; at < rest.doubles; at++)
        count += memcmp(rest.memory + at, before->memory + at, sizeof(double)) != 0;
    free(rest.memory);
    return count;
}

static struct grade grade_entries(const struct problem *problem, const struct sunzi_matrix *result) {
    const struct sunzi_product *p = &problem->product;
    struct grade g = {0};
    struct sum dot;
    struct sum total;
    mpfr_inits2(EXACT_BITS, dot.exact[0], dot.exact[1], total.exact[0], total.exact[1], NULL);
    int count = 0;
    for (int member = 0; member < p->batch; member++)
        for (int j = 0; j < p->n; j++)
            for (int i = 0; i < p->m; i++) {
                if (!may_write(p, i, j)) continue;
                const double complex got = value_at(p, result, member, i, j);
                reference(problem, member, i, j, &dot, &total);
                grade_entry(&g, p, &total, sqrtl(dot.squares[0] * dot.squares[1]), (double[]){creal(got), cimag(got)});
                count++;
            }
    g.result.rms = sqrt(g.result.rms / count);
    g.plain.rms = sqrt(g.plain.rms / count);
    mpfr_clears(dot.exact[0], dot.exact[1], total.exact[0], total.exact[1], NULL);
    return g;
}

struct grade grade(const struct problem *before, const struct problem *after) {
    struct grade g = grade_entries(before, &after->product.d);
    g.stray = stray_doubles(before, after);
    return g;
}

// The residual is itself a product, whose result should be zero.
struct grade grade_residual(const struct problem *before, const struct problem *after) {
    static const double zero[2];
    struct problem residual = {.product = after->product};
    struct sunzi_product *p = &residual.product;
    p->beta = (struct sunzi_scalar){.value = {-p->alpha.value[0], -p->alpha.value[1]}};
    p->alpha = (struct sunzi_scalar){.value = {1}};
    p->c = before->product.d;
    if (before->operation == SUNZI_CHOLESKY) {
        struct sunzi_matrix factor = p->d;
        factor.structure = SUNZI_TRIANGULAR;
        factor.stored = p->triangle;
        struct sunzi_matrix adjoint = transposed_view(factor);
        adjoint.conjugate = true;
        p->a = p->triangle == SUNZI_LOWER ? factor : adjoint;
        p->b = p->triangle == SUNZI_LOWER ? adjoint : factor;
        p->beta = (struct sunzi_scalar){.value = {-1}};
        p->hermitian = true;
    }
    struct grade g = grade_entries(&residual, &(struct sunzi_matrix){.data = zero});
    g.stray = stray_doubles(before, after);
    return g;
}

void substitute_plainly(struct problem *problem) {
    struct sunzi_product p = problem->product;
    if (is_triangular(&p.b)) {
        p.m = problem->product.n;
        p.n = problem->product.m;
        p.a = transposed_view(p.b);
        p.d = transposed_view(p.d);
    }
    const int order = (int)p.m;
    for (int j = 0; j < p.n; j++)
        for (int step = 0; step < order; step++) {
            const int i = p.a.stored == SUNZI_LOWER ? step : order - 1 - step;
            double complex x = scalar(&p, &p.alpha) * value_at(&p, &p.d, 0, i, j);
            for (int done = 0; done < step; done++) {
                const int l = p.a.stored == SUNZI_LOWER ? done : order - 1 - done;
                const double complex a = value_at(&p, &p.a, 0, i, l);
                const double complex b = value_at(&p, &p.d, 0, l, j);
                x -= p.is_complex ? a * b : creal(a) * creal(b);
            }
            const double complex diagonal = value_at(&p, &p.a, 0, i, i);
            x = p.is_complex ? x / diagonal : creal(x) / creal(diagonal);
            memcpy(entry(&p, &p.d, 0, i, j), &x, sizeof(double) << p.is_complex);
        }
}

struct grade grade_model(const struct problem *problem, struct sunzi_tuning tuning, struct sunzi_outcome *outcome) {
    struct problem after = copy_problem(problem);
    *outcome = run_model(&after, &tuning);
    const struct grade g = grade(problem, &after);
    free(after.memory);
    return g;
}
