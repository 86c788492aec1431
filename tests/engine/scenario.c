#include "tests/engine/scenario.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "emu/device/workspace.h"

void require(bool holds, const char *text, const char *file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d, with %s failing: %s\n", file, line, mock.failed ? mock.failed : "nothing", text);
    _exit(1);
}

// The child exits as a program does, so the janitor is stopped and the sanitizers have their say.
void in_a_new_process(void (*scenario)(int), int argument) {
    fflush(NULL);
    const pid_t child = fork();
    if (!child) {
        for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL); // cmocka's would run the next test
        mock.capture_elsewhere = true;
        scenario(argument);
        exit(0);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (status) fail_msg("variant %d ended with status %#x", argument, status);
}

void run_variants(void **state) {
    const struct variants_of *variants = *state;
    for (int variant = 0; variant < variants->count; variant++) in_a_new_process(variants->scenario, variant);
}

// The linker sends the engine's calls of pthread_create and nanosleep here. Its one thread is the janitor.
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*work)(void *), void *argument);
int __real_nanosleep(const struct timespec *time, struct timespec *left);

bool threads_are_refused;
static _Thread_local bool is_janitor;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int alive, asleep;
    long ticks;
} janitor = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static void *be_janitor(void *work) {
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    REQUIRE(sigismember(&blocked, SIGINT) && sigismember(&blocked, SIGCHLD));
    is_janitor = true;
    ((void *(*)(void *))work)(NULL);
    pthread_mutex_lock(&janitor.lock);
    janitor.alive--;
    pthread_cond_broadcast(&janitor.changed);
    pthread_mutex_unlock(&janitor.lock);
    return NULL;
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*work)(void *), void *argument) {
    if (argument) return __real_pthread_create(thread, attributes, work, argument); // one of the test's own
    if (threads_are_refused) return EAGAIN;
    pthread_mutex_lock(&janitor.lock);
    janitor.alive++;
    pthread_mutex_unlock(&janitor.lock);
    REQUIRE(__real_pthread_create(thread, attributes, be_janitor, work) == 0);
    return 0;
}

int __wrap_nanosleep(const struct timespec *time, struct timespec *left) {
    if (!is_janitor) return __real_nanosleep(time, left);
    REQUIRE(time->tv_sec == 0 && time->tv_nsec == JANITOR_TICK_MS * 1000000L);
    pthread_mutex_lock(&janitor.lock);
    janitor.asleep++;
    pthread_cond_broadcast(&janitor.changed);
    for (const long now = janitor.ticks; now == janitor.ticks;) pthread_cond_wait(&janitor.changed, &janitor.lock);
    pthread_mutex_unlock(&janitor.lock);
    return 0;
}

bool tick(int count) {
    pthread_mutex_lock(&janitor.lock);
    for (;; count--) {
        while (janitor.asleep < janitor.alive) pthread_cond_wait(&janitor.changed, &janitor.lock);
        if (!count || !janitor.alive) break;
        janitor.ticks++;
        janitor.asleep = 0;
        pthread_cond_broadcast(&janitor.changed);
    }
    const int alive = janitor.alive;
    pthread_mutex_unlock(&janitor.lock);
    REQUIRE(alive <= 1);
    return alive;
}

struct sunzi_tuning tuning = {
    .precision = 53, .break_even = 20, .rates = {90, MOCK_MULTIPROCESSORS, 5e13, 1e15, 3e12}, .workspace = 8 * GIB};

struct sunzi_product product_of(int64_t order) {
    const struct sunzi_matrix a = {.data = (void *)16, .row_stride = 1, .column_stride = order};
    const struct sunzi_matrix b = {.data = (void *)32, .row_stride = 1, .column_stride = order};
    const struct sunzi_matrix c = {.data = (void *)48, .row_stride = 1, .column_stride = order};
    return (struct sunzi_product){order, order, order, 1, a, b, c, c, .alpha = {.value = {1}}, .beta = {.value = {1}}};
}

enum sunzi_status multiply(int64_t order, CUstream stream, struct sunzi_ticket **ticket) {
    const struct sunzi_product product = product_of(order);
    const struct sunzi_request request = sunzi_one_product(&product);
    return sunzi_run(&request, &tuning, stream, ticket);
}

struct sunzi_forecast forecast_of(int64_t order) {
    const struct sunzi_product product = product_of(order);
    const struct sunzi_request request = sunzi_one_product(&product);
    return sunzi_predict(&request, &tuning);
}

void use_context(int id) { REQUIRE(cuCtxSetCurrent((CUcontext)(uintptr_t)id) == CUDA_SUCCESS); }

void require_all_given_back(void) {
    REQUIRE(!tick(TICKS_IN_TWO_SECONDS));
    REQUIRE(!mock.taken_bytes && !mock.allocations && !mock.streams);
    REQUIRE(!mock.user_objects && !mock.ranges && !mock.handles && !sunzi_graph_bytes(0));
}
