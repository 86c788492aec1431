// The sizes of tiles, blocks and shared memory, which the kernels, the planner and the C model agree on.
#ifndef SUNZI_PTX_BASE_SHAPES_H
#define SUNZI_PTX_BASE_SHAPES_H

enum {
    TILE = 128, // C is certified in square tiles; a belt is a tile's rows or columns
    STEP = 64,  // positions along k in a block
    // A block is one belt of one plane, STEP deep. Planes are stored block by block exactly as the tensor cores read
    // them from shared memory, so loading is a linear copy that never meets a transpose or an edge.
    BLOCK_BYTES = TILE * STEP,
    TILE_BYTES = TILE * TILE,
    PIECE_BYTES = 16, // the most that a thread copies at once, and what the swizzle moves
    THREADS = 256,
    WARP_SIZE = 32,
    WARPS = THREADS / WARP_SIZE,
    MERGERS = THREADS / TILE, // threads that share the merging of a line's chunks
    SLAB = 2 * STEP,          // positions along k that are skipped or kept together
    SAMPLES = 256,            // entries that verification recomputes

    TURING_SHARED_BYTES = 64 * 1024, // a kernel that lists more gets this much on Turing, and takes fewer buffers
    ADA_SHARED_BYTES = 99 * 1024,    // the least that a block may have on any later card
    WGMMA_THREADS = THREADS + 2 * WARP_SIZE,
    WGMMA_BUFFERS = 4,
    WGMMA_STEPS = 2, // blocks in a buffer
    MAILBOXES = 8,   // through which a block hears of its next tasks
    MAIL_BYTES = 1024,
    BARRIER_BYTES = 8,
    UNIT_BELTS = 3, // that a block of the multiply reads: one of A and two of B
    WGMMA_SHARED_BYTES = WGMMA_BUFFERS * (UNIT_BELTS * WGMMA_STEPS * BLOCK_BYTES + 2 * BARRIER_BYTES) + MAIL_BYTES,
    MMA_BUFFERS = 4,
    MMA_SHARED_BYTES = MMA_BUFFERS * UNIT_BELTS * BLOCK_BYTES + MAIL_BYTES,
    FP64_BUFFERS = 3,
    FP64_STEP = 16, // doubles along k in a buffer
    DOUBLE_BYTES = sizeof(double),
    FP64_SHARED_BYTES = FP64_BUFFERS * 2 * TILE * FP64_STEP * DOUBLE_BYTES,
};

#endif
