#include "shim/range.h"

#include <inttypes.h>
#include <nvtx3/nvToolsExt.h>
#include <stdatomic.h>
#include <stdio.h>

static nvtxDomainHandle_t domain;

// NVTX's first call loads the profiler's library, and makes every other caller wait. One of those may be in a
// constructor, and so hold the loader's lock. They go without a range instead.
static bool start_nvtx(void) {
    static atomic_flag claimed = ATOMIC_FLAG_INIT;
    static atomic_bool started;
    if (!started && !atomic_flag_test_and_set(&claimed)) {
        domain = nvtxDomainCreateA("Sunzi");
        started = true;
    }
    return started;
}

bool sunzi_range_push(const struct sunzi_call *call) {
    if (!start_nvtx()) return false;
    const struct sunzi_shape shape = sunzi_shape_of(call);
    char name[128];
    snprintf(name, sizeof name, "%s %" PRId64 "x%" PRId64 "x%" PRId64, sunzi_entries[call->id].name, shape.m, shape.n,
             shape.k);
    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                   .message.ascii = name};
    nvtxDomainRangePushEx(domain, &event);
    return true;
}

void sunzi_range_pop(void) { nvtxDomainRangePop(domain); }
