// What the passes that write planes share: residues for the INT8 product, and magnitudes for the second check. In
// both, block 0 lists the parcel's units while the others convert.
#pragma once

#include "ptx/base/reader.cuh"
#include "ptx/residues/schedule.cuh"

// A thread's share of a portion of the parcel.
template <int PARTS> struct Share {
    Portion portion;
    int line, member; // in the whole product

    __device__ Share(const job &job, Portion portion) : portion(portion) {
        line = job.parcel.first_belt[portion.side] * TILE + Reader<PARTS>::line_in(portion.group);
        member = job.parcel.first_member + portion.member;
    }

    __device__ struct line scanned(const job &job, int part) const {
        if (line >= job.side[portion.side].count) return {ZERO_NORM, 1};
        return *line_at(&job, portion.side, member, line, reading_of(job.control->scheme.shares_scale, part));
    }

    __device__ Reader<PARTS> reader(const job &job) const { return {job, portion.side, member, line}; }

    // Where this thread's bytes go in a block.
    __device__ uint8_t *place(const job &job, int planes, int step) const {
        const int own = Reader<PARTS>::line_in(portion.group);
        const int lane = Reader<PARTS>::lane();
        return belt_start(job, portion.side, portion.member, planes, 0, own / TILE) + (int64_t)step * BLOCK_BYTES +
               block_offset(own % TILE, lane / PARTS) + lane % PARTS * 8;
    }
};

// Lines past the matrix's edge become zeros, as far as the multiply's units reach.
template <int PARTS> SHARED_FN Portions parcel_portions(const job &job, int steps) {
    const parcel &p = job.parcel;
    const int row_belts = p.unit_rows == 2 ? p.belts[0] : min(p.belts[0], job.side[0].belt_count - p.first_belt[0]);
    const int belts[2] = {job.side[0].planes == job.side[1].planes ? p.belts[0] : row_belts, p.belts[1]};
    constexpr uint32_t GROUPS = TILE / Reader<PARTS>::LINES;
    return {{p.stale[0] * belts[0] * GROUPS, p.stale[1] * belts[1] * GROUPS}, (uint32_t)steps, (uint32_t)p.members};
}

// The parts of a side that have planes.
template <int PARTS> SHARED_FN span parts_of(const job &job, int side) {
    const scheme &how = job.control->scheme;
    return PARTS == 1 ? span_of(0, 1) : span_of(how.first_part[side], how.first_part[side] + how.part_count[side]);
}
