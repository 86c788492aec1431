// From residues to D. A thread takes four entries of one row at a time.
#include "ptx/combine.cuh"
#include "ptx/correct.cuh"
#include "ptx/schedule.cuh"

constexpr int ENTRIES = PIECE_WORDS;
constexpr int ENTRY_GAP = MMA_COLUMNS; // in columns
constexpr int SECTIONS = 4;            // of a tile's columns; a block takes one at a time
constexpr int SECTION_BYTES = TILE_BYTES / SECTIONS;
constexpr int ROUND_BYTES = THREADS * ENTRIES;
constexpr int ROUNDS = SECTION_BYTES / ROUND_BYTES; // each is two columns on from the last
static_assert(THREADS == 256 && ROUNDS == 4, "word_row() and word_column() assume these");

SHARED_FN tile panel_tile(const job &job, uint32_t index) {
    const uint32_t rows = job.panel.bands[0];
    const uint32_t columns = job.panel.bands[1];
    return {int(index / rows / columns), {int(index % rows), int(index / rows % columns)}};
}

SHARED_FN uint32_t panel_tiles(const job &job) { return job.panel.members * job.panel.bands[0] * job.panel.bands[1]; }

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

// A thread's entries of A B.
template <int PARTS, bool PAIRED> SHARED_FN void make_entries(value (&x)[ENTRIES], const job &job,
                                                              const Decision &decision, int moduli, Norms norms,
                                                              const uint8_t *from) {
    if constexpr (PARTS == 1 || PAIRED) {
        double y[PARTS][ENTRIES] = {};
        const int reading = reading_of(PAIRED, 0);
        combine_piece(y, from, moduli, decision.combiner, norms.unscale(decision, reading, reading));
        UNROLL for (int e = 0; e < ENTRIES; e++) x[e] = {y[0][e], PAIRED ? y[PARTS - 1][e] : 0};
    } else {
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
            combine_piece(y, from, moduli, decision.combiner, unscale);
            UNROLL for (int e = 0; e < ENTRIES; e++) {
                sums[e][threadIdx.x] = add_part_product(&job.product, sums[e][threadIdx.x], of_a, of_b, y[0][e]);
            }
        }
        UNROLL for (int e = 0; e < ENTRIES; e++) x[e] = sums[e][threadIdx.x];
    }
}

// The section's later rounds arrive in the L2 cache while the first is being worked on.
SHARED_FN void prefetch_section(const uint8_t *first, int planes) {
    constexpr int LINE_BYTES = 128;
    constexpr int LINES = SECTION_BYTES / LINE_BYTES;
#pragma unroll 1
    for (int line = threadIdx.x; line < planes * LINES; line += THREADS)
        prefetch(first + line / LINES * TILE_BYTES + line % LINES * LINE_BYTES);
}

