// Finishes a thread's entries of D from their sums, for the kernels that hold them in the order of an mma.
#pragma once

#include "ptx/base/kernel.cuh"

// How far an entry lies from the thread's first.
struct Displacement {
    int down, across;
};

// Entry e lies at `offset(e)` from (row, column). With `all_written`, all of them are known to be written.
template <int PARTS, int COUNT, class Displacements>
SHARED_FN void write_entries(const sunzi_product &p, value (&x)[COUNT], int member, int row, int column,
                             bool all_written, Displacements offset) {
    const scalars s = read_scalars(&p);
    uint32_t written = UINT32_MAX;
    if (!all_written) {
        UNROLL for (int e = 0; e < COUNT; e++) {
            written ^= !is_written(&p, row + offset(e).down, column + offset(e).across) << e;
        }
    }
    value old[COUNT] = {};
    if (!s.beta.is_zero) {
        double *c = entry_of(&p.c, PARTS, member_of(&p.c, PARTS, member), row, column);
        UNROLL for (int e = 0; e < COUNT; e++) {
            if (written >> e & 1)
                old[e] = load_entry(entry_of(&p.c, PARTS, c, offset(e).down, offset(e).across), PARTS);
        }
    }
    if (!s.beta.is_zero || !s.alpha.is_one) {
        UNROLL for (int e = 0; e < COUNT; e++) {
            if (p.hermitian && row + offset(e).down == column + offset(e).across) old[e].im = 0;
            x[e] = scaled_sum(&s, PARTS, x[e], old[e]);
        }
    }
    if (p.bias.data || (PARTS == 2 && p.hermitian)) {
        UNROLL for (int e = 0; e < COUNT; e++) {
            if (written >> e & 1)
                x[e] = with_bias(&p, PARTS, member, row + offset(e).down, column + offset(e).across, x[e]);
        }
    }
    double *d = entry_of(&p.d, PARTS, member_of(&p.d, PARTS, member), row, column);
    UNROLL for (int e = 0; e < COUNT; e++) {
        if (written >> e & 1) store_entry(entry_of(&p.d, PARTS, d, offset(e).down, offset(e).across), PARTS, x[e]);
    }
}
