// From residues to doubles, with the Chinese Remainder Theorem's sum on the tensor cores. A row of an mma's A is one word
// from each of eight planes, which is four entries' residues. Its B has the bytes of those moduli's weights, placed so
// that each of the row's four lanes gets one limb of one entry. So a whole warp must take part.
#pragma once

#include "ptx/constants.h"
#include "ptx/crt.h"
#include "ptx/kernel.cuh"
#include "ptx/residue.h"

// Four lanes share a piece of each plane. Each loads every fourth plane's, and ends with one entry of each of its words.
constexpr int SHARERS = sizeof(uint32_t);
constexpr int PIECE_WORDS = PIECE_BYTES / sizeof(uint32_t);
constexpr int MMA_MODULI = MMA_BYTES / SHARERS;

SHARED_FN int sharer() { return threadIdx.x % SHARERS; }

// Lives in shared memory.
struct Combiner {
    uint2 weights[MOST_MODULI / MMA_MODULI * MOST_LIMBS][WARP_SIZE]; // a B for each [part][eight moduli][limb]
    uint32_t values[MOST_MODULI];                                    // of the paired moduli

    // By the whole block. A barrier must follow.
    __device__ void fill(bool paired, int moduli) {
        const basis &b = BASES[paired][moduli];
        const int eights = b.most_moduli / MMA_MODULI;
        const int lane = threadIdx.x % WARP_SIZE;
        const int column = lane / SHARERS;
        const auto placed = [&](uint32_t limb) { return (limb >> column % 2 * 8 & 0xff) << column / 2 * 8; };
#pragma unroll 4
        for (int at = threadIdx.x / WARP_SIZE; at < (1 + paired) * eights * b.limbs; at += WARPS) {
            const int part = at >= eights * b.limbs;
            const int limb = at % b.limbs;
            const int first = (at / b.limbs - part * eights) * MMA_MODULI + sharer();
            const auto &of_modulus = WEIGHTS[paired][moduli][part].of_modulus;
            weights[at][lane] = {placed(of_modulus[first][limb]), placed(of_modulus[first + SHARERS][limb])};
        }
        for (int n = threadIdx.x / WARP_SIZE; paired && n < b.most_moduli; n += WARPS) values[n] = MODULI[1][n].value;
    }
};

