// The multiply and the reconstruction in one, for a k of one slab. A block takes 64 x 64 entries through all their
// planes, 32 x 16 to a warp, and the residues stay in its registers. So only the planes of A and B, and D, pass through
// memory.
#define WITH_WEIGHTS
#include "ptx/base/writer.cuh"
#include "ptx/residues/combine.cuh"
#include "ptx/residues/schedule.cuh"

constexpr int SIDE = TILE / 2;
constexpr int CORNERS = 4; // of a tile
constexpr int STEPS = SLAB / STEP;
constexpr int HALF_BLOCK_BYTES = SIDE * STEP;
constexpr int BUFFER_BYTES = 2 * STEPS * HALF_BLOCK_BYTES; // one plane of both sides
constexpr int BUFFERS = 4;
static_assert(HALF_BLOCK_BYTES == THREADS * PIECE_BYTES, "a thread copies one piece of each step of each side");

// A thread has four entries in each of four rows.
constexpr int ROWS = 4;
constexpr int WARP_ROWS = 2 * MMA_ROWS;
constexpr int WARP_COLUMNS = 2 * MMA_COLUMNS;
static_assert(WARPS * WARP_ROWS * WARP_COLUMNS == SIDE * SIDE, "the warps cover the corner");
static_assert(SLAB * 255 * 255 < 1 << 23, "a sum needs no folding");

struct ShortMemory {
    uint8_t buffers[BUFFERS][BUFFER_BYTES];
    Weights weights;
    longlong2 offsets[2 * SHORT_MODULI]; // of each product's planes, from a side's first
    int32_t limit[2];
};

static_assert(sizeof(ShortMemory) <= SHORT_SHARED_BYTES, "the launch must cover the shared memory");

SHARED_FN int warp_row() { return fresh_thread() / WARP_SIZE % 2 * WARP_ROWS; }
SHARED_FN int warp_column() { return fresh_thread() / (2 * WARP_SIZE) * WARP_COLUMNS; }

// Here a lane has all the planes of its own entries, four to a word. So its bytes of a row of A meet only its own two
// columns of B, which hold the two bytes of a limb.
template <int PARTS> SHARED_FN void fill_weights(Weights &weights, int moduli) {
    constexpr int EIGHTS = PARTS * SHORT_MODULI / MMA_PLANES;
    const int limbs = BASES[PARTS - 1][moduli].limbs;
    const int lane = threadIdx.x % WARP_SIZE;
    const int column = lane / SHARERS;
#pragma unroll 1
    for (int at = threadIdx.x / WARP_SIZE; at < PARTS * EIGHTS * limbs; at += WARPS) {
        const auto &of_plane = WEIGHTS[PARTS - 1][moduli][at / limbs / EIGHTS].of_plane;
        uint32_t words[2] = {};
        UNROLL for (int i = 0; i < MMA_PLANES; i++) {
            const int place = at / limbs % EIGHTS * MMA_PLANES + i;
            const int n = place % SHORT_MODULI;
            const uint32_t limb = n < moduli ? of_plane[place / SHORT_MODULI * moduli + n][at % limbs] : 0;
            words[i / 4] |= (limb >> column % 2 * 8 & 0xff) << i % 4 * 8;
        }
        weights.of_lane[at][lane] = column / 2 == sharer() ? uint2{words[0], words[1]} : uint2{0, 0};
    }
}

// A quarter of a tile of the parcel.
struct Corner {
    int member, first[2]; // its row and column in the parcel

    __device__ Corner(const job &job, uint32_t index) {
        const tile t = parcel_tile(job, index / CORNERS);
        member = t.member;
        first[0] = t.belt[0] * TILE + index % 2 * SIDE;
        first[1] = t.belt[1] * TILE + index / 2 % 2 * SIDE;
    }

    __device__ int line(const job &job, int side) const { return job.parcel.first_belt[side] * TILE + first[side]; }

    __device__ int entries(const job &job) const { return written_entries(&job, line(job, 0), line(job, 1), SIDE); }

    // The thread's piece of the first plane.
    __device__ const uint8_t *piece(const job &job, int side, int planes) const {
        return belt_start(job, side, member, planes, 0, first[side] / TILE) + first[side] % TILE * STEP +
               fresh_thread() * PIECE_BYTES;
    }
};

