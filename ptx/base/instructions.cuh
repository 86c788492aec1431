// One named wrapper for each PTX instruction. Where Turing lacks one, its wrapper gives the same result by other means.
// Shared memory is addressed by 32-bit offsets.
#pragma once

#include "ptx/base/maps.h"

#define ON_TURING (__CUDA_ARCH__ < 800)

constexpr uint32_t ALL_LANES = 0xffffffff;

// An mma makes a fragment of 16 x 8 sums, of which a lane holds four. It takes 32 bytes of k in INT8 or BF16, and four
// positions in FP64.
constexpr int MMA_ROWS = 16;
constexpr int MMA_COLUMNS = 8;
constexpr int MMA_SUMS = MMA_ROWS * MMA_COLUMNS / WARP_SIZE;
constexpr int MMA_BYTES = 32;
constexpr int MMA_DOUBLES = 4;

// A lane's registers for one INT8 or BF16 fragment of A, or for two of B.
constexpr int MMA_WORDS = 4;

// The dynamic shared memory that a kernel gets, when emu/plan/kernels.def lists `bytes` for it.
constexpr int shared_given(int bytes) { return ON_TURING && bytes > TURING_SHARED_BYTES ? TURING_SHARED_BYTES : bytes; }

SHARED_FN uint32_t shared_address(const void *pointer) { return (uint32_t)__cvta_generic_to_shared(pointer); }

SHARED_FN uint64_t nanoseconds() {
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

// Programmatic dependent launch. Before sm_90 the stream orders kernels in the usual way.
SHARED_FN void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

SHARED_FN void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

SHARED_FN uint64_t load_double(const double *from) {
    uint64_t bits;
    asm volatile("ld.global.L2::128B.b64 %0, [%1];" : "=l"(bits) : "l"(from));
    return bits;
}

SHARED_FN void load_two_doubles(uint64_t *bits, const double *from) {
    asm volatile("ld.global.L2::128B.v2.b64 {%0, %1}, [%2];" : "=l"(bits[0]), "=l"(bits[1]) : "l"(from));
}

// Unless `wanted`, nothing is read and the words stay as they are.
SHARED_FN void load_words(uint32_t (&words)[2], const void *from, bool wanted) {
    asm volatile("{\n.reg .pred wanted;\nsetp.ne.b32 wanted, %3, 0;\n@wanted ld.global.v2.b32 {%0, %1}, [%2];\n}"
                 : "+r"(words[0]), "+r"(words[1])
                 : "l"(from), "r"((int)wanted));
}

SHARED_FN void load_words(uint32_t (&words)[4], const void *from, bool wanted) {
    asm volatile(
        "{\n.reg .pred wanted;\nsetp.ne.b32 wanted, %5, 0;\n@wanted ld.global.cs.v4.b32 {%0, %1, %2, %3}, [%4];\n}"
        : "+r"(words[0]), "+r"(words[1]), "+r"(words[2]), "+r"(words[3])
        : "l"(from), "r"((int)wanted));
}

// The same for a piece that other warps will read too, and so stays in the caches.
SHARED_FN void load_piece(uint32_t (&words)[4], const void *from, bool wanted) {
    asm volatile(
        "{\n.reg .pred wanted;\nsetp.ne.b32 wanted, %5, 0;\n@wanted ld.global.v4.b32 {%0, %1, %2, %3}, [%4];\n}"
        : "+r"(words[0]), "+r"(words[1]), "+r"(words[2]), "+r"(words[3])
        : "l"(from), "r"((int)wanted));
}

SHARED_FN void prefetch(const void *from) { asm volatile("prefetch.global.L2 [%0];" ::"l"(from)); }

SHARED_FN uint64_t load_shared_double(uint32_t from) {
    uint64_t bits;
    asm volatile("ld.shared.b64 %0, [%1];" : "=l"(bits) : "r"(from));
    return bits;
}

SHARED_FN void store_shared_word(uint32_t to, uint32_t word) {
    asm volatile("st.shared.b32 [%0], %1;" ::"r"(to), "r"(word));
}

SHARED_FN void store_double(double *to, double x) { asm volatile("st.global.f64 [%0], %1;" ::"l"(to), "d"(x)); }

SHARED_FN void store_piece(uint32_t *to, const uint32_t (&words)[4]) {
    asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(words[0]), "r"(words[1]), "r"(words[2]),
                 "r"(words[3]));
}

