// The mock's pools, virtual memory and registered host memory. Only `mock.real_memory` is backed by anything.
#include <sys/param.h>

#include "tests/engine/mock/inside.h"

enum { POOL_GRANULE = 32 << 20, MAPPING_GRANULE = 2 << 20 };

// It keeps what it has reserved until it is trimmed.
struct CUmemPoolHandle_st {
    bool exists, may_wait;
    int device;
    size_t limit, reserved;
};

// A freed block passes to another stream once its own has reached the free. A trim releases it only after a
// synchronisation with that stream, or with a later event of it, has let the pool see that.
static struct block {
    CUdeviceptr base; // 0 for a vacant entry
    size_t bytes;
    CUmemoryPool pool;
    const struct stream *stream;
    int freed_at; // 0 while it is allocated
} blocks[128];

static struct mapping {
    CUdeviceptr base; // 0 for a vacant entry
    size_t bytes;
    bool accessible;
} mappings[128];

static size_t in_granules(size_t bytes) { return (bytes + POOL_GRANULE - 1) / POOL_GRANULE * POOL_GRANULE; }
static size_t free_bytes(void) { return MAX(mock.card_bytes, mock.taken_bytes) - mock.taken_bytes; }

// Far apart, and never given twice.
static CUdeviceptr new_addresses(void) {
    static CUdeviceptr last;
    return last += (CUdeviceptr)1 << 40;
}

static struct {
    CUdeviceptr base;
    size_t bytes;
} real;

static CUdeviceptr allocated_addresses(size_t bytes) {
    if (!mock.real_memory) return new_addresses();
    real.base = (CUdeviceptr)mock.real_memory;
    real.bytes = bytes;
    mock.real_memory = NULL;
    return real.base;
}

// The engine's copies use pageable memory, so they wait for their stream. Returns whether there are bytes to copy.
static bool begin_copy(CUdeviceptr on_card, CUstream handle) {
    const struct stream *stream = mock_stream(handle);
    mock_insist_on_relaxed_mode();
    mock_insist(!stream->graph && stream->done == stream->queued, "a copy that waits for the card");
    return on_card - real.base < real.bytes;
}

static bool take_from_card(size_t bytes) {
    if (bytes > free_bytes() && !mock.overcommits) return false;
    mock.taken_bytes += bytes;
    mock.most_taken_bytes = MAX(mock.most_taken_bytes, mock.taken_bytes);
    return true;
}

static bool is_finished(const struct block *b) { return b->freed_at && b->freed_at <= b->stream->done; }

void mock_notice_frees(const struct stream *stream, int position) {
    for (struct block *b = blocks; b < blocks + COUNT_OF(blocks); b++)
        if (b->stream == stream && b->freed_at && b->freed_at <= position) b->base = 0;
}

// A stream reuses what it has freed itself, so it needs the larger of that and what it has allocated. `own` is about
// to allocate `wanted` bytes, or is null for a trim.
static size_t bytes_in_use(CUmemoryPool pool, const struct stream *own, size_t wanted) {
    struct holding {
        const struct stream *stream;
        size_t allocated, freed;
    } holdings[COUNT_OF(blocks)];
    holdings[0] = (struct holding){.stream = own, .allocated = wanted};
    struct holding *end = holdings + 1;
    for (const struct block *b = blocks; b < blocks + COUNT_OF(blocks); b++) {
        if (!b->base || b->pool != pool || (own && is_finished(b))) continue;
        struct holding *h = holdings;
        while (h < end && h->stream != b->stream) h++;
        if (h == end) *end++ = (struct holding){.stream = b->stream};
        if (b->freed_at)
            h->freed = MAX(h->freed, b->bytes);
        else
            h->allocated += b->bytes;
    }
    size_t sum = 0;
    for (const struct holding *h = holdings; h < end; h++) sum += MAX(h->allocated, h->freed);
    return sum;
}

