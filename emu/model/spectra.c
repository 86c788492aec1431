// The C model of the eigensolver's actions. It runs the kernels' own code, with every lane's turns in order.
#include "emu/model/actions.h"

#define FOR_EACH_ERRAND(count) for (int64_t errand = 0; errand < (count); errand++)

void sunzi_model_pack_band(const struct pack_band *action) {
    FOR_EACH_ERRAND(strands_of(&action->band)) pack_band_errand(action, errand);
}

void sunzi_model_chase(const struct chase *action) {
    const int parts = 1 + action->is_complex;
    struct chase_desk desk;
    for (int sweep = 0; sweep < action->trail.order - 1; sweep++)
        for (int step = 0; step < steps_of_sweep(parts, action->trail.order, sweep); step++)
            take_step(parts, action, &desk, sweep, step);
}

void sunzi_model_weave(const struct weave *action) {
    struct loom loom = {0};
    for (int swatch = 0; swatch < action->swatches.members; swatch++)
        weave_swatch(parts_of_view(&action->swatches), action, &loom, swatch);
}

void sunzi_model_merging(const struct merging *action) {
    static void (*const passes[MERGING_PASSES])(const struct merging *, int64_t) = {
        tear_errand, sort_errand, deflate_errand, root_errand, weight_errand, normalise_errand};
    FOR_EACH_ERRAND(merging_errands(action)) passes[action->pass](action, errand);
}

void sunzi_model_mixing(const struct mixing *action) {
    FOR_EACH_ERRAND(strands_of(&action->amplitudes)) mixing_errand(action, errand);
}

void sunzi_model_small_product(const struct small_product *action) {
    FOR_EACH_ERRAND(small_product_errands(action)) small_product_errand(action, errand);
}

void sunzi_model_ordering(const struct ordering *action) {
    FOR_EACH_ERRAND(action->count) ordering_errand(action, errand);
}

void sunzi_model_measure(const struct measure *action) {
    FOR_EACH_ERRAND(strands_of(&action->matrix)) measure_errand(action, errand);
}

void sunzi_model_rescale(const struct rescale *action) {
    FOR_EACH_ERRAND(strands_of(&action->to)) rescale_errand(action, errand);
}

void sunzi_model_column_moments(const struct column_moments *action) {
    FOR_EACH_ERRAND(action->matrix.columns) column_moments_errand(action, errand);
}

void sunzi_model_centring(const struct centring *action) { FOR_EACH_ERRAND(1) centring_errand(action, errand); }

void sunzi_model_summary(const struct summary *action) { FOR_EACH_ERRAND(1) summary_errand(action, errand); }

void sunzi_model_probing(const struct probing *action) {
    FOR_EACH_ERRAND(strands_of(&action->probes)) probing_errand(action, errand);
}

void sunzi_model_judging(const struct judging *action) {
    FOR_EACH_ERRAND(action->dots.columns) judging_errand(action, errand);
}

void sunzi_model_turning(const struct turning *action) {
    FOR_EACH_ERRAND(strands_of(&action->square)) turning_errand(action, errand);
}
