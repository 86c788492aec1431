// What the planner, the cost model and the launcher know of the kernels.
#ifndef SUNZI_EMU_PLAN_TRAITS_H
#define SUNZI_EMU_PLAN_TRAITS_H

#include "emu/engine.h"
#include "ptx/eigen/weave.h"
#include "ptx/lapack/block.h"
#include "ptx/lapack/panel.h"
#include "ptx/math/squares.h"

// A complex kernel follows its real one.
enum kernel {
#define KERNEL(name, ...) KERNEL_##name,
#include "emu/plan/kernels.def"
    KERNELS
};

struct kernel_traits {
    const char *name;
    int threads, shared_bytes, cluster, waves;
};

extern const struct kernel_traits sunzi_kernels[KERNELS];

enum { AMPERE_SM = 80, HOPPER_SM = 90 };

// `code_sm` is what the kernel was compiled for, which may be older than the card. ptx/ has this as shared_given().
static inline int sunzi_shared_bytes(enum kernel kernel, int code_sm) {
    const int listed = sunzi_kernels[kernel].shared_bytes;
    return code_sm < AMPERE_SM ? min_int(listed, TURING_SHARED_BYTES) : listed;
}

// A multiply kernel on one kind of card. A cluster takes a unit: a belt of rows for each block, by two of columns.
struct multiplier {
    int sm; // 0 for any
    enum kernel kernel;
    double int8_share;   // of the card's rate
    double task_seconds; // beyond its products: the epilogue, and finding the next task
};

const struct multiplier *sunzi_multiplier(const struct sunzi_tuning *tuning);

static inline int sunzi_unit_rows(const struct multiplier *multiplier) {
    return sunzi_kernels[multiplier->kernel].cluster;
}

// A stage that streams through memory takes the longer of its bytes and its integer arithmetic.
struct pass_traits {
    double bandwidth_share;    // of a copy's
    double seconds, a_modulus; // of one multiprocessor for one double: a fixed part, and one for each modulus
};

// The local or the quick kernel on one kind of card.
struct local_traits {
    int sm;               // 0 for any
    double step_seconds;  // of a block alone, beyond its products: checking and rounding
    double split_seconds; // more for each side that it splits itself
    double int8_share;    // of the card's rate
    double task_seconds, slice_seconds;
    int blocks;     // that a multiprocessor holds
    double overlap; // the share of one block's speed that each further one adds
};

const struct local_traits *sunzi_local_traits(const struct sunzi_tuning *tuning, bool is_quick);

// A kernel in FP64 on a diagonal block takes the longer of its flops and its chain of dependent steps.
struct block_traits {
    double fp64_share;        // of the rate of the multiprocessors that it uses
    double top_rate;          // flops a second of one, however fast its FP64 is
    double seconds_a_step[2]; // real and complex
};

// Fitted to `sunzi bench` on an H100 and an H200.
extern const struct timing {
    double product_seconds; // the launches of a product in one parcel, however small
    double parcel_seconds;  // those of each further parcel
    double launch_seconds;  // any other
    struct pass_traits scan, split, split_ahead, add_slices, reconstruct, copy;
    struct block_traits substitute, cholesky;
    struct block_traits lu, qr;           // of a panel, whose steps are its columns
    double swap_seconds;                  // for each step, in a chain
    double fp64_share, fp64_task_seconds; // of the FP64 kernel
    // Beside a triangular operand the first check fails: the share that the second adds to the split and the multiply.
    double second_check_share;
} sunzi_timing;

#endif
