// Writing planes of digits, to shared memory or ahead of it, and the quick split.
#pragma once

#include "ptx/base/reader.cuh"
#include "ptx/math/squares.h"

constexpr int MAGNITUDE_PLANE = QUICK_LEVEL;

static_assert(Reader<1>::LINES == SQUARE, "the block reads all of a side's lines at once");

template <int LANES, class T> SHARED_FN T max_of_lanes(T x) {
    UNROLL for (int mask = 1; mask < LANES; mask *= 2) x = max(x, __shfl_xor_sync(ALL_LANES, x, mask));
    return x;
}

// Each entry's word goes to four planes, top byte first.
template <int WORDS> SHARED_FN void deal_bytes(uint32_t (*planes)[WORDS], const uint32_t (&x)[4 * WORDS]) {
    UNROLL for (int i = 0; i < WORDS; i++) {
        transpose_bytes(planes[3][i], planes[2][i], planes[1][i], planes[0][i], x + 4 * i);
    }
}

// The quick split of a thread's COUNT numbers of a line, whose step it shares with its neighbours.
template <int COUNT> struct QuickDigits {
    static constexpr int LANES = STEP / COUNT;
    uint32_t planes[MAGNITUDE_PLANE + 1][COUNT / 4];
    int32_t scale;

    // The numbers lie `gap` apart.
    __device__ QuickDigits(const uint64_t *bits, int gap, bool norm_bound) {
        uint32_t largest = 0;
        UNROLL for (int i = 0; i < COUNT; i++) largest = max(largest, upper_size(bits[i * gap]));
        int field = quick_field(max_of_lanes<LANES>(largest));
        uint32_t flat = least_magnitude(norm_bound) * 0x01010101; // set in all of the line's magnitudes
        if (__any_sync(ALL_LANES, !is_quick(field))) {
            uint32_t any = largest;
            UNROLL for (int i = 0; i < COUNT; i++) any |= (uint32_t)bits[i * gap];
            flat = !max_of_lanes<LANES>(any) ? GREATEST_MAGNITUDE * 0x01010101 : is_quick(field) ? flat : 0;
            field = is_quick(field) ? field : NONFINITE_EXPONENT;
        }
        scale = field - 1022;
        uint32_t high[COUNT], low[COUNT], sizes[COUNT];
        UNROLL for (int i = 0; i < COUNT; i++) {
            const uint64_t size = quick_size(bits[i * gap], field);
            const uint64_t digits = quick_digits(bits[i * gap], size);
            sizes[i] = size >> 32;
            high[i] = digits >> 32;
            low[i] = (uint32_t)digits;
            if (i % 4 == 3)
                planes[MAGNITUDE_PLANE][i / 4] =
                    pack_bytes<3>(sizes[i - 3], sizes[i - 2], sizes[i - 1], sizes[i]) | flat;
        }
        deal_bytes(planes, high);
        deal_bytes(planes + 4, low);
    }
};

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

    __device__ void store(int plane, int part, const uint32_t (&words)[WORDS]) const {
        store_words<PARTS>(first_plane + plane * PLANE_BYTES + block_offset(line(part), R::lane() / PARTS) +
                               R::lane() % PARTS * 8,
                           words);
    }

    __device__ void store_bytes(int top_plane, int part, const uint32_t (&x)[COUNT]) const {
        uint32_t planes[4][WORDS];
        deal_bytes(planes, x);
        UNROLL for (int i = 0; i < 4; i++) store(top_plane + i, part, planes[i]);
    }

    __device__ void split_quickly(const uint64_t (&bits)[GROUP], int part, bool norm_bound) const {
        const QuickDigits<COUNT> digits(bits + part, PARTS, norm_bound);
        if (R::lane() == 0) scales[line(part)] = digits.scale;
        UNROLL for (int plane = MAGNITUDE_PLANE; plane >= 0; plane--) store(plane, part, digits.planes[plane]);
    }
};
