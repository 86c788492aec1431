// Writing planes of digits, to shared memory or ahead of it, and the quick split.
#pragma once

#include "ptx/base/reader.cuh"
#include "ptx/math/squares.h"

constexpr int MAGNITUDE_PLANE = QUICK_LEVEL;

static_assert(Reader<1>::LINES == SQUARE, "the block reads all of a side's lines at once");

// A thread's share of a step on one side. In each 16 lines of a complex square, the real parts come first.
template <int PARTS, int PLANE_BYTES> struct DigitWriter {
    using R = Reader<PARTS, true>;
    static constexpr int COUNT = GROUP / PARTS; // of one part
    static constexpr int WORDS = COUNT / 4;
    uint8_t *first_plane;
    int32_t *scales;

    static __device__ int line(int part) {
        return PARTS == 1 ? R::line_in(0) : R::line_in(0) / 8 * PATCH + part * 8 + R::line_in(0) % 8;
    }

    template <class T> static __device__ T line_max(T x) {
        UNROLL for (int mask = 1; mask < R::LANES; mask *= 2) x = max(x, __shfl_xor_sync(ALL_LANES, x, mask));
        return x;
    }

    __device__ void store(int plane, int part, const uint32_t (&words)[WORDS]) const {
        store_words<PARTS>(first_plane + plane * PLANE_BYTES + block_offset(line(part), R::lane() / PARTS) +
                               R::lane() % PARTS * 8,
                           words);
    }

    // Each entry's word goes to four planes, top byte first.
    __device__ void store_bytes(int top_plane, int part, const uint32_t (&x)[COUNT]) const {
        uint32_t planes[4][WORDS];
        UNROLL for (int i = 0; i < WORDS; i++) {
            transpose_bytes(planes[3][i], planes[2][i], planes[1][i], planes[0][i], x + 4 * i);
        }
        UNROLL for (int i = 0; i < 4; i++) store(top_plane + i, part, planes[i]);
    }

    __device__ void split_quickly(const uint64_t (&bits)[GROUP], int part, bool norm_bound) const {
        uint32_t largest = 0;
        UNROLL for (int i = part; i < GROUP; i += PARTS) largest = max(largest, upper_size(bits[i]));
        int field = quick_field(line_max(largest));
        uint32_t flat = least_magnitude(norm_bound) * 0x01010101; // set in all of the line's magnitudes
        if (__any_sync(ALL_LANES, !is_quick(field))) {
            uint32_t any = largest;
            UNROLL for (int i = part; i < GROUP; i += PARTS) any |= (uint32_t)bits[i];
            flat = !line_max(any) ? GREATEST_MAGNITUDE * 0x01010101 : is_quick(field) ? flat : 0;
            field = is_quick(field) ? field : NONFINITE_EXPONENT;
        }
        if (R::lane() == 0) scales[line(part)] = field - 1022;
        uint32_t high[COUNT], low[COUNT], sizes[COUNT], magnitudes[WORDS];
        UNROLL for (int i = 0; i < COUNT; i++) {
            const uint64_t size = quick_size(bits[i * PARTS + part], field);
            const uint64_t digits = quick_digits(bits[i * PARTS + part], size);
            sizes[i] = size >> 32;
            high[i] = digits >> 32;
            low[i] = (uint32_t)digits;
            if (i % 4 == 3)
                magnitudes[i / 4] = pack_bytes<3>(sizes[i - 3], sizes[i - 2], sizes[i - 1], sizes[i]) | flat;
        }
        store(MAGNITUDE_PLANE, part, magnitudes);
        store_bytes(0, part, high);
        store_bytes(4, part, low);
    }
};
