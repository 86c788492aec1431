// The C model of the actions that only move entries.
#include "emu/model/actions.h"

#define FOR_EACH_ENTRY(view)                                                                                           \
    for (int member = 0; member < (view).members; member++)                                                            \
        for (int column = 0; column < (view).columns; column++)                                                        \
            for (int row = 0; row < (view).rows; row++)

void sunzi_model_copy(const struct copy *action) { FOR_EACH_ENTRY(action->to) copy_entry(action, member, row, column); }

void sunzi_model_spoil(const struct spoil *action) {
    FOR_EACH_ENTRY(action->factor) spoil_entry(action, member, row, column);
}