// The block's first corner from `index` on that has entries. It is past the parcel's last if there is none.
SHARED_FN uint32_t next_corner(const job &job, uint32_t index) {
    while (index < parcel_tiles(job) * CORNERS && !Corner(job, index).entries(job)) index += gridDim.x;
    return index;
}

// Runs ahead of the arithmetic, from one corner into the next.
struct Loader {
    const uint8_t *from[2] = {}, *later[2] = {}; // null past the last corner
    int plane = 0;
    uint32_t place = 0; // in the ring

    __device__ void expect(const job &job, uint32_t index, int planes) {
        UNROLL for (int side = 0; side < 2; side++) {
            later[side] = index < parcel_tiles(job) * CORNERS ? Corner(job, index).piece(job, side, planes) : nullptr;
        }
    }

    __device__ void copy(ShortMemory &memory, int planes) {
        UNROLL for (int side = 0; side < 2; side++) from[side] = plane ? from[side] : later[side];
        const longlong2 offsets = memory.offsets[plane];
        const uint32_t to = shared_address(memory.buffers) + place + threadIdx.x * PIECE_BYTES;
        Copies<2 * STEPS, Spaced<HALF_BLOCK_BYTES>> copies;
        UNROLL for (int i = 0; i < 2 * STEPS; i++) {
            copies.start(i, to, from[i / STEPS] + (i / STEPS ? offsets.y : offsets.x) + i % STEPS * BLOCK_BYTES,
                         from[0]);
        }
        commit_copies();
        plane = plane + 1 < planes ? plane + 1 : 0;
        place = (place + BUFFER_BYTES) % (BUFFERS * BUFFER_BYTES);
    }
};

template <int PARTS> using Row = Residues<PARTS * SHORT_MODULI, PIECE_WORDS>;

// The next plane's product, reduced, into byte `place % 4` of a word of each entry.
template <int PARTS> SHARED_FN void multiply_plane(Row<PARTS> (&rows)[ROWS], int place, ShortMemory &memory,
                                                   Loader &loader, int planes, uint32_t a_row, uint32_t b_row) {
    wait_for_copies<BUFFERS - 2>();
    __syncthreads();
    loader.copy(memory, planes);
    uint32_t sums[2][2][MMA_SUMS] = {};
    UNROLL for (int i = 0; i < 2 * STEPS; i++) {
        const uint32_t step = loader.place + i / 2 * HALF_BLOCK_BYTES;
        uint32_t a[2][MMA_WORDS], b[1][MMA_WORDS];
        UNROLL for (int j = 0; j < 2; j++)
            load_matrices(a[j], (a_row ^ i % 2 * MMA_BYTES) + step + j * MMA_ROWS * STEP);
        load_matrices(b[0], (b_row ^ i % 2 * MMA_BYTES) + step);
        mma_tile(sums, a, b);
    }
    const modulus &p = MODULI[PARTS - 1][place % SHORT_MODULI];
    const uint32_t selector = 0x3210 + ((4 - place % 4) << place % 4 * 4);
    UNROLL for (int i = 0; i < ROWS * PIECE_WORDS; i++) {
        const int row = i / PIECE_WORDS;
        const int e = i % PIECE_WORDS;
        const uint32_t residue = small_remainder(sums[row / 2][e / 2][row % 2 * 2 + e % 2], p.divisor, p.reciprocal);
        uint32_t &word = rows[row].a[e / 2][place / MMA_PLANES][place / 4 % 2 * 2 + e % 2];
        word = place % 4 ? __byte_perm(word, residue, selector) : residue;
    }
}

template <int PARTS, int LIMBS> SHARED_FN void combine_row(value (&x)[PIECE_WORDS], const Row<PARTS> &row,
                                                           const Weights &weights, const basis &b,
                                                           const Unscale &unscale) {
#pragma unroll 1
    for (int part = 0; part < PARTS; part++) {
        uint32_t reduced[PIECE_WORDS][(LIMBS + 1) / 2] = {};
        double y[PIECE_WORDS];
        row.template reduce<LIMBS>(reduced, weights, part, b);
        round_entries<LIMBS>(y, reduced, b, unscale);
        UNROLL for (int e = 0; e < PIECE_WORDS; e++) x[e] = part ? value{x[e].re, y[e]} : value{y[e], 0};
    }
}

