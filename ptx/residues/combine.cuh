// From residues to doubles, with the Chinese Remainder Theorem's sum on the tensor cores. A row of an mma's A is one
// word from each of eight planes, which is four entries' residues. Its B has the bytes of those moduli's weights,
// placed so that each of the row's four lanes gets one limb of one entry.
#pragma once

#include "ptx/base/kernel.cuh"
#include "ptx/constants.h"
#include "ptx/math/crt.h"
#include "ptx/math/residue.h"

// Four lanes share a piece of each plane. Each loads every fourth plane's, and ends with one entry of each of its
// words.
constexpr int SHARERS = sizeof(uint32_t);
constexpr int PIECE_WORDS = PIECE_BYTES / sizeof(uint32_t);
constexpr int MMA_PLANES = MMA_BYTES / SHARERS;
constexpr int NARROW_LIMBS = 8; // up to which the registers hold all four entries' sums

SHARED_FN int sharer() { return fresh_thread() % SHARERS; }

// The B of each mma, in shared memory.
struct Weights {
    static constexpr int MOST = MOST_MODULI / MMA_PLANES * MOST_LIMBS;
    uint2 of_lane[MOST][WARP_SIZE]; // [part][eight planes][limb]

    // By the whole block. A barrier must follow.
    __device__ void fill(bool paired, int moduli) {
        constexpr int AT_ONCE = 8; // limbs, so that their loads go out together
        const basis &b = BASES[paired][moduli];
        const int eights = (1 + paired) * b.most_moduli / MMA_PLANES;
        const int lane = threadIdx.x % WARP_SIZE;
        const int column = lane / SHARERS;
        const auto placed = [&](uint32_t limb) { return (limb >> column % 2 * 8 & 0xff) << column / 2 * 8; };
#pragma unroll 1
        for (int at = threadIdx.x / WARP_SIZE; at < (1 + paired) * eights; at += WARPS) {
            const int part = at >= eights;
            const auto *own = WEIGHTS[paired][moduli][part].of_plane + (at - part * eights) * MMA_PLANES + sharer();
#pragma unroll 1
            for (int first = 0; first < b.limbs; first += AT_ONCE) {
                UNROLL for (int i = 0; i < AT_ONCE; i++) {
                    const int limb = min(first + i, b.limbs - 1);
                    of_lane[at * b.limbs + limb][lane] = {placed(own[0][limb]), placed(own[SHARERS][limb])};
                }
            }
        }
    }
};

// Some words of a lane's pieces, as the A of an mma for each two words and eight planes.
template <int PLANES, int WORDS> struct Residues {
    static constexpr int EIGHTS = PLANES / MMA_PLANES;
    uint32_t a[WORDS / 2][EIGHTS][MMA_WORDS];

    // `from` is in the lane's first plane. Planes past the last are zero.
    __device__ Residues(const uint8_t *from, int planes) {
        const int left = planes - sharer();
        UNROLL for (int i = 0; i < 2 * EIGHTS; i++) {
            const uint8_t *piece = from + i * SHARERS * TILE_BYTES;
            const bool exists = i * SHARERS < left;
            uint32_t words[WORDS] = {};
            load_words(words, piece, exists);
            // A load wants its words side by side, and an mma wants those of two planes. With a plain copy, ptxas would
            // move them again for each mma.
            const uint32_t kept = WORDS == 2 ? UINT32_MAX : (uint32_t)((i * SHARERS - left) >> 31);
            UNROLL for (int word = 0; word < WORDS; word++) {
                a[word / 2][i / 2][i % 2 * 2 + word % 2] = words[word] & kept;
            }
        }
    }

    // One limb of what crt_add() would make of all the planes. Its weights for each eight planes are LIMBS apart.
    template <int LIMBS> __device__ void weigh(uint32_t (&sums)[WORDS], const uint2 *weights) const {
        uint32_t bytes[WORDS / 2][MMA_SUMS] = {};
        UNROLL for (int eight = 0; eight < EIGHTS; eight++) {
            const uint2 own = weights[eight * LIMBS * WARP_SIZE];
            const uint32_t b[2] = {own.x, own.y};
            UNROLL for (int pair = 0; pair < WORDS / 2; pair++) mma(bytes[pair], a[pair][eight], b);
        }
        UNROLL for (int e = 0; e < WORDS; e++) sums[e] = bytes[e / 2][e % 2 * 2] + bytes[e / 2][e % 2 * 2 + 1] * 256;
    }

    // The top limbs go first, so that each of the others is reduced as it comes.
    template <int LIMBS> __device__ void reduce(uint32_t (&words)[WORDS][(LIMBS + 1) / 2], const Weights &weights,
                                                int part, const basis &b) const {
        const uint2 *own = weights.of_lane[part * EIGHTS * LIMBS] + fresh_thread() % WARP_SIZE;
        constexpr int AT_ONCE = LIMBS > NARROW_LIMBS ? NARROW_LIMBS / 2 : LIMBS;
        uint32_t top[2][WORDS];
        reduction reductions[WORDS];
        UNROLL for (int i = 0; i < 2; i++) weigh<LIMBS>(top[i], own + (LIMBS - 2 + i) * WARP_SIZE);
        UNROLL for (int e = 0; e < WORDS; e++) reductions[e] = start_reduction(top[0][e], top[1][e], &b);
        UNROLL for (int first = 0; first < LIMBS; first += AT_ONCE) {
            // The shift leaves the lowest limbs zero. The branch also keeps ptxas from loading too far ahead.
            if (first + AT_ONCE < LIMBS && 16 * (first + AT_ONCE) <= b.shift) continue;
            UNROLL for (int limb = first; limb < min(first + AT_ONCE, LIMBS); limb++) {
                uint32_t sums[WORDS];
                if (limb < LIMBS - 2) weigh<LIMBS>(sums, own + limb * WARP_SIZE);
                UNROLL for (int e = 0; e < WORDS; e++) {
                    const uint32_t sum = limb < LIMBS - 2 ? sums[e] : top[limb == LIMBS - 1][e];
                    reduce_limb(words[e], &reductions[e], limb, sum, LIMBS, &b);
                }
            }
        }
        forget_loads(); // or the compiler holds all the weights in registers
    }
};

