#include "policy/decide.h"

// No call of the engine's takes less than this, the time of one launch.
static const double TOO_FEW_SECONDS = 8e-6;
// Even at 0.07 TFLOP/s, under a third of an RTX 4060's FP64 rate, a native call of fewer flops takes less than that.
static const double TOO_FEW_FLOPS = 2e5;
// The many small products of a factorisation are predicted less well than one large one.
static const double LEAST_LAPACK_GAIN = 1.1;
// A spectral routine's time depends on its data, and one that is declined is paid for twice. So it must be predicted to
// gain this much. Under this order, launches and waits for the host are most of its time, and are predicted worst.
static const double LEAST_SPECTRAL_GAIN = 1.15;
enum { LEAST_SPECTRAL_ORDER = 512 };

enum sunzi_reason sunzi_no_gain(const struct sunzi_shape *shape) {
    bool vector = shape->m == 1 || shape->n == 1;
    return vector ? SUNZI_REASON_MEMORY_BOUND : SUNZI_REASON_SLOWER;
}

static bool is_too_little_work(const struct sunzi_shape *shape) {
    return sunzi_flops(shape) < TOO_FEW_FLOPS || (sunzi_is_spectral(shape->routine) && shape->k < LEAST_SPECTRAL_ORDER);
}

bool sunzi_forward_early(const struct sunzi_config *config, const struct sunzi_shape *shape,
                         enum sunzi_reason *reason) {
    const struct sunzi_options *options = &config->options;
    if (config->bad || options->mode == SUNZI_MODE_OFF) {
        *reason = config->bad ? SUNZI_REASON_BAD_CONFIG : SUNZI_REASON_OFF;
        return true;
    }
    if (options->mode == SUNZI_MODE_FORCE || config->file_overrides || sunzi_wants_accuracy(options)) return false;
    *reason = sunzi_no_gain(shape);
    return is_too_little_work(shape);
}

// The engine must move the same bytes as the native call, so it gains nothing where those are the time.
static bool cannot_gain(const struct sunzi_card *card, const struct sunzi_shape *shape) {
    return is_too_little_work(shape) || sunzi_native_time(card, shape) < TOO_FEW_SECONDS ||
           sunzi_is_memory_bound(card, shape);
}

bool sunzi_needs_forecast(const struct sunzi_card *card, const struct sunzi_shape *shape) {
    return card->options.mode == SUNZI_MODE_AUTO && sunzi_card_is_served(card) &&
           !sunzi_wants_accuracy(&card->options) && !cannot_gain(card, shape);
}

bool sunzi_is_too_small(const struct sunzi_card *card, const struct sunzi_shape *shape) {
    return shape->m < card->min_size || shape->n < card->min_size || shape->k < card->min_size;
}

static double least_gain_of(enum sunzi_routine routine) {
    if (sunzi_is_spectral(routine)) return LEAST_SPECTRAL_GAIN;
    return sunzi_is_lapack(routine) ? LEAST_LAPACK_GAIN : 1;
}

// The margin guards against running slower than the program does without Sunzi. A forwarded call can be faster than
// that, since its products are taken, and has only to be beaten.
static double time_to_beat(const struct sunzi_card *card, const struct sunzi_shape *shape) {
    const double with_margin = sunzi_native_time(card, shape) / least_gain_of(shape->routine);
    const double forwarded = sunzi_forwarded_time(card, shape);
    return forwarded < with_margin ? forwarded : with_margin;
}

static enum sunzi_reason choose(const struct sunzi_card *card, const struct sunzi_shape *shape, int moduli,
                                double emulated_seconds) {
    if (card->options.mode == SUNZI_MODE_OFF) return SUNZI_REASON_OFF;
    if (!sunzi_card_is_served(card)) return SUNZI_REASON_NO_KERNEL;
    if (card->options.mode == SUNZI_MODE_FORCE) return SUNZI_REASON_FORCED;

    bool accuracy = sunzi_wants_accuracy(&card->options);
    if (!accuracy && (cannot_gain(card, shape) || emulated_seconds >= time_to_beat(card, shape)))
        return sunzi_no_gain(shape);
    if (sunzi_is_too_small(card, shape)) return SUNZI_REASON_LIMIT;
    if (accuracy) return SUNZI_REASON_PRECISION;
    int most = card->options.moduli ? 0 : card->max_moduli;
    return most && moduli > most ? SUNZI_REASON_LIMIT : SUNZI_REASON_FASTER;
}

bool sunzi_decide(const struct sunzi_card *card, const struct sunzi_shape *shape, int moduli, double emulated_seconds,
                  enum sunzi_reason *reason) {
    *reason = choose(card, shape, moduli, emulated_seconds);
    return *reason == SUNZI_REASON_FASTER || *reason == SUNZI_REASON_FORCED || *reason == SUNZI_REASON_PRECISION;
}
