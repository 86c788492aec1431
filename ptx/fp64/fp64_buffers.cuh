// How the FP64 kernel's operands lie in a buffer of shared memory, and how they get there.
#pragma once

#include "ptx/base/kernel.cuh"
#include "ptx/math/fallback.h"

constexpr int LINE_BYTES = FP64_STEP * DOUBLE_BYTES;
constexpr int SIDE_BYTES = TILE * LINE_BYTES;
constexpr int BUFFER_BYTES = 2 * SIDE_BYTES;
constexpr int QUARTERS = FP64_STEP / MMA_DOUBLES; // of a buffer, each one mma deep
constexpr int SECTOR_BYTES = 32;
constexpr int CELL_BYTES = 4 * SECTOR_BYTES;
static_assert(QUARTERS == 4, "the swizzle below has four places for a sector");

SHARED_FN bool follows_k(const sunzi_matrix &x) { return llabs(x.column_stride) < llabs(x.row_stride); }

// A buffer is made of cells of 128 bytes: four lines at four positions, which is what half a warp reads. A cell holds
// four of the caller's 32-byte sectors whole, since a wide copy is fast only then. The swizzle spreads four sectors
// that follow each other over all the banks.
template <int PARTS> SHARED_FN uint32_t place_in_buffer(int line, int at, bool along_k) {
    const int across = PARTS == 1 ? at % 4 * 4 + line % 4 : at % 4 / 2 * 8 + line % 4 * 2 + at % 2;
    const int within = (along_k ? line % 4 * 4 + at % 4 : across) * DOUBLE_BYTES;
    return line / 4 * 4 * LINE_BYTES + at / 4 * CELL_BYTES + (within ^ (line / 4 ^ at / 4) % 4 * SECTOR_BYTES);
}

// From the place of an entry in the first quarter of a buffer to that of one in another, a multiple of 4 lines on.
SHARED_FN uint32_t moved_place(uint32_t place, int lines, int quarter) {
    return (place ^ (lines / 4 ^ quarter) % 4 * SECTOR_BYTES) + lines * LINE_BYTES + quarter * CELL_BYTES;
}

// The two parts of a complex element count as positions.
template <int PARTS> SHARED_FN bool pairs_along_k(const sunzi_matrix &x) { return PARTS == 2 || follows_k(x); }

// Whether every pair of neighbours is 16 aligned bytes, in a tile that has so many lines, up to position `end`.
template <int PARTS> SHARED_FN bool has_aligned_pairs(const sunzi_matrix &x, int member, int lines, int end) {
    const bool along_k = pairs_along_k<PARTS>(x);
    const bool adjacent =
        (along_k ? x.column_stride : x.row_stride) == 1 && (along_k ? x.row_stride : x.column_stride) % 2 == 0;
    return !ON_TURING && (PARTS == 2 || (adjacent && (along_k ? end : lines) % 2 == 0)) &&
           (uintptr_t)member_of(&x, PARTS, member) % 16 == 0;
}

// A thread copies the same pair of every 32nd line. If WIDE, it does so at once, and no edge may cut a pair.
template <int PARTS, int LINES, bool WIDE> struct Copier {
    static constexpr int GAP = 32;
    const double *from;
    int64_t across, along, partner; // in doubles: to the thread's next line, the next buffer, and the pair's second
    int lines_left, length_left;
    bool along_k;
    uint32_t place;

    __device__ Copier(const sunzi_matrix &x, int lines, int member, int first_line, span doubles) {
        // Neighbouring threads take neighbouring pairs.
        const int id = fresh_thread();
        along_k = pairs_along_k<PARTS>(x);
        const int line = follows_k(x) ? id / 8 : PARTS == 2 ? id % GAP : id % (GAP / 2) * 2;
        const int at = follows_k(x) ? id % 8 * 2 : PARTS == 2 ? id / GAP * 2 : id / (GAP / 2);
        from = entry_of(&x, PARTS, member_of(&x, PARTS, member), first_line + line, (doubles.first + at) / PARTS);
        across = GAP * PARTS * x.row_stride;
        along = FP64_STEP * x.column_stride;
        partner = PARTS == 2 ? 1 : along_k ? x.column_stride : x.row_stride;
        lines_left = lines - first_line - line;
        length_left = doubles.end - doubles.first - at;
        place = place_in_buffer<PARTS>(line, at, follows_k(x));
    }

    __device__ void copy(uint32_t to) {
        const int firsts = length_left > 0 ? lines_left : 0;
        const int seconds = PARTS == 2 ? firsts : !along_k ? firsts - 1 : length_left > 1 ? lines_left : 0;
        const double *next = opaque(from);
        UNROLL for (int i = 0; i < LINES; i += GAP, next += across) {
            if constexpr (WIDE) {
                // On Hopper, each type is 4 to 7% faster its own way.
                copy_16_async<PARTS == 1>(to + place + i * LINE_BYTES, next, i < firsts);
            } else {
                copy_8_async(to + place + i * LINE_BYTES, next, i < firsts);
                copy_8_async(to + place + i * LINE_BYTES + DOUBLE_BYTES, next + partner, i < seconds);
            }
        }
        from += along;
        length_left -= FP64_STEP;
    }
};
