// emu/engine.h by the C model, on host memory and a pretend RTX 4060. The planning library has the rest.
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "emu/model.h"
#include "tests/shim/fixtures/mock_runtime.h"

// It is also the node of a captured call, which must be on a system.
struct sunzi_ticket {
    struct sunzi_request request;
    struct sunzi_tuning tuning;
    struct sunzi_progress progress;
    bool is_declined;
};

// The log's thread reads the tickets.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

const struct sunzi_device *sunzi_device_current(void) {
    static const struct sunzi_device card = {
        0, 89, 24, 2460000, 8501000, 128, 64, (size_t)8 << 30, .name = "NVIDIA GeForce RTX 4060"};
    return &card;
}

const char *sunzi_load_failure(void) { return NULL; }

static void compute(void *node) {
    struct sunzi_ticket *ticket = node;
    struct sunzi_outcome outcome = {0};
    const enum sunzi_status status = sunzi_model(&ticket->request, &ticket->tuning, &outcome);
    ticket->is_declined = status == SUNZI_DECLINED;
    if (status != SUNZI_OK && !ticket->is_declined) abort();
    pthread_mutex_lock(&lock);
    if (!ticket->progress.outcome.runs) ticket->progress.outcome = outcome;
    pthread_mutex_unlock(&lock);
}

static void end(void *node) {
    pthread_mutex_lock(&lock);
    ((struct sunzi_ticket *)node)->progress.final = true;
    pthread_mutex_unlock(&lock);
}

// The log must be on, so that every ticket is released.
enum sunzi_status sunzi_run(const struct sunzi_request *request, const struct sunzi_tuning *tuning, void *stream,
                            struct sunzi_ticket **ticket) {
    __typeof__(mock_capture) *capture = dlsym(RTLD_DEFAULT, "mock_capture");
    struct sunzi_ticket *own = malloc(sizeof *own);
    if (!ticket || !own || !capture) abort();
    *own = (struct sunzi_ticket){.request = *request, .tuning = *tuning};
    *ticket = own;
    own->progress.captured = capture(stream, (struct mock_node){compute, end, own});
    if (own->progress.captured) return SUNZI_OK;
    compute(own);
    if (own->is_declined) {
        free(own);
        return SUNZI_DECLINED;
    }
    end(own);
    return SUNZI_OK;
}

struct sunzi_progress sunzi_ticket_read(const struct sunzi_ticket *ticket) {
    pthread_mutex_lock(&lock);
    const struct sunzi_progress progress = ticket->progress;
    pthread_mutex_unlock(&lock);
    return progress;
}

void sunzi_ticket_release(struct sunzi_ticket *ticket) { free(ticket); }
