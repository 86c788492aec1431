// How a call goes through the card. It is halved into passes, each of which fits there with all of its operands. A pass
// is cut into shipments of C, which do not depend on each other. A shipment is the unit of progress: it is written back
// whole or not at all. Everything here is pure.
#ifndef SUNZI_CPU_PASSES_H
#define SUNZI_CPU_PASSES_H

#include "cpu/parts.h"

enum {
    CPU_SHIPMENT_SLOTS = 3, // one shipment is computed while one is on the link and one is written back
    CPU_ALIGNMENT = 256,    // of each block on the card
    CPU_SHIPMENT_SIDE = 2048,
    CPU_CHUNK_BYTES = 4 << 20,
};

struct cpu_limits {
    size_t card_bytes;     // for a pass's operands and shipments
    int64_t shipment_side; // of the largest square shipment; a multiple of 8
    size_t chunk_bytes;    // that go to the card in one copy; a multiple of CPU_ALIGNMENT
};

struct cpu_pass {
    struct cpu_call call;
    int64_t rows, columns; // of a shipment
    int64_t down, across;  // their numbers
    int slots;
    int64_t most_blocks;                  // of the operands: a belt of A or B for each row and column of shipments
    size_t shipment_bytes, operand_bytes; // aligned
};

struct cpu_shipment {
    struct cpu_call summands[CPU_MOST_SUMMANDS];
    int count;
};

static inline size_t cpu_aligned(size_t bytes) { return (bytes + CPU_ALIGNMENT - 1) / CPU_ALIGNMENT * CPU_ALIGNMENT; }
static inline size_t cpu_card_bytes(const struct cpu_pass *pass) {
    return pass->operand_bytes + (size_t)pass->slots * pass->shipment_bytes;
}

// Returns 0 if the call fits, having filled in `pass`, and otherwise the number of `parts`. The smallest call fits in
// any limits.
int cpu_plan(const struct cpu_call *call, const struct cpu_limits *limits, struct cpu_pass *pass,
             struct cpu_call parts[CPU_MOST_PARTS]);

// Both visit in the order of execution, and stop and return false once the visitor does.
bool cpu_walk_passes(const struct cpu_call *call, const struct cpu_limits *limits,
                     bool (*visit)(void *context, const struct cpu_pass *pass), void *context);
bool cpu_walk_shipments(const struct cpu_pass *pass, bool (*visit)(void *context, const struct cpu_shipment *shipment),
                        void *context);

struct cpu_shipment cpu_shipment_at(const struct cpu_pass *pass, int64_t down, int64_t across);
int64_t cpu_shipment_count(const struct cpu_pass *pass);

// Hands `run` the calls that are left after the first `done` shipments.
void cpu_finish(const struct cpu_call *call, const struct cpu_limits *limits, int64_t done,
                void (*run)(void *context, const struct cpu_call *call), void *context);

#endif
