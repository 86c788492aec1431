// Adds the terms of the lines' spikes to a section of a tile of D, after the residues' part is written.
#pragma once

#include "ptx/base/kernel.cuh"
#include "ptx/math/spikes.h"

// A thread takes one row, and COLUMNS columns at a time, so that their loads are in flight together. Each entry takes
// its row's spikes in their order, and then its column's. Without a structure, an entry is read from its own address.
template <int PARTS, bool STRUCTURED> struct Corrector {
    static constexpr int COLUMNS = STRUCTURED ? 1 : 4;
    const struct job &job;
    int member, row, left;
    value terms[COLUMNS] = {};

    __device__ int column(int j) const { return min(left + j, job.side[1].count - 1); }

    __device__ value read(int side, int line, int position) const {
        const sunzi_matrix &x = job.side[side].matrix;
        double *start = member_of(&x, PARTS, member);
        if (STRUCTURED) return read_operand(&x, PARTS, start, line, position);
        const double *at = entry_of(&x, PARTS, start, line, position);
        return {at[0], PARTS == 2 ? negated_if(x.conjugate, at[PARTS - 1]) : 0};
    }

    __device__ void add(int j, int position, value a, value b) {
        if (!STRUCTURED || is_term(&job, row, column(j), position)) terms[j] = add_product(PARTS, terms[j], a, b);
    }

    __device__ void add_spikes_of_row(const spikes &own) {
#pragma unroll 1
        for (int slot = 0; slot < own.count; slot++) {
            const value a = read(0, row, own.at[slot]);
            value b[COLUMNS];
            UNROLL for (int j = 0; j < COLUMNS; j++) b[j] = read(1, column(j), own.at[slot]);
            UNROLL for (int j = 0; j < COLUMNS; j++) add(j, own.at[slot], a, b[j]);
        }
    }

    // Returns a bit for each column that has a spike in this slot.
    __device__ uint32_t add_spikes_of_columns(const spikes &of_row, int slot) {
        int positions[COLUMNS];
        uint32_t present = 0;
        uint32_t taken = 0;
        UNROLL for (int j = 0; j < COLUMNS; j++) {
            const spikes &own = *spikes_at(&job, 1, member, column(j));
            const int position = own.at[slot];
            present |= (slot < own.count) << j;
            positions[j] = slot < own.count ? position : 0;
        }
        if (!present) return 0;
#pragma unroll 1
        for (int i = 0; i < of_row.count; i++) {
            UNROLL for (int j = 0; j < COLUMNS; j++) taken |= (of_row.at[i] == positions[j]) << j;
        }
        value a[COLUMNS], b[COLUMNS];
        UNROLL for (int j = 0; j < COLUMNS; j++) {
            a[j] = read(0, row, positions[j]);
            b[j] = read(1, column(j), positions[j]);
        }
        UNROLL for (int j = 0; j < COLUMNS; j++) {
            if ((present & ~taken) >> j & 1) add(j, positions[j], a[j], b[j]);
        }
        return present;
    }

    __device__ void correct(const coefficient &alpha, bool all_written) {
        const sunzi_product &p = job.product;
        const spikes &of_row = *spikes_at(&job, 0, member, row);
        add_spikes_of_row(of_row);
        uint32_t changed = of_row.count ? UINT32_MAX : 0;
#pragma unroll 1
        for (int slot = 0; slot < MOST_SPIKES; slot++) {
            const uint32_t present = add_spikes_of_columns(of_row, slot);
            if (!present) break;
            changed |= present;
        }
        if (!changed) return;
        if (!all_written) {
            UNROLL for (int j = 0; j < COLUMNS; j++) changed &= ~(!is_written(&p, row, left + j) << j);
        }
        double *d = entry_of(&p.d, PARTS, member_of(&p.d, PARTS, member), row, left);
        value entries[COLUMNS] = {};
        UNROLL for (int j = 0; j < COLUMNS; j++) {
            if (changed >> j & 1) entries[j] = load_entry(entry_of(&p.d, PARTS, d, 0, j), PARTS);
        }
        UNROLL for (int j = 0; j < COLUMNS; j++) {
            const value entry = corrected(&p, &alpha, PARTS, row == left + j, entries[j], terms[j]);
            if (changed >> j & 1) store_entry(entry_of(&p.d, PARTS, d, 0, j), PARTS, entry);
        }
    }
};

template <int PARTS, bool STRUCTURED>
SHARED_FN void correct_section(const job &job, const coefficient &alpha, int member, int top, int left, int width) {
    using C = Corrector<PARTS, STRUCTURED>;
    const bool all_written = written_entries(&job, top, left / TILE * TILE, TILE) == TILE * TILE;
    const int row = top + threadIdx.x % TILE;
    const int end = row < job.side[0].count ? min(left + width, job.side[1].count) : 0;
#pragma unroll 1
    for (int first = left + threadIdx.x / TILE * C::COLUMNS; first < end; first += THREADS / TILE * C::COLUMNS)
        C{job, member, row, first}.correct(alpha, all_written);
}
