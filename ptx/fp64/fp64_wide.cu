// The tiles that were not certified, in double-double, for a precision above 53 bits. A thread makes one entry. Its
// dozen operations a term leave time to load, so the cache serves in place of shared memory.
#include "ptx/base/kernel.cuh"
#include "ptx/math/wide.h"

constexpr int PORTIONS = TILE * TILE / THREADS;
constexpr int ROWS = 8; // a warp reads 8 rows of A and 4 columns of B
static_assert(THREADS % ROWS == 0 && TILE % (THREADS / ROWS) == 0, "the blocks' portions cover a tile");

template <int PARTS> SHARED_FN void multiply(const job &job) {
    const sunzi_product &p = job.product;
    const scalars s = read_scalars(&p);
    for (uint32_t index = blockIdx.x; index < job.control->hard_tiles * PORTIONS; index += gridDim.x) { // at most 2^30
        const tile t = hard_tile(&job, TO_FP64, index / PORTIONS);
        const int portion = index % PORTIONS;
        const int row = t.belt[0] * TILE + portion % (TILE / ROWS) * ROWS + threadIdx.x % ROWS;
        const int column = t.belt[1] * TILE + portion / (TILE / ROWS) * (THREADS / ROWS) + threadIdx.x / ROWS;
        if (!is_written(&p, row, column)) continue;
        const value x = wide_entry(&job, PARTS, t.member, row, column);
        const value c = read_c(&p, &s, PARTS, t.member, row, column);
        store_entry(entry_of(&p.d, PARTS, member_of(&p.d, PARTS, t.member), row, column), PARTS,
                    finish_entry(&p, &s, PARTS, t.member, row, column, x, c));
    }
}

KERNEL(fp64_wide, THREADS, 2) {
    if (!begin(job.preamble, SUNZI_STAGE_FP64)) return;
    if (job.product.is_complex)
        multiply<2>(job);
    else
        multiply<1>(job);
}