// What undoes the scaling of a lane's entries, which lie in one row. The norms are still on their way from memory.
struct Unscale {
    const int32_t (&limit)[2];
    int32_t row_norm, column_norms[PIECE_WORDS];

    __device__ int exponent(int e) const {
        return -line_shift(limit[0], row_norm) - line_shift(limit[1], column_norms[e]);
    }
};

template <int LIMBS, int WORDS, int COUNT>
SHARED_FN void round_entries(double *x, uint32_t (&reduced)[WORDS][COUNT], const basis &b, const Unscale &unscale) {
    int exponents[WORDS];
    bool plain = true;
    UNROLL for (int e = 0; e < WORDS; e++) {
        exponents[e] = crt_exponent(LIMBS, &b, unscale.exponent(e));
        plain &= rounds_plainly(reduced[e], COUNT, exponents[e]);
    }
    if (!plain) {
        UNROLL for (int e = 0; e < WORDS; e++) x[e] = bits_double(round_words(reduced[e], COUNT, exponents[e]));
    } else if constexpr (COUNT >= 3) {
        UNROLL for (int e = 0; e < WORDS; e++) {
            const uint32_t *top = reduced[e] + COUNT - 1;
            x[e] = bits_double(round_plain_words(top[0], top[-1], top[-2], exponents[e]));
        }
    }
}

// Of one real product, or of two paired ones. Narrow sums go side by side and share their weights; wide ones take
// turns, for want of registers.
template <int PARTS, int LIMBS, int MOST> SHARED_FN void combine(double (&x)[PARTS][PIECE_WORDS], const uint8_t *from,
                                                                 int moduli, const Weights &weights, Unscale unscale) {
    static_assert(PARTS * PARTS * MOST / MMA_PLANES * LIMBS <= Weights::MOST,
                  "the table must hold the class's weights");
    constexpr int WORDS = LIMBS <= NARROW_LIMBS ? PIECE_WORDS : 2;
    constexpr int LATER = PIECE_WORDS - WORDS;
    const basis &b = BASES[PARTS - 1][moduli];
#pragma unroll 1
    for (int first = 0; first < PIECE_WORDS; first += WORDS, from += WORDS * sizeof(uint32_t)) {
        const Residues<PARTS * MOST, WORDS> residues(opaque(from), PARTS * moduli);
        // Entries move down their arrays, since registers cannot be indexed.
        UNROLL for (int part = 0; part < PARTS; part++) {
            uint32_t reduced[WORDS][(LIMBS + 1) / 2] = {};
            residues.template reduce<LIMBS>(reduced, weights, part, b);
            UNROLL for (int e = 0; e < LATER; e++) x[part][e] = x[part][e + WORDS];
            round_entries<LIMBS>(x[part] + LATER, reduced, b, unscale);
        }
        UNROLL for (int e = 0; e < LATER; e++) unscale.column_norms[e] = unscale.column_norms[e + WORDS];
    }
}

// The whole warp must take part.
template <int PARTS> SHARED_FN void combine_piece(double (&x)[PARTS][PIECE_WORDS], const uint8_t *from, int moduli,
                                                  const Weights &weights, const Unscale &unscale) {
    const int limbs = BASES[PARTS - 1][moduli].limbs;
#define CLASS(LIMBS, MOST)                                                                                             \
    if constexpr (PARTS * (MOST) <= MOST_MODULI)                                                                       \
        if (limbs == (LIMBS)) return combine<PARTS, LIMBS, MOST>(x, from, moduli, weights, unscale);
    LIMB_CLASSES(CLASS)
#undef CLASS
    __builtin_unreachable();
}
