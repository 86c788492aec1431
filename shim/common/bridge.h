// Between the policy and the engine, neither of which includes the other. The `sunzi` command shares these, so that it
// explains and measures what the library would do.
#ifndef SUNZI_SHIM_COMMON_BRIDGE_H
#define SUNZI_SHIM_COMMON_BRIDGE_H

#include "emu/engine.h"
#include "policy/decide.h"

static inline void sunzi_card_of_device(struct sunzi_card *card, const struct sunzi_config *settings,
                                        const struct sunzi_device *device) {
    struct sunzi_hardware hardware = {.name = device->name,
                                      .sm = device->sm,
                                      .multiprocessors = device->multiprocessors,
                                      .clock_khz = device->clock_khz,
                                      .memory_clock_khz = device->memory_clock_khz,
                                      .memory_bus_bits = device->memory_bus_bits,
                                      .fp32_per_fp64 = device->fp32_per_fp64,
                                      .memory = device->memory};
    sunzi_card_resolve(card, settings, &hardware);
}

// The fields that vary from call to call are left 0.
static inline struct sunzi_tuning sunzi_tuning_of(const struct sunzi_card *card) {
    struct sunzi_tuning tuning = {
        .precision = (int)card->options.precision,
        .moduli = (int)card->options.moduli,
        .max_moduli = card->max_moduli,
        .norm_bound = card->options.bound == SUNZI_BOUND_NORM,
        .rates = {card->sm, card->multiprocessors, card->fp64_rate, card->int8_rate, card->bandwidth},
        .workspace = card->workspace,
        .auto_workspace = !card->options.workspace,
        .mma_only = card->options.kernel == SUNZI_KERNEL_MMA,
        .needs_self_test = true};
    tuning.break_even = sunzi_break_even(sunzi_int8_rate(&tuning), card->fp64_rate,
                                         sunzi_usual_moduli(false, tuning.precision, tuning.moduli));
    return tuning;
}

// The reason for any status but SUNZI_OK.
static inline enum sunzi_reason sunzi_refusal(enum sunzi_status status) {
    switch (status) {
    case SUNZI_NO_DRIVER: return SUNZI_REASON_NO_DRIVER;
    case SUNZI_NO_KERNEL: return SUNZI_REASON_NO_KERNEL;
    case SUNZI_CAPTURE: return SUNZI_REASON_CAPTURE;
    case SUNZI_NO_MEMORY: return SUNZI_REASON_NO_MEMORY;
    case SUNZI_TOO_LARGE: return SUNZI_REASON_TOO_LARGE;
    case SUNZI_DECLINED: return SUNZI_REASON_CHECK_FAILED;
    case SUNZI_WRONG_KERNELS: return SUNZI_REASON_SELF_TEST;
    case SUNZI_UNTESTED: return SUNZI_REASON_UNTESTED;
    default: return SUNZI_REASON_DRIVER_ERROR;
    }
}

// The reason for SUNZI_DECLINED, where the findings are at hand.
static inline enum sunzi_reason sunzi_reason_of_verdict(enum sunzi_verdict verdict) {
    if (verdict == SUNZI_NOT_FINITE) return SUNZI_REASON_NOT_FINITE;
    return verdict == SUNZI_NOT_DEFINITE ? SUNZI_REASON_NOT_DEFINITE : SUNZI_REASON_CHECK_FAILED;
}

// Whether to emulate a call that sunzi_forward_early let through. A call that is taken for its speed gets the time that
// it must beat, in `tuning`.
static inline bool sunzi_choose(const struct sunzi_card *card, const struct sunzi_shape *shape,
                                const struct sunzi_request *request, struct sunzi_tuning *tuning,
                                enum sunzi_reason *reason) {
    struct sunzi_forecast forecast = {.status = SUNZI_OK};
    if (sunzi_needs_forecast(card, shape)) forecast = sunzi_predict(request, tuning);
    if (forecast.status != SUNZI_OK) {
        *reason = sunzi_refusal(forecast.status);
        return false;
    }
    int moduli = sunzi_usual_moduli(shape->is_complex, tuning->precision, tuning->moduli);
    bool emulate = sunzi_decide(card, shape, moduli, forecast.seconds, reason);
    if (*reason == SUNZI_REASON_FASTER) tuning->native_seconds = sunzi_forwarded_time(card, shape);
    return emulate;
}

#endif
