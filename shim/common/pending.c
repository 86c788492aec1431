#include "shim/common/pending.h"

#include <stdlib.h>

struct pending {
    struct pending *next;
    struct sunzi_record record;
    struct sunzi_ticket *ticket;
    bool recorded;
};

// In call order.
struct list {
    struct pending *first, **end;
    size_t length;
    size_t credit; // the reads of tickets that quick sweeps have saved up
};

// A stream may have a thousand calls queued. A captured call stays for as long as its graph does, which may hold more.
static struct list direct = {.end = &direct.first}, captured = {.end = &captured.first};
static size_t unrecorded;

bool sunzi_pending_add(const struct sunzi_record *record, struct sunzi_ticket *ticket) {
    struct pending *pending = malloc(sizeof *pending);
    if (!pending) return false;
    *pending = (struct pending){.record = *record, .ticket = ticket};
    pending->record.captured = sunzi_ticket_read(ticket).captured;
    pending->record.path = pending->record.captured ? SUNZI_PATH_CAPTURED : SUNZI_PATH_UNFINISHED;
    struct list *list = pending->record.captured ? &captured : &direct;
    *list->end = pending;
    list->end = &pending->next;
    list->length++;
    unrecorded++;
    return true;
}

// Returns whether the call is done with.
static bool advance(struct pending *pending, bool last, bool print) {
    struct sunzi_progress progress = sunzi_ticket_read(pending->ticket);
    bool over = progress.final || last;
    if (!pending->recorded && (progress.outcome.runs || over)) {
        pending->record.outcome = progress.outcome;
        if (pending->record.checked_error > 0) pending->record.outcome.error = pending->record.checked_error;
        sunzi_record_add(&pending->record, print);
        pending->recorded = true;
        unrecorded--;
    }
    if (over) sunzi_record_add_replays(&pending->record, &progress.outcome);
    if (progress.final) sunzi_ticket_release(pending->ticket);
    return over;
}

static void sweep_list(struct list *list, enum sunzi_sweep sweep, bool print) {
    enum { READS_A_CALL = 16 };
    list->credit += READS_A_CALL;
    if (sweep == SUNZI_SWEEP_QUICK && list->credit < list->length) return;
    list->credit = 0;
    for (list->end = &list->first; *list->end;) {
        struct pending *pending = *list->end;
        if (!advance(pending, sweep == SUNZI_SWEEP_LAST, print)) {
            list->end = &pending->next;
            continue;
        }
        *list->end = pending->next;
        list->length--;
        free(pending);
    }
}

bool sunzi_pending_sweep(enum sunzi_sweep sweep, bool print) {
    size_t before = unrecorded;
    sweep_list(&direct, sweep, print);
    sweep_list(&captured, sweep, print);
    return unrecorded < before;
}

bool sunzi_pending_any(void) { return unrecorded > 0; }

static void forget_list(struct list *list) {
    for (struct pending *pending = list->first, *next; pending; pending = next) {
        next = pending->next;
        free(pending);
    }
    *list = (struct list){.end = &list->first};
}

void sunzi_pending_forget(void) {
    forget_list(&direct);
    forget_list(&captured);
    unrecorded = 0;
}