bool mock_is_usable(const struct stream *stream, const void *first, const void *last) {
    for (struct block *b = blocks; b < blocks + COUNT_OF(blocks); b++)
        if (stream && b->base == (uintptr_t)first && b->stream == stream && !b->freed_at)
            return (uintptr_t)last - b->base < b->bytes;
    for (CUdeviceptr at = (uintptr_t)first, before = 0; (!stream || mock.is_virtual_gpu) && at != before;) {
        before = at;
        for (const struct mapping *m = mappings; m < mappings + COUNT_OF(mappings); m++)
            if (m->base == at && m->accessible) at += m->bytes;
        if (at > (uintptr_t)last) return true;
    }
    return false;
}

// NOLINTBEGIN(misc-unused-parameters)

CUresult cuMemGetInfo(size_t *free, size_t *total) {
    ENTER;
    mock.queries++;
    *free = free_bytes();
    *total = mock.card_bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *poolProps) {
    static struct CUmemPoolHandle_st pools[64];
    ENTER;
    mock_insist_on_relaxed_mode();
    if (mock.is_virtual_gpu) return CUDA_ERROR_NOT_SUPPORTED;
    FIND_VACANT(*pool, pools, exists);
    **pool = (struct CUmemPoolHandle_st){.exists = true, .may_wait = true, .device = poolProps->location.id};
#if CUDA_VERSION >= 12020
    (*pool)->limit = poolProps->maxSize;
#endif
    mock.pools++;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
    LOCKED;
    pool->exists = false;
    mock.pools--;
    return mock_verdict(__func__);
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void *value) {
    ENTER;
    if (attr == CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES) pool->may_wait = *(int *)value;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void *value) {
    ENTER;
    mock_insist(attr == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, "only the reserved memory is mocked");
    *(cuuint64_t *)value = pool->reserved;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t minBytesToKeep) {
    ENTER;
    mock_insist_on_relaxed_mode();
    const size_t kept = in_granules(MAX(bytes_in_use(pool, NULL, 0), minBytesToKeep));
    if (kept >= pool->reserved) return CUDA_SUCCESS;
    mock.taken_bytes -= pool->reserved - kept;
    pool->reserved = kept;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *dptr, size_t bytesize, CUmemoryPool pool, CUstream hStream) {
    ENTER;
    mock_insist_on_relaxed_mode();
    mock_insist(pool->device == mock.device, "another card's pool");
    mock_insist(!pool->may_wait, "a pool that may make one stream wait for another");
    struct stream *stream = mock_stream(hStream);
    const size_t reserved = MAX(in_granules(bytes_in_use(pool, stream, bytesize)), pool->reserved);
    if ((pool->limit && reserved > pool->limit) || (mock.largest_block && bytesize > mock.largest_block) ||
        !take_from_card(reserved - pool->reserved))
        return CUDA_ERROR_OUT_OF_MEMORY;
    pool->reserved = reserved;
    mock_enqueue(stream);
    struct block *block;
    FIND_VACANT(block, blocks, base);
    *block = (struct block){.base = allocated_addresses(bytesize), .bytes = bytesize, .pool = pool, .stream = stream};
    *dptr = block->base;
    mock.allocations++;
    mock.last_allocation = bytesize;
    return CUDA_SUCCESS;
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream) {
    LOCKED;
    mock_insist_on_relaxed_mode();
    mock_insist(mock.callbacks, "a free before the driver has its callback thread");
    struct stream *stream = mock_stream(hStream);
    struct block *freed = blocks;
    while (freed < blocks + COUNT_OF(blocks) - 1 && freed->base != dptr) freed++;
    mock_insist(freed->base == dptr && freed->stream == stream && !freed->freed_at, "a free of what is not held");
    for (struct block *b = blocks; b < blocks + COUNT_OF(blocks); b++) { // those that this block has taken over
        const bool outdone = b->stream == stream && b->freed_at && b->bytes <= freed->bytes;
        if (outdone && b->pool == freed->pool) b->base = 0;
    }
    freed->freed_at = mock_enqueue(stream);
    mock.allocations--;
    return mock_verdict(__func__);
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *prop,
                                       CUmemAllocationGranularity_flags option) {
    ENTER;
    *granularity = MAPPING_GRANULE;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags) {
    ENTER;
    if (mock.is_virtual_gpu) return CUDA_ERROR_NOT_SUPPORTED;
    mock_insist(size && size % MAPPING_GRANULE == 0, "a range of no whole number of granules");
    *ptr = new_addresses();
    mock.ranges++;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size) {
    LOCKED;
    for (const struct mapping *m = mappings; m < mappings + COUNT_OF(mappings); m++)
        mock_insist(m->base - ptr >= size, "a range was freed while it was mapped");
    mock.ranges--;
    return mock_verdict(__func__);
}

