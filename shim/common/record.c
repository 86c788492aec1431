#include "shim/common/record.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "shim/common/output.h"

static const double NS_A_MS = 1e6;

static const char *const path_words[SUNZI_PATHS] = {"emulated",   "mixed",  "fp64",    "forwarded",
                                                    "unfinished", "failed", "captured"};

// Parts of the multiply-adds, from 0 to 1. The rest was emulated in the usual way.
struct shares {
    double fp64, local, skipped;
};

struct subtotal {
    int64_t calls;
    double flops, fp64_flops, local_flops, skipped_flops;
    bool norm_bound; // of any of the calls
    int64_t wall_ns;
};

// The lines of one entry point. The last index is 1 for the replays of a call after its first.
struct entry_totals {
    struct entry_totals *next;
    struct sunzi_label label;
    int64_t opaque;
    struct subtotal of[SUNZI_PATHS][SUNZI_REASONS][2];
};

static struct {
    struct entry_totals *first; // by rank
    struct subtotal all;
    int64_t all_opaque, replays, repaired, verified, began_ns;
    double max_error;
} summary;

// A call that the engine has not run counts as FP64.
static struct shares shares_of(const struct sunzi_outcome *outcome) {
    if (!outcome->runs) return (struct shares){.fp64 = 1};
    const double terms = outcome->terms ? (double)outcome->terms : 1;
    return (struct shares){(double)outcome->fp64_terms / terms, (double)outcome->local_terms / terms,
                           (double)outcome->skipped_terms / terms};
}

static enum sunzi_path path_by_share(double share) {
    if (share <= 0) return SUNZI_PATH_EMULATED;
    return share < 1 ? SUNZI_PATH_MIXED : SUNZI_PATH_FP64;
}

static enum sunzi_path path_of(const struct sunzi_record *record) {
    return record->outcome.runs ? path_by_share(shares_of(&record->outcome).fp64) : record->path;
}

// An error of NaN counts, so that it shows.
static bool was_verified(const struct sunzi_outcome *outcome) { return outcome->runs && !(outcome->error < 0); }

// The fields that a call's line, a summary and the total have only where they apply.
static void add_extras(struct sunzi_line *line, struct shares shares, bool norm_bound, int64_t wall_ns) {
    if (shares.local > 0) sunzi_line_add(line, " local_share=%.2f", shares.local);
    if (shares.skipped > 0) sunzi_line_add(line, " skipped_share=%.2f", shares.skipped);
    if (norm_bound) sunzi_line_add(line, " bound=norm");
    if (wall_ns) sunzi_line_add(line, " wall_ms=%.3f", (double)wall_ns / NS_A_MS);
}

static void print_record(const struct sunzi_record *record) {
    const struct sunzi_shape *shape = &record->shape;
    const struct sunzi_outcome *outcome = &record->outcome;
    struct sunzi_line line = {0};
    sunzi_line_add(&line, "sunzi: call=%s type=%c m=%" PRId64 " n=%" PRId64 " k=%" PRId64, record->label.name,
                   shape->is_complex ? 'z' : 'd', shape->m, shape->n, shape->k);
    if (shape->batch != 1) sunzi_line_add(&line, " batch=%" PRId64, shape->batch);
    if (sunzi_is_spectral(shape->routine)) sunzi_line_add(&line, " vectors=%" PRId64, shape->vectors);
    if (record->groups) sunzi_line_add(&line, " groups=%" PRId64, record->groups);
    if (shape->other_flops > 0 || (record->flops != sunzi_flops(shape) && record->reason != SUNZI_REASON_INVALID &&
                                   record->reason != SUNZI_REASON_EMPTY))
        sunzi_line_add(&line, " flops=%.3e", record->flops);
    if (shape->routine == SUNZI_ROUTINE_GEMV) sunzi_line_add(&line, " a=0x%" PRIxPTR, (uintptr_t)record->a);
    sunzi_line_add(&line, " path=%s reason=%s", path_words[path_of(record)], sunzi_reason_word(record->reason));
    if (outcome->runs) {
        int64_t ns = 0;
        for (int stage = 0; stage < SUNZI_STAGES; stage++) ns += outcome->stage_ns[stage];
        sunzi_line_add(&line, " moduli=%d fp64_share=%.2f ms=%.3f", outcome->moduli, shares_of(outcome).fp64,
                       (double)ns / NS_A_MS / (double)outcome->runs);
        if (was_verified(outcome)) sunzi_line_add(&line, " error=%.3g", outcome->error);
    }
    add_extras(&line, shares_of(outcome), record->norm_bound, record->wall_ns);
    if (record->repaired) sunzi_line_add(&line, " repaired=1");
    if (record->threads) sunzi_line_add(&line, " threads=%d", record->threads);
    if (record->captured) sunzi_line_add(&line, " replay=%s", outcome->runs ? "first" : "none");
    sunzi_output_line(&line);
}

static void add_to(struct subtotal *subtotal, const struct subtotal *more) {
    subtotal->calls += more->calls;
    subtotal->flops += more->flops;
    subtotal->fp64_flops += more->fp64_flops;
    subtotal->local_flops += more->local_flops;
    subtotal->skipped_flops += more->skipped_flops;
    subtotal->norm_bound |= more->norm_bound;
    subtotal->wall_ns += more->wall_ns;
}

static struct subtotal runs_of(const struct sunzi_record *record, int64_t runs, struct shares shares) {
    const double flops = record->captured && !record->outcome.runs ? 0 : (double)runs * record->flops;
    return (struct subtotal){
        runs,           flops, flops * shares.fp64, flops * shares.local, flops * shares.skipped, record->norm_bound,
        record->wall_ns};
}

