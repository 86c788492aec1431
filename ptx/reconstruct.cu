// From residues to D. A thread takes four entries of one row at a time.
#include "ptx/combine.cuh"
#include "ptx/correct.cuh"
#include "ptx/schedule.cuh"

constexpr int ENTRIES = PIECE_WORDS;
constexpr int ENTRY_GAP = MMA_COLUMNS; // in columns
constexpr int ROUND_BYTES = THREADS * ENTRIES; // of a plane
constexpr int TILE_ROUNDS = TILE_BYTES / ROUND_BYTES;
static_assert(THREADS == 256, "word_row() and word_column() assume that a round has all of a tile's rows");

SHARED_FN tile panel_tile(const job &job, uint32_t index) {
    const uint32_t rows = job.panel.bands[0];
    const uint32_t columns = job.panel.bands[1];
    return {int(index / rows / columns), {int(index % rows), int(index / rows % columns)}};
}

SHARED_FN uint32_t panel_tiles(const job &job) { return job.panel.members * job.panel.bands[0] * job.panel.bands[1]; }

// A block takes a section of a tile at a time: a run of its rounds, and so of its columns.
struct Section {
    tile at;
    int first_round, rounds;

    __device__ Section(const job &job, uint32_t index) {
        const int sections = job.panel.sections;
        at = panel_tile(job, index / sections);
        rounds = TILE_ROUNDS / sections;
        first_round = index % sections * rounds;
    }

    static __device__ uint32_t count(const job &job) { return panel_tiles(job) * job.panel.sections; }
    static __device__ int first_column(int round) { return word_column(round * THREADS); }

    __device__ bool takes_residues(const job &job, int moduli) const {
        return ::takes_residues(job, at.member, at.band[0], at.band[1], moduli);
    }

    // Where the tile lies in D.
    __device__ int member(const job &job) const { return job.panel.first_member + at.member; }
    __device__ int corner(const job &job, int side) const { return (job.panel.first_band[side] + at.band[side]) * TILE; }
};

// Adds the slices of k into slot 0.
KERNEL(add_slices, THREADS, 4) {
    begin(job, SUNZI_STAGE_RECONSTRUCT);
    const scheme how = job.control->scheme;
    const int moduli = job.control->moduli;
    const int planes = moduli * how.products;
    const int slots = job.panel.first_slot + job.panel.slices;
    constexpr int PIECES = TILE_BYTES / PIECE_BYTES / THREADS;
    for (uint32_t index = blockIdx.x; index < panel_tiles(job) * planes * PIECES; index += gridDim.x) {
        const tile t = panel_tile(job, index / PIECES / planes);
        if (!takes_residues(job, t.member, t.band[0], t.band[1], moduli)) continue;
        const int piece = index % (PIECES * planes);
        const uint32_t p = MODULI[how.paired][piece / PIECES % moduli].value;
        uint4 *total =
            (uint4 *)residue_tile(job, t.member, t.band[0], t.band[1], 0, planes) + piece * THREADS + threadIdx.x;
        uint4 sum = *total;
#pragma unroll 4
        for (int slot = 1; slot < slots; slot++) {
            const uint4 x = total[(int64_t)slot * planes * (TILE_BYTES / PIECE_BYTES)];
            sum = {add_residues(sum.x, x.x, p), add_residues(sum.y, x.y, p), add_residues(sum.z, x.z, p),
                   add_residues(sum.w, x.w, p)};
        }
        *total = sum;
    }
}

// What a block needs of the GPU's decision, in shared memory.
struct Decision {
    Combiner combiner;
    scalars s;
    scheme how;
    int limit[2];
    bool masked;
};

// The norms of a thread's row and of its first column, in the first reading of a side's lines. Others are TILE further
// on.
struct Norms {
    const line *row, *column;

    __device__ Unscale unscale(const Decision &decision, int of_a, int of_b) const {
        Unscale own{decision.limit, row[of_a * TILE].norm};
        UNROLL for (int e = 0; e < ENTRIES; e++) own.column_norms[e] = column[of_b * TILE + e * ENTRY_GAP].norm;
        return own;
    }
};

