// Blocking is not enough on the main thread. The kernel gives it the process's signals unless it blocks them, and then
// they go to any other thread, such as one of OpenBLAS's, from which a jump to the main thread's stack is a crash. So
// there the usual signals stay open, and a stand-in takes the place of each one's handler for a while.
#include "cpu/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

// Each costs a system call in every hold. They are those that terminals, timers and batch systems send.
static const int usual[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGALRM, SIGVTALRM, SIGPROF, SIGXCPU, SIGUSR1, SIGUSR2};
static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
enum { USUAL = sizeof usual / sizeof *usual, FAULTS = sizeof faults / sizeof *faults };

// Only the main thread writes these.
static struct kept {
    struct sigaction programs;
    siginfo_t info;
    bool is_replaced;
    atomic_bool has_come;
} kept[USUAL];

static _Thread_local struct {
    int depth;
    volatile sig_atomic_t keeps;
    sigset_t programs_mask;
} own __attribute__((tls_model("initial-exec")));

static void stand_in(int number, siginfo_t *info, void *context) {
    int place = 0;
    while (usual[place] != number) place++;
    struct kept *signal = &kept[place];
    if (own.keeps) {
        signal->info = *info;
        signal->has_come = true;
    } else if (signal->programs.sa_flags & SA_SIGINFO) { // on another thread, or in the child of one
        signal->programs.sa_sigaction(number, info, context);
    } else {
        signal->programs.sa_handler(number);
    }
}

static void replace_handler(int place) {
    struct sigaction action;
    sigaction(usual[place], NULL, &action);
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return;
    if (action.sa_sigaction != stand_in) kept[place].programs = action;
    action.sa_sigaction = stand_in;
    action.sa_flags = (action.sa_flags | SA_SIGINFO) & (int)~SA_RESETHAND;
    sigaction(usual[place], &action, NULL);
    kept[place].is_replaced = true;
}

// Another thread may have set a handler meanwhile, and that one stays.
static void restore_handler(int place) {
    struct sigaction found;
    if (!kept[place].is_replaced) return;
    kept[place].is_replaced = false;
    sigaction(usual[place], &kept[place].programs, &found);
    if (found.sa_sigaction != stand_in) sigaction(usual[place], &found, NULL);
}

static bool is_main_thread(void) { return syscall(SYS_gettid) == getpid(); }

static void block_all_but(const int *open, int count, sigset_t *previous) {
    sigset_t blocked;
    sigfillset(&blocked);
    for (int i = 0; i < FAULTS; i++) sigdelset(&blocked, faults[i]);
    for (int i = 0; i < count; i++) sigdelset(&blocked, open[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, previous);
}

// Until `keeps` is set, a handler may jump out of this. The stand-ins that are left then only pass signals on.
void cpu_hold_signals(void) {
    if (!own.depth) {
        const bool is_main = is_main_thread();
        for (int place = 0; place < USUAL && is_main; place++) replace_handler(place);
        block_all_but(usual, is_main ? USUAL : 0, &own.programs_mask);
        own.keeps = is_main;
    }
    own.depth++;
}

static bool has_any_come(void) {
    bool any = false;
    for (int place = 0; place < USUAL; place++) any |= kept[place].has_come;
    return any;
}

// What has come is sent again as it came, to this thread, and is all pending before the first handler runs.
static void send_again(void) {
    const int saved_errno = errno;
    block_all_but(NULL, 0, NULL);
    own.keeps = false;
    for (int place = 0; place < USUAL; place++) {
        restore_handler(place);
        if (atomic_exchange(&kept[place].has_come, false))
            syscall(SYS_rt_tgsigqueueinfo, getpid(), getpid(), usual[place], &kept[place].info);
    }
    errno = saved_errno;
}

// The usual signals are blocked only if one has come, since the next could otherwise go astray.
void cpu_release_signals(void) {
    if (--own.depth) return;
    const bool has_kept = own.keeps;
    const sigset_t mask = own.programs_mask; // a handler may hold signals in its turn
    if (has_kept && !has_any_come()) {
        own.keeps = false;
        pthread_sigmask(SIG_SETMASK, &mask, NULL);
        for (int place = 0; place < USUAL; place++) restore_handler(place);
        if (!has_any_come()) return;
    }
    if (has_kept) send_again();
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

bool cpu_signal_waits(void) {
    if (!own.depth) return false;
    if (own.keeps && has_any_come()) return true;
    sigset_t pending;
    sigpending(&pending);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&pending, number) == 1 && !sigismember(&own.programs_mask, number)) return true;
    return false;
}
