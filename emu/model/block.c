// The C model of the actions on a diagonal block.
#include "emu/model/actions.h"

static void substitute_column(const struct substitution *action, int member, int column) {
    const struct sunzi_view *t = &action->triangle;
    const struct sunzi_view *b = &action->sides;
    const int parts = parts_of_view(b);
    const bool is_zero = coefficient_of(b->is_complex, &action->alpha).is_zero;
    const struct coefficient scale = coefficient_of(b->is_complex, &action->scale);
    for (int i = 0; i < b->rows; i++) {
        struct value x = {0, 0};
        if (!is_zero) {
            x = right_side(&scale, parts, read_entry(&b->at, parts, member, i, column));
            for (int j = 0; j < i; j++)
                x = subtract_product(parts, x, read_view(t, member, i, j),
                                     read_entry(&b->at, parts, member, j, column));
            if (t->at.structure != SUNZI_UNIT_TRIANGULAR)
                x = divided(parts, x, make_divisor(parts, read_view(t, member, i, i)));
        }
        write_view(b, member, i, column, x);
    }
}

void sunzi_model_substitution(const struct substitution *action) {
    for (int member = 0; member < action->sides.members; member++)
        for (int column = 0; column < action->sides.columns; column++) substitute_column(action, member, column);
}

static void eliminate(const struct sunzi_view *a, int member, int step, double pivot) {
    const int parts = parts_of_view(a);
    for (int column = step + 1; column < a->columns; column++) {
        const struct value x = read_view(a, member, column, step);
        const struct value right =
            conjugated(is_moderate(pivot) ? over_pivot(parts, x, pivot, 1 / pivot) : over_real(parts, x, pivot));
        for (int row = column; row < a->rows; row++)
            write_view(
                a, member, row, column,
                subtract_product(parts, read_view(a, member, row, column), read_view(a, member, row, step), right));
    }
    for (int row = step + 1; row < a->rows; row++)
        write_view(a, member, row, step, over_real(parts, read_view(a, member, row, step), sqrt(pivot)));
    write_view(a, member, step, step, value_of(sqrt(pivot), 0));
}

void sunzi_model_cholesky_block(const struct cholesky_block *action) {
    const struct sunzi_view *a = &action->block;
    for (int member = 0; member < a->members; member++) {
        int32_t failure = failure_so_far(&action->failures, member);
        for (int step = 0; step < a->columns; step++) {
            const double pivot = read_view(a, member, step, step).re;
            failure = failure_after_pivot(&action->failures, failure, step, pivot);
            eliminate(a, member, step, pivot_in_force(pivot, failure));
        }
        action->failures.info[member] = failure;
    }
}