// The rows take turns in the first place, since registers cannot be indexed.
template <int PARTS> SHARED_FN void write_corner(Row<PARTS> (&rows)[ROWS], const job &job, const ShortMemory &memory,
                                                 Corner at, int moduli) {
    const basis &b = BASES[PARTS - 1][moduli];
    const int member = job.parcel.first_member + at.member;
    const int top = at.line(job, 0) + warp_row() + fresh_thread() % WARP_SIZE / SHARERS;
    const int left = at.line(job, 1) + warp_column() + 2 * sharer();
    const int reading = reading_of(PARTS == 2, 0);
    const auto offset = [](int e) { return Displacement{0, e / 2 * MMA_COLUMNS + e % 2}; };
    const bool all_written = at.entries(job) == SIDE * SIDE;
    const line *lines = line_at(&job, 0, member, top, reading);
    Unscale unscale{memory.limit};
    UNROLL for (int e = 0; e < PIECE_WORDS; e++) {
        unscale.column_norms[e] = line_at(&job, 1, member, left, reading)[offset(e).across].norm;
    }
#pragma unroll 1
    for (int down = 0; down < WARP_ROWS; down += WARP_ROWS / ROWS) {
        unscale.row_norm = lines[down].norm;
        value x[PIECE_WORDS];
        if (b.limbs == NARROW_LIMBS)
            combine_row<PARTS, NARROW_LIMBS>(x, rows[0], memory.weights, b, unscale);
        else
            combine_row<PARTS, NARROW_LIMBS - 1>(x, rows[0], memory.weights, b, unscale);
        write_entries<PARTS>(job.product, x, member, top + down, left, all_written, offset);
        UNROLL for (int row = 0; row < ROWS - 1; row++) rows[row] = rows[row + 1];
    }
}

template <int PARTS> SHARED_FN void multiply(const job &job) {
    extern __shared__ __align__(128) uint8_t shared[];
    ShortMemory &memory = *(ShortMemory *)shared;
    if (!begin(job.preamble, SUNZI_STAGE_MULTIPLY)) return;
    const int moduli = parcel_moduli(&job);
    if (!moduli || !goes_short(job)) return;
    const int planes = PARTS * moduli;
    if (const int plane = threadIdx.x; plane < planes) {
        const auto offset = [&](int side) {
            return operand_plane(&job, &job.control->scheme, moduli, side, plane / moduli, plane % moduli) *
                   plane_bytes(job, side);
        };
        memory.offsets[plane] = {offset(0), offset(1)};
        if (plane < 2) memory.limit[plane] = job.control->limit[plane];
    }
    __syncthreads();
    uint32_t index = next_corner(job, blockIdx.x);
    Loader loader;
    loader.expect(job, index, planes);
    UNROLL for (int buffer = 0; buffer < BUFFERS - 1; buffer++) loader.copy(memory, planes);
    fill_weights<PARTS>(memory.weights, moduli);

    const int lane = threadIdx.x % WARP_SIZE;
    const uint32_t base = shared_address(memory.buffers);
    const uint32_t a_row = base + block_offset(warp_row() + lane % 16, lane / 16);
    const uint32_t b_row =
        base + STEPS * HALF_BLOCK_BYTES + block_offset(warp_column() + lane / 16 * 8 + lane % 8, lane / 8 % 2);
    while (index < parcel_tiles(job) * CORNERS) {
        const uint32_t next = next_corner(job, index + gridDim.x);
        loader.expect(job, next, planes);
        Row<PARTS> rows[ROWS] = {};
        UNROLL for (int place = 0; place < PARTS * SHORT_MODULI; place++) {
            if (place % SHORT_MODULI <= SHORT_MODULI / 2 || place % SHORT_MODULI < moduli)
                multiply_plane<PARTS>(rows, place, memory, loader, planes, a_row, b_row);
        }
        write_corner<PARTS>(rows, job, memory, Corner(job, index), moduli);
        index = next;
    }
}

// Only sm_90, and sm_100 which shares its PTX, have the shared memory for a second block. Turing has too little for
// one.
KERNEL(short_real, THREADS, __CUDA_ARCH__ == 900 ? 2 : 1) {
    if (!ON_TURING) multiply<1>(job);
}

KERNEL(short_complex, THREADS, 1) {
    if (!ON_TURING) multiply<2>(job);
}
