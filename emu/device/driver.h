// The CUDA driver, opened on first need, so that the library also loads where there is none.
#ifndef SUNZI_EMU_DEVICE_DRIVER_H
#define SUNZI_EMU_DEVICE_DRIVER_H

#include <cuda.h>
#include <stdbool.h>

// CUDA 13's header has only the later forms of these two, which drivers before 12.3 lack. Every driver has these.
#if CUDA_VERSION >= 13000
#undef cuStreamUpdateCaptureDependencies
CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
                                   const CUgraphNode **dependencies, size_t *count);
CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode *dependencies, size_t count, unsigned flags);
#endif

// cuda.h turns some of these names into versioned ones, alike in the table, the look-up and the callers.
#define DRIVER_FUNCTIONS(X)                                                                                            \
    X(cuInit)                                                                                                          \
    X(cuDriverGetVersion)                                                                                              \
    X(cuGetErrorName)                                                                                                  \
    X(cuDeviceGet)                                                                                                     \
    X(cuDeviceGetName)                                                                                                 \
    X(cuDeviceGetAttribute)                                                                                            \
    X(cuDeviceTotalMem)                                                                                                \
    X(cuDevicePrimaryCtxGetState)                                                                                      \
    X(cuDevicePrimaryCtxRetain)                                                                                        \
    X(cuDevicePrimaryCtxRelease)                                                                                       \
    X(cuCtxGetCurrent)                                                                                                 \
    X(cuCtxSetCurrent)                                                                                                 \
    X(cuCtxGetDevice)                                                                                                  \
    X(cuCtxGetId)                                                                                                      \
    X(cuThreadExchangeStreamCaptureMode)                                                                               \
    X(cuStreamGetCaptureInfo_v2)                                                                                       \
    X(cuStreamUpdateCaptureDependencies)                                                                               \
    X(cuUserObjectCreate)                                                                                              \
    X(cuUserObjectRelease)                                                                                             \
    X(cuGraphRetainUserObject)                                                                                         \
    X(cuStreamGetId)                                                                                                   \
    X(cuStreamSynchronize)                                                                                             \
    X(cuEventCreate)                                                                                                   \
    X(cuEventDestroy)                                                                                                  \
    X(cuEventRecord)                                                                                                   \
    X(cuEventQuery)                                                                                                    \
    X(cuEventSynchronize)                                                                                              \
    X(cuStreamCreate)                                                                                                  \
    X(cuStreamDestroy)                                                                                                 \
    X(cuLaunchHostFunc)                                                                                                \
    X(cuModuleLoadData)                                                                                                \
    X(cuModuleUnload)                                                                                                  \
    X(cuModuleGetGlobal)                                                                                               \
    X(cuModuleGetFunction)                                                                                             \
    X(cuFuncGetAttribute)                                                                                              \
    X(cuFuncSetAttribute)                                                                                              \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor)                                                                     \
    X(cuOccupancyMaxActiveClusters)                                                                                    \
    X(cuLaunchKernelEx)                                                                                                \
    X(cuMemPoolCreate)                                                                                                 \
    X(cuMemPoolDestroy)                                                                                                \
    X(cuMemPoolSetAttribute)                                                                                           \
    X(cuMemPoolGetAttribute)                                                                                           \
    X(cuMemPoolTrimTo)                                                                                                 \
    X(cuMemGetInfo)                                                                                                    \
    X(cuMemGetAllocationGranularity)                                                                                   \
    X(cuMemAddressReserve)                                                                                             \
    X(cuMemAddressFree)                                                                                                \
    X(cuMemCreate)                                                                                                     \
    X(cuMemRelease)                                                                                                    \
    X(cuMemMap)                                                                                                        \
    X(cuMemUnmap)                                                                                                      \
    X(cuMemSetAccess)                                                                                                  \
    X(cuMemAlloc)                                                                                                      \
    X(cuMemFree)                                                                                                       \
    X(cuMemAllocFromPoolAsync)                                                                                         \
    X(cuMemFreeAsync)                                                                                                  \
    X(cuMemHostRegister)                                                                                               \
    X(cuMemHostUnregister)                                                                                             \
    X(cuMemHostGetDevicePointer)

// Only libsunzi-cpu.so's transfers, and looks at the data, need these. If `can_transfer` is false, some are null.
#define TRANSFER_FUNCTIONS(X)                                                                                          \
    X(cuDeviceGetCount)                                                                                                \
    X(cuMemcpyHtoDAsync)                                                                                               \
    X(cuMemcpyDtoHAsync)                                                                                               \
    X(cuStreamWaitEvent)

struct driver {
#define SLOT(name) __typeof__(name) *(name);
    DRIVER_FUNCTIONS(SLOT)
    TRANSFER_FUNCTIONS(SLOT)
#undef SLOT
    bool can_transfer;
    const char *path; // of the library, or null
};

// Null if there is no driver for CUDA 12 or later, and in the child of a fork, where CUDA cannot be used.
const struct driver *sunzi_driver(void);

// Why a driver that is installed cannot be used, or null.
const char *sunzi_driver_failure(void);

#endif
