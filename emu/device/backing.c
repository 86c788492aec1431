#include "emu/device/backing.h"

#include <stdlib.h>
#include <sys/param.h>

struct mapping {
    struct mapping *next;
    size_t start, bytes;
};

// The mapping keeps the memory alive, so the handle goes at once.
static CUresult map(const struct driver *cu, const CUmemAllocationProp *kind, CUdeviceptr at, size_t bytes) {
    CUmemGenericAllocationHandle handle;
    CUresult result = cu->cuMemCreate(&handle, bytes, kind, 0);
    if (result) return result;
    result = cu->cuMemMap(at, bytes, 0, handle, 0);
    (void)cu->cuMemRelease(handle);
    if (result) return result;
    const CUmemAccessDesc access = {kind->location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    result = cu->cuMemSetAccess(at, bytes, &access, 1);
    if (result) (void)cu->cuMemUnmap(at, bytes);
    return result;
}

static CUresult map_more(const struct context *context, struct backing *backing, size_t bytes) {
    const struct driver *cu = context->cu;
    const CUmemAllocationProp kind = {
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = context->device->ordinal}};
    size_t granule;
    CUresult result = cu->cuMemGetAllocationGranularity(&granule, &kind, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    if (!result && !backing->base) {
        const size_t range = roundup(context->device->memory, granule);
        CUdeviceptr base;
        result = cu->cuMemAddressReserve(&base, range, 0, 0, 0);
        if (!result) *backing = (struct backing){.base = base, .range = range};
    }
    if (result) return result;
    struct mapping *mapping = bytes <= backing->range ? malloc(sizeof *mapping) : NULL;
    if (!mapping) return CUDA_ERROR_OUT_OF_MEMORY;
    *mapping = (struct mapping){backing->mappings, backing->bytes, roundup(bytes, granule) - backing->bytes};
    result = map(cu, &kind, backing->base + mapping->start, mapping->bytes);
    if (result) {
        free(mapping);
        return result;
    }
    backing->mappings = mapping;
    backing->bytes += mapping->bytes;
    return CUDA_SUCCESS;
}

CUresult sunzi_grow_backing(const struct context *context, struct backing *backing, size_t bytes, size_t most) {
    if (bytes <= backing->bytes) return CUDA_SUCCESS;
    if (!context->device->lacks_virtual_memory) return map_more(context, backing, bytes);
    CUdeviceptr base;
    const CUresult result = backing->base ? CUDA_ERROR_OUT_OF_MEMORY : context->cu->cuMemAlloc(&base, most);
    if (!result) *backing = (struct backing){.base = base, .bytes = most};
    return result;
}

void sunzi_free_backing(const struct context *context, struct backing *backing) {
    const struct driver *cu = context->cu;
    for (struct mapping *next; backing->mappings; backing->mappings = next) {
        next = backing->mappings->next;
        (void)cu->cuMemUnmap(backing->base + backing->mappings->start, backing->mappings->bytes);
        free(backing->mappings);
    }
    if (backing->range)
        (void)cu->cuMemAddressFree(backing->base, backing->range);
    else if (backing->base)
        (void)cu->cuMemFree(backing->base);
    *backing = (struct backing){0};
}
