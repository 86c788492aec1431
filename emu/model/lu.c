// The C model of LU's panel and row swaps. No bit depends on how the rows are shared out.
#include "emu/model/actions.h"

static void swap_entries(const struct sunzi_view *a, int member, int row, int other, int column) {
    const struct value x = read_view(a, member, row, column);
    write_view(a, member, row, column, read_view(a, member, other, column));
    write_view(a, member, other, column, x);
}

void sunzi_model_swap(const struct swap *action) {
    const struct span steps = action->steps;
    for (int member = 0; member < action->rows.members; member++)
        for (int done = 0; done < steps.end - steps.first; done++) {
            const int step = action->backwards ? steps.end - 1 - done : steps.first + done;
            const int partner = partner_of(action, member, step);
            for (int column = 0; column < action->rows.columns; column++)
                if (column < action->skipped.first || column >= action->skipped.end)
                    swap_entries(&action->rows, member, step - action->first_row, partner, column);
        }
}

// The first of the largest.
static int find_pivot(const struct sunzi_view *a, int member, int step) {
    const int parts = parts_of_view(a);
    int best = step;
    for (int row = step + 1; row < a->rows; row++)
        if (pivot_size(parts, read_view(a, member, row, step)) > pivot_size(parts, read_view(a, member, best, step)))
            best = row;
    return best;
}

static void eliminate(const struct sunzi_view *a, int member, int step) {
    const int parts = parts_of_view(a);
    const struct value pivot = read_view(a, member, step, step);
    const enum scaling scaling = scaling_for(pivot_size(parts, pivot));
    const struct value reciprocal = reciprocal_of(parts, pivot);
    for (int row = step + 1; row < a->rows; row++) {
        const struct value l = multiplier_of(parts, read_view(a, member, row, step), scaling, pivot, reciprocal);
        write_view(a, member, row, step, l);
        for (int column = step + 1; column < a->columns; column++) {
            const struct value u = read_view(a, member, step, column);
            write_view(a, member, row, column, subtract_product(parts, read_view(a, member, row, column), l, u));
        }
    }
}

void sunzi_model_lu_panel(const struct lu_panel *action) {
    const struct sunzi_view *a = &action->panel.columns;
    const int first_row = action->panel.first_row;
    for (int member = 0; member < a->members; member++) {
        int32_t failure = failure_so_far(&action->failures, member);
        for (int step = 0; step < panel_steps(&action->panel); step++) {
            const int row = action->pivots.rows ? find_pivot(a, member, step) : step;
            write_pivot(&action->pivots, member, first_row + step, first_row + row);
            for (int column = 0; column < a->columns; column++) swap_entries(a, member, step, row, column);
            if (!failure && is_zero_value(read_view(a, member, step, step))) failure = first_row + step + 1;
            eliminate(a, member, step);
        }
        action->failures.info[member] = failure;
    }
}
