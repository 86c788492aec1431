// The C model of QR's panel. It adds in the kernel's order: a share's rows by phases, and the shares by lanes.
#include "emu/model/actions.h"

// Of the entries under the diagonal of column `step`, with those of `column`.
static struct dots share_dots(const struct panel *p, int member, int share, int step, int column) {
    const struct sunzi_view *a = &p->columns;
    const int parts = parts_of_view(a);
    const struct span rows =
        common_span(span_of(share * p->share_rows, (share + 1) * p->share_rows), span_of(step, (int)a->rows));
    int level = ALL_ZERO;
    for (int row = max_int(rows.first, step + 1); row < rows.end; row++)
        level = max_int(level, level_of(read_view(a, member, row, step)));
    struct value squares[PHASES_OF_ROWS] = {0};
    struct value crosses[PHASES_OF_ROWS] = {0};
    for (int row = rows.first; row < rows.end; row++) {
        const int phase = row % PHASES_OF_ROWS;
        const struct value x = row == step ? value_of(0, 0) : scaled_to(parts, read_view(a, member, row, step), level);
        squares[phase] = add_dot_term(parts, squares[phase], x, x);
        crosses[phase] = add_dot_term(parts, crosses[phase], x, read_view(a, member, row, column));
    }
    for (int gap = 1; gap < PHASES_OF_ROWS; gap *= 2)
        for (int phase = 0; phase < PHASES_OF_ROWS; phase += 2 * gap) {
            squares[phase] = sum_of(parts, squares[phase], squares[phase + gap]);
            crosses[phase] = sum_of(parts, crosses[phase], crosses[phase + gap]);
        }
    return (struct dots){squares[0].re, crosses[0], level};
}

static struct dots dots_of_shares(const struct panel *p, int member, struct span shares, int step, int column) {
    const int parts = parts_of_view(&p->columns);
    struct dots each[SHARES_AT_ONCE];
    int level = ALL_ZERO;
    for (int i = 0; i < shares.end - shares.first; i++) {
        each[i] = share_dots(p, member, shares.first + i, step, column);
        level = max_int(level, each[i].level);
    }
    struct dots lanes[WARP_SIZE];
    for (int lane = 0; lane < WARP_SIZE; lane++) {
        lanes[lane] = no_dots(level);
        for (int i = lane; i < shares.end - shares.first; i += WARP_SIZE)
            lanes[lane] = add_lower_dots(parts, lanes[lane], each[i]);
    }
    for (int gap = 1; gap < WARP_SIZE; gap *= 2)
        for (int lane = 0; lane < WARP_SIZE; lane += 2 * gap)
            lanes[lane] = add_lower_dots(parts, lanes[lane], lanes[lane + gap]);
    return lanes[0];
}

static struct reflector reflector_for(const struct panel *p, int member, int step, int column) {
    const struct sunzi_view *a = &p->columns;
    const int parts = parts_of_view(a);
    struct dots all = no_dots(ALL_ZERO);
    for (int first = 0; first < p->shares; first += SHARES_AT_ONCE) {
        const struct dots some =
            dots_of_shares(p, member, span_of(first, min_int(first + SHARES_AT_ONCE, p->shares)), step, column);
        all = first ? merge_dots(parts, all, some) : some;
    }
    return reflector_of(parts, read_view(a, member, step, step), read_view(a, member, step, column), all);
}

static void reflect(const struct qr_panel *action, int member, int step) {
    const struct sunzi_view *a = &action->panel.columns;
    const int parts = parts_of_view(a);
    const struct reflector h = reflector_for(&action->panel, member, step, step);
    for (int column = step + 1; column < a->columns; column++) {
        const struct value weight = reflector_for(&action->panel, member, step, column).weight;
        write_view(a, member, step, column, sum_of(parts, read_view(a, member, step, column), negated(weight)));
        for (int row = step + 1; row < a->rows; row++) {
            const struct value v = reflector_entry(parts, read_view(a, member, row, step), h.scale, h.level);
            write_view(a, member, row, column, subtract_product(parts, read_view(a, member, row, column), v, weight));
        }
    }
    for (int row = step + 1; row < a->rows; row++)
        write_view(a, member, row, step, reflector_entry(parts, read_view(a, member, row, step), h.scale, h.level));
    write_view(a, member, step, step, value_of(h.beta, 0));
    write_view(&action->tau, member, step, 0, h.tau);
}

void sunzi_model_qr_panel(const struct qr_panel *action) {
    for (int member = 0; member < action->panel.columns.members; member++)
        for (int step = 0; step < panel_steps(&action->panel); step++) reflect(action, member, step);
}
