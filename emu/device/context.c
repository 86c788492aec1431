#include "emu/device/context.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "emu/device/janitor.h"
#include "emu/device/kernels.h"

enum sunzi_status sunzi_status_of(CUresult result) {
    if (result == CUDA_SUCCESS) return SUNZI_OK;
    return result == CUDA_ERROR_OUT_OF_MEMORY ? SUNZI_NO_MEMORY : SUNZI_DRIVER_ERROR;
}

static struct context *_Atomic contexts;

struct context *sunzi_contexts(void) {
    return contexts;
}

static struct context *known_context(struct context *c, unsigned long long id) {
    while (c && c->id != id) c = c->next;
    return c;
}

bool sunzi_in_primary_context(const struct driver *cu, int ordinal, bool (*work)(struct context *context)) {
    CUcontext primary;
    unsigned long long id;
    unsigned flags;
    int active = 0;
    if (cu->cuDevicePrimaryCtxGetState(ordinal, &flags, &active) || !active) return false;
    if (cu->cuDevicePrimaryCtxRetain(&primary, ordinal)) return false;
    const bool is_current = !cu->cuCtxSetCurrent(primary) && !cu->cuCtxGetId(NULL, &id);
    struct context *context = is_current ? known_context(contexts, id) : NULL;
    const bool result = context && work(context);
    (void)cu->cuCtxSetCurrent(NULL);
    (void)cu->cuDevicePrimaryCtxRelease(ordinal);
    return result;
}

// Loading may need the dynamic loader's lock, for the PTX compiler, and a thread that calls from a library's
// constructor holds that. So a thread waits only so long for another to load, and then loads a copy of its own.
static bool waits_to_load(atomic_flag *loading, unsigned long long id) {
    enum { LONGEST_WAIT_MS = 2000 };
    for (int ms = 0; ms < LONGEST_WAIT_MS && !known_context(contexts, id); ms++) {
        if (!atomic_flag_test_and_set(loading)) return true;
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return false;
}

// A failure is remembered, unless it was for lack of memory. The first record to be listed is the context's. The
// modules of a later one stay loaded, since unloading waits for the card.
static enum sunzi_status add_context(const struct driver *cu, const struct sunzi_device *device,
                                     unsigned long long id) {
    struct context *c = malloc(sizeof *c);
    if (!c) return SUNZI_NO_MEMORY;
    *c = (struct context){.id = id, .cu = cu, .device = device, .ledger_lock = PTHREAD_MUTEX_INITIALIZER};
    const enum sunzi_status status = c->status = sunzi_load_modules(c);
    sunzi_hire_janitor();
    c->next = contexts;
    while (status != SUNZI_NO_MEMORY && !known_context(c->next, id))
        if (atomic_compare_exchange_strong(&contexts, &c->next, c)) return status;
    free(c);
    return status;
}

enum sunzi_status sunzi_context(const struct driver *cu, const struct sunzi_device *device, struct context **found) {
    static atomic_flag loading = ATOMIC_FLAG_INIT;
    unsigned long long id;
    if (cu->cuCtxGetId(NULL, &id)) return SUNZI_DRIVER_ERROR;
    const bool is_loader = waits_to_load(&loading, id);
    const enum sunzi_status status = known_context(contexts, id) ? SUNZI_OK : add_context(cu, device, id);
    if (is_loader) atomic_flag_clear(&loading);
    *found = known_context(contexts, id);
    return *found ? (*found)->status : status;
}

enum sunzi_status sunzi_load_kernels(const struct sunzi_device *device) {
    const struct driver *cu = sunzi_driver();
    CUcontext primary;
    struct context *context;
    if (!cu) return SUNZI_NO_DRIVER;
    CUresult result = cu->cuDevicePrimaryCtxRetain(&primary, device->ordinal);
    if (!result) result = cu->cuCtxSetCurrent(primary);
    return result ? sunzi_status_of(result) : sunzi_context(cu, device, &context);
}

const char *sunzi_load_failure(void) {
    const struct context *c = contexts;
    while (c && c->status == SUNZI_OK && c->self_test.standing != STANDING_FAULTY) c = c->next;
    return c ? c->failure : sunzi_driver_failure();
}
