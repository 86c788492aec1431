// The mock's cards, contexts, modules and launches.
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/engine/mock/inside.h"

#define CARD_BYTES ((size_t)80 << 30)

struct mock mock = {.sm = 90, .driver_version = CUDA_VERSION, .card_bytes = CARD_BYTES};

_Thread_local bool mock_in_destructor;
static _Thread_local CUcontext current;
static _Thread_local CUstreamCaptureMode capture_mode;
static atomic_flag busy = ATOMIC_FLAG_INIT;

bool mock_lock(void) {
    mock_insist(!mock_in_destructor, "a user object's destructor called the driver");
    while (atomic_flag_test_and_set(&busy)) sched_yield();
    return true;
}

void mock_unlock(const bool *locked) {
    if (*locked) atomic_flag_clear(&busy);
}

CUresult mock_verdict(const char *function) {
    if (++mock.calls != mock.fail_at) return CUDA_SUCCESS;
    mock.failed = function;
    return CUDA_ERROR_UNKNOWN;
}

void mock_insist(bool holds, const char *complaint) {
    if (holds) return;
    fprintf(stderr, "mock driver, with %s failing: %s\n", mock.failed ? mock.failed : "nothing", complaint);
    abort();
}

void mock_insist_on_relaxed_mode(void) {
    const bool capturing = mock.capture_elsewhere || mock_is_capturing();
    mock_insist(!capturing || capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED, "this call would void a capture");
}

struct CUfunc_st {
    const char *name;
    CUcontext context;
    bool is_wgmma;
};

// NOLINTBEGIN(misc-unused-parameters)

CUresult cuInit(unsigned Flags) {
    ENTER;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *driverVersion) {
    *driverVersion = mock.driver_version;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **pStr) {
    *pStr = error == CUDA_ERROR_UNKNOWN ? "CUDA_ERROR_UNKNOWN" : NULL;
    return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

enum { CARDS = 2 };

CUresult cuDeviceGetCount(int *count) {
    ENTER;
    *count = CARDS;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    ENTER;
    *device = ordinal;
    return ordinal < CARDS ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
    ENTER;
    snprintf(name, len, "Mock %d", dev);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev) {
    ENTER;
    *bytes = CARD_BYTES;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
    ENTER;
    *pi = attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR              ? mock.sm / 10
          : attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR            ? mock.sm % 10
          : attrib == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED              ? !mock.is_virtual_gpu
          : attrib == CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED ? !mock.is_virtual_gpu
                                                                              : MOCK_MULTIPROCESSORS;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned *flags, int *active) {
    ENTER;
    *active = 1;
    return CUDA_SUCCESS;
}

// A context is its id, and the primary one's is 1.
CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    ENTER;
    *pctx = (CUcontext)1;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
    ENTER;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx) {
    ENTER;
    *pctx = current;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx) {
    ENTER;
    current = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    if (!current) return CUDA_ERROR_INVALID_CONTEXT;
    ENTER;
    *device = mock.device;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId) {
    ENTER;
    *ctxId = (uintptr_t)current;
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    ENTER;
    const CUstreamCaptureMode before = capture_mode;
    capture_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    if (mock.load_error) return mock.load_error;
    ENTER;
    mock_insist_on_relaxed_mode();
    mock.modules++;
    *module = (CUmodule)image;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod) {
    LOCKED;
    mock.modules--;
    return mock_verdict(__func__);
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
    static struct CUfunc_st functions[1024];
    ENTER;
    FIND_VACANT(*hfunc, functions, name);
    **hfunc = (struct CUfunc_st){name, current, strstr(name, "wgmma") != NULL};
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name) {
    ENTER;
    *dptr = (CUdeviceptr)hmod;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc) {
    ENTER;
    *pi = mock.code_sm ? mock.code_sm : mock.sm;
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
    ENTER;
    const int kib = mock.sm == 90 ? 227 : mock.sm == 75 ? 64 : 99;
    return value > kib * 1024 ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize) {
    ENTER;
    *numBlocks = 1;
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveClusters(int *numClusters, CUfunction func, const CUlaunchConfig *config) {
    ENTER;
    *numClusters = MOCK_MULTIPROCESSORS / 2;
    return CUDA_SUCCESS;
}

// A product's control block opens the workspace, and the residues are its last array.
static struct launch launch_of(CUfunction function, void **parameters) {
    const struct job *job = parameters[1] ? NULL : parameters[0];
    struct launch launch = {.function = function, .preamble = parameters[0]};
    if (job) launch.first = job->control;
    if (job) launch.last = job->residues ? (void *)(job->residues - 1) : job->control;
    if (parameters[1] && !strcmp(function->name, "sunzi_report"))
        launch.slate = ((const struct report *)parameters[1])->slate;
    launch.takes_turn = !strcmp(function->name, "sunzi_take_turn");
    launch.ends_turn = !strcmp(function->name, "sunzi_end_turn");
    return launch;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams, void **extra) {
    ENTER;
    const struct launch launch = launch_of(f, kernelParams);
    struct stream *stream = mock_stream(config->hStream);
    mock_insist(config->gridDimX > 0, "a launch of no blocks");
    mock_insist(f->context == current, "a launch of another context's function");
    mock_insist(!launch.first || mock_is_usable(stream->graph ? NULL : stream, launch.first, launch.last),
                "a launch into memory that is not held");
    for (const CUlaunchAttribute *a = config->attrs; a < config->attrs + config->numAttrs; a++) {
        mock.overlapping += a->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
        if (a->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            mock_insist(config->gridDimX % a->value.clusterDim.x == 0, "a launch of part of a cluster");
    }
    mock.launches++;
    mock.wgmma += f->is_wgmma;
    mock.most_shared = max_int(mock.most_shared, (int)config->sharedMemBytes);
    mock.most_blocks = max_int(mock.most_blocks, (int)config->gridDimX);
    if (stream->graph) {
        mock_capture_launch(stream, &launch);
        return CUDA_SUCCESS;
    }
    mock_enqueue(stream);
    if (launch.slate) mock_report_when_done(stream, launch.slate);
    return CUDA_SUCCESS;
}

// NOLINTEND(misc-unused-parameters)
