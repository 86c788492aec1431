#include "emu/device/kernels.h"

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
enum sunzi_status sunzi_load_modules(struct context *c) {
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
        if (!result && kernel == KERNEL_take_turn)
            result = c->cu->cuModuleGetGlobal(&c->arena_lock, NULL, modules[loaded - 1], "sunzi_arena_lock");
    }
    c->overlaps = c->code_sm >= HOPPER_SM; // older code does not wait for the kernel before it
    while (result && loaded) (void)c->cu->cuModuleUnload(modules[--loaded]);
    if (!result || result == CUDA_ERROR_OUT_OF_MEMORY) return sunzi_status_of(result);
    sunzi_diagnose(c->failure, c->cu, c->device, result);
    return SUNZI_NO_KERNEL;
}
