#include "cpu/log.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "cpu/decide.h"
#include "cpu/shelter.h"
#include "cpu/threads.h"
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

static _Thread_local struct {
    struct cpu_forwarding forwarding;
    int64_t logged_ns;
    double logged_flops;
} own __attribute__((tls_model("initial-exec")));

struct cpu_forwarding cpu_begin_forwarding(const void *frame, const void *function) {
    const struct cpu_forwarding outer = own.forwarding;
    own.forwarding = (struct cpu_forwarding){frame, function};
    return outer;
}

void cpu_end_forwarding(struct cpu_forwarding outer) { own.forwarding = outer; }

// A call that is truly within comes from a deeper frame, and returns to that LAPACK, or to us if it was a tail call.
bool cpu_is_within_lapack(const void *stack, const void *return_address) {
    if ((uintptr_t)stack >= (uintptr_t)own.forwarding.frame) own.forwarding.frame = NULL;
    if (!own.forwarding.frame) return false;
    const char *path = sunzi_path_at(return_address);
    return path == sunzi_path_at(own.forwarding.function) || path == sunzi_path_at(cpu_entries);
}

struct cpu_mark cpu_mark(void) {
    return (struct cpu_mark){sunzi_now_ns(), own.logged_ns, own.logged_flops};
}

static void log_in_full(const struct cpu_caller *caller, struct sunzi_record *record, double flops_within) {
    const struct cpu_shelter shelter = cpu_take_shelter();
    // Finding whom to ask waits for the loader, which a small call must not.
    if (caller->log == SUNZI_LOG_CALLS && !cpu_is_small(&record->shape)) record->threads = cpu_threads_of(caller->blas);
    if (record->reason != SUNZI_REASON_INVALID && record->reason != SUNZI_REASON_EMPTY)
        record->flops = MAX(sunzi_flops(&record->shape) - flops_within, 0);
    own.logged_flops += record->flops;
    add(caller->id, record);
    cpu_leave_shelter(&shelter);
}

void cpu_log_attempt(const struct cpu_caller *caller, const struct sunzi_shape *shape,
                     const struct cpu_attempt *attempt, const struct cpu_mark *start) {
    const struct cpu_offload *offload = &attempt->offload;
    if (!(attempt->done ? offload->wants_outcome : caller->logs_forwarding)) return;
    const int64_t wall_ns = start ? sunzi_now_ns() - start->now_ns - (own.logged_ns - start->logged_ns) : 0;
    own.logged_ns += wall_ns;
    const struct sunzi_arithmetic programs = sunzi_use_plain_arithmetic();
    const double flops_within = start ? own.logged_flops - start->logged_flops : 0;
    const bool is_counted = caller->log == SUNZI_LOG_SUMMARY && flops_within == 0 &&
                            cpu_count_small(caller->id, shape, attempt->reason, wall_ns);
    sunzi_set_arithmetic(programs);
    if (is_counted) return;
    struct sunzi_record record = {.shape = *shape,
                                  .reason = attempt->reason,
                                  .wall_ns = wall_ns,
                                  .repaired = attempt->done && offload->report.repaired,
                                  .norm_bound = attempt->done && offload->order.tuning.norm_bound};
    if (attempt->done) record.outcome = offload->report.outcome;
    log_in_full(caller, &record, flops_within);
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
