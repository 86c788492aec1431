// The tensor-core product on every card, by mma.sync: INT8 for the residues, and BF16 for the certificate. A block
// takes a 128 x 256 unit, 64 x 64 to a warp. Its loads run ahead of its arithmetic across the ends of tasks.
#include "ptx/certify/settle.cuh"
#include "ptx/residues/schedule.cuh"

constexpr int BUFFER_BYTES = UNIT_BELTS * BLOCK_BYTES;
constexpr int BUFFERS = shared_given(MMA_SHARED_BYTES) / BUFFER_BYTES;
constexpr int RING_BYTES = BUFFERS * BUFFER_BYTES;
static_assert(BUFFERS >= 2 && RING_BYTES + MAILBOXES * sizeof(Task) <= shared_given(MMA_SHARED_BYTES),
              "the launch must cover the ring and the mailboxes");
static_assert(MMA_SHARED_BYTES <= ADA_SHARED_BYTES, "sm_86 and sm_89 have no more shared memory");
static_assert(BLOCK_BYTES == 2 * THREADS * PIECE_BYTES, "each thread copies two pieces of a block");

// A warp's share of the unit, in entries and in fragments.
constexpr int WARP_SIDE = 64;
constexpr int ROW_FRAGMENTS = WARP_SIDE / MMA_ROWS;
constexpr int COLUMN_FRAGMENTS = WARP_SIDE / MMA_COLUMNS;
static_assert(WARPS * WARP_SIDE * WARP_SIDE == 2 * TILE * TILE, "the warps cover the unit");

// The second check's products: planes of magnitudes over all of k, of which each tile keeps its least nonzero sum.
struct Magnitudes {
    scheme how;
    uint32_t units;
    bool skips;

    __device__ int segments(const Task &) const { return magnitude_segments(&how); }

    // A step of the matrix is two steps here, and the last slab may have only one.
    static __device__ span steps_of(const job &job, span slabs) {
        return span_of(slabs.first * (2 * SLAB / STEP), min(slabs.end * (2 * SLAB / STEP), job.parcel.steps));
    }

    __device__ Task at(const job &job, uint32_t index) const {
        Task task = {};
        if (index >= units * how.products) return task;
        task.at = job.units[index % units];
        task.product = index / units;
        task.moduli = span_of(0, 1);
        task.slabs = unit_slabs(job, task.at);
        task.trim(job, skips, 0);
        task.steps = 2 * task.steps - (task.slabs.end * (2 * SLAB / STEP) - steps_of(job, task.slabs).end);
        UNROLL for (int side = 0; side < 2; side++) {
            task.from[side] = belt_start(job, side, task.at.member, how.part_count[side], 0, task.at.belt[side]);
        }
        return task;
    }

    __device__ int planes_on(const Task &task, int side, int pass) const {
        return magnitude_plane(&how, side, task.product, pass);
    }

    template <int ROWS, int COLUMNS> __device__ void store(const job &job, const Task &task, int, int, int column,
                                                           const float (*sums)[COLUMNS][MMA_SUMS]) const {
        uint32_t below = UINT32_MAX; // floats that are not negative order as their bits do, and zero wraps to the top
        UNROLL for (int i = 0; i < ROWS * COLUMNS * MMA_SUMS; i++) {
            below = min(below, float_bits(sums[i / MMA_SUMS / COLUMNS][i / MMA_SUMS % COLUMNS][i % MMA_SUMS]) - 1);
        }
        below = warp_min(below);
        const parcel &p = job.parcel;
        const int row_belt = p.first_belt[0] + task.at.belt[0];
        const int column_belt = p.first_belt[1] + task.at.belt[1] + column / TILE;
        if (leads_warp() && !task.empty && below != UINT32_MAX && column_belt < job.side[1].belt_count)
            atomicMin((uint32_t *)job.least + tile_index(&job, p.first_member + task.at.member, row_belt, column_belt),
                      below + 1);
    }
};

extern __shared__ __align__(128) uint8_t buffers[];

SHARED_FN Task &mailbox(uint32_t serial) { return ((Task *)(buffers + RING_BYTES))[serial % MAILBOXES]; }

// A thread's two pieces of a block are close together, so that one address serves both.
struct Places {
    static constexpr int GAP = WARP_SIZE * PIECE_BYTES;

    static __device__ int first(int thread) { return thread / WARP_SIZE * GAP + thread * PIECE_BYTES; }
    static __device__ int of(int piece) { return piece / 2 * BLOCK_BYTES + piece % 2 * GAP; }
};