template <int PARTS, bool PAIRED>
SHARED_FN void reconstruct_section(const job &job, const Decision &decision, int moduli, tile t, int section) {
    const sunzi_product &p = job.product;
    const scalars &s = decision.s;
    const bool reads_c = !s.beta.is_zero;
    const bool plain = !reads_c && s.alpha.is_one && !p.bias.data && !p.hermitian;
    const int planes = moduli * decision.how.products;
    const uint8_t *from = residue_tile(job, t.member, t.band[0], t.band[1], 0, planes) + section * SECTION_BYTES;
    prefetch_section(from, planes);
    from += sharer() * TILE_BYTES + threadIdx.x / SHARERS * PIECE_BYTES;

    const int member = job.panel.first_member + t.member;
    const int top = (job.panel.first_band[0] + t.band[0]) * TILE;
    const int left = (job.panel.first_band[1] + t.band[1]) * TILE;
    if (top + threadIdx.x / WARP_SIZE * MMA_ROWS >= p.m) return;
    const bool all_written =
        is_written(&p, top + TILE - 1, left + TILE - 1) && (p.triangle == SUNZI_FULL || top != left);
    const int word = section * SECTION_BYTES / SHARERS + threadIdx.x - sharer();
    const int row = top + word_row(word) + sharer() / 2 * 8;
    int column = left + word_column(word) + sharer() % 2;
    Norms norms{line_at(&job, 0, member, row, 0), line_at(&job, 1, member, column, 0)};
    double *d = entry_of(&p.d, PARTS, member_of(&p.d, PARTS, member), row, column);
    double *c = reads_c ? entry_of(&p.c, PARTS, member_of(&p.c, PARTS, member), row, column) : d;
#pragma unroll 1
    for (int rounds = min(ceil_div((int)p.n - left - section * (TILE / SECTIONS), 2), ROUNDS); rounds > 0; rounds--) {
        uint32_t written = (1 << ENTRIES) - 1;
        if (!all_written) {
            UNROLL for (int e = 0; e < ENTRIES; e++) written ^= !is_written(&p, row, column + e * ENTRY_GAP) << e;
        }
        if (reads_c) { // it arrives meanwhile, and takes no register until then
            UNROLL for (int e = 0; e < ENTRIES; e++) {
                if (written >> e & 1) prefetch(entry_of(&p.c, PARTS, c, 0, e * ENTRY_GAP));
            }
        }
        value x[ENTRIES] = {};
        make_entries<PARTS, PAIRED>(x, job, decision, moduli, norms, from);
        if (!plain) {
            value old[ENTRIES] = {};
            UNROLL for (int e = 0; e < ENTRIES; e++) {
                if (reads_c && written >> e & 1) old[e] = load_entry(entry_of(&p.c, PARTS, c, 0, e * ENTRY_GAP), PARTS);
            }
            UNROLL for (int e = 0; e < ENTRIES; e++) {
                if (written >> e & 1) x[e] = finish_entry(&p, &s, PARTS, member, row, column + e * ENTRY_GAP, x[e], old[e]);
            }
            c += 2 * PARTS * p.c.column_stride;
        }
        UNROLL for (int e = 0; e < ENTRIES; e++) {
            if (written >> e & 1) store_entry(entry_of(&p.d, PARTS, d, 0, e * ENTRY_GAP), PARTS, x[e]);
        }
        column += 2;
        norms.column += 2;
        from += ROUND_BYTES;
        d += 2 * PARTS * p.d.column_stride;
    }
}

template <int PARTS, bool PAIRED> SHARED_FN void reconstruct(const job &job, Decision &decision) {
    const int moduli = job.control->moduli;
    if (!moduli) return;
    if (threadIdx.x == THREADS - 1) {
        decision.s = read_scalars(&job.product);
        decision.how = job.control->scheme;
        decision.limit[0] = job.control->limit[0];
        decision.limit[1] = job.control->limit[1];
    }
    decision.combiner.fill(PAIRED, moduli);
    __syncthreads();
    for (uint32_t index = blockIdx.x; index < panel_tiles(job) * SECTIONS; index += gridDim.x) {
        const tile t = panel_tile(job, index / SECTIONS);
        if (takes_residues(job, t.member, t.band[0], t.band[1], moduli))
            reconstruct_section<PARTS, PAIRED>(job, decision, moduli, t, index % SECTIONS);
    }
}

// A block goes over the sections that it has just written.
template <int PARTS> SHARED_FN void correct(const job &job, const Decision &decision) {
    const int moduli = job.control->moduli;
    if (!moduli || !job.control->found.masked) return;
    __syncthreads();
    for (uint32_t index = blockIdx.x; index < panel_tiles(job) * SECTIONS; index += gridDim.x) {
        const tile t = panel_tile(job, index / SECTIONS);
        if (!takes_residues(job, t.member, t.band[0], t.band[1], moduli)) continue;
        const panel &p = job.panel;
        const int top = (p.first_band[0] + t.band[0]) * TILE;
        const int left = (p.first_band[1] + t.band[1]) * TILE + index % SECTIONS * (TILE / SECTIONS);
        if (job.product.a.structure || job.product.b.structure)
            correct_section<PARTS, true>(job, decision.s.alpha, p.first_member + t.member, top, left, TILE / SECTIONS);
        else
            correct_section<PARTS, false>(job, decision.s.alpha, p.first_member + t.member, top, left, TILE / SECTIONS);
    }
}

KERNEL(reconstruct_real, THREADS, 2) {
    __shared__ Decision decision;
    begin(job, SUNZI_STAGE_RECONSTRUCT);
    reconstruct<1, false>(job, decision);
    correct<1>(job, decision);
}

KERNEL(reconstruct_complex, THREADS, 2) {
    __shared__ Decision decision;
    begin(job, SUNZI_STAGE_RECONSTRUCT);
    if (job.control->scheme.paired)
        reconstruct<2, true>(job, decision);
    else
        reconstruct<2, false>(job, decision);
    correct<2>(job, decision);
}
