#include "cpu/crew.h"

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"

enum {
    PORTION_BYTES = 256 << 10,
    TOUCH_PORTION_BYTES = 2 << 20, // a huge page, which two threads would each clear
    PAGE_BYTES = 4096,             // the smallest
    CACHE_LINE = 64,
    SMALL_CREW = 4,     // from this size on, the caller serves the card better by staying free
    TOUCHER_EVERY = 4,  // page faults scale badly, so some threads start on them at once
    PAUSES = 64,        // between looks
    LOOKS_A_YIELD = 16, // a system call is slow in some sandboxes
    SPIN_NS = 1000000,  // waking takes longer than a chunk's copy, so a thread stays up for the next
    IDLE_SECONDS = 2,
};

// A portion is claimed by counting `unclaimed` down. The copy is then safe to read, as it cannot be done without it.
static struct lane {
    _Alignas(CACHE_LINE) _Atomic int64_t unclaimed, unfinished, turn;
    _Atomic enum cpu_motion motion;
    atomic_bool has_failed;
    struct cpu_copy copy;
    int64_t portions, portion_entries;
} lanes[CPU_LANES];

static _Alignas(CACHE_LINE) atomic_int posts; // which sleeping threads wait on
static _Alignas(CACHE_LINE) atomic_int workers, sleepers, wanted;

// Another thread may be writing the result there, so the write that changes nothing must be atomic.
static void touch(char *start, size_t bytes) {
    for (char *at = start; at < start + bytes; at += PAGE_BYTES - (uintptr_t)at % PAGE_BYTES) {
        char nothing = 0;
        __asm__("" : "+r"(nothing)); // or the compiler may make it a read
        __atomic_fetch_or(at, nothing, __ATOMIC_RELAXED);
    }
}

static void move(struct lane *lane, int64_t first, int64_t end) {
    const struct cpu_copy *copy = &lane->copy;
    const struct cpu_block *block = &copy->block;
    const int64_t size = (int64_t)block->element_bytes;
    for (int64_t column = first / block->height; column * block->height < end; column++) {
        const int64_t start = column * block->height;
        const int64_t top = MAX(first - start, cpu_top_of(block, column));
        const int64_t bottom = MIN(end - start, cpu_bottom_of(block, column));
        if (top >= bottom) continue;
        char *own = block->matrix.data + (top + column * block->matrix.ld) * size;
        const size_t bytes = (size_t)((bottom - top) * size);
        const int64_t packed = (start + top - copy->first) * size;
        if (copy->motion == CPU_PACK) memcpy(copy->buffer + packed, own, bytes);
        if (copy->has_real_diagonal && top <= column && column < bottom)
            ((double *)(copy->buffer + packed))[2 * (column - top) + 1] = 0;
        if (copy->test && !copy->test(copy->motion == CPU_PACK ? copy->buffer + packed : own, bytes))
            lane->has_failed = true;
        if (copy->motion == CPU_UNPACK) memcpy(own, copy->buffer + packed, bytes);
        if (copy->motion == CPU_TOUCH) touch(own, bytes);
    }
}

// The oldest of the most urgent copies that have a portion left, or null.
static struct lane *next_lane(bool touches_first) {
    struct lane *best = NULL;
    int best_urgency = 0;
    for (struct lane *lane = lanes; lane < lanes + CPU_LANES; lane++) {
        if (lane->unclaimed <= 0) continue;
        const int urgency = touches_first && lane->motion == CPU_TOUCH ? -1 : (int)lane->motion;
        if (best && (urgency > best_urgency || (urgency == best_urgency && lane->turn > best->turn))) continue;
        best = lane;
        best_urgency = urgency;
    }
    return best;
}

// False if there was nothing to do.
static bool do_portion(bool touches_first) {
    struct lane *lane = next_lane(touches_first);
    if (!lane) return false;
    int64_t left = lane->unclaimed;
    while (left > 0 && !atomic_compare_exchange_weak(&lane->unclaimed, &left, left - 1)) continue;
    if (left <= 0) return true;
    const int64_t offset = (lane->portions - left) * lane->portion_entries;
    move(lane, lane->copy.first + offset, lane->copy.first + MIN(offset + lane->portion_entries, lane->copy.count));
    lane->unfinished--;
    return true;
}

static void pause_briefly(unsigned look) {
    for (int i = 0; i < PAUSES; i++) {
#if defined(__x86_64__)
        __builtin_ia32_pause();
#else
        __asm__ volatile("yield");
#endif
    }
    if (look % LOOKS_A_YIELD == 0) sched_yield();
}

// False if nothing was posted for so long that the thread should end.
static bool await_post(int seen) {
    const int64_t start = sunzi_now_ns();
    for (unsigned look = 1; posts == seen && sunzi_now_ns() - start < SPIN_NS; look++) pause_briefly(look);
    if (posts != seen) return true;
    sleepers++;
    const long result =
        syscall(SYS_futex, &posts, FUTEX_WAIT_PRIVATE, seen, &(struct timespec){.tv_sec = IDLE_SECONDS}, NULL, 0);
    sleepers--;
    return result == 0 || errno != ETIMEDOUT;
}

// Whether this thread is one too many, and has been counted out.
static bool steps_down(void) {
    for (int count = workers; count > wanted;)
        if (atomic_compare_exchange_weak(&workers, &count, count - 1)) return true;
    return false;
}

static void *work(void *number) {
    const bool touches_first = (uintptr_t)number % TOUCHER_EVERY == 0;
    for (bool go_on = true; go_on;) {
        if (steps_down()) return NULL;
        const int seen = posts;
        go_on = do_portion(touches_first) || await_post(seen);
    }
    workers--;
    return NULL;
}

void cpu_crew_hire(int threads) {
    wanted = threads - 1;
    while (workers < threads - 1) {
        if (sunzi_start_thread(work, (void *)(uintptr_t)++workers)) continue;
        workers--;
        return;
    }
}

void cpu_crew_post(int index, const struct cpu_copy *copy) {
    struct lane *lane = &lanes[index];
    lane->copy = *copy;
    lane->has_failed = false;
    lane->portion_entries =
        (copy->motion == CPU_TOUCH ? TOUCH_PORTION_BYTES : PORTION_BYTES) / (int64_t)copy->block.element_bytes;
    lane->portions = (copy->count + lane->portion_entries - 1) / lane->portion_entries;
    if (lane->portions == 1) {
        move(lane, copy->first, copy->first + copy->count);
        return;
    }
    static int64_t turns;
    lane->motion = copy->motion;
    lane->turn = turns++;
    lane->unfinished = lane->portions;
    lane->unclaimed = lane->portions;
    posts++;
    if (sleepers) syscall(SYS_futex, &posts, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
}

bool cpu_crew_is_done(int lane) { return lanes[lane].unfinished == 0; }

bool cpu_crew_has_passed(int lane) { return !lanes[lane].has_failed; }

bool cpu_crew_test(struct cpu_block block, cpu_test *test) {
    cpu_crew_post(0, &(struct cpu_copy){CPU_TEST, block, .count = block.height * block.width, .test = test});
    while (!cpu_crew_is_done(0)) cpu_crew_help();
    return cpu_crew_has_passed(0);
}

void cpu_crew_cancel(int lane) { lanes[lane].unfinished -= atomic_exchange(&lanes[lane].unclaimed, 0); }

void cpu_crew_help(void) {
    static unsigned look;
    if (workers >= SMALL_CREW || !do_portion(false)) pause_briefly(++look);
}