SHARED_FN void store_two_doubles(double *to, double x, double y) {
    asm volatile("st.global.v2.f64 [%0], {%1, %2};" ::"l"(to), "d"(x), "d"(y));
}

// Hides where a pointer came from, so that the compiler does not keep a register pair for each offset from it.
template <class T> SHARED_FN T *opaque(T *pointer) {
    asm volatile("" : "+l"(pointer));
    return pointer;
}

// Makes the compiler load from memory again, where it would hold what it has loaded in registers.
SHARED_FN void forget_loads() { asm volatile("" ::: "memory"); }

// threadIdx.x, read anew. What derives from it is then computed where it is used, and holds no register across a loop.
SHARED_FN int fresh_thread() {
    int index;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
    __builtin_assume(index >= 0 && index < 1024);
    return index;
}

// Byte number BYTE of each of four words.
template <int BYTE> SHARED_FN uint32_t pack_bytes(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    return __byte_perm(__byte_perm(a, b, 0x40 + 0x11 * BYTE), __byte_perm(c, d, 0x40 + 0x11 * BYTE), 0x5410);
}

// Byte i of `b0` becomes byte 0 of x[i], and so on.
SHARED_FN void transpose_bytes(uint32_t &b0, uint32_t &b1, uint32_t &b2, uint32_t &b3, const uint32_t *x) {
    const uint32_t low[2] = {__byte_perm(x[0], x[1], 0x5140), __byte_perm(x[2], x[3], 0x5140)};
    const uint32_t high[2] = {__byte_perm(x[0], x[1], 0x7362), __byte_perm(x[2], x[3], 0x7362)};
    b0 = __byte_perm(low[0], low[1], 0x5410);
    b1 = __byte_perm(low[0], low[1], 0x7632);
    b2 = __byte_perm(high[0], high[1], 0x5410);
    b3 = __byte_perm(high[0], high[1], 0x7632);
}

SHARED_FN uint32_t load_acquired(const uint32_t *from) {
    uint32_t word;
    asm volatile("ld.acquire.gpu.global.b32 %0, [%1];" : "=r"(word) : "l"(from) : "memory");
    return word;
}

// Past the multiprocessor's cache. Each word is read or written whole, but the two need not be together.
SHARED_FN void load_fresh_words(uint64_t (&words)[2], const void *from) {
    asm volatile("ld.relaxed.gpu.global.v2.b64 {%0, %1}, [%2];" : "=l"(words[0]), "=l"(words[1]) : "l"(from));
}

SHARED_FN void store_fresh_words(void *to, uint64_t first, uint64_t second) {
    asm volatile("st.relaxed.gpu.global.v2.b64 [%0], {%1, %2};" ::"l"(to), "l"(first), "l"(second));
}

// An atomic addition that publishes what the block wrote before its last barrier, and sees what earlier ones published.
SHARED_FN uint32_t add_in_order(uint32_t *counter, uint32_t x) {
    asm volatile("atom.acq_rel.gpu.global.add.u32 %0, [%1], %0;" : "+r"(x) : "l"(counter) : "memory");
    return x;
}

// Reductions over a whole warp, of int32_t or uint32_t.
#if ON_TURING
template <class T, class Merge> SHARED_FN T reduce_warp(T x, Merge merge) {
    UNROLL for (int mask = 1; mask < WARP_SIZE; mask *= 2) x = merge(x, __shfl_xor_sync(ALL_LANES, x, mask));
    return x;
}
#define REDUCE_WARP(instruction, merged) reduce_warp(x, [](T a, T b) { return merged; })
#else
#define REDUCE_WARP(instruction, merged) instruction(ALL_LANES, x)
#endif

template <class T> SHARED_FN T warp_min(T x) { return REDUCE_WARP(__reduce_min_sync, min(a, b)); }
template <class T> SHARED_FN T warp_max(T x) { return REDUCE_WARP(__reduce_max_sync, max(a, b)); }
template <class T> SHARED_FN T warp_sum(T x) { return REDUCE_WARP(__reduce_add_sync, a + b); }
template <class T> SHARED_FN T warp_or(T x) { return REDUCE_WARP(__reduce_or_sync, a | b); }

