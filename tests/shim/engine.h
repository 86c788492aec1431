// The controls of the tests' engine, which a preload built with it exports as `test_engine`.
#ifndef SUNZI_TESTS_SHIM_ENGINE_H
#define SUNZI_TESTS_SHIM_ENGINE_H

#include <stdatomic.h>

#include "emu/engine.h"

struct test_engine {
    enum sunzi_status status; // what sunzi_run returns; it computes only for SUNZI_OK
    bool no_device, idle;     // `idle` leaves the matrices alone
    atomic_bool busy;         // no direct call has run while this is set
    const char *load_failure;
    int fp64_percent, local_percent, skipped_percent;
    struct sunzi_findings findings; // of an operation that looks at its data
    bool capturing;                 // calls join the one graph
    atomic_int replays;             // of that graph, so far
    atomic_bool graph_gone;
    atomic_int runs, tickets; // `tickets` counts those that are not yet released
    // The last call, with its last product.
    struct sunzi_request request;
    struct sunzi_product product;
    struct sunzi_tuning tuning;
    void *stream;
};

#endif
