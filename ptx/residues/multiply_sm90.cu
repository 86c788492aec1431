// The INT8 product on Hopper. A cluster of two blocks takes a 256 x 256 unit: each has 128 rows, and loads half of the
// columns for both. In a block, one thread feeds a ring of buffers by TMA, and two warpgroups of 64 rows drain it.
// Another thread, the scheduler, finds the next task meanwhile.
#include "ptx/base/instructions_sm90.cuh"
#include "ptx/residues/schedule.cuh"

constexpr int A_BYTES = WGMMA_STEPS * BLOCK_BYTES;
constexpr int BUFFER_BYTES = UNIT_BELTS * A_BYTES;
constexpr int RING_BYTES = WGMMA_BUFFERS * (BUFFER_BYTES + 2 * BARRIER_BYTES);
constexpr int LETTER_BYTES = sizeof(uint64_t);
constexpr int NOTICES_END = RING_BYTES + MAILBOXES * (LETTER_BYTES + sizeof(Task));
static_assert(WGMMA_SHARED_BYTES >= NOTICES_END + 2 * BARRIER_BYTES,
              "the launch must cover the ring and the mailboxes");
static_assert(WGMMA_SHARED_BYTES <= 227 * 1024, "Hopper has no more shared memory");

// A warp has one fragment's rows, and all the unit's columns.
constexpr int WARPGROUP_WARPS = 4;
constexpr int WARPGROUP_ROWS = WARPGROUP_WARPS * MMA_ROWS;
constexpr int COLUMN_FRAGMENTS = 2 * TILE / MMA_COLUMNS;
static_assert(TILE == WARPS * MMA_ROWS && STEP == 2 * MMA_BYTES, "a step of a belt is two wgmma for each warpgroup");

// A buffer holds A's blocks, and then B's two belts side by side for each step.
struct Ring {
    uint32_t base;
    uint32_t buffer = 0;
    uint32_t parity = 0;

    __device__ uint32_t a(int step) const { return base + buffer * BUFFER_BYTES + step * BLOCK_BYTES; }
    __device__ uint32_t b(int step) const { return a(0) + A_BYTES + step * 2 * BLOCK_BYTES; }
    __device__ uint32_t full() const { return base + WGMMA_BUFFERS * BUFFER_BYTES + buffer * 2 * BARRIER_BYTES; }
    __device__ uint32_t empty() const { return full() + BARRIER_BYTES; }

    __device__ void advance() {
        buffer = (buffer + 1) % WGMMA_BUFFERS;
        parity ^= buffer == 0;
    }
};

// The first block's scheduler claims the cluster's tasks, and posts each to both blocks with its serial number. A task
// has at least one buffer, so that scheduler is never more than the ring and two tasks ahead of any reader.
struct Mail {
    static_assert(MAILBOXES >= WGMMA_BUFFERS + 3, "a letter would be overwritten before it is read");
    uint32_t boxes;
    uint32_t received = 0;

    __device__ uint32_t box() const { return boxes + received % MAILBOXES * LETTER_BYTES; }

    __device__ void post(uint32_t index) const {
        UNROLL for (int rank = 0; rank < 2; rank++) post_at(box(), rank, (uint64_t)(received + 1) << 32 | index);
    }

    __device__ uint32_t receive() {
        uint64_t letter = read_post(box());
        while (letter >> 32 != received + 1) letter = read_post(box());
        received++;
        return (uint32_t)letter;
    }
};

extern __shared__ __align__(1024) uint8_t buffers[];

// Where a block's scheduler describes a task. The consumers read it once the task's first check is full.
SHARED_FN Task &notice(uint32_t serial) {
    return ((Task *)(buffers + RING_BYTES + MAILBOXES * LETTER_BYTES))[serial % MAILBOXES];
}

// The barriers at which the producer asks for the next task, and at which the scheduler says that it has found it.
SHARED_FN uint32_t task_wanted() { return shared_address(buffers) + NOTICES_END; }
SHARED_FN uint32_t task_found() { return task_wanted() + BARRIER_BYTES; }

SHARED_FN void schedule(const job &job, const Products &products, int rank) {
    for (Mail mail{shared_address(buffers) + RING_BYTES};;) {
        const uint32_t serial = mail.received;
        if (rank == 0) mail.post(claim_task(job));
        const Task task = products.at(job, mail.receive());
        notice(serial) = task;
        arrive(task_found());
        if (task.moduli.first == task.moduli.end) return;
        wait_for_barrier(task_wanted(), serial % 2);
    }
}

// `until_asking` counts the task's buffers down to the one at which the next task is asked for.
SHARED_FN void feed(Ring &ring, int &until_asking, int rank, const uint8_t *a, const uint8_t *b, int steps) {
    for (int done = 0; done < steps; done += WGMMA_STEPS, a += A_BYTES, ring.advance()) {
        wait_for_barrier(ring.empty(), ring.parity ^ 1);
        arrive_expecting(ring.full(), BUFFER_BYTES);
        copy_bulk(ring.a(0), a, A_BYTES, ring.full());
        UNROLL for (int step = 0; step < WGMMA_STEPS; step++, b += BLOCK_BYTES) {
            copy_bulk_to_both(ring.b(step) + rank * BLOCK_BYTES, b, BLOCK_BYTES, ring.full());
        }
        if (until_asking-- == 0) arrive(task_wanted());
    }
}