// Copies from global to shared memory, of COUNT 16-byte pieces. Piece i lands `Places::of(i)` bytes after the first.
// They are done after finish() and wait_for_copies(). Turing has no cp.async, and holds the pieces in registers until
// finish(). A piece that is not `wanted` is not read, and what lands in its place is undefined.
template <int COUNT, class Places> struct Copies {
    uint4 held[COUNT] = {};
    uint32_t first = 0;

    __device__ void start(int piece, uint32_t first_to, const void *from, bool wanted) {
#if ON_TURING
        first = first_to;
        if (wanted) held[piece] = __ldcg((const uint4 *)from);
#else
        asm volatile("{\n.reg .pred wanted;\nsetp.ne.b32 wanted, %2, 0;\n"
                     "@wanted cp.async.cg.shared.global [%0], [%1], 16;\n}" ::"r"(first_to + Places::of(piece)),
                     "l"(from), "r"((int)wanted));
#endif
    }

    __device__ void finish() const {
        UNROLL for (int i = 0; i < COUNT && ON_TURING; i++) {
            asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(first + Places::of(i)), "r"(held[i].x),
                         "r"(held[i].y), "r"(held[i].z), "r"(held[i].w));
        }
    }
};

template <int BYTES> struct Spaced {
    static __device__ int of(int piece) { return piece * BYTES; }
};

// Writes zeros, and reads nothing, unless `present`. Turing waits for the load.
SHARED_FN void copy_8_async(uint32_t to, const void *from, bool present) {
#if ON_TURING
    asm volatile("st.shared.b64 [%0], %1;" ::"r"(to), "l"(present ? load_double((const double *)from) : 0));
#else
    asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(to), "l"(from), "r"(present ? 8 : 0));
#endif
}

// The same for 16 aligned bytes, through the L1 cache or past it. Turing is never asked.
template <bool THROUGH_L1> SHARED_FN void copy_16_async(uint32_t to, const void *from, bool present) {
#if !ON_TURING
    if constexpr (THROUGH_L1)
        asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(present ? 16 : 0));
    else
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(present ? 16 : 0));
#endif
}

SHARED_FN void commit_copies() {
#if !ON_TURING
    asm volatile("cp.async.commit_group;");
#endif
}

template <int PENDING> SHARED_FN void wait_for_copies() {
#if ON_TURING
    asm volatile("" ::: "memory");
#else
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}

// Four 8 x 16-byte matrices; each lane names one row.
SHARED_FN void load_matrices(uint32_t (&to)[MMA_WORDS], uint32_t row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(row));
}

// In an mma, lane 4 g + q holds the sums of rows g and g + 8 at columns 2 q and 2 q + 1. Of the operands it holds
// share q of k, in those rows of A and in column g of B. These are the lanes that hold a share of its own sums' terms.
SHARED_FN int lane_of_row(int share) { return threadIdx.x % WARP_SIZE / 4 * 4 + share; }
SHARED_FN int lane_of_column(int column, int share) { return (threadIdx.x % 4 * 2 + column) * 4 + share; }

// 16 x 8 sums over 32 bytes of k. INT8 and BF16 fragments have the same layout, byte for byte.
SHARED_FN void mma(uint32_t (&d)[MMA_SUMS], const uint32_t *a, const uint32_t *b) {
#if ON_TURING
    UNROLL for (int i = 0; i < 4; i++) {
        asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
                     : "+r"(d[i % 2 * 2]), "+r"(d[i % 2 * 2 + 1])
                     : "r"(a[i]), "r"(b[i / 2]));
    }
#else
    asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
                 "{%0, %1, %2, %3};"
                 : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#endif
}

// The same for signed bytes.
SHARED_FN void mma(int32_t (&d)[MMA_SUMS], const uint32_t *a, const uint32_t *b) {
#if ON_TURING
    UNROLL for (int i = 0; i < 4; i++) {
        asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
                     : "+r"(d[i % 2 * 2]), "+r"(d[i % 2 * 2 + 1])
                     : "r"(a[i]), "r"(b[i / 2]));
    }
