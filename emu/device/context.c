#include "emu/device/context.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "emu/device/janitor.h"

#define KERNEL(name, image, ...) extern const unsigned long long sunzi_image_##image[];
#include "emu/plan/kernels.def"

// Kernels of one image are neighbours.
static const void *const images[KERNELS] = {
#define KERNEL(name, image, ...) sunzi_image_##image,
#include "emu/plan/kernels.def"
};

static CUlaunchConfig configure(const struct context *c, enum kernel kernel, int blocks,
                                CUlaunchAttribute *attributes) {
    const struct kernel_traits *traits = &sunzi_kernels[kernel];
    const int shared = sunzi_shared_bytes(kernel, c->code_sm);
    CUlaunchConfig config = {blocks, 1, 1, traits->threads, 1, 1, shared, NULL, attributes, 0};
    if (traits->cluster > 1)
        attributes[config.numAttrs++] = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                                            .value.clusterDim = {traits->cluster, 1, 1}};
    return config;
}

CUresult sunzi_launch(const struct context *context, struct launch launch, const struct preamble *preamble,
                      const void *action) {
    CUlaunchAttribute attributes[2];
    CUlaunchConfig config = configure(context, launch.kernel, launch.blocks, attributes);
    config.hStream = launch.stream;
    if (launch.overlaps)
        attributes[config.numAttrs++] = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                                            .value.programmaticStreamSerializationAllowed = 1};
    return context->cu->cuLaunchKernelEx(&config, context->function[launch.kernel],
                                         (void *[]){(void *)preamble, (void *)action}, NULL);
}

static CUresult prepare(struct context *c, enum kernel kernel, CUmodule module) {
    const struct driver *cu = c->cu;
    const struct kernel_traits *traits = &sunzi_kernels[kernel];
    int count = 0;
    CUresult result = cu->cuModuleGetFunction(&c->function[kernel], module, traits->name);
    CUfunction function = c->function[kernel];
    if (!result && !c->code_sm) result = cu->cuFuncGetAttribute(&c->code_sm, CU_FUNC_ATTRIBUTE_PTX_VERSION, function);
    const int shared = sunzi_shared_bytes(kernel, c->code_sm);
    if (!result && shared)
        result = cu->cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared);
    if (result) return result;
    if (traits->cluster > 1) {
        CUlaunchAttribute attribute;
        CUlaunchConfig config = configure(c, kernel, traits->cluster, &attribute);
        result = cu->cuOccupancyMaxActiveClusters(&count, function, &config);
        c->resident[kernel] = traits->cluster * count;
        if (!count) c->function[kernel] = NULL; // a share of the card with no room for a cluster runs the other kernel
        return result;
    }
    result = cu->cuOccupancyMaxActiveBlocksPerMultiprocessor(&count, function, traits->threads, shared);
    c->resident[kernel] = count * c->device->multiprocessors;
    return result || count ? result : CUDA_ERROR_NO_BINARY_FOR_GPU;
}

enum sunzi_status sunzi_status_of(CUresult result) {
    if (result == CUDA_SUCCESS) return SUNZI_OK;
    return result == CUDA_ERROR_OUT_OF_MEMORY ? SUNZI_NO_MEMORY : SUNZI_DRIVER_ERROR;
}

static void do_nothing(void *unused) { (void)unused; }

// When a thread exits while its per-thread stream waits on a pool's free, the driver needs its callback thread. Driver
// 580 deadlocks if it has to start that thread then, so a callback of ours starts it beforehand.
static CUresult start_callback_thread(const struct driver *cu) {
    CUstream stream;
    CUresult result = cu->cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
    if (result) return result;
    result = cu->cuLaunchHostFunc(stream, do_nothing, NULL);
    (void)cu->cuStreamDestroy(stream);
    return result;
}

// All or nothing. A kernel that loaded at its first launch could fail, or wait for the card, in the middle of a call.
static enum sunzi_status load(struct context *c) {
    CUmodule modules[KERNELS] = {0};
    int loaded = 0;
    CUresult result = start_callback_thread(c->cu);
    for (int kernel = 0; kernel < KERNELS && !result; kernel++) {
        if (kernel == KERNEL_multiply_wgmma && (c->device->sm != HOPPER_SM || c->code_sm != HOPPER_SM)) continue;
        if (!kernel || images[kernel] != images[kernel - 1]) {
            result = c->cu->cuModuleLoadData(&modules[loaded], images[kernel]);
            loaded += !result;
        }
        if (!result) result = prepare(c, kernel, modules[loaded - 1]);
    }
    c->overlaps = c->code_sm >= HOPPER_SM; // older code does not wait for the kernel before it
    while (result && loaded) (void)c->cu->cuModuleUnload(modules[--loaded]);
    if (!result || result == CUDA_ERROR_OUT_OF_MEMORY) return sunzi_status_of(result);
    sunzi_diagnose(c->failure, c->cu, c->device, result);
    return SUNZI_NO_KERNEL;
}

static struct context *_Atomic contexts;

static struct context *known_context(struct context *c, unsigned long long id) {
    while (c && c->id != id) c = c->next;
    return c;
}

struct context *sunzi_context_with_id(unsigned long long id) {
    return known_context(contexts, id);
}

// Loading may need the dynamic loader's lock, for the PTX compiler, and a thread that calls from a library's
// constructor holds that. So a thread waits only so long for another to load, and then loads a copy of its own.
static bool take_turn(atomic_flag *loading, unsigned long long id) {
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
    const enum sunzi_status status = c->status = load(c);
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
    const bool has_turn = take_turn(&loading, id);
    const enum sunzi_status status = known_context(contexts, id) ? SUNZI_OK : add_context(cu, device, id);
    if (has_turn) atomic_flag_clear(&loading);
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
    while (c && c->status == SUNZI_OK) c = c->next;
    return c ? c->failure : sunzi_driver_failure();
}
