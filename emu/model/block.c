// The C model's actions on a diagonal block, and its copy.
#include "emu/model/job.h"

static void substitute_column(const struct sunzi_product *p, int member, int column) {
    const struct scalars s = read_scalars(p);
    const int parts = 1 + p->is_complex;
    double *a = member_of(&p->a, parts, member);
    for (int i = 0; i < p->m; i++) {
        struct value x = {0, 0};
        if (!s.alpha.is_zero) {
            x = right_side(&s.beta, parts, read_entry(&p->d, parts, member, i, column));
            for (int j = 0; j < i; j++)
                x = subtract_product(parts, x, read_operand(&p->a, parts, a, i, j),
                                     read_entry(&p->d, parts, member, j, column));
            if (p->a.structure != SUNZI_UNIT_TRIANGULAR)
                x = divided(parts, x, make_divisor(parts, read_operand(&p->a, parts, a, i, i)));
        }
        model_write(p, member, i, column, x);
    }
}

void sunzi_model_substitute(const struct sunzi_product *p, struct sunzi_outcome *outcome) {
    model_count(outcome, FP64_TERMS, substitution_terms(p));
    for (int member = 0; member < p->batch; member++)
        for (int column = 0; column < p->n; column++) substitute_column(p, member, column);
}

// An entry of the block, less the terms of the columns that are done.
static struct value reduced_entry(const struct sunzi_product *p, int row, int column) {
    const int parts = 1 + p->is_complex;
    struct value x = read_entry(&p->d, parts, 0, row, column);
    for (int j = 0; j < column; j++)
        x = subtract_product(parts, x, read_entry(&p->d, parts, 0, row, j),
                             conjugated(read_entry(&p->d, parts, 0, column, j)));
    return x;
}

void sunzi_model_factor(const struct action *action, int32_t *info, struct sunzi_outcome *outcome) {
    const struct sunzi_product *p = &action->product;
    model_count(outcome, FP64_TERMS, factor_terms(p));
    for (int column = 0; column < p->m; column++) {
        const double pivot = reduced_entry(p, column, column).re;
        if (!is_positive(pivot)) {
            *info = action->first_row + column + 1;
            return;
        }
        for (int row = column; row < p->m; row++)
            model_write(p, 0, row, column,
                        factor_entry(1 + p->is_complex, reduced_entry(p, row, column), sqrt(pivot), row == column));
    }
}

void sunzi_model_copy(const struct sunzi_product *p) {
    for (int column = 0; column < p->n; column++)
        for (int row = 0; row < p->m; row++)
            model_write(p, 0, row, column, read_entry(&p->c, 1 + p->is_complex, 0, row, column));
}
