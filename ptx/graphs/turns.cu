// The lock under which graphs take turns in the arena that they share. See emu/device/graph.c.
#include "ptx/base/kernel.cuh"

// Loading the module clears it.
extern "C" {
__device__ arena_lock sunzi_arena_lock;
}

constexpr unsigned POLL_NS = 500;

// Far longer than a call holds the lock, unless a profiler runs the kernels one at a time.
constexpr uint64_t STUCK_NS = 10'000'000'000;

// One of the waiting kernels over the limit is let go. Those that would be a second one see the count change.
SHARED_FN bool leaves_the_crowd(arena_lock &lock, uint32_t most_waiting) {
    const uint32_t waiting = load_acquired(&lock.waiting);
    return waiting > most_waiting && atomicCAS(&lock.waiting, waiting, waiting - 1) == waiting;
}

// A captured call's first kernel. If it returns without the lock, the call's products are left to the understudy.
ACTION_KERNEL(take_turn, turn, 1, 1) {
    arena_lock &lock = *action.lock;
    unsigned long long holder = 0;
    uint64_t held_since = 0;
    atomicAdd(&lock.waiting, 1);
    while (const unsigned long long now_holding = atomicCAS(&lock.holder, 0, action.key)) {
        if (now_holding != holder) held_since = nanoseconds();
        holder = now_holding;
        if (action.may_give_way && leaves_the_crowd(lock, action.most_waiting)) return;
        if (action.may_give_way && nanoseconds() - held_since > STUCK_NS) break;
        __nanosleep(POLL_NS);
    }
    atomicSub(&lock.waiting, 1);
}

// Its last.
ACTION_KERNEL(end_turn, turn, 1, 1) { atomicCAS(&action.lock->holder, action.key, 0); }
