// One named wrapper for each PTX instruction that only the Hopper kernel uses.
#pragma once

#include "ptx/base/instructions.cuh"

SHARED_FN void sync_cluster() { asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory"); }

SHARED_FN void init_barrier(uint32_t barrier, int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals));
}

SHARED_FN void publish_barriers() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }

// Returns once the barrier's phase of this parity is over.
SHARED_FN void wait_for_barrier(uint32_t barrier, uint32_t parity) {
    asm volatile("{\n.reg .pred over;\n"
                 "again:\n"
                 "mbarrier.try_wait.parity.shared::cta.b64 over, [%0], %1;\n"
                 "@!over bra again;\n}" ::"r"(barrier),
                 "r"(parity)
                 : "memory");
}

SHARED_FN void arrive(uint32_t barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

SHARED_FN void arrive_expecting(uint32_t barrier, int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

// Arrives at the same barrier in the cluster's block number `rank`.
SHARED_FN void arrive_at(uint32_t barrier, uint32_t rank) {
    asm volatile("{\n.reg .b32 remote;\n"
                 "mapa.shared::cluster.u32 remote, %0, %1;\n"
                 "mbarrier.arrive.shared::cluster.b64 _, [remote];\n}" ::"r"(barrier),
                 "r"(rank)
                 : "memory");
}

// Eight bytes as one, to the same place in the cluster's block number `rank`.
SHARED_FN void post_at(uint32_t to, uint32_t rank, uint64_t letter) {
    asm volatile("{\n.reg .b32 remote;\n"
                 "mapa.shared::cluster.u32 remote, %0, %1;\n"
                 "st.relaxed.cluster.shared::cluster.b64 [remote], %2;\n}" ::"r"(to),
                 "r"(rank), "l"(letter)
                 : "memory");
}

SHARED_FN uint64_t read_post(uint32_t from) {
    uint64_t letter;
    asm volatile("ld.relaxed.cluster.shared::cta.b64 %0, [%1];" : "=l"(letter) : "r"(from) : "memory");
    return letter;
}

// A linear copy by the tensor memory accelerator, which counts its bytes at the barrier.
SHARED_FN void copy_bulk(uint32_t to, const void *from, int bytes, uint32_t barrier) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(to),
                 "l"(from), "r"(bytes), "r"(barrier)
                 : "memory");
}

// The same, to the same place and barrier in both blocks of the cluster.
SHARED_FN void copy_bulk_to_both(uint32_t to, const void *from, int bytes, uint32_t barrier) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
                 "[%0], [%1], %2, [%3], %4;" ::"r"(to),
                 "l"(from), "r"(bytes), "r"(barrier), "h"((uint16_t)3)
                 : "memory");
}

// A k-major operand under the 64-byte swizzle (mode 2), whose groups of 8 lines are 512 bytes apart.
SHARED_FN uint64_t describe_operand(uint32_t address) {
    return (uint64_t)2 << 62 | (uint64_t)(512 >> 4) << 32 | 1 << 16 | (address & 0x3ffff) >> 4;
}

SHARED_FN void begin_wgmma() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
SHARED_FN void commit_wgmma() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int PENDING> SHARED_FN void wait_for_wgmma() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

// Keeps the compiler from moving a use of the register across a wait.
SHARED_FN void pin(uint32_t &sum) { asm volatile("" : "+r"(sum)::"memory"); }

#define FOUR(i) "+r"(d[i][0]), "+r"(d[i][1]), "+r"(d[i][2]), "+r"(d[i][3])
#define EIGHT_FOURS(i)                                                                                                 \
    FOUR(i), FOUR((i) + 1), FOUR((i) + 2), FOUR((i) + 3), FOUR((i) + 4), FOUR((i) + 5), FOUR((i) + 6), FOUR((i) + 7)

// 64 x 256 sums over 32 bytes of k, added to `d` or replacing it.
SHARED_FN void wgmma(uint32_t (&d)[32][4], uint64_t a, uint64_t b, bool add) {
    asm volatile("{\n.reg .pred add;\nsetp.ne.b32 add, %130, 0;\n"
                 "wgmma.mma_async.sync.aligned.m64n256k32.s32.u8.u8 {"
                 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
                 "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
                 "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
                 "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, "
                 "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, "
                 "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, "
                 "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, "
                 "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127}, "
                 "%128, %129, add;\n}"
                 : EIGHT_FOURS(0), EIGHT_FOURS(8), EIGHT_FOURS(16), EIGHT_FOURS(24)
                 : "l"(a), "l"(b), "r"((int)add));
}

#undef EIGHT_FOURS
#undef FOUR
