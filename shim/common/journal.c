#include "shim/common/journal.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

#include "base/arithmetic.h"
#include "base/thread.h"
#include "shim/common/output.h"
#include "shim/common/pending.h"
#include "shim/common/settings.h"

// The watcher ends when it has had nothing to do for a while, since a program whose main thread calls pthread_exit
// lives as long as any thread does. The second limit is for tickets that never finish, as when their context was
// destroyed or their graph is never launched.
enum { POLL_MS = 2, IDLE_MS = 200, STALLED_MS = 60000 };
enum { EXIT_WAIT_SECONDS = 2 };

// Nothing that may wait for the loader's lock is called under this one: a caller in a constructor holds that already.
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool started;
static atomic_bool watching;
static bool exited;
static int64_t level;

// What the holder had. A thread must not be cancelled in a write while it holds the lock, nor trap in the log's sums.
static struct {
    int cancel_state;
    struct sunzi_arithmetic arithmetic;
} holder;

static void lock(void) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&mutex);
    holder.cancel_state = cancel_state;
    holder.arithmetic = sunzi_use_plain_arithmetic();
}

static void unlock(void) {
    const int cancel_state = holder.cancel_state;
    sunzi_set_arithmetic(holder.arithmetic);
    pthread_mutex_unlock(&mutex);
    pthread_setcancelstate(cancel_state, NULL);
}

// Threads that race to start the log each register these handlers, so a fork may run them several times.
static _Thread_local int fork_depth __attribute__((tls_model("initial-exec")));

static void before_fork(void) {
    if (fork_depth++ == 0) pthread_mutex_lock(&mutex);
}

static void after_fork(void) {
    if (--fork_depth == 0) pthread_mutex_unlock(&mutex);
}

static void in_child(void) {
    sunzi_pending_forget();
    watching = false;
    sunzi_records_clear();
    sunzi_output_restart();
    after_fork();
}

static void start(void) {
    if (started) return;
    const struct sunzi_options *options = &sunzi_settings()->options;
    pthread_atfork(before_fork, after_fork, in_child);
    lock();
    if (!started) {
        level = options->log;
        sunzi_output_start(options->log_file);
        started = true;
    }
    unlock();
}

static bool sweep(enum sunzi_sweep how) {
    return sunzi_pending_sweep(exited ? SUNZI_SWEEP_LAST : how, level == SUNZI_LOG_CALLS);
}

static void *watch(void *unused) {
    for (int quiet_ms = 0, go_on = true; go_on;) {
        nanosleep(&(struct timespec){.tv_nsec = POLL_MS * 1000000L}, NULL);
        lock();
        quiet_ms = sweep(SUNZI_SWEEP_ALL) ? 0 : quiet_ms + POLL_MS;
        go_on = !exited && quiet_ms < (sunzi_pending_any() ? STALLED_MS : IDLE_MS);
        watching = go_on;
        unlock();
    }
    return unused;
}

void sunzi_journal_add(const struct sunzi_record *record) {
    start();
    lock();
    sweep(SUNZI_SWEEP_QUICK);
    sunzi_record_add(record, level == SUNZI_LOG_CALLS);
    unlock();
}

void sunzi_journal_add_later(const struct sunzi_record *record, struct sunzi_ticket *ticket) {
    start();
    lock();
    if (!ticket || !sunzi_pending_add(record, ticket)) sunzi_record_add(record, level == SUNZI_LOG_CALLS);
    sweep(SUNZI_SWEEP_QUICK);
    bool needs_watcher = sunzi_pending_any() && !watching && level == SUNZI_LOG_CALLS;
    if (needs_watcher) watching = true;
    unlock();
    // pthread_create takes the loader's lock in some versions of glibc.
    if (needs_watcher && !sunzi_start_thread(watch, NULL)) watching = false;
}

void sunzi_journal_add_opaque(struct sunzi_label label) {
    start();
    lock();
    sunzi_record_add_opaque(label);
    unlock();
}

// Sunzi runs no code in a process before its first call, so it sees none of the forks of one that makes none. The
// kernel knows the children that are still to be waited for, and the memory used by those that were.
const char *sunzi_unless_a_parent(const char *note) {
    siginfo_t child;
    struct rusage past;
    bool is_parent = waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0 ||
                     (getrusage(RUSAGE_CHILDREN, &past) == 0 && past.ru_maxrss > 0);
    return is_parent ? "this process made no call in double precision itself; its children report their own." : note;
}

static void note_no_calls(void) {
    const char *note = sunzi_note_on_silence();
    if (!note || sunzi_settings()->options.log == SUNZI_LOG_OFF) return;
    struct sunzi_line line = {0};
    sunzi_line_add(&line, "sunzi: note: %s", note);
    start();
    lock();
    sunzi_output_line(&line);
    unlock();
}

__attribute__((destructor)) static void finish(void) {
    if (!started) {
        note_no_calls();
        return;
    }
    // The wait is bounded, because a signal handler may have called exit while this thread held the lock.
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += EXIT_WAIT_SECONDS;
    if (pthread_mutex_timedlock(&mutex, &deadline)) return;
    exited = true;
    const struct sunzi_arithmetic programs = sunzi_use_plain_arithmetic();
    sweep(SUNZI_SWEEP_LAST);
    sunzi_records_summarise(level != SUNZI_LOG_OFF);
    sunzi_set_arithmetic(programs);
    pthread_mutex_unlock(&mutex);
}
