// What the passes that write planes share: residues for the INT8 product, and magnitudes for the second stage. In
// both, block 0 lists the panel's units while the others convert.
#pragma once

#include "ptx/base/reader.cuh"
#include "ptx/residues/schedule.cuh"

// A thread's share of a piece of the panel.
template <int PARTS> struct Share {
    Piece piece;
    int line, member; // in the whole product

    __device__ Share(const job &job, Piece piece) : piece(piece) {
        line = job.panel.first_band[piece.side] * TILE + Reader<PARTS>::line_in(piece.group);
        member = job.panel.first_member + piece.member;
    }

    __device__ struct line scanned(const job &job, int part) const {
        if (line >= job.side[piece.side].count) return {ZERO_NORM, 1};
        return *line_at(&job, piece.side, member, line, reading_of(job.control->scheme.shares_scale, part));
    }

    __device__ Reader<PARTS> reader(const job &job) const { return {job, piece.side, member, line}; }

    // Where this thread's bytes go in a block.
    __device__ uint8_t *place(const job &job, int planes, int step) const {
        const int own = Reader<PARTS>::line_in(piece.group);
        const int lane = Reader<PARTS>::lane();
        return band_start(job, piece.side, piece.member, planes, 0, own / TILE) + (int64_t)step * BLOCK_BYTES +
               block_offset(own % TILE, lane / PARTS) + lane % PARTS * 8;
    }
};

// Lines past the matrix's edge become zeros, as far as the multiply's units reach.
template <int PARTS> SHARED_FN Pieces panel_pieces(const job &job, int steps) {
    const panel &p = job.panel;
    const int row_bands = p.unit_rows == 2 ? p.bands[0] : min(p.bands[0], job.side[0].band_count - p.first_band[0]);
    const int bands[2] = {job.side[0].planes == job.side[1].planes ? p.bands[0] : row_bands, p.bands[1]};
    constexpr uint32_t GROUPS = TILE / Reader<PARTS>::LINES;
    return {{p.stale[0] * bands[0] * GROUPS, p.stale[1] * bands[1] * GROUPS}, (uint32_t)steps, (uint32_t)p.members};
}

// The parts of a side that have planes.
template <int PARTS> SHARED_FN span parts_of(const job &job, int side) {
    const scheme &how = job.control->scheme;
    return PARTS == 1 ? span_of(0, 1) : span_of(how.first_part[side], how.first_part[side] + how.part_count[side]);
}