// Walks this block's tasks step by step, copying each into a buffer. The first thread claims the next task two steps
// before it is due and posts it one step before, so that a barrier lies between the posting and the reading.
template <class Work> struct Loader {
    static_assert(MAILBOXES > BUFFERS / 2 + 2, "a task would be overwritten before the arithmetic reaches it");
    const uint8_t *from[UNIT_BELTS] = {};
    Copies<2 * UNIT_BELTS, Places> copies;
    uint32_t claimed = 0;
    uint32_t serial = 0; // of the task to which the next run belongs
    int pass = 0;        // likewise, of that task over its slabs
    int resume = 0;      // the slab from which the pass has more runs, or 0 if it has none
    int steps_left = 0;  // of this run; negative once there are no more tasks

    __device__ void begin_run(const job &job, const Work &work) {
        const Task &task = mailbox(serial);
        const int passes = (task.moduli.end - task.moduli.first) * work.segments(task);
        steps_left = -1;
        if (!passes) return;
        const span slabs = task.run(job, max(resume, task.slabs.first));
        const span steps = work.steps_of(job, slabs);
        const int64_t offset = (int64_t)steps.first * BLOCK_BYTES + Places::first(fresh_thread());
        from[0] = task.from[0] + work.planes_on(task, 0, pass) * plane_bytes(job, 0) + offset;
        from[1] = task.from[1] + work.planes_on(task, 1, pass) * plane_bytes(job, 1) + offset;
        from[2] = from[1] + belt_bytes(job);
        steps_left = steps.end - steps.first;
        resume = slabs.end < task.slabs.end ? slabs.end : 0;
        if (resume || ++pass < passes) return;
        pass = 0;
        serial++;
    }

    // Once before each copy.
    __device__ void seek(const job &job, const Work &work) {
        UNROLL for (const uint8_t *&belt : from) belt += BLOCK_BYTES;
        if ((uint32_t)steps_left > 2) return;
        if (steps_left == 0) begin_run(job, work);
        if (threadIdx.x || resume || pass) return;
        if (steps_left == 2) claimed = claim_task(job);
        if (steps_left == 1) mailbox(serial) = work.at(job, claimed);
    }

    __device__ void copy(uint32_t buffer) {
        UNROLL for (int i = 0; i < 2 * UNIT_BELTS; i++) {
            copies.start(i, buffer + Places::first(threadIdx.x), from[i / 2] + i % 2 * Places::GAP, steps_left > 0);
        }
        commit_copies();
        steps_left--;
    }
};

// A warp's operands for half a step.
struct Fragments {
    uint32_t a[ROW_FRAGMENTS][MMA_WORDS];
    uint32_t b[COLUMN_FRAGMENTS / 2][MMA_WORDS];

    __device__ void load(uint32_t a_row, uint32_t b_row) {
        UNROLL for (int i = 0; i < ROW_FRAGMENTS; i++) {
            load_matrices(a[i], a_row + i * MMA_ROWS * STEP);
            load_matrices(b[i], b_row + i * 2 * MMA_COLUMNS * STEP);
        }
    }
};

template <class Sum, class Work> SHARED_FN void multiply(const job &job, const Work &work) {
    const uint32_t base = shared_address(buffers);
    const int lane = threadIdx.x % WARP_SIZE;
    const int row = threadIdx.x / WARP_SIZE % 2 * WARP_SIDE;
    const int column = threadIdx.x / (2 * WARP_SIZE) * WARP_SIDE;
    const uint32_t a_row = base + block_offset(row + lane % 16, lane / 16);
    const uint32_t b_row = base + BLOCK_BYTES + block_offset(column + lane / 16 * 8 + lane % 8, lane / 8 % 2);

    Loader<Work> loader;
    if (threadIdx.x == 0) mailbox(0) = work.at(job, claim_task(job));
#pragma unroll 1
    for (int buffer = 0; buffer < BUFFERS; buffer++) {
        __syncthreads();
        loader.seek(job, work);
        loader.copy(base + buffer * BUFFER_BYTES);
        if (buffer < BUFFERS - 1) loader.copies.finish();
    }
    wait_for_copies<BUFFERS - 1>();
    __syncthreads();
    Fragments first, second;
    first.load(a_row, b_row);
    loader.seek(job, work);

    uint32_t current = 0;
    for (Progress progress;;) {
        const Task &task = mailbox(progress.serial());
        if (task.moduli.first == task.moduli.end) return;
        Sum sums[ROW_FRAGMENTS][COLUMN_FRAGMENTS][MMA_SUMS] = {};
        // The second half of a step is two pieces on, which under the swizzle flips one bit of the address.
        auto first_half = [&] {
            second.load((a_row ^ MMA_BYTES) + current, (b_row ^ MMA_BYTES) + current);
            wait_for_copies<BUFFERS - 2>();
            mma_tile(sums, first.a, first.b);
        };
        // By now every warp has the whole of the current buffer in registers, so it can be refilled.
        auto second_half = [&] {
            const uint32_t drained = current;
            current = current == (BUFFERS - 1) * BUFFER_BYTES ? 0 : current + BUFFER_BYTES;
            loader.copies.finish();
            __syncthreads();
            first.load(a_row + current, b_row + current);
            loader.copy(base + drained);
            mma_tile(sums, second.a, second.b);
            loader.seek(job, work);
        };
        // The loop begins at the barrier, and the seek's branch lies between the halves. Otherwise ptxas sinks the
        // barrier under the arithmetic, or mixes the halves, and nothing hides the loads.
        first_half();
#pragma unroll 1
        for (int left = task.steps * work.segments(task) - 1; left > 0; left--) {
            second_half();
            first_half();
        }
        second_half();
        const int modulus = progress.advance(task);
        work.template store<ROW_FRAGMENTS, COLUMN_FRAGMENTS>(job, task, modulus, row, column, sums);
    }
}

KERNEL(multiply_mma, THREADS, 1) {
    if (!begin(job.preamble, SUNZI_STAGE_MULTIPLY)) return;
    multiply<uint32_t>(job, Products(job));
}

// The last block of the last parcel gives the second check's verdict.
KERNEL(multiply_magnitudes, THREADS, 1) {
    static_assert(sizeof(Tally) <= RING_BYTES, "the tally takes the place of the buffers");
    if (!begin(job.preamble, SUNZI_STAGE_CERTIFY)) return;
    control &c = *job.control;
    if (c.found.settled) return;
    multiply<float>(job, Magnitudes{c.scheme, c.units, c.found.skips});
    if (job.last_parcel && arrives_last(&c.counters.finished, gridDim.x)) settle_by_magnitudes(job, *(Tally *)buffers);
}