static struct shares shares_in(const struct subtotal *subtotal) {
    if (subtotal->flops <= 0) return (struct shares){.fp64 = 1};
    return (struct shares){subtotal->fp64_flops / subtotal->flops, subtotal->local_flops / subtotal->flops,
                           subtotal->skipped_flops / subtotal->flops};
}

// Null if there is no memory.
static struct entry_totals *totals_of(struct sunzi_label label) {
    struct entry_totals **link = &summary.first;
    while (*link && (*link)->label.rank < label.rank) link = &(*link)->next;
    if (*link && (*link)->label.rank == label.rank) return *link;
    struct entry_totals *fresh = calloc(1, sizeof *fresh);
    if (!fresh) return NULL;
    fresh->next = *link;
    fresh->label = label;
    *link = fresh;
    return fresh;
}

static void count(const struct sunzi_record *record, enum sunzi_path path, bool later, struct subtotal more) {
    struct entry_totals *totals = totals_of(record->label);
    if (totals) add_to(&totals->of[path][record->reason][later], &more);
    add_to(&summary.all, &more);
}

static void note_error(double error) {
    if (error > summary.max_error || isnan(error)) summary.max_error = error;
}

void sunzi_record_add(const struct sunzi_record *record, bool print) {
    const struct sunzi_outcome *outcome = &record->outcome;
    count(record, path_of(record), false, runs_of(record, 1 + record->repeats, shares_of(outcome)));
    if (record->began_ns) summary.began_ns = record->began_ns;
    summary.repaired += record->repaired;
    summary.replays += record->captured && outcome->runs;
    if (was_verified(outcome)) {
        summary.verified++;
        note_error(outcome->error);
    }
    if (print) print_record(record);
}

// The mean over all runs but one, given that one's share and the mean over all.
static double later_share(double first, double all, double runs) { return (runs * all - first) / (runs - 1); }

void sunzi_record_add_replays(const struct sunzi_record *record, const struct sunzi_outcome *all) {
    if (all->runs <= 1) return;
    const double runs = (double)all->runs;
    const struct shares first = shares_of(&record->outcome), mean = shares_of(all);
    const struct shares later = {later_share(first.fp64, mean.fp64, runs), later_share(first.local, mean.local, runs),
                                 later_share(first.skipped, mean.skipped, runs)};
    count(record, path_by_share(later.fp64), true, runs_of(record, (int64_t)all->runs - 1, later));
    summary.replays += (int64_t)all->runs - 1;
    if (was_verified(all)) note_error(all->error);
}

void sunzi_record_add_opaque(struct sunzi_label label) {
    struct entry_totals *totals = totals_of(label);
    if (totals) totals->opaque++;
    summary.all_opaque++;
}

void sunzi_records_clear(void) {
    while (summary.first) {
        struct entry_totals *next = summary.first->next;
        free(summary.first);
        summary.first = next;
    }
    memset(&summary, 0, sizeof summary);
}

static void print_subtotal(const struct entry_totals *totals, int path, int reason, bool later) {
    const struct subtotal *subtotal = &totals->of[path][reason][later];
    if (!subtotal->calls) return;
    struct sunzi_line line = {0};
    sunzi_line_add(&line, "sunzi: summary routine=%s path=%s reason=%s calls=%" PRId64 " flops=%.3e",
                   totals->label.name, path_words[path], sunzi_reason_word(reason), subtotal->calls, subtotal->flops);
    if (path == SUNZI_PATH_MIXED && subtotal->flops > 0)
        sunzi_line_add(&line, " fp64_share=%.2f", shares_in(subtotal).fp64);
    add_extras(&line, shares_in(subtotal), subtotal->norm_bound, subtotal->wall_ns);
    if (later) sunzi_line_add(&line, " replay=later");
    sunzi_output_line(&line);
}

static void print_entry(const struct entry_totals *totals) {
    for (int path = 0; path < SUNZI_PATHS; path++) {
        for (int reason = 0; reason < SUNZI_REASONS; reason++) {
            print_subtotal(totals, path, reason, false);
            print_subtotal(totals, path, reason, true);
        }
    }
    if (!totals->opaque) return;
    struct sunzi_line line = {0};
    sunzi_line_add(&line, "sunzi: unseen routine=%s calls=%" PRId64, totals->label.name, totals->opaque);
    sunzi_output_line(&line);
}

static void print_total(void) {
    const struct subtotal *all = &summary.all;
    struct sunzi_line line = {0};
    sunzi_line_add(&line, "sunzi: total calls=%" PRId64 " flops=%.3e emulated_share=%.2f", all->calls, all->flops,
                   1 - shares_in(all).fp64);
    add_extras(&line, shares_in(all), all->norm_bound, all->wall_ns);
    if (summary.began_ns)
        sunzi_line_add(&line, " process_ms=%.3f", (double)(sunzi_now_ns() - summary.began_ns) / NS_A_MS);
    if (summary.replays) sunzi_line_add(&line, " replays=%" PRId64, summary.replays);
    if (summary.repaired) sunzi_line_add(&line, " repaired=%" PRId64, summary.repaired);
    if (summary.all_opaque) sunzi_line_add(&line, " unseen_calls=%" PRId64, summary.all_opaque);
    sunzi_output_line(&line);
}

void sunzi_records_summarise(bool in_full) {
    if (in_full && (summary.all.calls || summary.all_opaque)) {
        for (const struct entry_totals *totals = summary.first; totals; totals = totals->next) print_entry(totals);
        print_total();
    }
    if (summary.verified) {
        struct sunzi_line line = {0};
        sunzi_line_add(&line, "sunzi: verified calls=%" PRId64 " max_error=%.3g", summary.verified, summary.max_error);
        sunzi_output_line(&line);
    }
}
