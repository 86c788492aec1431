// The C model of the SVD's actions. It runs the kernels' own code, with every lane's turns in order.
#include "emu/model/actions.h"

void sunzi_model_column_norms(const struct column_norms *action) {
    for (int64_t errand = 0; errand < action->matrix.columns; errand++) column_norms_errand(action, errand);
}

void sunzi_model_sizing(const struct sizing *action) {
    for (int64_t errand = 0; errand <= COUNTED_OCTAVES; errand++) sizing_errand(action, errand);
}

void sunzi_model_blending(const struct blending *action) {
    for (int64_t errand = 0; errand < strands_of(&action->to); errand++) blending_errand(action, errand);
}

void sunzi_model_twisting(const struct twisting *action) {
    for (int64_t errand = 0; errand < strands_of(&action->middle); errand++) twisting_errand(action, errand);
}

void sunzi_model_arranging(const struct arranging *action) {
    for (int64_t errand = 0; errand < action->from.columns; errand++) arranging_errand(action, errand);
}
