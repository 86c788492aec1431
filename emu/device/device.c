// The cards, as the driver describes them.
#include <stdatomic.h>
#include <stdlib.h>

#include "emu/device/driver.h"
#include "emu/engine.h"

static bool describe(const struct driver *cu, struct sunzi_device *d) {
    CUdevice device;
    int major = 0;
    int minor = 0;
    int has_pools = 0;
    int has_virtual_memory = 0;
    const struct {
        CUdevice_attribute attribute;
        int *into;
    } wanted[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &d->multiprocessors},
        {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, &d->clock_khz},
        {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, &d->memory_clock_khz},
        {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, &d->memory_bus_bits},
        {CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, &d->fp32_per_fp64},
        {CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, &has_pools},
        {CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, &has_virtual_memory},
    };
    if (cu->cuDeviceGet(&device, d->ordinal) || cu->cuDeviceGetName(d->name, sizeof d->name - 1, device) ||
        cu->cuDeviceTotalMem(&d->memory, device))
        return false;
    for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++)
        if (cu->cuDeviceGetAttribute(wanted[i].into, wanted[i].attribute, device)) return false;
    d->sm = 10 * major + minor;
    d->lacks_pools = !has_pools;
    d->lacks_virtual_memory = !has_virtual_memory;
    return true;
}

const struct sunzi_device *sunzi_device_at(int ordinal) {
    static struct sunzi_device *_Atomic known[SUNZI_MAX_DEVICES];
    const struct driver *cu = sunzi_driver();
    if (!cu || ordinal < 0 || ordinal >= SUNZI_MAX_DEVICES) return NULL;
    struct sunzi_device *first = known[ordinal];
    if (first) return first;

    struct sunzi_device *device = calloc(1, sizeof *device);
    if (!device) return NULL;
    device->ordinal = ordinal;
    if (describe(cu, device) && atomic_compare_exchange_strong(&known[ordinal], &first, device)) return device;
    free(device);
    return first;
}

// On a thread that has not used CUDA, cuBLAS would bind the first card's primary context. So do we, if it exists.
static bool bind_primary_context(const struct driver *cu) {
    CUcontext context = NULL;
    unsigned flags;
    int active = 0;
    if (cu->cuCtxGetCurrent(&context) || context || cu->cuDevicePrimaryCtxGetState(0, &flags, &active) || !active ||
        cu->cuDevicePrimaryCtxRetain(&context, 0))
        return false;
    bool bound = cu->cuCtxSetCurrent(context) == CUDA_SUCCESS;
    (void)cu->cuDevicePrimaryCtxRelease(0); // whoever made it active still holds it
    return bound;
}

const struct sunzi_device *sunzi_device_current(void) {
    const struct driver *cu = sunzi_driver();
    CUdevice device = 0;
    if (!cu || (cu->cuCtxGetDevice(&device) && !bind_primary_context(cu))) return NULL;
    return sunzi_device_at(device);
}
