#include "emu/device/ledger.h"

#include <stdlib.h>

#include "emu/device/workspace.h"

// A stream holds `bytes` until the event has happened.
struct mark {
    struct account *account;
    CUevent event;
    size_t bytes;
};

// A stream reuses its own memory, so it holds the most of any call in flight. Calls that are much smaller than that
// have a mark of their own, so that a stream that stays busy can still come down to them.
struct account {
    struct account *next;
    unsigned long long stream;
    int open; // calls that are being queued
    struct mark marks[2];
    int peak;               // which of the two has the more
    size_t bytes_before[2]; // of the marks, in case the open call is cancelled
};

static size_t held_by(const struct account *account) { return account->marks[account->peak].bytes; }

static bool is_other(const struct account *account, unsigned long long stream) {
    return account->stream != stream || account->open;
}

// A pool gives memory back only once a synchronisation has shown it that the free is done, and a program that polls
// makes none. Synchronising with an event that has happened returns at once.
static bool has_happened(const struct driver *cu, CUevent event) {
    const CUresult result = cu->cuEventQuery(event);
    if (result == CUDA_SUCCESS) (void)cu->cuEventSynchronize(event);
    return result != CUDA_ERROR_NOT_READY;
}

static void drop_finished_marks(const struct driver *cu, struct account *account) {
    while (!account->open && held_by(account) && has_happened(cu, account->marks[account->peak].event)) {
        account->marks[account->peak].bytes = 0;
        account->peak ^= 1;
    }
}

static size_t held_by_others(const struct context *context, unsigned long long stream) {
    size_t bytes = 0;
    for (const struct account *account = context->accounts; account; account = account->next)
        bytes += is_other(account, stream) ? held_by(account) : 0;
    return bytes;
}

size_t sunzi_ledger_others(struct context *context, unsigned long long stream) {
    pthread_mutex_lock(&context->ledger_lock);
    const size_t bytes = held_by_others(context, stream);
    pthread_mutex_unlock(&context->ledger_lock);
    return bytes;
}

void sunzi_ledger_settle(struct context *context) {
    pthread_mutex_lock(&context->ledger_lock);
    for (struct account *account = context->accounts; account; account = account->next)
        drop_finished_marks(context->cu, account);
    pthread_mutex_unlock(&context->ledger_lock);
}

// The stream's own, or else one that is free. Accounts are never freed, and their events go with the context.
static struct account *account_of(struct context *context, unsigned long long stream) {
    struct account *spare = NULL;
    for (struct account *account = context->accounts; account; account = account->next) {
        if (!is_other(account, stream)) return account;
        if (!account->open && !held_by(account)) spare = account;
    }
    if (!spare && (spare = calloc(1, sizeof *spare))) {
        spare->marks[0].account = spare->marks[1].account = spare;
        spare->next = context->accounts;
        context->accounts = spare;
    }
    if (spare) spare->stream = stream;
    return spare;
}

static struct mark *mark_call(struct account *account, size_t bytes) {
    const bool is_peak = 2 * bytes > held_by(account);
    struct mark *mark = &account->marks[account->peak ^ !is_peak];
    for (int i = 0; i < 2; i++) account->bytes_before[i] = account->marks[i].bytes;
    if (is_peak) account->marks[account->peak ^ 1].bytes = 0;
    if (bytes > mark->bytes) mark->bytes = bytes;
    account->open++;
    return mark;
}

static size_t share_of(const struct bid *bid, size_t others) {
    enum { LATER_STREAMS = 8 }; // that must still find room, or their calls would be forwarded
    const size_t room = sunzi_less(MIN(bid->limit, bid->spare), others);
    const bool may_unblock = bid->unblocking + LATER_STREAMS * bid->least <= room;
    const size_t in_a_crowd = MAX(room / CROWD_SHARE, may_unblock ? bid->unblocking : 0);
    return sunzi_between(others ? in_a_crowd : sunzi_lone_share(room), bid->least, bid->wanted);
}

enum sunzi_status sunzi_ledger_open(struct context *context, const struct bid *bid, struct grant *grant) {
    pthread_mutex_lock(&context->ledger_lock);
    for (struct account *account = context->accounts; account; account = account->next)
        if (account->stream != bid->stream) drop_finished_marks(context->cu, account);
    const size_t others = held_by_others(context, bid->stream);
    grant->bytes = share_of(bid, others);
    struct account *account = others + grant->bytes <= bid->limit ? account_of(context, bid->stream) : NULL;
    grant->mark = account ? mark_call(account, grant->bytes) : NULL;
    pthread_mutex_unlock(&context->ledger_lock);
    return account ? SUNZI_OK : SUNZI_NO_MEMORY;
}

void sunzi_ledger_cancel(struct context *context, struct mark *mark) {
    struct account *account = mark->account;
    pthread_mutex_lock(&context->ledger_lock);
    for (int i = 0; i < 2; i++) account->marks[i].bytes = account->bytes_before[i];
    account->open--;
    pthread_mutex_unlock(&context->ledger_lock);
}

// Recording waits if the stream's queue is full, so it is done without the lock. The account is this call's alone while
// it is open. A mark whose event fails counts as finished, and the pool's own limit still holds.
void sunzi_ledger_close(struct context *context, struct mark *mark, CUstream stream) {
    const struct driver *cu = context->cu;
    if (!mark->event && cu->cuEventCreate(&mark->event, CU_EVENT_DISABLE_TIMING)) mark->event = NULL;
    if (mark->event) (void)cu->cuEventRecord(mark->event, stream);
    pthread_mutex_lock(&context->ledger_lock);
    mark->account->open--;
    pthread_mutex_unlock(&context->ledger_lock);
}
