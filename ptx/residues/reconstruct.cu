// From residues to D. A thread takes four entries of one row at a time.
#define WITH_WEIGHTS
#include "ptx/residues/combine.cuh"
#include "ptx/residues/correct.cuh"
#include "ptx/residues/schedule.cuh"

constexpr int ENTRIES = PIECE_WORDS;
constexpr int ENTRY_GAP = MMA_COLUMNS; // in columns
constexpr int SECTIONS = 4;            // of a tile's columns; a block takes one at a time
constexpr int SECTION_COLUMNS = TILE / SECTIONS;
constexpr int SECTION_BYTES = TILE_BYTES / SECTIONS;
constexpr int ROUND_BYTES = THREADS * ENTRIES;
constexpr int ROUNDS = SECTION_BYTES / ROUND_BYTES; // each is two columns on from the last
static_assert(THREADS == 256 && ROUNDS == 4, "a section must follow word_row() and word_column()");

SHARED_FN tile parcel_tile(const job &job, uint32_t index) {
    const uint32_t rows = job.parcel.belts[0];
    const uint32_t columns = job.parcel.belts[1];
    return {int(index / rows / columns), {int(index % rows), int(index / rows % columns)}};
}

SHARED_FN uint32_t parcel_tiles(const job &job) {
    return job.parcel.members * job.parcel.belts[0] * job.parcel.belts[1];
}