SHARED_FN void produce(const job &job, Ring ring, int rank) {
    constexpr int BUFFERS_TO_FIND = 5; // that pass while a task is claimed and described
    for (uint32_t serial = 0;; serial++) {
        wait_for_barrier(task_found(), serial % 2);
        const Task task = notice(serial);
        const int rounds = task.moduli.end - task.moduli.first;
        if (!rounds) break;
        int until_asking = max(rounds * task.steps / WGMMA_STEPS - BUFFERS_TO_FIND, 0);
        for (int round = 0; round < rounds; round++) {
            for (int from = task.slabs.first; from < task.slabs.end;) {
                const span slabs = task.run(job, from);
                const span steps = Products::steps_of(job, slabs);
                const int64_t offset = rank * belt_bytes(job) + (int64_t)steps.first * BLOCK_BYTES;
                feed(ring, until_asking, rank, task.from[0] + round * plane_bytes(job, 0) + offset,
                     task.from[1] + round * plane_bytes(job, 1) + offset, steps.end - steps.first);
                from = slabs.end;
            }
        }
    }
    wait_for_barrier(ring.empty(), ring.parity ^ 1);
    arrive_expecting(ring.full(), 0); // a buffer with nothing in it brings the last notice
}

// Both producers write into a buffer, so both must hear that it is free.
SHARED_FN void release(uint32_t empty) {
    if (threadIdx.x % WARP_SIZE < 2) arrive_at(empty, threadIdx.x % WARP_SIZE);
}

SHARED_FN void consume(const job &job, Ring ring, int rank) {
    const int warp = __shfl_sync(ALL_LANES, threadIdx.x / WARP_SIZE, 0); // tells the compiler that it is uniform
    uint32_t sums[1][COLUMN_FRAGMENTS][MMA_SUMS] = {};
    for (Progress progress;;) {
        wait_for_barrier(ring.full(), ring.parity);
        const int steps = __shfl_sync(ALL_LANES, notice(progress.serial()).steps, 0);
        if (!steps) return;
        uint32_t previous = 0;
        for (int done = 0; done < steps; done += WGMMA_STEPS, ring.advance()) {
            wait_for_barrier(ring.full(), ring.parity);
            const uint64_t a = describe_operand(ring.a(0) + warp / WARPGROUP_WARPS * WARPGROUP_ROWS * STEP);
            const uint64_t b = describe_operand(ring.b(0));
            begin_wgmma();
            UNROLL for (int i = 0; i < 2 * WGMMA_STEPS; i++) {
                const int step = i / 2 * BLOCK_BYTES / PIECE_BYTES; // descriptors count pieces
                const int half = i % 2 * MMA_BYTES / PIECE_BYTES;
                wgmma(sums[0], a + step + half, b + 2 * step + half, done || i);
            }
            commit_wgmma();
            wait_for_wgmma<1>();
            if (done) release(previous);
            previous = ring.empty();
        }
        wait_for_wgmma<0>();
        release(previous);
        UNROLL for (int i = 0; i < COLUMN_FRAGMENTS * MMA_SUMS; i++) pin(sums[0][i / MMA_SUMS][i % MMA_SUMS]);
        const Task &task = notice(progress.serial());
        const int modulus = progress.advance(task);
        const int row = rank * TILE + fresh_thread() / WARP_SIZE * MMA_ROWS;
        Products::store<1, COLUMN_FRAGMENTS>(job, task, modulus, row, 0, sums);
    }
}

KERNEL(multiply_wgmma, WGMMA_THREADS, 1) {
    const Ring ring{shared_address(buffers)};
    if (threadIdx.x < WGMMA_BUFFERS) {
        const Ring own{ring.base, threadIdx.x};
        init_barrier(own.full(), 1);
        init_barrier(own.empty(), 2 * WARPS);
        if (threadIdx.x < 2) init_barrier(threadIdx.x ? task_found() : task_wanted(), 1);
        publish_barriers();
    }
    if (threadIdx.x < 2 * MAILBOXES) store_shared_word(ring.base + RING_BYTES + 4 * threadIdx.x, 0);
    sync_cluster();
    if (!begin(job.preamble, SUNZI_STAGE_MULTIPLY)) return;
    if (threadIdx.x < THREADS)
        consume(job, ring, blockIdx.x % 2);
    else if (threadIdx.x == THREADS)
        produce(job, ring, blockIdx.x % 2);
    else if (threadIdx.x == THREADS + WARP_SIZE)
        schedule(job, Products(job), blockIdx.x % 2);
    __syncwarp();
    sync_cluster(); // a block may not leave while the other can still signal it
}
