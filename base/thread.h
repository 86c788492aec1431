// How each of Sunzi's own threads is started.
#ifndef SUNZI_BASE_THREAD_H
#define SUNZI_BASE_THREAD_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

// The thread is detached. It inherits the mask that is set here, so it never takes a signal that is meant for the
// program. A fault in the program's memory still reaches the program's handler, which may track writes that way.
static inline bool sunzi_start_thread(void *(*work)(void *), void *argument) {
    sigset_t blocked;
    sigset_t previous;
    pthread_t thread;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    const bool started = pthread_create(&thread, NULL, work, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (started) pthread_detach(thread);
    return started;
}

#endif
