#include "tools/sunzi/tally.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(struct log_key) == 88, "struct log_key must have no padding");

static size_t first_slot(uint64_t hash, size_t slots) { return (hash ^ hash >> 32) % slots; }

// The slot that holds the key, or else the empty one where it belongs.
static int32_t *slot_of(struct tally *tally, const struct log_key *key) {
    const size_t slots = (size_t)2 * MOST_ROWS;
    for (size_t i = first_slot(log_hash(1, key, sizeof *key), slots);; i = (i + 1) % slots) {
        int32_t *slot = &tally->row_slots[i];
        if (!*slot || memcmp(&tally->rows[*slot - 1].key, key, sizeof *key) == 0) return slot;
    }
}

static int heavier_first(const void *left, const void *right) {
    const struct row *a = left, *b = right;
    if (a->sums.flops != b->sums.flops) return a->sums.flops > b->sums.flops ? -1 : 1;
    return memcmp(&a->key, &b->key, sizeof a->key);
}

static void keep_heaviest(struct tally *tally, int count) {
    qsort(tally->rows, (size_t)tally->row_count, sizeof *tally->rows, heavier_first);
    tally->row_count = count;
    memset(tally->row_slots, 0, sizeof tally->row_slots);
    for (int i = 0; i < count; i++) *slot_of(tally, &tally->rows[i].key) = i + 1;
}

void tally_sort(struct tally *tally) { keep_heaviest(tally, tally->row_count); }

static struct row *row_of(struct tally *tally, const struct log_key *key) {
    if (tally->row_count == MOST_ROWS) {
        keep_heaviest(tally, MOST_ROWS / 2);
        tally->dropped_rows = true;
    }
    int32_t *slot = slot_of(tally, key);
    if (!*slot) {
        tally->rows[tally->row_count] = (struct row){.key = *key};
        *slot = ++tally->row_count;
    }
    return &tally->rows[*slot - 1];
}

static struct process *process_of(struct tally *tally, uint64_t id) {
    const size_t slots = (size_t)2 * MOST_PROCESSES;
    size_t i = first_slot(id, slots);
    while (tally->processes[i].id && tally->processes[i].id != id) i = (i + 1) % slots;
    if (!tally->processes[i].id) {
        if (tally->process_count == MOST_PROCESSES) return &tally->further_processes;
        tally->process_count++;
        tally->processes[i].id = id;
    }
    return &tally->processes[i];
}

static void add(struct amounts *sums, const struct log_line *line) {
    sums->calls += line->calls;
    sums->flops += line->flops;
    sums->fp64_flops += line->flops * line->fp64_share;
    sums->local_flops += line->flops * line->local_share;
    sums->skipped_flops += line->flops * line->skipped_share;
    const bool is_by_choice = line->is_cpu && line->key.path == PATH_FP64 && line->key.reason == SUNZI_REASON_FASTER;
    if (line->fp64_share > 0 && !line->norm_bound && !is_by_choice && !log_is_solve(&line->key))
        sums->avoidable_flops += line->flops * line->fp64_share;
    sums->ms += line->ms;
    sums->cpu_calls += line->is_cpu ? line->calls : 0;
    sums->wall_ms += line->wall_ms;
}

static void count_line(struct tally *tally, const struct log_line *line) {
    tally->lines[line->kind]++;
    if (line->kind == LINE_OTHER || line->kind == LINE_OTHER_NOTE || line->kind == LINE_CUT ||
        line->kind == LINE_WARNING)
        return;
    tally->verified |= line->error >= 0;
    if (line->error > tally->largest_error) tally->largest_error = line->error;

    // Lines that name no process belong to their file's.
    struct process *process =
        process_of(tally, line->process ? line->process : log_hash(1, &tally->files, sizeof tally->files) | 1);
    if (line->kind == LINE_UNSEEN) tally->unseen_calls += line->calls;
    tally->process_ms += line->process_ms;
    tally->timed_processes += line->process_ms > 0;
    if (line->kind == LINE_TOTAL) *process = (struct process){.id = process->id}; // a later one may get the same id
    if (line->kind == LINE_CALL)
        process->logged_calls = true;
    else if (line->kind != LINE_SUMMARY || (process->logged_calls && !line->later_replays))
        return;

    struct row *row = row_of(tally, &line->key);
    add(&row->sums, line);
    add(&tally->by_fate[line->key.path][line->key.reason], line);
    add(&tally->all, line);
    if (line->is_cpu) add(&tally->on_cpu[line->routine][line->is_complex], line);
    if (line->threads > row->threads) row->threads = line->threads;
    if (!line->matrix) return;
    process->run = line->matrix == process->matrix ? process->run + 1 : 1;
    process->matrix = line->matrix;
    if (process->run > row->longest_run) row->longest_run = process->run;
}

// A launcher's tag or the program's unfinished line may come before a line of ours, and so may one that was cut short.
static void scan_line(struct tally *tally, const char *start, const char *end, bool ended) {
    static const char mark[] = "sunzi:";
    const size_t size = sizeof mark - 1;
    for (const char *at = memmem(start, (size_t)(end - start), mark, size), *next; at; at = next) {
        next = memmem(at + size, (size_t)(end - at) - size, mark, size);
        struct log_line line =
            log_line_parse((struct sunzi_span){at, (size_t)((next ? next : end) - at)}, ended && !next);
        count_line(tally, &line);
    }
}

// A log that went through a terminal or a web page may have CR for a newline, and no-break spaces.
static void normalise(char *text, const char *end) {
    for (char *at = text; (at = memchr(at, '\r', (size_t)(end - at)));) *at = '\n';
    for (char *at = text; (at = memmem(at, (size_t)(end - at), "\xc2\xa0", 2));) memset(at, ' ', 2);
}

bool tally_read(struct tally *tally, FILE *log) {
    enum { LONGEST_LINE = 4096 }; // of ours, which can only be at the end of a longer one
    static char buffer[16 * LONGEST_LINE];
    size_t held = 0;
    tally->files++;
    for (size_t got; (got = fread(buffer + held, 1, sizeof buffer - held, log));) {
        const char *at = buffer, *end = buffer + held + got;
        normalise(buffer, end);
        for (const char *newline; (newline = memchr(at, '\n', (size_t)(end - at))); at = newline + 1)
            scan_line(tally, at, newline, true);
        if (at == buffer && end == buffer + sizeof buffer) at = end - LONGEST_LINE;
        held = (size_t)(end - at);
        memmove(buffer, at, held);
        if (feof(log) || ferror(log)) break;
    }
    scan_line(tally, buffer, buffer + held, false);
    return !ferror(log);
}
