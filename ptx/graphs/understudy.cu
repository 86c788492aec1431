// A whole product in FP64 with no workspace, for a replay that could not wait for its turn in the arena. A thread makes
// one entry, and the cache serves in place of shared memory.
#include "ptx/base/kernel.cuh"
#include "ptx/math/wide.h"

constexpr int SIDE = 16;
constexpr int PORTIONS = TILE * TILE / THREADS; // of a tile
static_assert(SIDE * SIDE == THREADS, "the threads form a square");

// Runs of terms are summed apart, so that a long sum is as accurate as the library's.
template <int PARTS> SHARED_FN value plain_entry(const job &job, int member, int row, int column) {
    constexpr int RUN = 256;
    const sunzi_product &p = job.product;
    const span all = has_terms(&job) ? entry_positions(&job, row, column) : span_of(0, 0);
    double *a = member_of(&p.a, PARTS, member);
    double *b = member_of(&p.b, PARTS, member);
    value sum = {0, 0};
    for (int first = all.first; first < all.end; first += RUN) {
        value run = {0, 0};
        for (int at = first; at < min(first + RUN, all.end); at++)
            run = add_product(PARTS, run, read_operand(&p.a, PARTS, a, row, at),
                              read_operand(&p.b, PARTS, b, at, column));
        sum = {sum.re + run.re, sum.im + run.im};
    }
    return sum;
}

template <int PARTS> SHARED_FN void multiply(const job &job) {
    const sunzi_product &p = job.product;
    const scalars s = read_scalars(&p);
    for (int index = blockIdx.x; index < job.tile_count * PORTIONS; index += gridDim.x) { // at most 2^30
        const tile t = tile_at(&job, index / PORTIONS);
        const int row = t.belt[0] * TILE + index % (TILE / SIDE) * SIDE + threadIdx.x % SIDE;
        const int column = t.belt[1] * TILE + index % PORTIONS / (TILE / SIDE) * SIDE + threadIdx.x / SIDE;
        if (!is_written(&p, row, column)) continue;
        const value x = falls_back_wide(&job.rules) ? wide_entry(&job, PARTS, t.member, row, column)
                                                    : plain_entry<PARTS>(job, t.member, row, column);
        const value c = read_c(&p, &s, PARTS, t.member, row, column);
        store_entry(entry_of(&p.d, PARTS, member_of(&p.d, PARTS, t.member), row, column), PARTS,
                    finish_entry(&p, &s, PARTS, t.member, row, column, x, c));
    }
}

KERNEL(understudy, THREADS, 2) {
    if (has_workspace(job.preamble)) return;
    if (job.product.is_complex)
        multiply<2>(job);
    else
        multiply<1>(job);
}
