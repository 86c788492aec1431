#include "cpu/decide.h"

#include <sys/param.h>

#include "cpu/lapack/recipe.h"
#include "shim/common/bridge.h"

// Waking the threads, and one round trip to the card.
static const double PASS_SECONDS = 300e-6;
// A square DGEMM of 368. No such call repays the start of CUDA, however slow the BLAS.
static const double TOO_FEW_FLOPS = 1e8;

static bool takes_small(const struct sunzi_options *options) {
    return options->mode == SUNZI_MODE_FORCE || sunzi_wants_accuracy(options);
}

struct cpu_screen cpu_screen_of(const struct sunzi_config *config) {
    struct cpu_screen screen = {.ban = SUNZI_REASONS, .takes_small = takes_small(&config->options)};
    if (config->options.mode == SUNZI_MODE_OFF) screen.ban = SUNZI_REASON_OFF;
    if (config->bad) screen.ban = SUNZI_REASON_BAD_CONFIG;
    for (int i = 0; i < config->user.count; i++) {
        struct sunzi_options options = config->options;
        sunzi_options_merge(&options, &config->user.sections[i].options);
        screen.takes_small |= takes_small(&options);
    }
    return screen;
}

bool cpu_is_small(const struct sunzi_shape *shape) {
    return cpu_counts_exactly(shape) && sunzi_flops(shape) < TOO_FEW_FLOPS;
}

bool cpu_screens_out(const struct cpu_screen *screen, const struct sunzi_shape *shape, enum sunzi_reason *reason) {
    *reason = screen->ban;
    if (screen->ban != SUNZI_REASONS) return true;
    if (screen->takes_small) return false;
    *reason = sunzi_no_gain(shape);
    return cpu_is_small(shape);
}

double cpu_seconds_at_stake(const struct cpu_rates *rates, const struct sunzi_shape *shape) {
    const double seconds = cpu_seconds_of(rates, shape);
    return sunzi_flops(shape) >= TOO_FEW_FLOPS && seconds > PASS_SECONDS + sunzi_bytes(shape) / rates->link ? seconds
                                                                                                            : 0;
}

// A workspace that the user set covers the matrices too.
struct cpu_order cpu_order_of(const struct sunzi_card *card) {
    struct cpu_order order = {.tuning = sunzi_tuning_of(card)};
    if (!order.tuning.auto_workspace) order.tuning.workspace /= 2;
    order.limits = (struct cpu_limits){order.tuning.workspace, CPU_SHIPMENT_SIDE, CPU_CHUNK_BYTES};
    return order;
}

static double flops_of(const struct cpu_call *call) {
    const struct sunzi_shape shape = cpu_shape_of(call);
    return sunzi_flops(&shape);
}

// The first shipment stands for all. The link and the card overlap but for about one row of shipments.
static struct cpu_forecast predict_pass(const struct cpu_pass *pass, const struct cpu_order *order, double link_rate) {
    const struct cpu_call summand = cpu_shipment_at(pass, 0, 0).summands[0];
    struct sunzi_product product;
    (void)cpu_describe(&summand, &product); // a part of a valid call
    const struct sunzi_request request = cpu_request_of(&summand, &product);
    const struct sunzi_forecast engine = sunzi_predict(&request, &order->tuning);
    const double c_bytes = (double)cpu_shipment_count(pass) * (double)pass->shipment_bytes;
    struct cpu_forecast forecast = {.status = engine.status,
                                    .link = ((double)pass->operand_bytes + (1 + cpu_reads_c(&pass->call)) * c_bytes) /
                                            link_rate,
                                    .card = engine.seconds * flops_of(&pass->call) / flops_of(&summand)};
    forecast.total = PASS_SECONDS + MAX(forecast.link, forecast.card) +
                     MIN(forecast.link, forecast.card) / MAX((double)pass->down, (double)pass->across);
    return forecast;
}

// Nothing overlaps, and the results are copied once more after they have all crossed.
static struct cpu_forecast predict_lapack(const struct cpu_lapack *call, const struct cpu_order *order,
                                          double link_rate) {
    struct cpu_forecast forecast = {.status = SUNZI_NO_MEMORY};
    if (sunzi_bytes(&call->shape) > (double)order->limits.card_bytes) return forecast; // so no size below overflows
    struct cpu_recipe recipe;
    cpu_draft_recipe(&recipe, call);
    if (recipe.vacant - recipe.start > order->limits.card_bytes) return forecast;
    forecast.status = SUNZI_OK;
    for (int i = 0; i < recipe.request_count && forecast.status == SUNZI_OK; i++) {
        const struct sunzi_forecast engine = sunzi_predict(&recipe.requests[i], &order->tuning);
        forecast.status = engine.status;
        forecast.card += engine.seconds;
    }
    const size_t bytes =
        cpu_cargo_bytes(recipe.inputs, recipe.input_count) + 2 * cpu_cargo_bytes(recipe.results, recipe.result_count);
    forecast.link = (double)bytes / link_rate;
    forecast.total = 2 * PASS_SECONDS + forecast.link + forecast.card;
    return forecast;
}

