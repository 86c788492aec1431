// Why the kernels did not load, in words that tell the user what to do.
#include "emu/device/diagnosis.h"

#include <stdio.h>

static int major_of(int cuda_version) { return cuda_version / 1000; }
static int minor_of(int cuda_version) { return cuda_version % 1000 / 10; }

// No machine code suits the card, and the PTX does not either, or the driver cannot compile it.
static bool lacks_code(CUresult result) {
    return result == CUDA_ERROR_NO_BINARY_FOR_GPU || result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION ||
           result == CUDA_ERROR_JIT_COMPILER_NOT_FOUND || result == CUDA_ERROR_JIT_COMPILATION_DISABLED;
}

void sunzi_diagnose(char text[DIAGNOSIS_SIZE], const struct driver *cu, const struct sunzi_device *device,
                    CUresult result) {
    const char *error = NULL;
    int driver = 0;
    if (cu->cuGetErrorName(result, &error) || !error) error = "an unknown error";
    const bool too_old = !cu->cuDriverGetVersion(&driver) && major_of(driver) < major_of(CUDA_VERSION);
    char cause[DIAGNOSIS_SIZE / 2] = "";
    if (too_old)
        snprintf(cause, sizeof cause,
                 ": they were built with CUDA %d.%d, and the driver is for CUDA %d.%d. Update the driver, or build "
                 "with a CUDA %d toolkit",
                 major_of(CUDA_VERSION), minor_of(CUDA_VERSION), major_of(driver), minor_of(driver), major_of(driver));
    else if (lacks_code(result))
        snprintf(cause, sizeof cause,
                 ": this build has no machine code for SM %d. Build with -Dgpu_archs=%d and a toolkit that knows it",
                 device->sm, device->sm);
    snprintf(text, DIAGNOSIS_SIZE, "the kernels did not load on %s (%s)%s", device->name, error, cause);
}
