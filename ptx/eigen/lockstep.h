// Lets the work of a warp or a block be written once, for the kernels and for the C model. On the GPU a thread holds
// its own lane's variables and takes its own turns of a loop. The model holds all the lanes', and takes every turn.
#ifndef SUNZI_PTX_EIGEN_LOCKSTEP_H
#define SUNZI_PTX_EIGEN_LOCKSTEP_H

#include "ptx/base/shapes.h"
#include "ptx/lapack/moves.h"
#include "ptx/lapack/qr.h"

#ifdef __CUDACC__

enum { HELD_LANES = 1, HELD_THREADS = 1 };
constexpr uint32_t EVERY_LANE = UINT32_MAX;

SHARED_FN int first_lane(void) { return threadIdx.x % WARP_SIZE; }
SHARED_FN int first_thread(void) { return threadIdx.x; }
SHARED_FN int thread_step(int threads) { return threads; }
SHARED_FN bool is_warp(int warp) { return threadIdx.x / WARP_SIZE == warp; }
SHARED_FN void meet_lanes(void) { __syncwarp(); }
SHARED_FN void meet_threads(void) { __syncthreads(); }
SHARED_FN double of_lane(const double *x, int lane) { return __shfl_sync(EVERY_LANE, *x, lane); }
SHARED_FN double of_partner(const double *x, int gap, int) { return __shfl_xor_sync(EVERY_LANE, *x, gap); }
SHARED_FN void raise_to(uint64_t *most, uint64_t x) { atomicMax((unsigned long long *)most, (unsigned long long)x); }

// What another block may have written during this kernel.
SHARED_FN double fresh(const double *x) { return __ldcg(x); }

#else

enum { HELD_LANES = WARP_SIZE, HELD_THREADS = THREADS };

SHARED_FN int first_lane(void) { return 0; }
SHARED_FN int first_thread(void) { return 0; }
SHARED_FN int thread_step(int threads) { return threads > 0; }
SHARED_FN bool is_warp(int warp) { return warp < WARPS; }
SHARED_FN void meet_lanes(void) {}
SHARED_FN void meet_threads(void) {}
SHARED_FN double of_lane(const double *x, int lane) { return x[lane]; }
SHARED_FN double of_partner(const double *x, int gap, int lane) { return x[lane + gap]; }
SHARED_FN void raise_to(uint64_t *most, uint64_t x) { *most = x > *most ? x : *most; }
SHARED_FN double fresh(const double *x) { return *x; }

#endif

// Turn `i` falls to the lane whose variables have the index `i % HELD_LANES`.
// NOLINTBEGIN(bugprone-macro-parentheses): `i` is declared
#define BY_LANES(i, first, end) for (int i = (first) + first_lane(); (i) < (end); (i) += WARP_SIZE / HELD_LANES)
#define BY_THREADS(i, count, threads) for (int i = first_thread(); (i) < (count); (i) += thread_step(threads))
// NOLINTEND(bugprone-macro-parentheses)

SHARED_FN bool leads_lanes(void) { return first_lane() == 0; }

SHARED_FN uint64_t size_bits(double x) { return double_bits(x) << 1 >> 1; }

// By integer instructions. NaN is the largest.
SHARED_FN double larger_size(double x, double y) {
    return bits_double(size_bits(x) > size_bits(y) ? size_bits(x) : size_bits(y));
}

// A count travels as the bits of a double.
SHARED_FN double plus_count(double x, uint64_t more) { return bits_double(double_bits(x) + more); }

enum gathering { ADD_UP, MULTIPLY_UP, LARGEST_SIZE, COUNT_UP };

// Combines the lanes' `x` in pairs, for all of them. It spoils `x`.
SHARED_FN double over_lanes(enum gathering how, double *x) {
    UNROLL for (int gap = 1; gap < WARP_SIZE; gap *= 2) {
        for (int lane = 0; lane < HELD_LANES; lane += 2 * gap) {
            const double other = of_partner(x, gap, lane);
            x[lane] = how == ADD_UP         ? x[lane] + other
                      : how == MULTIPLY_UP  ? x[lane] * other
                      : how == LARGEST_SIZE ? larger_size(x[lane], other)
                                            : plus_count(x[lane], double_bits(other));
        }
    }
    return x[0];
}

SHARED_FN int count_over_lanes(double *x) { return (int)double_bits(over_lanes(COUNT_UP, x)); }

// sum + |x|^2.
SHARED_FN double add_square(int parts, double sum, struct value x) {
    sum = fma(x.re, x.re, sum);
    return parts == 2 ? fma(x.im, x.im, sum) : sum;
}

// sum + x y.
SHARED_FN struct value plus_product(int parts, struct value sum, struct value x, struct value y) {
    return subtract_product(parts, sum, negated(x), y);
}

// Most actions here are a number of errands, each for one warp. Those that go over a matrix give it a strand: some rows
// of one column. Neighbouring warps have neighbouring columns, so a matrix that lies along rows is read from the cache.
enum { STRAND_ROWS = 256 };

struct strand {
    int member, column;
    struct span rows;
};

SHARED_FN int64_t strands_of(const struct sunzi_view *x) {
    return x->members * x->columns * ceil_div((int)x->rows, STRAND_ROWS);
}

SHARED_FN struct strand strand_at(const struct sunzi_view *x, int64_t errand) {
    const int down = ceil_div((int)x->rows, STRAND_ROWS);
    const int line = (int)(errand / x->columns);
    const int top = line % down * STRAND_ROWS;
    const struct strand strand = {line / down, (int)(errand - line * x->columns),
                                  span_of(top, min_int(top + STRAND_ROWS, (int)x->rows))};
    return strand;
}

// The place of x[own] among `count` numbers in ascending order, by a warp. Even NaN has a place of its own.
SHARED_FN int64_t sort_key(double x) { return double_bits(x) >> 63 ? -(int64_t)size_bits(x) : (int64_t)size_bits(x); }

SHARED_FN int place_among(const double *x, int count, int own) {
    const int64_t key = sort_key(x[own]);
    double before[HELD_LANES] = {0};
    BY_LANES(i, 0, count) {
        const int64_t other = sort_key(x[i]);
        before[i % HELD_LANES] = plus_count(before[i % HELD_LANES], other < key || (other == key && i < own));
    }
    return count_over_lanes(before);
}

#endif