// The first part of each routine stands for the others, so that a million passes take no longer to predict than ten.
// NOLINTNEXTLINE(misc-no-recursion)
static struct cpu_forecast predict(const struct cpu_call *call, const struct cpu_order *order, double link_rate) {
    if (call->lapack) return predict_lapack(call->lapack, order, link_rate);
    struct cpu_pass pass;
    struct cpu_call parts[CPU_MOST_PARTS];
    const int count = cpu_plan(call, &order->limits, &pass, parts);
    if (!count) return predict_pass(&pass, order, link_rate);
    struct cpu_forecast sum = {.status = SUNZI_OK};
    struct cpu_forecast each[CPU_MOST_PARTS];
    for (int i = 0; i < count && sum.status == SUNZI_OK; i++) {
        int like = 0;
        while (parts[like].routine != parts[i].routine) like++;
        if (like == i) each[i] = predict(&parts[i], order, link_rate);
        const double share = flops_of(&parts[i]) / flops_of(&parts[like]);
        sum.status = each[like].status;
        sum.link += share * each[like].link;
        sum.card += share * each[like].card;
        sum.total += share * each[like].total;
    }
    return sum;
}

static void consider_fp64(struct cpu_verdict *verdict, const struct sunzi_card *card, const struct cpu_call *call,
                          double link_rate) {
    struct cpu_order native = verdict->order;
    native.tuning.method = SUNZI_IN_FP64;
    const struct cpu_forecast forecast = predict(call, &native, link_rate);
    const int moduli = sunzi_usual_moduli(call->is_complex, native.tuning.precision, native.tuning.moduli);
    const bool may_emulate = verdict->forecast.status == SUNZI_OK &&
                             (card->options.moduli || !card->max_moduli || moduli <= card->max_moduli);
    if (may_emulate && (forecast.status != SUNZI_OK || forecast.card >= verdict->forecast.card)) return;
    verdict->order = native;
    verdict->forecast = forecast;
}

static enum sunzi_reason judge(struct cpu_verdict *verdict, const struct sunzi_card *card,
                               const struct cpu_rates *rates, const struct cpu_call *call) {
    if (card->options.mode == SUNZI_MODE_OFF) return SUNZI_REASON_OFF;
    if (!sunzi_card_is_served(card)) return SUNZI_REASON_NO_KERNEL;
    const bool forced = card->options.mode == SUNZI_MODE_FORCE;
    const bool accuracy = sunzi_wants_accuracy(&card->options);
    verdict->forecast = predict(call, &verdict->order, rates->link);
    if (!forced && !accuracy) consider_fp64(verdict, card, call, rates->link);
    if (verdict->forecast.status != SUNZI_OK) return sunzi_refusal(verdict->forecast.status);
    if (forced) return SUNZI_REASON_FORCED;

    const struct sunzi_shape shape = cpu_shape_of(call);
    if (!accuracy && (sunzi_flops(&shape) < TOO_FEW_FLOPS || verdict->forecast.total >= verdict->cpu_seconds))
        return sunzi_no_gain(&shape);
    if (sunzi_is_too_small(card, &shape)) return SUNZI_REASON_LIMIT;
    return accuracy ? SUNZI_REASON_PRECISION : SUNZI_REASON_FASTER;
}

struct cpu_verdict cpu_decide(const struct sunzi_card *card, const struct cpu_rates *rates,
                              const struct cpu_call *call) {
    const struct sunzi_shape shape = cpu_shape_of(call);
    struct cpu_verdict verdict = {
        .order = cpu_order_of(card), .forecast.status = SUNZI_NO_KERNEL, .cpu_seconds = cpu_seconds_of(rates, &shape)};
    verdict.reason = judge(&verdict, card, rates, call);
    verdict.offload = verdict.reason == SUNZI_REASON_FASTER || verdict.reason == SUNZI_REASON_FORCED ||
                      verdict.reason == SUNZI_REASON_PRECISION;
    return verdict;
}