// Adds the slices of k into slot 0.
KERNEL(add_slices, THREADS, 4) {
    if (!begin(job.preamble, SUNZI_STAGE_RECONSTRUCT)) return;
    const scheme how = job.control->scheme;
    const int moduli = parcel_moduli(&job);
    const int planes = moduli * how.products;
    const int slots = job.parcel.first_slot + job.parcel.slices;
    constexpr int PIECES = TILE_BYTES / PIECE_BYTES / THREADS;
    for (uint32_t index = blockIdx.x; index < parcel_tiles(job) * planes * PIECES; index += gridDim.x) {
        const tile t = parcel_tile(job, index / PIECES / planes);
        if (!takes_residues(job, t.member, t.belt[0], t.belt[1], moduli)) continue;
        const int piece = index % (PIECES * planes);
        const uint32_t p = MODULI[how.paired][piece / PIECES % moduli].value;
        uint4 *total =
            (uint4 *)residue_tile(job, t.member, t.belt[0], t.belt[1], 0, planes) + piece * THREADS + threadIdx.x;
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
    Weights weights;
    scalars s;
    scheme how;
    int moduli, limit[2];
    bool is_plain; // D is just A B
};

// The section that a warp is working on. It stays in shared memory, since the registers are full.
struct Section {
    int member, top, left; // in D
    int rounds;
    bool all_written;
    const uint8_t *residues;
    double *d, *c;        // the corner
    const line *lines[2]; // the corner's row and column in their first reading; others are TILE further on

    // Where a thread's first entry of a round lies, from the corner.
    static __device__ int down() { return word_row(fresh_thread()) + sharer() / 2 * 8; }
    static __device__ int across(int round) { return 2 * round + sharer() % 2; }

    // In the thread's first plane.
    __device__ const uint8_t *piece(int round) const {
        return residues + (round * ROUND_BYTES + sharer() * TILE_BYTES + fresh_thread() / SHARERS * PIECE_BYTES);
    }

    __device__ Unscale unscale(const Decision &decision, int round, int of_a, int of_b) const {
        Unscale own{decision.limit, lines[0][of_a * TILE + down()].norm};
        const line *columns = lines[1] + (of_b * TILE + across(round));
        UNROLL for (int e = 0; e < ENTRIES; e++) own.column_norms[e] = columns[e * ENTRY_GAP].norm;
        return own;
    }

    // A bit for each of a thread's entries.
    __device__ uint32_t written(const sunzi_product &p, int round) const {
        uint32_t bits = (1 << ENTRIES) - 1;
        if (all_written) return bits;
        UNROLL for (int e = 0; e < ENTRIES; e++) bits ^=
            !is_written(&p, top + down(), left + across(round) + e * ENTRY_GAP) << e;
        return bits;
    }
};

// A thread's entries of A B.
template <int PARTS, bool PAIRED> SHARED_FN void
make_entries(value (&x)[ENTRIES], const job &job, const Decision &decision, const Section &section, int round) {
    const int moduli = decision.moduli;
    const uint8_t *from = section.piece(round);
    if constexpr (PARTS == 1 || PAIRED) {
        double y[PARTS][ENTRIES] = {};
        const int reading = reading_of(PAIRED, 0);
        combine_piece(y, from, moduli, decision.weights, section.unscale(decision, round, reading, reading));
        UNROLL for (int e = 0; e < ENTRIES; e++) x[e] = {y[0][e], PAIRED ? y[PARTS - 1][e] : 0};
    } else {
        const scheme &how = decision.how;
#pragma unroll 1
        for (int product = 0; product < how.products; product++, from += moduli * TILE_BYTES) {
            const int of_a = part_of_component(&how, 0, product);
            const int of_b = part_of_component(&how, 1, product);
            double y[1][ENTRIES] = {};
            const Unscale unscale = section.unscale(decision, round, reading_of(how.shares_scale, of_a),
                                                    reading_of(how.shares_scale, of_b));
            combine_piece(y, from, moduli, decision.weights, unscale);
            UNROLL for (int e = 0; e < ENTRIES; e++) x[e] = add_part_product(&job.product, x[e], of_a, of_b, y[0][e]);
        }
    }
}

// The section's later rounds arrive in the L2 cache while the first is being worked on.
SHARED_FN void prefetch_section(const uint8_t *first, int planes) {
    constexpr int LINE_BYTES = 128;
    constexpr int LINES = SECTION_BYTES / LINE_BYTES;
#pragma unroll 1
    for (int line = fresh_thread(); line < planes * LINES; line += THREADS)
        prefetch(first + line / LINES * TILE_BYTES + line % LINES * LINE_BYTES);
}

template <int PARTS>
SHARED_FN Section section_of(const job &job, const Decision &decision, tile t, int number, const uint8_t *residues) {
    const sunzi_product &p = job.product;
    const int member = job.parcel.first_member + t.member;
    const int top = (job.parcel.first_belt[0] + t.belt[0]) * TILE;
    const int left = (job.parcel.first_belt[1] + t.belt[1]) * TILE + number * SECTION_COLUMNS;
    const bool has_rows = top + fresh_thread() / WARP_SIZE * MMA_ROWS < p.m;
    const auto corner = [&](const sunzi_matrix &x) {
        return entry_of(&x, PARTS, member_of(&x, PARTS, member), top, left);
    };
    return {member,
            top,
            left,
            has_rows ? min(ceil_div((int)p.n - left, 2), ROUNDS) : 0,
            is_written(&p, top + TILE - 1, left + SECTION_COLUMNS - 1) &&
                (p.triangle == SUNZI_FULL || top / TILE != left / TILE),
            residues,
            corner(p.d),
            decision.s.beta.is_zero ? nullptr : corner(p.c),
            {line_at(&job, 0, member, top, 0), line_at(&job, 1, member, left, 0)}};
}

// The entries of C arrive meanwhile, and take no register until they are needed.
template <int PARTS> SHARED_FN void prefetch_c(const sunzi_product &p, const Section &section, int round) {
    const uint32_t written = section.written(p, round);
    double *c = entry_of(&p.c, PARTS, section.c, section.down(), section.across(round));
    UNROLL for (int e = 0; e < ENTRIES; e++) {
        if (written >> e & 1) prefetch(entry_of(&p.c, PARTS, c, 0, e * ENTRY_GAP));
    }
}

template <int PARTS> SHARED_FN void write_round(const sunzi_product &p, const Decision &decision,
                                                const Section &section, int round, value (&x)[ENTRIES]) {
    const uint32_t written = section.written(p, round);
    const int down = section.down();
    const int across = section.across(round);
    if (!decision.is_plain) {
        value old[ENTRIES] = {};
        UNROLL for (int e = 0; e < ENTRIES; e++) {
            if (section.c && written >> e & 1)
                old[e] = load_entry(entry_of(&p.c, PARTS, section.c, down, across + e * ENTRY_GAP), PARTS);
        }
        UNROLL for (int e = 0; e < ENTRIES; e++) {
            const int column = section.left + across + e * ENTRY_GAP;
            if (written >> e & 1)
                x[e] = finish_entry(&p, &decision.s, PARTS, section.member, section.top + down, column, x[e], old[e]);
        }
    }
    double *d = entry_of(&p.d, PARTS, section.d, down, across);
    UNROLL for (int e = 0; e < ENTRIES; e++) {
        if (written >> e & 1) store_entry(entry_of(&p.d, PARTS, d, 0, e * ENTRY_GAP), PARTS, x[e]);
    }
}

__shared__ Section sections[WARPS];

template <int PARTS, bool PAIRED>
SHARED_FN void reconstruct_section(const job &job, const Decision &decision, tile t, int number) {
    const int planes = decision.moduli * decision.how.products;
    const uint8_t *from = residue_tile(job, t.member, t.belt[0], t.belt[1], 0, planes) + number * SECTION_BYTES;
    prefetch_section(from, planes);
    Section &section = sections[fresh_thread() / WARP_SIZE];
    __syncwarp();
    if (leads_warp()) section = section_of<PARTS>(job, decision, t, number, from);
    __syncwarp();
#pragma unroll 1
    for (int round = 0; round < section.rounds; round++) {
        if (section.c) prefetch_c<PARTS>(job.product, section, round);
        value x[ENTRIES] = {};
        make_entries<PARTS, PAIRED>(x, job, decision, section, round);
        write_round<PARTS>(job.product, decision, section, round, x);
    }
}

template <int PARTS, bool PAIRED> SHARED_FN void reconstruct(const job &job, Decision &decision) {
    const int moduli = parcel_moduli(&job);
    if (!moduli) return;
    if (threadIdx.x == THREADS - 1) {
        const sunzi_product &p = job.product;
        decision.s = read_scalars(&p);
        decision.is_plain = decision.s.beta.is_zero && decision.s.alpha.is_one && !p.bias.data && !p.hermitian;
        decision.moduli = moduli;
        decision.how = job.control->scheme;
        decision.limit[0] = job.control->limit[0];
        decision.limit[1] = job.control->limit[1];
    }
    decision.weights.fill(PAIRED, moduli);
    __syncthreads();
    for (uint32_t index = blockIdx.x; index < parcel_tiles(job) * SECTIONS; index += gridDim.x) {
        const tile t = parcel_tile(job, index / SECTIONS);
        if (takes_residues(job, t.member, t.belt[0], t.belt[1], decision.moduli))
            reconstruct_section<PARTS, PAIRED>(job, decision, t, index % SECTIONS);
    }
}

// A block goes over the sections that it has just written.
template <int PARTS> SHARED_FN void correct(const job &job, const Decision &decision) {
    const int moduli = parcel_moduli(&job);
    if (!moduli || !job.control->found.masked) return;
    __syncthreads();
    for (uint32_t index = blockIdx.x; index < parcel_tiles(job) * SECTIONS; index += gridDim.x) {
        const tile t = parcel_tile(job, index / SECTIONS);
        if (!takes_residues(job, t.member, t.belt[0], t.belt[1], moduli)) continue;
        const parcel &p = job.parcel;
        const int top = (p.first_belt[0] + t.belt[0]) * TILE;
        const int left = (p.first_belt[1] + t.belt[1]) * TILE + index % SECTIONS * SECTION_COLUMNS;
        if (job.product.a.structure || job.product.b.structure)
            correct_section<PARTS, true>(job, decision.s.alpha, p.first_member + t.member, top, left, SECTION_COLUMNS);
        else
            correct_section<PARTS, false>(job, decision.s.alpha, p.first_member + t.member, top, left, SECTION_COLUMNS);
    }
}

// Turing has the shared memory for only one block.
constexpr int BLOCKS = ON_TURING ? 1 : 2;

KERNEL(reconstruct_real, THREADS, BLOCKS) {
    __shared__ Decision decision;
    if (!begin(job.preamble, SUNZI_STAGE_RECONSTRUCT)) return;
    reconstruct<1, false>(job, decision);
    correct<1>(job, decision);
}

KERNEL(reconstruct_complex, THREADS, BLOCKS) {
    __shared__ Decision decision;
    if (!begin(job.preamble, SUNZI_STAGE_RECONSTRUCT)) return;
    if (job.control->scheme.paired)
        reconstruct<2, true>(job, decision);
    else
        reconstruct<2, false>(job, decision);
    correct<2>(job, decision);
}
