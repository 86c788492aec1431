// A block's portion of the split: from A and B to the planes of their residues. It needs WITH_WINDOWS.
#pragma once

#include "ptx/residues/planes.cuh"

// A thread's elements have WIDTH doubles each: two if paired, and otherwise one. This takes integers of any width, at
// the price of a table look-up for each.
template <int PARTS, int WIDTH> SHARED_FN void write_wide_residues(const digits (&d)[GROUP / PARTS * WIDTH], int moduli,
                                                                   uint8_t *to, int64_t plane_gap) {
    constexpr int WORDS = GROUP / PARTS / 4;
#pragma unroll 1
    for (int n = 0; n < moduli; n++, to += plane_gap) {
        const modulus p = MODULI[WIDTH - 1][n];
        uint32_t words[WIDTH][WORDS];
        UNROLL for (int word = 0; word < WORDS; word++) {
            int32_t folded[4 * WIDTH];
            UNROLL for (int i = 0; i < 4 * WIDTH; i++) {
                const digits &own = d[word * 4 * WIDTH + i];
                const uint2 weights = *(const uint2 *)WINDOWS[WIDTH - 1][n][own.offset].weights[i % WIDTH];
                folded[i] = fold_digits(own, weights.x, weights.y);
            }
            UNROLL for (int component = 0; component < WIDTH; component++) {
                uint32_t r[4];
                UNROLL for (int i = 0; i < 4; i++) r[i] = plane_residue(folded + i * WIDTH, WIDTH, component, &p);
                words[component][word] = pack_bytes<0>(r[0], r[1], r[2], r[3]);
            }
        }
        UNROLL for (int component = 0; component < WIDTH; component++) {
            store_words<PARTS>(to + component * moduli * plane_gap, words[component]);
        }
    }
}

// The B of an mma in which each lane's eight bytes of a row meet only its own two columns, which hold `first` and
// `second`. So the tensor cores fold two numbers of each thread in two ways at once.
struct Folder {
    uint32_t b[2];

    __device__ Folder(const uint32_t (&first)[2], const uint32_t (&second)[2]) {
        const int column = fresh_thread() % WARP_SIZE / 4;
        const bool is_own = column / 2 == fresh_thread() % 4;
        UNROLL for (int i = 0; i < 2; i++) b[i] = !is_own ? 0 : column % 2 ? second[i] : first[i];
    }

    __device__ void add(int32_t (&sums)[MMA_SUMS], digits x, digits y) const {
        const uint32_t a[MMA_WORDS] = {x.low, y.low, x.high, y.high};
        mma(sums, a, b);
    }
};

// For integers with no offset. Each turn makes two planes: those of two real moduli, or both of a paired one.
template <int PARTS, int WIDTH>
SHARED_FN void write_residues(const digits (&d)[GROUP / PARTS * WIDTH], int moduli, uint8_t *to, int64_t plane_gap) {
    constexpr int WORDS = GROUP / PARTS / 4;
    constexpr int AT_ONCE = 2 / WIDTH; // moduli
    static_assert(MOST_MODULI % AT_ONCE == 0, "the last turn may look at one modulus more");
    const int64_t to_second = WIDTH == 2 ? moduli * plane_gap : plane_gap;
#pragma unroll 1
    for (int n = 0; n < moduli; n += AT_ONCE, to += AT_ONCE * plane_gap) {
        const modulus p[2] = {MODULI[WIDTH - 1][n], MODULI[WIDTH - 1][n + AT_ONCE - 1]};
        const Folder folders[2] = {{p[0].window.weights[0], p[1].window.weights[0]},
                                   {p[0].window.weights[1], p[0].negated_weights}};
        uint32_t words[2][WORDS];
        UNROLL for (int word = 0; word < WORDS; word++) {
            uint32_t r[2][4];
            UNROLL for (int i = 0; i < 4; i += 2) {
                const digits *two = d + (4 * word + i) * WIDTH;
                int32_t sums[MMA_SUMS] = {p[0].lift, p[1].lift, p[0].lift, p[1].lift};
                UNROLL for (int part = 0; part < WIDTH; part++) folders[part].add(sums, two[part], two[WIDTH + part]);
                UNROLL for (int e = 0; e < MMA_SUMS; e++) r[e % 2][i + e / 2] = lifted_residue(sums[e], &p[e % 2]);
            }
            UNROLL for (int plane = 0; plane < 2; plane++) {
                words[plane][word] = pack_bytes<0>(r[plane][0], r[plane][1], r[plane][2], r[plane][3]);
            }
        }
        store_words<PARTS>(to, words[0]);
        if (n + AT_ONCE <= moduli) store_words<PARTS>(to + to_second, words[1]);
    }
}