// How a thread makes its entries of A B, round after round. `from` is its piece of its first plane.
template <int PARTS, bool NARROW> struct SharedScale {
    static constexpr bool LOADS_AHEAD = NARROW;
    NarrowPieces<PARTS> pieces;

    __device__ void start(const uint8_t *from, int moduli) {
        if (NARROW) pieces.load(from, moduli);
    }

    __device__ void make(value (&x)[ENTRIES], const job &, const Decision &decision, int moduli, Norms norms,
                         const uint8_t *from, bool is_last) {
        const int reading = reading_of(PARTS == 2, 0);
        const Unscale unscale = norms.unscale(decision, reading, reading);
        double y[PARTS][ENTRIES] = {};
        if constexpr (NARROW)
            pieces.combine(y, is_last ? nullptr : from + ROUND_BYTES, moduli, decision.combiner, unscale);
        else
            combine_piece<false>(y, from, moduli, decision.combiner, unscale);
        UNROLL for (int e = 0; e < ENTRIES; e++) x[e] = {y[0][e], PARTS == 2 ? y[PARTS - 1][e] : 0};
    }
};

// The same for a complex product whose parts go apart.
struct Apart {
    static constexpr bool LOADS_AHEAD = false;

    __device__ void start(const uint8_t *, int) {}

    __device__ void make(value (&x)[ENTRIES], const job &job, const Decision &decision, int moduli, Norms norms,
                         const uint8_t *from, bool) {
        __shared__ value sums[ENTRIES][THREADS]; // the widest CRT leaves no registers for them
        const scheme &how = decision.how;
        UNROLL for (int e = 0; e < ENTRIES; e++) sums[e][threadIdx.x] = {0, 0};
#pragma unroll 1
        for (int product = 0; product < how.products; product++, from += moduli * TILE_BYTES) {
            const int of_a = part_of_factor(&how, 0, product);
            const int of_b = part_of_factor(&how, 1, product);
            double y[1][ENTRIES] = {};
            const Unscale unscale =
                norms.unscale(decision, reading_of(how.shares_scale, of_a), reading_of(how.shares_scale, of_b));
            combine_piece<true>(y, from, moduli, decision.combiner, unscale);
            UNROLL for (int e = 0; e < ENTRIES; e++) {
                sums[e][threadIdx.x] = add_part_product(&job.product, sums[e][threadIdx.x], of_a, of_b, y[0][e]);
            }
        }
        UNROLL for (int e = 0; e < ENTRIES; e++) x[e] = sums[e][threadIdx.x];
    }
};

// A round's planes start on their way to the L2 cache.
SHARED_FN void prefetch_round(const uint8_t *from, int planes) {
#pragma unroll 1
    for (int plane = 0; plane + sharer() < planes; plane += SHARERS) prefetch(from + plane * TILE_BYTES);
}

