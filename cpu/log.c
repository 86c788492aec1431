#include "cpu/log.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "cpu/decide.h"
#include "cpu/shelter.h"
#include "shim/common/journal.h"

const char *sunzi_note_on_silence(void) { return NULL; }

static int64_t began_ns;

static void note_beginning(void) { began_ns = sunzi_now_ns(); }

// The kernel's own record of the start is in hundredths of a second, and some sandboxes have none.
__attribute__((constructor)) static void start_clock(void) {
    note_beginning();
    pthread_atfork(NULL, NULL, note_beginning);
}

static sunzi_journal *journal(void) {
    static sunzi_journal *_Atomic found;
    if (found) return found;
    __typeof__(sunzi_journal_for_guest) *ask = dlsym(RTLD_DEFAULT, "sunzi_journal_for_guest");
    if (!ask) dlerror();
    sunzi_journal *shared = ask ? ask(sizeof(struct sunzi_record), SUNZI_REASONS) : NULL;
    found = shared ? shared : sunzi_journal_add;
    return found;
}

static void add(enum cpu_entry_id id, struct sunzi_record *record) {
    record->label = (struct sunzi_label){SUNZI_FIRST_GUEST_RANK + (int)id, cpu_entries[id].name};
    record->path = SUNZI_PATH_FORWARDED; // unless the outcome has a run
    record->began_ns = began_ns;
    journal()(record);
}

void cpu_log(enum cpu_entry_id id, struct sunzi_record record) {
    const struct cpu_shelter shelter = cpu_take_shelter();
    if (record.reason != SUNZI_REASON_INVALID && record.reason != SUNZI_REASON_EMPTY)
        record.flops = sunzi_flops(&record.shape);
    add(id, &record);
    cpu_leave_shelter(&shelter);
}

enum { SHARDS = 64 };
static const double MOST_SMALL_FLOPS = 0x1p32; // so that 2^32 calls fit in a count
static const double MOST_UNTIMED_FLOPS = 1e5;  // a few microseconds, beside which reading the clock would show
static const enum sunzi_reason small_reasons[] = {SUNZI_REASON_SLOWER, SUNZI_REASON_MEMORY_BOUND, SUNZI_REASON_OFF};
enum { SMALL_REASONS = sizeof small_reasons / sizeof *small_reasons };

// Threads take the shards in turn, so that few share a cache line.
static struct count { _Atomic uint64_t calls, flops, wall_ns; } counts[SHARDS][CPU_ENTRIES][SMALL_REASONS];
static atomic_uint threads;
static atomic_bool closed;

static void empty_counts(bool into_log) {
    for (unsigned shard = 0; shard < SHARDS && shard < threads; shard++) {
        for (int id = 0; id < CPU_ENTRIES; id++) {
            for (int reason = 0; reason < SMALL_REASONS; reason++) {
                struct count *count = &counts[shard][id][reason];
                if (!count->calls) continue;
                const int64_t calls = (int64_t)atomic_exchange(&count->calls, 0);
                const double flops = (double)atomic_exchange(&count->flops, 0);
                const int64_t wall_ns = (int64_t)atomic_exchange(&count->wall_ns, 0);
                if (into_log)
                    add(id, &(struct sunzi_record){.reason = small_reasons[reason],
                                                   .flops = flops / (double)calls,
                                                   .repeats = calls - 1,
                                                   .wall_ns = wall_ns});
            }
        }
    }
}

static void forget_counts(void) { empty_counts(false); }

// An exit handler runs before the destructor that prints the summary, whichever library that is in.
static void close_counts(void) {
    closed = true;
    const struct cpu_shelter shelter = cpu_take_shelter();
    empty_counts(true);
    cpu_leave_shelter(&shelter);
}

static unsigned own_shard(void) {
    static _Thread_local unsigned number __attribute__((tls_model("initial-exec")));
    if (!number) {
        const struct cpu_shelter shelter = cpu_take_shelter();
        number = ++threads;
        if (number == 1 && (pthread_atfork(NULL, NULL, forget_counts) || atexit(close_counts))) closed = true;
        cpu_leave_shelter(&shelter);
    }
    return (number - 1) % SHARDS;
}

bool cpu_count_small(enum cpu_entry_id id, const struct sunzi_shape *shape, enum sunzi_reason reason, int64_t wall_ns) {
    int place = 0;
    while (place < SMALL_REASONS && small_reasons[place] != reason) place++;
    if (place == SMALL_REASONS || !cpu_counts_exactly(shape)) return false;
    const double flops = sunzi_flops(shape);
    if (flops <= 0 || flops > (wall_ns ? MOST_SMALL_FLOPS : MOST_UNTIMED_FLOPS)) return false;
    struct count *count = &counts[own_shard()][id][place];
    if (closed) return false;
    count->flops += (uint64_t)flops;
    if (wall_ns) count->wall_ns += (uint64_t)wall_ns;
    count->calls++;
    return true;
}
