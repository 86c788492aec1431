// Reads a thread's share of a line from the caller's matrix, whatever its strides. Neighbouring threads take
// neighbouring lines and positions, so both a matrix and its transpose are read in runs of 64 bytes.
#pragma once

#include "ptx/base/kernel.cuh"
#include "ptx/math/spikes.h"

// A thread's bytes of one line of a block: 16 of a real line's 64, and 8 of a complex line's.
template <int PARTS> SHARED_FN void store_words(uint8_t *to, const uint32_t (&words)[4 / PARTS]) {
    if constexpr (PARTS == 1)
        *(uint4 *)to = {words[0], words[1], words[2], words[3]};
    else
        *(uint2 *)to = {words[0], words[1]};
}

struct Refinement {
    bool masked, rebalanced;

    __device__ Refinement(bool masked, bool rebalanced) : masked(masked), rebalanced(rebalanced) {}
    __device__ Refinement(const job &job)
        : masked(job.control->found.masked), rebalanced(job.control->found.rebalanced) {}
};

// A kernel that is short of registers asks for FRESH thread numbers.
template <int PARTS, bool FRESH = false> struct Reader {
    static constexpr int LANES = 4 * PARTS;             // threads in a line
    static constexpr int LINES = THREADS / LANES;       // in a block
    static constexpr int PAIR_GAP = STEP / (GROUP / 2); // positions from one pair of doubles to the next
    static_assert(LANES * GROUP == STEP * PARTS && TILE % LINES == 0, "a block reads a step of a part of a belt");

    const sunzi_matrix &matrix;
    double *member_start;
    int member, line, depth, side;

    static __device__ uint32_t thread() { return FRESH ? fresh_thread() : threadIdx.x; }
    static __device__ int lane() { return thread() % LANES; }
    static __device__ int line_in(int group) { return group * LINES + thread() / LANES; }
    static __device__ int position(int step, int i, int share = lane()) {
        return step * STEP + group_offset(PARTS, share, i) / PARTS;
    }

    // Whether consecutive blocks of threads should move along k, rather than across lines, to follow memory.
    static __device__ bool runs_along_k(const sunzi_matrix &x) { return llabs(x.column_stride) < llabs(x.row_stride); }

    // A line past the end reads as zeros.
    __device__ Reader(const job &job, int side, int member, int line, double *member_start)
        : matrix(job.side[side].matrix), member_start(member_start), member(member), line(line), side(side) {
        depth = line < job.side[side].count ? job.rules.depth : 0;
    }

    __device__ Reader(const job &job, int side, int member, int line)
        : Reader(job, side, member, line, member_of(&job.side[side].matrix, PARTS, member)) {}

    // `left` positions exist from the thread's first on, and they are `stride` doubles apart.
    static __device__ void load_strided(uint64_t (&bits)[GROUP], const double *from, int64_t stride, int left) {
        const int64_t gap = PARTS == 2 ? 1 : stride;
        from = opaque(from);
        if (left <= STEP - PAIR_GAP + (PARTS == 1)) {
            UNROLL for (int i = 0; i < GROUP; i += 2, from += PAIR_GAP * stride) {
                bits[i] = i / 2 * PAIR_GAP < left ? load_double(from) : 0;
                bits[i + 1] = i / 2 * PAIR_GAP + (PARTS == 1) < left ? load_double(from + gap) : 0;
            }
        } else if (gap == 1 && (uintptr_t)from % 16 == 0) {
            UNROLL for (int i = 0; i < GROUP; i += 2, from += PAIR_GAP * stride) load_two_doubles(bits + i, from);
        } else {
            UNROLL for (int i = 0; i < GROUP; i += 2, from += PAIR_GAP * stride) {
                bits[i] = load_double(from);
                bits[i + 1] = load_double(from + gap);
            }
        }
    }

    // For any step, and any share of it. Entries move down the array, since registers cannot be indexed.
    __device__ void load_singly(uint64_t (&bits)[GROUP], int step, int share) const {
#pragma unroll 1
        for (int first = 0; first < GROUP; first += 4) {
            UNROLL for (int i = 0; i < GROUP - 4; i++) bits[i] = bits[i + 4];
            UNROLL for (int i = 0; i < 4; i++) {
                const int at = position(step, first + i, share);
                bits[GROUP - 4 + i] =
                    at < depth ? double_bits(operand_part(&matrix, PARTS, member_start, line, at, i % PARTS)) : 0;
            }
        }
    }

    // Away from the diagonal, a step of a structured operand is all stored, all mirrored or all zero.
    __device__ void load(uint64_t (&bits)[GROUP], int step) const {
        if (matrix.structure && line / STEP == step) return load_singly(bits, step, lane());
        const int first = position(step, 0);
        const bool mirrored = matrix.structure && !in_triangle(matrix.stored, line, first);
        const double *from = entry_of(&matrix, PARTS, member_start, mirrored ? first : line, mirrored ? line : first);
        const int64_t stride = (mirrored ? matrix.row_stride : matrix.column_stride) * PARTS;
        load_strided(bits, from, stride, mirrored && is_triangular(&matrix) ? 0 : depth - first);
        if (PARTS == 2 && mirrored && matrix.structure == SUNZI_HERMITIAN) {
            UNROLL for (int i = 1; i < GROUP; i += 2) bits[i] ^= (uint64_t)1 << 63;
        }
    }

    static __device__ bool are_normal(const uint64_t (&bits)[GROUP]) {
        uint32_t worst = 0;
        UNROLL for (int i = 0; i < GROUP; i++) worst = max(worst, lowered_field(bits[i]));
        return worst < NORMAL_FIELDS;
    }

    __device__ void read(number (&x)[GROUP], int step) const {
        uint64_t bits[GROUP] = {};
        load(bits, step);
        if (are_normal(bits)) {
            UNROLL for (int i = 0; i < GROUP; i++) x[i] = unpack_normal(bits[i]);
        } else {
            UNROLL for (int i = 0; i < GROUP; i++) x[i] = unpack(bits[i]);
        }
    }

    __device__ int ceiling(const job &job, Refinement how) const {
        return how.masked && depth ? spikes_at(&job, side, member, line)->ceiling : NO_CEILING;
    }

    // These take the parts of one element.
    static __device__ bool is_spike(const number *x, int ceiling) {
        return max(x[0].exponent, x[PARTS - 1].exponent) >= ceiling;
    }

    static __device__ void mask(number *x, int ceiling) {
        if (is_spike(x, ceiling)) x[0] = x[PARTS - 1] = {0, ZERO_EXPONENT, false};
    }

    __device__ void rebalance(const job &job, number *x, int position) const {
        const int shift = position < depth ? job.shifts[member * job.rules.depth + position] : 0;
        UNROLL for (int part = 0; part < PARTS; part++) x[part] = rebalanced(x[part], shift, side);
    }

    // Makes some of a step's numbers, from number `first` on, what the residues are to see.
    template <int COUNT> __device__ void refine(const job &job, number (&x)[COUNT], int step, int ceiling,
                                                Refinement how, int first = 0) const {
        if (how.masked) {
            UNROLL for (int i = 0; i < COUNT; i += PARTS) mask(x + i, ceiling);
        }
        if (how.rebalanced) {
            UNROLL for (int i = 0; i < COUNT; i += PARTS) rebalance(job, x + i, position(step, first + i));
        }
    }
};

// A block's portion of work: a group of lines, and a run of steps.
struct Portion {
    int side, member, group, run;
};

// Numbers the portions of both sides, in the order of memory.
struct Portions {
    uint32_t groups[2], runs, members;

    __device__ uint32_t count() const { return (groups[0] + groups[1]) * runs * members; }

    __device__ Portion at(const job &job, uint32_t index) const {
        uint32_t on_first = groups[0] * runs * members;
        uint32_t side = index >= on_first;
        uint32_t across = side ? groups[1] : groups[0];
        index -= side ? on_first : 0;
        uint32_t member = index / (across * runs);
        uint32_t rest = index - member * across * runs;
        bool along = Reader<1>::runs_along_k(job.side[side].matrix);
        uint32_t fast = along ? runs : across;
        uint32_t slow = rest / fast;
        rest -= slow * fast;
        return {(int)side, (int)member, (int)(along ? slow : rest), (int)(along ? rest : slow)};
    }
};
