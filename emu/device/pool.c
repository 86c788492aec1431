// The owner of a direct call's workspace: a private stream-ordered pool for each card. The driver takes its idle memory
// back at once when the program needs it, and the janitor does a little later in any case.
#include <stdatomic.h>
#include <stdlib.h>

#include "emu/device/janitor.h"
#include "emu/device/ledger.h"
#include "emu/device/workspace.h"

// A pool belongs to the card, and outlives any context.
struct pool {
    struct pool *next;
    int ordinal;
    size_t limit;
    CUmemoryPool handle;
    atomic_int idle_ticks;
};

static _Atomic(struct pool *) pools;

static CUmemoryPool make_pool(const struct driver *cu, int ordinal, size_t limit) {
    CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = ordinal}};
    CUmemPoolProps limited = properties;
#if CUDA_VERSION >= 12020
    limited.maxSize = limit > SIZE_MAX / 2 ? 0 : roundup(limit, POOL_GRANULE);
#else
    (void)limit;
#endif
    CUmemoryPool pool;
    if (cu->cuMemPoolCreate(&pool, &limited) && cu->cuMemPoolCreate(&pool, &properties)) return NULL;
    cuuint64_t keep = UINT64_MAX; // kept memory makes the next call's allocation free
    int may_wait = 0;             // or a full pool makes a stream wait for another, which may be waiting for it
    if (!cu->cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep) &&
        !cu->cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, &may_wait))
        return pool;
    (void)cu->cuMemPoolDestroy(pool);
    return NULL;
}

static struct pool *known_pool(struct pool *pool, int ordinal, size_t limit) {
    while (pool && (pool->ordinal != ordinal || pool->limit != limit)) pool = pool->next;
    return pool;
}

static struct pool *find_pool(const struct lease *lease) {
    const struct driver *cu = lease->context->cu;
    const int ordinal = lease->context->device->ordinal;
    const size_t limit = sunzi_direct_limit(lease->tuning->workspace);
    struct pool *first = pools;
    struct pool *known = known_pool(first, ordinal, limit);
    struct pool *fresh = known ? NULL : malloc(sizeof *fresh);
    if (!fresh) return known;
    *fresh = (struct pool){.ordinal = ordinal, .limit = limit, .handle = make_pool(cu, ordinal, limit)};
    while (fresh->handle && !known) {
        fresh->next = first;
        if (atomic_compare_exchange_strong(&pools, &first, fresh)) return fresh;
        known = known_pool(first, ordinal, limit);
    }
    if (fresh->handle) (void)cu->cuMemPoolDestroy(fresh->handle);
    free(fresh);
    return known;
}

static size_t reserved_bytes(const struct driver *cu, const struct pool *pool) {
    cuuint64_t bytes = 0;
    return cu->cuMemPoolGetAttribute(pool->handle, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &bytes) ? 0 : bytes;
}

// What the pool could have of the card in all. Asking is slow, so a pool that need not grow does not.
static size_t free_bytes(const struct lease *lease, const struct pool *pool, size_t needed) {
    const struct driver *cu = lease->context->cu;
    const size_t reserved = reserved_bytes(cu, pool);
    size_t available;
    size_t total;
    if (needed <= reserved || cu->cuMemGetInfo(&available, &total)) return SIZE_MAX;
    return available + reserved;
}

static enum sunzi_status offer(struct lease *lease, size_t wanted) {
    struct context *context = lease->context;
    struct pool *pool = find_pool(lease);
    unsigned long long stream;
    if (!pool || context->cu->cuStreamGetId(lease->stream, &stream)) return SUNZI_DRIVER_ERROR;
    const size_t room = free_bytes(lease, pool, wanted + sunzi_ledger_others(context, stream));
    const size_t spare = sunzi_spare_bytes(lease, room);
    // On WSL2 an allocation past what is free does not fail, but spills into slow system memory.
    const size_t limit = MIN(pool->limit, room);
    const struct bid bid = {stream,         wanted,        lease->least, .unblocking = lease->unblocking,
                            .limit = limit, .spare = spare};
    struct grant grant;
    const enum sunzi_status status = sunzi_ledger_open(context, &bid, &grant);
    if (status != SUNZI_OK) return status;
    lease->bytes = grant.bytes;
    lease->record = grant.mark;
    return SUNZI_OK;
}

static enum sunzi_status take(struct lease *lease) {
    struct pool *pool = find_pool(lease);
    CUdeviceptr base;
    const CUresult result =
        lease->context->cu->cuMemAllocFromPoolAsync(&base, lease->bytes, pool->handle, lease->stream);
    if (result == CUDA_SUCCESS) lease->base = base;
    return sunzi_status_of(result);
}

// The ledger's events go with their context. The memory of a program that makes contexts of its own returns once the
// program has synchronised.
static bool notice_frees(struct context *context) {
    sunzi_ledger_settle(context);
    return true;
}

static bool is_empty_once_trimmed(const struct driver *cu, const struct pool *pool) {
    return !reserved_bytes(cu, pool) || cu->cuMemPoolTrimTo(pool->handle, 0) || !reserved_bytes(cu, pool);
}

static bool trim_idle_pools(const struct driver *cu) {
    bool more = false;
    for (struct pool *pool = pools; pool; pool = pool->next) {
        if (pool->idle_ticks < JANITOR_IDLE_TICKS) {
            pool->idle_ticks++;
            more = true;
        } else if (!is_empty_once_trimmed(cu, pool)) {
            sunzi_in_primary_context(cu, pool->ordinal, notice_frees);
            more |= !is_empty_once_trimmed(cu, pool);
        }
    }
    return more;
}

static void end(struct lease *lease) {
    if (lease->base) {
        (void)lease->context->cu->cuMemFreeAsync(lease->base, lease->stream);
        sunzi_ledger_close(lease->context, lease->record, lease->stream);
        find_pool(lease)->idle_ticks = 0;
    } else {
        sunzi_ledger_cancel(lease->context, lease->record);
    }
    sunzi_give_janitor_chore(trim_idle_pools);
    sunzi_wake_janitor();
}

const struct owner sunzi_pool_owner = {sunzi_direct_limit, sunzi_direct_budget, offer, take, end};
