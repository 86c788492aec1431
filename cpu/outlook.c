#include "cpu/outlook.h"

#include <sys/param.h>

// A card that is not known is taken for the slowest that Sunzi serves. One that only a section describes may be slower
// than is typical of its kind, so it must win by a margin.
static const char SLOWEST_CARD[] = "T4";
static const double MARGIN = 1.5;

void cpu_outlook_init(struct cpu_outlook *outlook, const struct sunzi_config *config, const struct cpu_host *host) {
    *outlook = (struct cpu_outlook){.config = config, .host = host, .models = host->bus.models};
    (void)sunzi_card_named(&outlook->slowest, config, SLOWEST_CARD);
    for (int i = 0; i < outlook->models; i++)
        if (!sunzi_card_named(&outlook->cards[i], config, host->bus.names[i])) outlook->models = 0;
}

double cpu_most_at_stake(const struct cpu_outlook *outlook, int blas_threads, const struct sunzi_shape *shape) {
    const struct sunzi_policy *user = &outlook->config->user;
    double most = 0;
    for (int i = 0; i <= user->count; i++) {
        const struct cpu_rates rates =
            cpu_rates_of(i < user->count ? &user->sections[i] : NULL, outlook->host, blas_threads);
        const double seconds = cpu_seconds_at_stake(&rates, shape);
        most = MAX(most, seconds);
    }
    return most;
}

static enum sunzi_reason objection_on(const struct sunzi_card *card, const struct cpu_outlook *outlook,
                                      int blas_threads, const struct cpu_call *call, double margin) {
    const struct cpu_rates rates = cpu_rates_of(card->user, outlook->host, blas_threads);
    const struct cpu_verdict verdict = cpu_decide(card, &rates, call);
    if (verdict.reason == SUNZI_REASON_FASTER && verdict.cpu_seconds < margin * verdict.forecast.total)
        return SUNZI_REASON_SLOWER;
    return verdict.offload ? SUNZI_REASONS : verdict.reason;
}

// The user's sections are the best sign of what the machine has. A call that lasts longer than the start of CUDA is
// worth a look at the real card.
static enum sunzi_reason guess(const struct cpu_outlook *outlook, int blas_threads, const struct cpu_call *call) {
    const struct sunzi_config *config = outlook->config;
    const struct sunzi_shape shape = cpu_shape_of(call);
    const bool is_wanted = config->options.mode == SUNZI_MODE_FORCE || sunzi_wants_accuracy(&config->options);
    if (is_wanted || cpu_most_at_stake(outlook, blas_threads, &shape) > CPU_START_SECONDS) return SUNZI_REASONS;
    if (!config->user.count) return objection_on(&outlook->slowest, outlook, blas_threads, call, 1);
    struct sunzi_card card;
    enum sunzi_reason reason = SUNZI_REASON_SLOWER;
    for (int i = 0; i < config->user.count && reason != SUNZI_REASONS; i++) {
        const struct sunzi_section *section = &config->user.sections[i];
        sunzi_card_resolve(&card, config, &(struct sunzi_hardware){.name = section->name, .sm = (int)section->sm});
        reason = objection_on(&card, outlook, blas_threads, call, MARGIN);
    }
    return reason;
}

enum sunzi_reason cpu_foresee(const struct cpu_outlook *outlook, int blas_threads, const struct cpu_call *call) {
    if (!outlook->models) return guess(outlook, blas_threads, call);
    enum sunzi_reason reason = SUNZI_REASON_SLOWER;
    for (int i = 0; i < outlook->models && reason != SUNZI_REASONS; i++)
        reason = objection_on(&outlook->cards[i], outlook, blas_threads, call, 1);
    return reason;
}
