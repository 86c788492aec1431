// The C model of the actions that check a residual.
#include "emu/model/actions.h"

void sunzi_model_probe_product(const struct probe_product *action) {
    for (int member = 0; member < action->to.members; member++)
        for (int row = 0; row < action->to.rows; row++) {
            struct probe_sum phases[PROBE_PHASES];
            for (int phase = 0; phase < PROBE_PHASES; phase++) phases[phase] = probe_phase(action, member, row, phase);
            write_probe_row(action, member, row, phases);
        }
}

void sunzi_model_judge(const struct judge *action) {
    for (int member = 0; member < action->found.members; member++) {
        uint64_t maxima[MAXIMA] = {0};
        for (int row = 0; row < action->found.rows; row++) judge_row(action, member, row, maxima);
        *action->error = fmax(*action->error, judged_error(action, member, maxima));
    }
}
