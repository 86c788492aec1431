#include "shim/common/settings.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/arithmetic.h"
#include "shim/common/bridge.h"
#include "shim/common/output.h"

static struct sunzi_config config;
static atomic_bool loaded; // quicker to ask than pthread_once

static void warn(void *context, const char *message) {
    (void)context;
    sunzi_warning("%s", message);
}

// This runs under a lock, so it must never wait for the loader's, which a caller in a constructor holds.
static void load(void) {
    const struct sunzi_arithmetic programs = sunzi_use_plain_arithmetic();
    sunzi_config_load(&config, environ, warn, NULL);
    sunzi_set_arithmetic(programs);
    loaded = true;
}

const struct sunzi_config *sunzi_settings(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!loaded) pthread_once(&once, load);
    return &config;
}

const struct sunzi_card *sunzi_card_of(const struct sunzi_device *device) {
    static _Atomic(struct sunzi_card *) cards[SUNZI_MAX_DEVICES];
    struct sunzi_card *known = cards[device->ordinal], *card = known ? NULL : malloc(sizeof *card);
    if (!card) return known;
    sunzi_card_of_device(card, sunzi_settings(), device);
    if (atomic_compare_exchange_strong(&cards[device->ordinal], &known, card)) return card;
    free(card);
    return known;
}

void sunzi_warn_of_load_failure(void) {
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    const char *failure = sunzi_load_failure();
    if (failure && !atomic_flag_test_and_set(&warned)) sunzi_warning("calls are forwarded, since %s", failure);
}

const struct sunzi_card *sunzi_current_card(void) {
    const struct sunzi_device *device = sunzi_device_current();
    return device ? sunzi_card_of(device) : NULL;
}
