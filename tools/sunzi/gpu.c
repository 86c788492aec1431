#include "tools/sunzi/gpu.h"

#include <cuda.h>
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/sunzi/command.h"

// The driver's API stands in for the runtime's, so that no part of a toolkit but the timed libraries must be found.
#define DRIVER_FUNCTIONS(X)                                                                                            \
    X(cuGetErrorString);                                                                                               \
    X(cuDriverGetVersion);                                                                                             \
    X(cuDeviceGet);                                                                                                    \
    X(cuDevicePrimaryCtxRetain);                                                                                       \
    X(cuCtxSetCurrent);                                                                                                \
    X(cuStreamSynchronize);                                                                                            \
    X(cuMemGetInfo_v2);                                                                                                \
    X(cuMemAlloc_v2);                                                                                                  \
    X(cuMemFree_v2);                                                                                                   \
    X(cuMemcpyHtoD_v2);                                                                                                \
    X(cuMemsetD2D32_v2);                                                                                               \
    X(cuMemcpyDtoDAsync_v2)

static struct {
#define DECLARE(name) __typeof__(name) *name // NOLINT(bugprone-macro-parentheses): a declaration
    DRIVER_FUNCTIONS(DECLARE);
} api;

#define LOAD(name) api.name = required_symbol(library, #name)

static void check(CUresult result, const char *doing) {
    const char *message = NULL;
    if (result == CUDA_SUCCESS) return;
    api.cuGetErrorString(result, &message);
    fail("CUDA error %d while %s: %s", (int)result, doing, message ? message : "unknown");
}

const struct sunzi_device *gpu_open(int ordinal) {
    setenv("SUNZI_MODE", "off", 1); // or a preloaded Sunzi would emulate the native runs
    const struct sunzi_device *device = sunzi_device_at(ordinal);
    void *library = device ? dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) : NULL;
    if (!library) fail("there is no GPU %d here to measure; `sunzi explain --device NAME` needs none", ordinal);
    DRIVER_FUNCTIONS(LOAD);
    CUdevice card;
    CUcontext context;
    check(api.cuDeviceGet(&card, ordinal), "opening the card");
    check(api.cuDevicePrimaryCtxRetain(&context, card), "opening the card");
    check(api.cuCtxSetCurrent(context), "opening the card");
    return device;
}

// Only the driver's management library knows its release, and a container may lack that.
static bool read_release(char *release, unsigned size) {
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!library) return false;
    int (*start)(void) = required_symbol(library, "nvmlInit_v2");
    int (*get_version)(char *version, unsigned size) = required_symbol(library, "nvmlSystemGetDriverVersion");
    return start() == 0 && get_version(release, size) == 0;
}

const char *gpu_driver_version(void) {
    enum { RELEASE_SIZE = 80 }; // as NVML asks
    static char text[2 * RELEASE_SIZE];
    char release[RELEASE_SIZE];
    int cuda;
    check(api.cuDriverGetVersion(&cuda), "asking for the driver's version");
    snprintf(text, sizeof text, "%s, for CUDA %d.%d", read_release(release, sizeof release) ? release : "unknown",
             cuda_major(cuda), cuda_minor(cuda));
    return text;
}

size_t gpu_free_bytes(void) {
    size_t available, total;
    check(api.cuMemGetInfo_v2(&available, &total), "asking for the free memory");
    return available;
}

void gpu_finish(void) { check(api.cuStreamSynchronize(NULL), "waiting for the card"); }

void gpu_upload(const void *to, const void *from, size_t bytes) {
    check(api.cuMemcpyHtoD_v2((CUdeviceptr)to, from, bytes), "copying");
}

void gpu_copy(const void *to, const void *from, size_t bytes) {
    check(api.cuMemcpyDtoDAsync_v2((CUdeviceptr)to, (CUdeviceptr)from, bytes, NULL), "copying");
}

void gpu_set_spaced(const double *first, size_t pitch, size_t count, double value) {
    uint32_t halves[2];
    memcpy(halves, &value, sizeof value);
    for (size_t i = 0; i < 2; i++)
        check(api.cuMemsetD2D32_v2((CUdeviceptr)first + i * sizeof *halves, pitch, halves[i], 1, count), "filling");
}

void *gpu_allocate(double bytes) {
    const double more_than_any_card = 0x1p50;
    CUdeviceptr data;
    CUresult result = bytes < more_than_any_card ? api.cuMemAlloc_v2(&data, (size_t)bytes) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return NULL;
    check(result, "allocating");
    return (void *)data;
}

// A block from the host is doubled on the card until it fills the matrix. Its length is prime, so that neither rows
// nor columns of a usual size repeat.
static void fill_normal(const char *data, size_t bytes, unsigned short seed) {
    static double block[262139];
    unsigned short state[3] = {seed, seed, seed};
    size_t filled = bytes < sizeof block ? bytes : sizeof block;
    for (size_t i = 0; i < filled / sizeof *block; i++) {
        double radius = sqrt(-2 * log(1 - erand48(state)));
        block[i] = radius * cos(2 * M_PI * erand48(state));
    }
    gpu_upload(data, block, filled);
    for (; filled < bytes; filled *= 2)
        gpu_copy(data + filled, data, filled < bytes - filled ? filled : bytes - filled);
}

void *gpu_normal_data(double bytes, unsigned short seed) {
    void *data = gpu_allocate(bytes);
    if (data) fill_normal(data, (size_t)bytes, seed);
    return data;
}

void gpu_release(const void *data) {
    gpu_finish();
    if (data) check(api.cuMemFree_v2((CUdeviceptr)data), "freeing");
}
