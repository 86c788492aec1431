// The owner of a direct call's workspace on a card without memory pools, as some vGPUs are: plain allocations, each of
// which passes from call to call. Freeing one waits for the card, so only the janitor does that.
#include <stdlib.h>

#include "emu/device/janitor.h"
#include "emu/device/workspace.h"

struct allocation {
    struct allocation *next;
    CUdeviceptr base; // 0 while it is only offered
    size_t bytes;
    unsigned long long stream; // of the last call, which has finished once the event has happened
    CUevent event;
    bool is_leased;
    int idle_ticks;
};

static bool has_finished(const struct driver *cu, const struct allocation *a) {
    return !a->is_leased && cu->cuEventQuery(a->event) == CUDA_SUCCESS;
}

// The smallest that has `wanted` bytes, or else the largest.
static bool suits_better(const struct allocation *a, const struct allocation *best, size_t wanted) {
    return !best || (best->bytes < wanted ? a->bytes > best->bytes : a->bytes >= wanted && a->bytes < best->bytes);
}

static struct allocation *add_allocation(struct context *context, size_t bytes) {
    struct allocation *a = calloc(1, sizeof *a);
    if (!a || context->cu->cuEventCreate(&a->event, CU_EVENT_DISABLE_TIMING)) {
        free(a);
        return NULL;
    }
    a->bytes = bytes;
    a->next = context->allocations;
    context->allocations = a;
    return a;
}

static struct allocation *find_allocation(const struct lease *lease, unsigned long long stream, size_t wanted) {
    struct context *context = lease->context;
    const size_t least = lease->least;
    struct allocation *best = NULL;
    size_t held = 0;
    for (struct allocation *a = context->allocations; a; a = a->next) {
        const bool is_usable = (!a->is_leased && a->stream == stream) || has_finished(context->cu, a);
        if (is_usable && a->base && a->bytes >= least && suits_better(a, best, wanted)) best = a;
        held += a->bytes;
    }
    size_t available;
    size_t total;
    if ((best && best->bytes >= wanted) || context->cu->cuMemGetInfo(&available, &total)) return best;
    const size_t limit = MIN(sunzi_direct_limit(lease->tuning->workspace), available + held);
    const size_t room = sunzi_less(MIN(limit, sunzi_spare_bytes(lease, available + held)), held);
    const size_t bytes = sunzi_between(sunzi_lone_share(room), least, wanted);
    const bool is_worthwhile = held + bytes <= limit && (!best || bytes > best->bytes);
    return is_worthwhile ? add_allocation(context, bytes) : best;
}

static enum sunzi_status offer(struct lease *lease, size_t wanted) {
    struct context *context = lease->context;
    unsigned long long stream;
    if (context->cu->cuStreamGetId(lease->stream, &stream)) return SUNZI_DRIVER_ERROR;
    pthread_mutex_lock(&context->ledger_lock);
    struct allocation *a = find_allocation(lease, stream, wanted);
    if (a) {
        a->is_leased = true;
        a->stream = stream;
        lease->bytes = MIN(a->bytes, wanted);
        lease->record = a;
    }
    pthread_mutex_unlock(&context->ledger_lock);
    return a ? SUNZI_OK : SUNZI_NO_MEMORY;
}

static enum sunzi_status take(struct lease *lease) {
    const struct allocation *a = lease->record;
    CUdeviceptr base = a->base;
    const CUresult result = base ? CUDA_SUCCESS : lease->context->cu->cuMemAlloc(&base, a->bytes);
    if (!result) lease->base = base;
    return sunzi_status_of(result);
}

static struct allocation *unlist_an_idle_one(struct context *context) {
    pthread_mutex_lock(&context->ledger_lock);
    struct allocation **link = &context->allocations;
    while (*link && ((*link)->idle_ticks < JANITOR_IDLE_TICKS || !has_finished(context->cu, *link)))
        link = &(*link)->next;
    struct allocation *idle = *link;
    if (idle) *link = idle->next;
    pthread_mutex_unlock(&context->ledger_lock);
    return idle;
}

// Returns whether any are left.
static bool free_idle_ones(struct context *context) {
    for (struct allocation *idle; (idle = unlist_an_idle_one(context)); free(idle)) {
        if (idle->base) (void)context->cu->cuMemFree(idle->base);
        (void)context->cu->cuEventDestroy(idle->event);
    }
    pthread_mutex_lock(&context->ledger_lock);
    for (struct allocation *a = context->allocations; a; a = a->next) a->idle_ticks++;
    const bool any_left = context->allocations;
    pthread_mutex_unlock(&context->ledger_lock);
    return any_left;
}

static bool free_idle_allocations(const struct driver *cu) {
    bool more = false;
    for (const struct context *c = sunzi_contexts(); c; c = c->next)
        if (c->device->lacks_pools) more |= sunzi_in_primary_context(cu, c->device->ordinal, free_idle_ones);
    return more;
}

static void end(struct lease *lease) {
    struct context *context = lease->context;
    struct allocation *a = lease->record;
    // Without its event, nothing would say when another stream may have it. So it stays this call's for good.
    const bool is_lost = lease->base && context->cu->cuEventRecord(a->event, lease->stream);
    pthread_mutex_lock(&context->ledger_lock);
    if (lease->base) a->base = lease->base;
    if (!a->base) a->bytes = 0;
    a->is_leased = is_lost;
    a->idle_ticks = 0;
    pthread_mutex_unlock(&context->ledger_lock);
    sunzi_give_janitor_chore(free_idle_allocations);
    sunzi_wake_janitor();
}

const struct owner sunzi_plain_owner = {sunzi_direct_limit, sunzi_direct_budget, offer, take, end};