// Some words of a lane's pieces of one product's planes, as the A of an mma for each two words and eight moduli. Planes
// past the last modulus are zero.
template <int MOST, int WORDS> struct Residues {
    static constexpr int EIGHTS = MOST / MMA_MODULI;
    uint32_t a[WORDS / 2][EIGHTS][MMA_WORDS];

    // Of the lane's plane number i.
    __device__ uint32_t &at(int i, int word) { return a[word / 2][i / 2][i % 2 * 2 + word % 2]; }

    __device__ void load(const uint8_t *from, int moduli) {
        UNROLL for (int i = 0; i < 2 * EIGHTS; i++) {
            const uint2 *piece = (const uint2 *)(from + i * SHARERS * TILE_BYTES);
            UNROLL for (int word = 0; word < WORDS; word += 2) {
                const uint2 two = i * SHARERS + sharer() < moduli ? load_two_words(piece + word / 2) : uint2{};
                at(i, word) = two.x;
                at(i, word + 1) = two.y;
            }
        }
    }

    // Two paired products become their sum and their difference.
    __device__ void unpair(Residues &other, const Combiner &combiner) {
        UNROLL for (int i = 0; i < 2 * EIGHTS; i++) {
            const uint32_t p = combiner.values[i * SHARERS + sharer()];
            UNROLL for (int word = 0; word < WORDS; word++) {
                const uint32_t u = at(i, word);
                const uint32_t v = other.at(i, word);
                at(i, word) = add_residues(u, v, p);
                other.at(i, word) = subtract_residues(u, v, p);
            }
        }
    }

    // What crt_add() would make of all the moduli.
    template <int LIMBS> __device__ void weigh(uint32_t (&sums)[WORDS][LIMBS], const Combiner &combiner, int part) const {
        UNROLL for (int limb = 0; limb < LIMBS; limb++) {
            uint32_t bytes[WORDS / 2][MMA_SUMS] = {};
            UNROLL for (int eight = 0; eight < EIGHTS; eight++) {
                const uint2 weights = combiner.weights[(part * EIGHTS + eight) * LIMBS + limb][threadIdx.x % WARP_SIZE];
                const uint32_t b[2] = {weights.x, weights.y};
                UNROLL for (int i = 0; i < WORDS / 2; i++) mma(bytes[i], a[i][eight], b);
            }
            UNROLL for (int e = 0; e < WORDS; e++) {
                sums[e][limb] = bytes[e / 2][e % 2 * 2] + bytes[e / 2][e % 2 * 2 + 1] * 256;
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

template <int WORDS, int LIMBS>
SHARED_FN void round_sums(double *x, const uint32_t (&sums)[WORDS][LIMBS], const basis &b, const Unscale &unscale, int first) {
    constexpr int COUNT = (LIMBS + 1) / 2;
    uint32_t reduced[WORDS][COUNT];
    int exponents[WORDS];
    bool plain = true;
    UNROLL for (int e = 0; e < WORDS; e++) {
        crt_reduce(reduced[e], sums[e], LIMBS, &b);
        exponents[e] = crt_exponent(LIMBS, &b, unscale.exponent(first + e));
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

// A lane's pieces of one real product or of two paired ones, when there are few moduli. They are loaded a round ahead.
// Paired ones take turns, for want of registers.
template <int PRODUCTS> struct NarrowPieces {
    static constexpr int TURNS = PRODUCTS;
    static constexpr int WORDS = PIECE_WORDS / TURNS;
    Residues<NARROW_MODULI, WORDS> residues[TURNS][PRODUCTS];

    static __device__ int offset(int turn, int product, int moduli) {
        return product * moduli * TILE_BYTES + turn * WORDS * (int)sizeof(uint32_t);
    }

    __device__ void load(const uint8_t *from, int moduli) {
        UNROLL for (int turn = 0; turn < TURNS; turn++) {
            UNROLL for (int i = 0; i < PRODUCTS; i++) residues[turn][i].load(from + offset(turn, i, moduli), moduli);
        }
    }

    // Registers are refilled from `next`, if there is one, as soon as they are free.
    template <int LIMBS> __device__ void combine_as(double (&x)[PRODUCTS][PIECE_WORDS], const uint8_t *next, int moduli,
                                                    const Combiner &combiner, const Unscale &unscale) {
        UNROLL for (int turn = 0; turn < TURNS; turn++) {
            if constexpr (PRODUCTS == 2) residues[turn][0].unpair(residues[turn][1], combiner);
            UNROLL for (int part = 0; part < PRODUCTS; part++) {
                uint32_t sums[WORDS][LIMBS];
                residues[turn][part].weigh(sums, combiner, part);
                residues[turn][part].load(next + offset(turn, part, moduli), next ? moduli : 0);
                round_sums(x[part] + turn * WORDS, sums, BASES[PRODUCTS - 1][moduli], unscale, turn * WORDS);
            }
        }
    }

    __device__ void combine(double (&x)[PRODUCTS][PIECE_WORDS], const uint8_t *next, int moduli,
                            const Combiner &combiner, const Unscale &unscale) {
        const int limbs = BASES[PRODUCTS - 1][moduli].limbs;
#define CLASS(LIMBS, MOST)                                                                                             \
    if (limbs == (LIMBS)) return combine_as<LIMBS>(x, next, moduli, combiner, unscale);
        NARROW_CLASSES(CLASS)
#undef CLASS
        __builtin_unreachable();
    }
};

// Wide sums take turns, for want of registers.
template <int PRODUCTS, int LIMBS, int MOST>
SHARED_FN void combine_in_turns(double (&x)[PRODUCTS][PIECE_WORDS], const uint8_t *from, int moduli,
                                const Combiner &combiner, Unscale unscale) {
    static_assert(PRODUCTS * MOST * LIMBS <= MOST_MODULI * MOST_LIMBS, "the combiner must hold the class's weights");
    constexpr int WORDS = PIECE_WORDS / 2;
#pragma unroll 1
    for (int first = 0; first < PIECE_WORDS; first += WORDS, from += WORDS * sizeof(uint32_t)) {
        Residues<MOST, WORDS> residues[PRODUCTS];
        UNROLL for (int i = 0; i < PRODUCTS; i++) residues[i].load(opaque(from + i * moduli * TILE_BYTES), moduli);
        if constexpr (PRODUCTS == 2) residues[0].unpair(residues[1], combiner);
        // Entries move down their arrays, since registers cannot be indexed.
        UNROLL for (int part = 0; part < PRODUCTS; part++) {
            uint32_t sums[WORDS][LIMBS];
            residues[part].weigh(sums, combiner, part);
            UNROLL for (int e = 0; e < WORDS; e++) x[part][e] = x[part][e + WORDS];
            round_sums(x[part] + WORDS, sums, BASES[PRODUCTS - 1][moduli], unscale, 0);
        }
        UNROLL for (int e = 0; e < WORDS; e++) unscale.column_norms[e] = unscale.column_norms[e + WORDS];
    }
}

// Loads and combines a piece whose basis is wide or, with ANY, in any class.
template <bool ANY, int PRODUCTS> SHARED_FN void combine_piece(double (&x)[PRODUCTS][PIECE_WORDS], const uint8_t *from, int moduli,
                                                     const Combiner &combiner, const Unscale &unscale) {
    const int limbs = BASES[PRODUCTS - 1][moduli].limbs;
#define CLASS(LIMBS, MOST)                                                                                             \
    if constexpr ((ANY || (MOST) > NARROW_MODULI) && (PRODUCTS == 1 || (MOST) < MOST_COMPLEX_MODULI + MMA_MODULI))     \
        if (limbs == (LIMBS)) combine_in_turns<PRODUCTS, LIMBS, MOST>(x, from, moduli, combiner, unscale);
    LIMB_CLASSES(CLASS)
#undef CLASS
}