template <int PARTS, class Maker>
SHARED_FN void reconstruct_section(const job &job, const Decision &decision, int moduli, Section section) {
    const sunzi_product &p = job.product;
    const scalars &s = decision.s;
    const bool reads_c = !s.beta.is_zero;
    const bool plain = !reads_c && s.alpha.is_one && !p.bias.data && !p.hermitian;
    const int top = section.corner(job, 0);
    const int left = section.corner(job, 1);
    if (top + threadIdx.x / WARP_SIZE * MMA_ROWS >= p.m) return;
    const int planes = moduli * decision.how.products;
    const uint8_t *from = residue_tile(job, section.at.member, section.at.band[0], section.at.band[1], 0, planes);
    from += section.first_round * ROUND_BYTES + sharer() * TILE_BYTES + threadIdx.x / SHARERS * PIECE_BYTES;
    Maker maker;
    maker.start(from, moduli);

    const int member = section.member(job);
    const bool all_written =
        is_written(&p, top + TILE - 1, left + TILE - 1) && (p.triangle == SUNZI_FULL || top != left);
    const int row = top + word_row(threadIdx.x) + sharer() / 2 * 8;
    const int first = left + sharer() % 2;
    const Norms first_norms{line_at(&job, 0, member, row, 0), line_at(&job, 1, member, first, 0)};
    double *first_d = entry_of(&p.d, PARTS, member_of(&p.d, PARTS, member), row, first);
    double *first_c = reads_c ? entry_of(&p.c, PARTS, member_of(&p.c, PARTS, member), row, first) : first_d;
    const int end = section.first_round + section.rounds;
#pragma unroll 1
    for (int round = section.first_round; round < end; round++, from += ROUND_BYTES) {
        const int across = Section::first_column(round);
        uint32_t written = (1 << ENTRIES) - 1;
        if (!all_written) {
            if (left + across >= p.n) return;
            UNROLL for (int e = 0; e < ENTRIES; e++) written ^= !is_written(&p, row, first + across + e * ENTRY_GAP) << e;
        }
        if (!Maker::LOADS_AHEAD && round + 1 < end) prefetch_round(from + ROUND_BYTES, planes);
        const auto in_c = [&](int e) { return entry_of(&p.c, PARTS, first_c, 0, across + e * ENTRY_GAP); };
        if (reads_c) { // it arrives meanwhile, and takes no register until then
            UNROLL for (int e = 0; e < ENTRIES; e++) {
                if (written >> e & 1) prefetch(in_c(e));
            }
        }
        value x[ENTRIES] = {};
        maker.make(x, job, decision, moduli, {first_norms.row, first_norms.column + across}, from, round + 1 == end);
        if (!plain) {
            value old[ENTRIES] = {};
            UNROLL for (int e = 0; e < ENTRIES; e++) {
                if (reads_c && written >> e & 1) old[e] = load_entry(in_c(e), PARTS);
            }
            UNROLL for (int e = 0; e < ENTRIES; e++) {
                const int column = first + across + e * ENTRY_GAP;
                if (written >> e & 1) x[e] = finish_entry(&p, &s, PARTS, member, row, column, x[e], old[e]);
            }
        }
        double *d = entry_of(&p.d, PARTS, first_d, 0, across);
        UNROLL for (int e = 0; e < ENTRIES; e++) {
            if (written >> e & 1) store_entry(entry_of(&p.d, PARTS, d, 0, e * ENTRY_GAP), PARTS, x[e]);
        }
    }
}

template <int PARTS, class Maker> SHARED_FN void reconstruct_sections(const job &job, const Decision &decision, int moduli) {
    for (uint32_t index = blockIdx.x; index < Section::count(job); index += gridDim.x) {
        const Section section(job, index);
        if (section.takes_residues(job, moduli)) reconstruct_section<PARTS, Maker>(job, decision, moduli, section);
    }
}

// A block goes over the sections that it has just written.
template <int PARTS> SHARED_FN void correct(const job &job, const factor &alpha, int moduli) {
    __syncthreads();
    for (uint32_t index = blockIdx.x; index < Section::count(job); index += gridDim.x) {
        const Section section(job, index);
        if (!section.takes_residues(job, moduli)) continue;
        const int top = section.corner(job, 0);
        const int left = section.corner(job, 1) + Section::first_column(section.first_round);
        const int width = section.rounds * (TILE / TILE_ROUNDS);
        if (job.product.a.structure || job.product.b.structure)
            correct_section<PARTS, true>(job, alpha, section.member(job), top, left, width);
        else
            correct_section<PARTS, false>(job, alpha, section.member(job), top, left, width);
    }
}

template <int PARTS> SHARED_FN void reconstruct(const job &job) {
    __shared__ Decision decision;
    begin(job, SUNZI_STAGE_RECONSTRUCT);
    const int moduli = job.control->moduli;
    const bool paired = PARTS == 2 && job.control->scheme.paired;
    if (!moduli) return;
    if (threadIdx.x == THREADS - 1) {
        decision.s = read_scalars(&job.product);
        decision.how = job.control->scheme;
        decision.limit[0] = job.control->limit[0];
        decision.limit[1] = job.control->limit[1];
        decision.masked = job.control->found.masked;
    }
    decision.combiner.fill(paired, moduli);
    __syncthreads();
    if (PARTS == 2 && !paired)
        reconstruct_sections<PARTS, Apart>(job, decision, moduli);
    else if (moduli <= NARROW_MODULI)
        reconstruct_sections<PARTS, SharedScale<PARTS, true>>(job, decision, moduli);
    else
        reconstruct_sections<PARTS, SharedScale<PARTS, false>>(job, decision, moduli);
    if (decision.masked) correct<PARTS>(job, decision.s.alpha, moduli);
}

KERNEL(reconstruct_real, THREADS, 2) { reconstruct<1>(job); }
KERNEL(reconstruct_complex, THREADS, 2) { reconstruct<2>(job); }