// A handle is its size. The memory counts as taken while it is mapped.
CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *prop,
                     unsigned long long flags) {
    ENTER;
    mock_insist_on_relaxed_mode();
    mock_insist(size && size % MAPPING_GRANULE == 0, "memory of no whole number of granules");
    if (mock.largest_block && size > mock.largest_block) return CUDA_ERROR_OUT_OF_MEMORY;
    *handle = size;
    mock.handles++;
    return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    LOCKED;
    mock.handles--;
    return mock_verdict(__func__);
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
    ENTER;
    mock_insist(size == handle && !offset, "a mapping of part of a handle");
    if (!take_from_card(size)) return CUDA_ERROR_OUT_OF_MEMORY;
    struct mapping *mapping;
    FIND_VACANT(mapping, mappings, base);
    *mapping = (struct mapping){.base = ptr, .bytes = size};
    return CUDA_SUCCESS;
}

static struct mapping *mapping_at(CUdeviceptr base, size_t bytes) {
    struct mapping *m = mappings;
    while (m < mappings + COUNT_OF(mappings) - 1 && m->base != base) m++;
    mock_insist(m->base == base && m->bytes == bytes, "no such mapping");
    return m;
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count) {
    ENTER;
    mapping_at(ptr, size)->accessible = desc->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size) {
    LOCKED;
    mock_insist_on_relaxed_mode();
    mapping_at(ptr, size)->base = 0;
    mock.taken_bytes -= size;
    return mock_verdict(__func__);
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    ENTER;
    mock_insist_on_relaxed_mode();
    if ((mock.largest_block && bytesize > mock.largest_block) || !take_from_card(bytesize))
        return CUDA_ERROR_OUT_OF_MEMORY;
    struct mapping *mapping;
    FIND_VACANT(mapping, mappings, base);
    *mapping = (struct mapping){allocated_addresses(bytesize), bytesize, .accessible = true};
    *dptr = mapping->base;
    mock.plain_allocations++;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr dptr) {
    LOCKED;
    mock_insist_on_relaxed_mode();
    struct mapping *m = mappings;
    while (m < mappings + COUNT_OF(mappings) - 1 && m->base != dptr) m++;
    mock_insist(m->base == dptr, "a free of what is not held");
    m->base = 0;
    mock.taken_bytes -= m->bytes;
    mock.plain_allocations--;
    return mock_verdict(__func__);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount, CUstream hStream) {
    ENTER;
    if (begin_copy(dstDevice, hStream)) memcpy((void *)dstDevice, srcHost, ByteCount);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
    ENTER;
    if (begin_copy(srcDevice, hStream)) memcpy(dstHost, (const void *)srcDevice, ByteCount);
    return CUDA_SUCCESS;
}

CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned Flags) {
    ENTER;
    mock_insist_on_relaxed_mode();
    mock.host_pages++;
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *p) {
    LOCKED;
    mock.host_pages--;
    return mock_verdict(__func__);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *pdptr, void *p, unsigned Flags) {
    ENTER;
    *pdptr = (CUdeviceptr)p;
    return CUDA_SUCCESS;
}

// NOLINTEND(misc-unused-parameters)
