#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emu/device/driver.h"
#include "tests/cpu/mock.h"

enum { MOST_CARDS = 4, MOST_REGIONS = 8, STREAM_BITS = 3, NOT_A_NUMBER = 0xff };

struct mock mock = {.cards = 1, .memory = (size_t)8 << 30, .quick_streams = 2};

// A place in a stream: after so many of its operations.
struct place {
    CUstream stream;
    long done;
};

struct operation {
    struct operation *next;
    struct place after;
    void (*work)(void *data, bool goes_wrong);
    void *data;
};

struct CUstream_st {
    struct CUstream_st *older;
    struct operation *first, **end;
    long queued, done;
    int number;
};

struct CUevent_st {
    struct CUevent_st *older;
    struct place mark;
    int refusals; // of queries, before the streams move
};

struct region {
    char *start;
    size_t bytes;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct CUctx_st { bool active; } contexts[MOST_CARDS];
static _Thread_local CUcontext current;
static _Thread_local CUstreamCaptureMode capture_mode;
static struct region on_card[MOST_REGIONS], pinned[MOST_REGIONS];
static CUstream streams;
static CUevent events;
static unsigned long long resets;
static bool goes_wrong_next, is_forked;

static void insist(bool holds, const char *rule) {
    if (holds) return;
    fprintf(stderr, "mock: %s\n", rule);
    abort();
}

static void require_in(const struct region *regions, const void *start, size_t bytes) {
    bool found = false;
    for (const struct region *r = regions; r < regions + MOST_REGIONS; r++)
        found |= r->bytes && (const char *)start >= r->start && (const char *)start + bytes <= r->start + r->bytes;
    insist(found, regions == pinned ? "the host's side of a copy must be pinned" : "the card must stay in its memory");
}

void mock_require_on_card(const void *start, size_t bytes) { require_in(on_card, start, bytes); }

static struct region *region_at(struct region *regions, const void *start) {
    struct region *region = regions;
    while (region < regions + MOST_REGIONS - 1 && region->start != start) region++;
    insist(region->start == start, "no such memory");
    return region;
}

static void run_to(struct place mark) { // NOLINT(misc-no-recursion)
    CUstream stream = mark.stream;
    while (stream && stream->done < mark.done) {
        struct operation *operation = stream->first;
        run_to(operation->after);
        mock.broken |= operation->work && goes_wrong_next;
        if (operation->work) operation->work(operation->data, mock.broken);
        if (mock.broken) goes_wrong_next = false;
        stream->first = operation->next;
        if (!stream->first) stream->end = &stream->first;
        stream->done++;
        free(operation);
    }
}

static bool is_reached(struct place mark) { return !mark.stream || mark.stream->done >= mark.done; }

static void run_quick_streams(void) {
    for (CUstream s = streams; s; s = s->older)
        while (mock.quick_streams >> s->number % STREAM_BITS & 1 && s->first && is_reached(s->first->after))
            run_to((struct place){s, s->done + 1});
}

// Every call starts here, and ends in `leave` unless this gives an error.
static CUresult enter(void) {
    insist(!is_forked, "the child of a fork cannot use CUDA");
    insist(current && current->active, "the call needs a context");
    insist(capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED, "the call could void a capture");
    pthread_mutex_lock(&mutex);
    const bool is_due = ++mock.calls == mock.fail_at;
    goes_wrong_next |= is_due && mock.fault == MOCK_LATE;
    mock.broken |= is_due && mock.fault == MOCK_STICKY;
    if (!mock.broken && !(is_due && mock.fault == MOCK_ONCE)) return CUDA_SUCCESS;
    pthread_mutex_unlock(&mutex);
    return CUDA_ERROR_UNKNOWN;
}

static CUresult leave(CUresult result) {
    run_quick_streams();
    if (mock.broken) result = CUDA_ERROR_UNKNOWN;
    pthread_mutex_unlock(&mutex);
    return result;
}

static void require_stream(CUstream stream) {
    CUstream known = streams;
    while (known && known != stream) known = known->older;
    insist(known, "no such stream");
}

static CUresult add(CUstream stream, struct operation operation) {
    require_stream(stream);
    *stream->end = malloc(sizeof operation);
    **stream->end = operation;
    stream->end = &(*stream->end)->next;
    stream->queued++;
    return leave(CUDA_SUCCESS);
}

CUresult mock_queue(CUstream stream, void (*work)(void *data, bool goes_wrong), void *data) {
    if (!enter()) return add(stream, (struct operation){.work = work, .data = data});
    work(data, true);
    return CUDA_ERROR_UNKNOWN;
}

struct copy {
    void *to;
    const void *from;
    size_t bytes;
    bool is_inward;
};

static void do_copy(void *data, bool goes_wrong) {
    const struct copy *copy = data;
    mock_require_on_card(copy->is_inward ? copy->to : copy->from, copy->bytes);
    require_in(pinned, copy->is_inward ? copy->from : copy->to, copy->bytes);
    memcpy(copy->to, copy->from, copy->bytes);
    if (goes_wrong) memset(copy->to, NOT_A_NUMBER, copy->bytes);
    if (copy->is_inward) mock.bytes_in += copy->bytes;
    free(data);
}

static CUresult queue_copy(CUstream stream, struct copy copy) {
    if (enter()) return CUDA_ERROR_UNKNOWN;
    return add(stream, (struct operation){.work = do_copy, .data = memcpy(malloc(sizeof copy), &copy, sizeof copy)});
}

static CUresult copy_in(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    return queue_copy(stream, (struct copy){(void *)to, from, bytes, true});
}

static CUresult copy_out(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return queue_copy(stream, (struct copy){to, (void *)from, bytes, false});
}

static CUresult create_stream(CUstream *stream, unsigned flags) {
    insist(flags == CU_STREAM_NON_BLOCKING, "a stream must not wait for the program's");
    if (enter()) return CUDA_ERROR_UNKNOWN;
    *stream = malloc(sizeof **stream);
    **stream =
        (struct CUstream_st){.older = streams, .end = &(*stream)->first, .number = streams ? streams->number + 1 : 0};
    streams = *stream;
    mock.handles++;
    return leave(CUDA_SUCCESS);
}

static CUresult create_event(CUevent *event, unsigned flags) {
    (void)flags;
    if (enter()) return CUDA_ERROR_UNKNOWN;
    *event = malloc(sizeof **event);
    **event = (struct CUevent_st){.older = events};
    events = *event;
    mock.handles++;
    return leave(CUDA_SUCCESS);
}

static CUresult record(CUevent event, CUstream stream) {
    if (enter()) return CUDA_ERROR_UNKNOWN;
    require_stream(stream);
    event->mark = (struct place){stream, stream->queued};
    event->refusals = 2;
    return leave(CUDA_SUCCESS);
}

static CUresult wait_for(CUstream stream, CUevent event, unsigned flags) {
    (void)flags;
    return enter() ? CUDA_ERROR_UNKNOWN : add(stream, (struct operation){.after = event->mark});
}

static CUresult query(CUevent event) {
    if (enter()) return CUDA_ERROR_UNKNOWN;
    if (event->refusals-- <= 0) run_to(event->mark);
    return leave(is_reached(event->mark) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY);
}

// What ends or frees something works on a broken card too, so that the tests can count what is left.
static CUresult synchronize(CUstream stream) {
    pthread_mutex_lock(&mutex);
    require_stream(stream);
    run_to((struct place){stream, stream->queued});
    return leave(CUDA_SUCCESS);
}

// Events may outlive their streams, so both are freed when the last of them has gone.
static CUresult drop_handle(void) {
    if (--mock.handles) return CUDA_SUCCESS;
    for (CUstream older; streams; streams = older) {
        insist(!streams->first, "a stream was dropped with work in it");
        older = streams->older;
        free(streams);
    }
    for (CUevent older; events; events = older) {
        older = events->older;
        free(events);
    }
    return CUDA_SUCCESS;
}

static CUresult destroy_stream(CUstream stream) {
    require_stream(stream);
    return drop_handle();
}

static CUresult destroy_event(CUevent event) {
    (void)event;
    return drop_handle();
}

static CUresult allocate(CUdeviceptr *address, size_t bytes) {
    if (enter()) return CUDA_ERROR_UNKNOWN;
    if (mock.card_bytes + bytes > mock.memory) return leave(CUDA_ERROR_OUT_OF_MEMORY);
    struct region *region = region_at(on_card, NULL);
    *region = (struct region){memset(malloc(bytes), NOT_A_NUMBER, bytes), bytes};
    *address = (CUdeviceptr)region->start;
    mock.card_bytes += bytes;
    if (mock.card_bytes > mock.most_card_bytes) mock.most_card_bytes = mock.card_bytes;
    return leave(CUDA_SUCCESS);
}

static CUresult free_memory(CUdeviceptr address) {
    struct region *region = region_at(on_card, (void *)address);
    mock.card_bytes -= region->bytes;
    free(region->start);
    *region = (struct region){0};
    return CUDA_SUCCESS;
}

static CUresult pin(void *start, size_t bytes, unsigned flags) {
    (void)flags;
    if (enter()) return CUDA_ERROR_UNKNOWN;
    *region_at(pinned, NULL) = (struct region){start, bytes};
    mock.pinned_bytes += bytes;
    return leave(CUDA_SUCCESS);
}

static CUresult unpin(void *start) {
    struct region *region = region_at(pinned, start);
    mock.pinned_bytes -= region->bytes;
    *region = (struct region){0};
    return CUDA_SUCCESS;
}

static CUresult get_memory(size_t *available, size_t *total) {
    if (enter()) return CUDA_ERROR_UNKNOWN;
    *total = mock.memory;
    *available = mock.memory - mock.card_bytes;
    return leave(CUDA_SUCCESS);
}

void mock_reset(void) {
    for (int i = 0; i < MOST_REGIONS; i++) {
        if (on_card[i].start) free_memory((CUdeviceptr)on_card[i].start);
        if (pinned[i].start) unpin(pinned[i].start);
    }
    while (mock.handles) drop_handle();
    for (int i = 0; i < MOST_CARDS; i++) contexts[i].active = false;
    resets++;
    mock.broken = goes_wrong_next = false;
}

static CUresult retain(CUcontext *context, CUdevice card) {
    if (getenv("MOCK_TRACE") && !contexts[card].active) fprintf(stderr, "mock: card %d\n", card);
    contexts[card].active = true;
    *context = &contexts[card];
    return CUDA_SUCCESS;
}

static CUresult get_state(CUdevice card, unsigned *flags, int *active) {
    *flags = 0;
    *active = contexts[card].active;
    return CUDA_SUCCESS;
}

static CUresult get_id(CUcontext context, unsigned long long *id) {
    *id = resets * MOST_CARDS + (unsigned long long)(context - contexts) + 1;
    return CUDA_SUCCESS;
}

static CUresult get_current(CUcontext *context) {
    *context = current;
    return CUDA_SUCCESS;
}

static CUresult set_current(CUcontext context) {
    current = context;
    return CUDA_SUCCESS;
}

static CUresult get_device(CUdevice *card) {
    if (current) *card = (CUdevice)(current - contexts);
    return current ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

static CUresult get_count(int *count) {
    *count = mock.cards;
    return CUDA_SUCCESS;
}

static CUresult exchange_mode(CUstreamCaptureMode *mode) {
    const CUstreamCaptureMode previous = capture_mode;
    capture_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

const struct driver *mock_driver(void) {
    static const struct driver table = {.cuDeviceGetCount = get_count,
                                        .cuDevicePrimaryCtxGetState = get_state,
                                        .cuDevicePrimaryCtxRetain = retain,
                                        .cuCtxGetCurrent = get_current,
                                        .cuCtxSetCurrent = set_current,
                                        .cuCtxGetDevice = get_device,
                                        .cuCtxGetId = get_id,
                                        .cuThreadExchangeStreamCaptureMode = exchange_mode,
                                        .cuStreamCreate = create_stream,
                                        .cuStreamDestroy = destroy_stream,
                                        .cuStreamSynchronize = synchronize,
                                        .cuStreamWaitEvent = wait_for,
                                        .cuEventCreate = create_event,
                                        .cuEventDestroy = destroy_event,
                                        .cuEventRecord = record,
                                        .cuEventQuery = query,
                                        .cuMemGetInfo = get_memory,
                                        .cuMemAlloc = allocate,
                                        .cuMemFree = free_memory,
                                        .cuMemHostRegister = pin,
                                        .cuMemHostUnregister = unpin,
                                        .cuMemcpyHtoDAsync = copy_in,
                                        .cuMemcpyDtoHAsync = copy_out,
                                        .can_transfer = true};
    return &table;
}

static void note_fork(void) { is_forked = true; }

static void open_driver(void) {
    const char *cards = getenv("MOCK_CARDS");
    if (cards) mock.cards = (int)strtol(cards, NULL, 10);
    mock.uses_model |= getenv("MOCK_MODEL") != NULL;
    mock.opened = true;
    pthread_atfork(NULL, NULL, note_fork);
}

const struct driver *sunzi_driver(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_driver);
    return is_forked || !mock.cards ? NULL : mock_driver();
}
