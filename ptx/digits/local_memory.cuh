// A block of the local kernel: its shared memory, and where its warps' patches lie.
#pragma once

#include "ptx/digits/digits.cuh"
#include "ptx/digits/slices.cuh"

constexpr int PATCHES = 2; // of a warp

// A patch is fragments side by side, and a thread has PATCH_SUMS of its entries.
constexpr int PATCH_FRAGMENTS = PATCH / MMA_COLUMNS;
constexpr int PATCH_SUMS = PATCH_FRAGMENTS * MMA_SUMS;
static_assert(PATCH == MMA_ROWS, "a patch is one fragment high");

// In place of a level: the patch is not asked for, or the quick split will not do for it.
constexpr uint32_t NOT_WANTED = 0xfe;
constexpr uint32_t NOT_YET = 0xff;

// What a split tells a warp: a byte for each patch, and above them what holds for the whole block. The next step needs
// care; some patch goes in layers; some patch goes to FP64.
constexpr uint32_t NOT_CALM = 1 << 8 * PATCHES;
constexpr uint32_t HAS_LAYERS = 2 * NOT_CALM;
constexpr uint32_t HAS_FP64 = 4 * NOT_CALM;

SHARED_FN int level_of(uint32_t verdict, int patch) { return verdict >> 8 * patch & 0xff; }

// A bit for each of the warp's patches that has the level.
SHARED_FN uint32_t patches_at(uint32_t verdict, int level) {
    return (level_of(verdict, 0) == level) | (level_of(verdict, 1) == level) << 1;
}

SHARED_FN uint32_t all_in_fp64(uint32_t wanted) {
    return (wanted & 1 ? FP64_LEVEL : NOT_WANTED) | (wanted & 2 ? FP64_LEVEL : NOT_WANTED) << 8 | NOT_CALM | HAS_FP64;
}

static_assert(PATCHES * WARPS * PATCH * PATCH == SQUARE * SQUARE, "the warps cover the square");

// It stays in shared memory, since the registers are full.
struct LocalTask : Slice {
    square at;
    double *members[2];
    const split_step *ahead[2]; // a side's first step, if it is split ahead
    span steps;
    int32_t cushion;
    int32_t entries; // that are written; negative once there are no more tasks
};

constexpr int FOUND_TASKS = 8; // at a time, a lane to each

struct LocalMemory {
    uint8_t planes[DEEPEST_LEVEL][2][SQUARE * STEP]; // the careful split first keeps its magnitudes in two of them
    int32_t scales[2][SQUARE];
    alignas(int2) int32_t profile[2][STEP];
    uint32_t levels; // a bit for each that some patch takes in this step
    int32_t moduli;
    int32_t hopeless, next_check; // steps in a row, and the first one after them that is checked again
    LocalTask task, found[FOUND_TASKS];
    struct control *control; // or the compiler keeps it in two registers throughout
    alignas(uint64_t) uint8_t present[WARPS];
    uint32_t squares, slices;
    uint32_t taken; // tasks, by this block
    bool is_huge, skips;
    struct tally *tally; // null unless the call reports
    unsigned long long terms[TERM_KINDS];
};

static_assert(sizeof(LocalMemory) <= LOCAL_SHARED_BYTES, "the launch must cover the shared memory");
static_assert(LOCAL_SHARED_BYTES <= ADA_SHARED_BYTES, "sm_86 and sm_89 have no more shared memory");

SHARED_FN bool is_split_ahead(const job &job, int side) {
    return job.method == SUNZI_BY_DIGITS && job.side[side].planes;
}

// Where a warp's patch starts in the square, in lines. With few rows or few columns, all four schedulers have work.
SHARED_FN int patch_row() { return fresh_thread() / (2 * WARP_SIZE) * PATCH; }
SHARED_FN int patch_column(int patch) { return (fresh_thread() / WARP_SIZE % 2 + 2 * patch) * PATCH; }

template <int PARTS> SHARED_FN int patch_entries(const job &job, square at, int patch) {
    return written_entries(&job, at.first[0] + patch_row() / PARTS, at.first[1] + patch_column(patch) / PARTS,
                           PATCH / PARTS);
}

// A bit for each of the warp's patches that has entries.
SHARED_FN uint8_t &present_patches(LocalMemory &memory) { return memory.present[fresh_thread() / WARP_SIZE]; }

template <int PARTS> SHARED_FN uint32_t patches_with_entries(const job &job, square at) {
    return (patch_entries<PARTS>(job, at, 0) > 0) | (patch_entries<PARTS>(job, at, 1) > 0) << 1;
}

// The addresses from which a lane loads a patch's fragments of plane 0, for the first half of the step.
struct PatchAddresses {
    uint32_t a, b;

    __device__ PatchAddresses(const LocalMemory &memory, int patch) {
        const int lane = fresh_thread() % WARP_SIZE;
        a = shared_address(memory.planes[0][0]) + block_offset(patch_row() + lane % 16, lane / 16);
        b = shared_address(memory.planes[0][1]) +
            block_offset(patch_column(patch) + lane / 16 * 8 + lane % 8, lane / 8 % 2);
    }

    // The second half is two pieces on, which under the swizzle flips one bit of the address.
    __device__ void flip() {
        a ^= MMA_BYTES;
        b ^= MMA_BYTES;
    }

    template <class Sum> __device__ void multiply_plane(Sum (&sums)[1][PATCH_FRAGMENTS][MMA_SUMS], int plane) {
        UNROLL for (int half = 0; half < 2; half++) {
            uint32_t x[1][MMA_WORDS], y[1][MMA_WORDS];
            load_matrices(x[0], a + plane * LOCAL_PLANE_BYTES);
            load_matrices(y[0], b + plane * LOCAL_PLANE_BYTES);
            mma_tile(sums, x, y);
            flip();
        }
    }
};

// The exponents of the scales of a thread's two rows and four columns of a patch. Its sum number e lies in row
// e % 4 / 2 and in column e / 4 * 2 + e % 2 of them.
struct Scales {
    int32_t rows[2];
    int2 columns[2];

    __device__ Scales(const LocalMemory &memory, int patch, int lower_by = 0) {
        UNROLL for (int i = 0; i < 2; i++) {
            rows[i] = memory.scales[0][patch_row() + 8 * i + fresh_thread() % WARP_SIZE / 4] - lower_by;
            columns[i] = *(const int2 *)&memory.scales[1][patch_column(patch) + 8 * i + fresh_thread() % 4 * 2];
        }
    }

    __device__ int row(int e) const { return rows[e % 4 / 2]; }
    __device__ int column(int e) const { return e % 2 ? columns[e / 4].y : columns[e / 4].x; }
    __device__ int sum(int e) const { return row(e) + column(e); }
};
