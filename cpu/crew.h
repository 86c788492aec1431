// The threads that copy between the program's matrices and pinned memory. They call no driver function, take no signal,
// and end when they have been idle for a while. Only the thread that holds the station may call these functions.
#ifndef SUNZI_CPU_CREW_H
#define SUNZI_CPU_CREW_H

#include "cpu/call.h"
#include "cpu/values.h"

// In order of urgency.
enum cpu_motion {
    CPU_PACK,   // from the block to the buffer
    CPU_TEST,   // put the block's entries to the test, and change nothing
    CPU_UNPACK, // from the buffer to the block
    CPU_TOUCH,  // fault in the block's pages, and change nothing
};

// The buffer holds `count` of the block's entries from `first` on, counted down its columns. Those outside its triangle
// have a place there, but are not copied.
struct cpu_copy {
    enum cpu_motion motion;
    struct cpu_block block;
    int64_t first, count;
    char *buffer;
    cpu_test *test;         // or null; packing may have one too
    bool has_real_diagonal; // packing leaves out its imaginary parts, which may be anything
};

enum { CPU_LANES = 12 }; // copies that can be under way together

// Starts threads, as far as it can, until there are `threads` with the caller. Any beyond that end.
void cpu_crew_hire(int threads);

// The last copy of the lane numbered `index` must be done.
void cpu_crew_post(int index, const struct cpu_copy *copy);
bool cpu_crew_is_done(int lane);

// For a copy that is done: whether every entry passed.
bool cpu_crew_has_passed(int lane);

// Tests a whole block, and waits for the answer. No copy may be under way.
bool cpu_crew_test(struct cpu_block block, cpu_test *test);

// Drops what has not been begun.
void cpu_crew_cancel(int lane);

// For a caller that has to wait: does a portion of some copy if the crew is small, and otherwise pauses.
void cpu_crew_help(void);

#endif
