// A libcuda.so.1 that runs no kernel, keeps count of what is held, and fails on request. Any thread may call it.
// It aborts with a message on a call that a real driver would take badly, such as a launch into memory that is not
// held.
#ifndef SUNZI_TESTS_ENGINE_MOCK_DRIVER_H
#define SUNZI_TESTS_ENGINE_MOCK_DRIVER_H

#pragma GCC visibility push(default)
#include <stdbool.h>

#include "emu/device/driver.h"

enum { MOCK_MULTIPROCESSORS = 64 };

// The test may touch this while no other thread is in the driver.
struct mock {
    // Set by the test.
    int sm, device;
    int code_sm; // of the code that loads, or 0 for the card's own
    int driver_version;
    CUresult load_error;
    bool capture_elsewhere; // another thread is capturing in the global mode, which forbids many calls
    size_t card_bytes;      // what the program leaves of the card
    size_t largest_block;   // an allocation past this fails whatever is free, if it is not 0
    bool overcommits;       // as on WSL2, where an allocation spills into system memory and never fails
    bool is_virtual_gpu;    // with no pools and no virtual memory
    void *real_memory;      // if not null, the next allocation is this, and copies touch it
    int fail_at;            // the number of the call that fails, from 1

    // Kept by the mock.
    int calls;
    const char *failed; // the function that did
    int modules, pools, streams, callbacks, host_pages;
    int allocations;                           // from pools, and not yet freed
    int plain_allocations;                     // likewise
    int user_objects, ranges, handles;         // of graphs and their virtual memory
    size_t taken_bytes, most_taken_bytes;      // of the card
    size_t last_allocation;                    // from a pool
    int launches, overlapping, wgmma, queries; // the last are those of free memory
    int most_shared, most_blocks;              // that a launch asked for
};

extern struct mock mock;

// Any handle is a stream. Its work is done at once, unless it is held: then it finishes when the test says so.
void mock_hold(CUstream stream);
int mock_position(CUstream stream);
void mock_finish_until(CUstream stream, int position);
void mock_finish(CUstream stream);
void mock_finish_all(void); // also on streams that have been destroyed

// The stream's work goes into a new graph, or into `graph` if that is not null.
CUgraph mock_begin_capture(CUstream stream, CUgraph graph);
void mock_invalidate_capture(CUstream stream);
void mock_drop_dependencies(CUstream stream);
void mock_end_capture(CUgraph graph);

// Equal for two graphs that launch the same kernels in the same order, so that one can update the other.
unsigned long long mock_topology(CUgraph graph);
void mock_replay(CUgraph graph);

// A clone or an executable copy is one more reference to the same graph.
void mock_copy_graph(CUgraph graph);
void mock_destroy_graph(CUgraph graph);

#pragma GCC visibility pop

#endif
