// The C model of the actions that do little but move entries.
#include "emu/model/actions.h"

#define FOR_EACH_ENTRY(view)                                                                                           \
    for (int member = 0; member < (view).members; member++)                                                            \
        for (int column = 0; column < (view).columns; column++)                                                        \
            for (int row = 0; row < (view).rows; row++)

void sunzi_model_copy(const struct copy *action) { FOR_EACH_ENTRY(action->to) copy_entry(action, member, row, column); }

void sunzi_model_spoil(const struct spoil *action) {
    FOR_EACH_ENTRY(action->factor) spoil_entry(action, member, row, column);
}

void sunzi_model_identity(const struct identity *action) {
    FOR_EACH_ENTRY(action->to) identity_entry(action, member, row, column);
}

void sunzi_model_invert_tau(const struct invert_tau *action) {
    FOR_EACH_ENTRY(action->tau) invert_tau_entry(action, member, row, column);
}

void sunzi_model_find_zero(const struct find_zero *action) {
    for (int member = 0; member < action->triangle.members; member++) {
        action->info[member] = 0;
        for (int row = (int)action->triangle.rows - 1; row >= 0; row--)
            if (is_zero_value(read_view(&action->triangle, member, row, row))) action->info[member] = row + 1;
    }
}

void sunzi_model_cushioning(const struct cushioning *action) {
    enum { SIDE = SUNZI_CUSHIONED_SIDE };
    FOR_EACH_ENTRY(action->cushions) {
        const struct sunzi_view *x = &action->triangle;
        double *start = member_of(&x->at, parts_of_view(x), member);
        int least = GREATEST_WORD;
        for (int i = 0; i < SIDE * SIDE && column <= row; i++)
            least = min_int(least, (int)cushion_word(x, start, row * SIDE + i % SIDE, column * SIDE + i / SIDE));
        write_cushion(action, member, row, column, (uint32_t)least);
    }
}

void sunzi_model_clear(const struct clear *action) {
    memset(action->words, 0, (size_t)action->count * sizeof *action->words);
}