#else
    asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
                 "{%0, %1, %2, %3};"
                 : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#endif
}

#if !ON_TURING
SHARED_FN void mma(float (&d)[MMA_SUMS], const uint32_t *a, const uint32_t *b) {
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
                 "{%0, %1, %2, %3};"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}
#endif

// ROWS x COLUMNS such fragments, of INT8 or BF16. Each b[j] holds two fragments, as load_matrices() leaves them. Going
// back and forth keeps an operand in the reuse cache at each turn.
template <class Sum, int ROWS, int COLUMNS> SHARED_FN void mma_tile(Sum (&d)[ROWS][COLUMNS][MMA_SUMS],
                                                                    const uint32_t (&a)[ROWS][MMA_WORDS],
                                                                    const uint32_t (&b)[COLUMNS / 2][MMA_WORDS]) {
    UNROLL for (int j = 0; j < COLUMNS; j++) {
        UNROLL for (int turn = 0; turn < ROWS; turn++) {
            const int i = j % 2 ? ROWS - 1 - turn : turn;
            mma(d[i][j], a[i], b[j / 2] + j % 2 * 2);
        }
    }
}

#if ON_TURING
// Number `which` of the four BF16 numbers in two words, from another lane.
SHARED_FN float fetch_bf16(uint32_t first, uint32_t second, int which, int lane) {
    return bits_float(__shfl_sync(ALL_LANES, __byte_perm(first, second, 0x1000 + 0x2200 * which) & 0xffff0000, lane));
}

// Turing's tensor cores have only FP16, whose range is too narrow. A product of BF16 numbers is exact in FP32, so only
// the additions round, as magnitude_bound() assumes. Over a whole tile the shuffles hide behind the multiply-adds.
template <int ROWS, int COLUMNS> SHARED_FN void mma_tile(float (&d)[ROWS][COLUMNS][MMA_SUMS],
                                                         const uint32_t (&a)[ROWS][MMA_WORDS],
                                                         const uint32_t (&b)[COLUMNS / 2][MMA_WORDS]) {
#pragma unroll 1
    for (int k = 0; k < 16; k++) {
        const int share = k / 4;
        const int which = k % 4;
        float rows[2 * ROWS];
        UNROLL for (int i = 0; i < 2 * ROWS; i++) {
            rows[i] = fetch_bf16(a[i / 2][i % 2], a[i / 2][2 + i % 2], which, lane_of_row(share));
        }
        UNROLL for (int j = 0; j < 2 * COLUMNS; j++) {
            const uint32_t *own = b[j / 4] + j / 2 % 2 * 2;
            const float column = fetch_bf16(own[0], own[1], which, lane_of_column(j % 2, share));
            UNROLL for (int i = 0; i < 2 * ROWS; i++) {
                float &sum = d[i / 2][j / 2][i % 2 * 2 + j % 2];
                sum = fmaf(rows[i], column, sum);
            }
        }
    }
}
#endif

// 16 x 8 sums over 4 doubles of k, as fused multiply-adds in the order of k.
SHARED_FN void mma(double (&d)[MMA_SUMS], const double (&a)[2], double b) {
#if __CUDA_ARCH__ >= 900
    asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
                 : "d"(a[0]), "d"(a[1]), "d"(b));
#elif ON_TURING
#pragma unroll 1
    for (int k = 0; k < MMA_DOUBLES; k++) {
        double rows[2], columns[2];
        UNROLL for (int i = 0; i < 2; i++) {
            rows[i] = __shfl_sync(ALL_LANES, a[i], lane_of_row(k));
            columns[i] = __shfl_sync(ALL_LANES, b, lane_of_column(i, k));
        }
        UNROLL for (int e = 0; e < MMA_SUMS; e++) d[e] = fma(rows[e / 2], columns[e % 2], d[e]);
    }
#else
    UNROLL for (int i = 0; i < 2; i++) {
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                     : "+d"(d[2 * i]), "+d"(d[2 * i + 1])
                     : "d"(a[i]), "d"(b));
    }
#endif
}