// Of one part of a thread's elements, or of both if they are paired.
template <int PARTS, int COUNT, bool WIDE>
SHARED_FN void make_digits(digits (&d)[COUNT], const job &job, const Share<PARTS> &share, int part, Refinement how) {
    using R = Reader<PARTS>;
    const R reader = share.reader(job);
    const int step = job.parcel.first_step + share.portion.run;
    const line scanned = share.scanned(job, part);
    uint64_t bits[GROUP] = {};
    reader.load(bits, step);
    const int32_t limit = job.control->limit[reader.side];
    const int shift = split_shift(limit, scanned.norm);
    const dither noise = dither_of(scanned, is_dithered(&job.control->scheme, limit));
    const uint32_t first = step * STEP * PARTS + group_offset(PARTS, R::lane(), 0) + part;
    constexpr int GAP = GROUP / COUNT;
    const auto rounded = [&](number x, int at) {
        return to_digits(x, shift, dither_fraction(noise, first + group_offset(PARTS, 0, at)), WIDE);
    };
    // The part that is wanted goes first in each element, since registers cannot be indexed.
    UNROLL for (int at = 0; at < GROUP && GAP == 2 && part; at += 2) {
        const uint64_t real = bits[at];
        bits[at] = bits[at + 1];
        bits[at + 1] = real;
    }
    // The whole warp takes one way, which is cheaper than taking two in turn.
    if (!WIDE && !how.masked && !how.rebalanced && __all_sync(ALL_LANES, R::are_normal(bits))) {
        UNROLL for (int at = 0; at < GROUP; at += GAP) d[at / GAP] = rounded(unpack_normal(bits[at]), at);
        return;
    }
    constexpr int HALF = GROUP / 2; // the registers cannot hold all the numbers unpacked
    const int ceiling = reader.ceiling(job, how);
    UNROLL for (int half = 0; half < GROUP; half += HALF) {
        number x[HALF];
        UNROLL for (int i = 0; i < HALF; i++) x[i] = unpack(bits[half + i]);
        reader.refine(job, x, step, ceiling, how, half);
        UNROLL for (int i = 0; i < HALF; i += GAP) d[(half + i) / GAP] = rounded(x[i], half + i);
    }
}

template <int PARTS, bool PAIRED, bool WIDE>
SHARED_FN void split_portion(const job &job, Portion portion, int moduli, Refinement how) {
    constexpr int WIDTH = PAIRED ? 2 : 1;
    constexpr int COUNT = GROUP / PARTS * WIDTH;
    const Share<PARTS> share(job, portion);
    const span parts = PAIRED ? span_of(0, 2) : parts_of<PARTS>(job, portion.side);
#pragma unroll 1
    for (int part = parts.first; part < parts.end; part += WIDTH) {
        digits d[COUNT];
        make_digits<PARTS, COUNT, WIDE>(d, job, share, part, how);
        const int64_t plane_gap = plane_bytes(job, portion.side);
        uint8_t *to = share.place(job, moduli * (parts.end - parts.first), portion.run);
        to += (part - parts.first) * moduli * plane_gap;
        if constexpr (WIDE)
            write_wide_residues<PARTS, WIDTH>(d, moduli, to, plane_gap);
        else
            write_residues<PARTS, WIDTH>(d, moduli, to, plane_gap);
    }
}
