// What the mock's files share.
//
// ThreadSanitizer must not see the mock's lock, or every driver call would order the engine's threads and hide their
// races. So the mock is never instrumented, spins on a flag of its own, and keeps its state in fixed arrays.
#ifndef SUNZI_TESTS_ENGINE_MOCK_INSIDE_H
#define SUNZI_TESTS_ENGINE_MOCK_INSIDE_H

#include "tests/engine/mock/driver.h"

#include "ptx/base/maps.h"

// The parameters keep cuda.h's names, and most go unused.
#pragma GCC diagnostic ignored "-Wunused-parameter"

bool mock_lock(void);
void mock_unlock(const bool *locked);

// Counts a call, and says whether it is the one to fail.
CUresult mock_verdict(const char *function);
void mock_insist(bool holds, const char *complaint);
void mock_insist_on_relaxed_mode(void);

// Holds the lock to the end of the block.
#define LOCKED __attribute__((cleanup(mock_unlock), unused)) const bool locked = mock_lock()

// Starts a function that has no effect if it fails. One that gives something back does so first, and then returns
// the verdict, so that what stays held is always the engine's fault.
#define ENTER                                                                                                          \
    LOCKED;                                                                                                            \
    if (mock_verdict(__func__)) return CUDA_ERROR_UNKNOWN

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

// Points `slot` at an entry of `array` whose `field` is zero. The last one stays vacant, and so ends any search.
#define FIND_VACANT(slot, array, field)                                                                                \
    for ((slot) = (array); (slot)->field; (slot)++)                                                                    \
    mock_insist((slot) + 2 < (array) + COUNT_OF(array), "too many " #array)

enum { WIDEST_FRONTIER = 2 };

struct stream {
    unsigned long long id; // 0 for a vacant entry
    CUstream handle;       // null once it is destroyed
    int queued, done;      // operations
    CUgraph graph;         // that it is being captured into
    CUgraphNode frontier[WIDEST_FRONTIER];
    size_t frontier_size;
    bool held, invalidated;
};

struct launch {
    CUfunction function;
    const struct preamble *preamble;
    const void *first, *last;  // bytes of workspace that a product's kernel uses, or null
    struct sunzi_slate *slate; // that it writes, or null
    bool takes_turn, ends_turn;
};

// The rest need the lock.
struct stream *mock_stream(CUstream handle);

// Adds an operation to a stream that is not being captured, and returns its position.
int mock_enqueue(struct stream *stream);
void mock_report_when_done(struct stream *stream, struct sunzi_slate *slate);
void mock_report(struct sunzi_slate *slate);
void mock_capture_launch(struct stream *stream, const struct launch *launch);
bool mock_is_capturing(void);

void mock_notice_frees(const struct stream *stream, int position);

// Whether the bytes from `first` to `last` lie in one allocation of the stream's or, with none, in mapped memory.
bool mock_is_usable(const struct stream *stream, const void *first, const void *last);

// Set while a user object's destructor runs, which may not call the driver.
extern _Thread_local bool mock_in_destructor;

#endif
