#include "tools/sunzi/projection.h"

#include <math.h>
#include <stdlib.h>

#include "tools/sunzi/command.h"
#include "tools/sunzi/cpu.h"
#include "tools/sunzi/cpu_report.h"
#include "tools/sunzi/prediction.h"

// All the calls of one row, on the card.
struct projected {
    const struct row *row;
    const char *path;
    enum sunzi_reason reason;
    double native_seconds, sunzi_seconds;
};

// Whether the call itself rules Sunzi out, on any card and under any setting.
static bool is_calls_own(enum sunzi_reason reason) {
    return reason == SUNZI_REASON_PEDANTIC || reason == SUNZI_REASON_LAYOUT || reason == SUNZI_REASON_EPILOGUE ||
           reason == SUNZI_REASON_UNSUPPORTED || reason == SUNZI_REASON_FP_MODE ||
           reason == SUNZI_REASON_FP_EXCEPTION || reason == SUNZI_REASON_NOT_FINITE ||
           reason == SUNZI_REASON_NOT_DEFINITE || reason == SUNZI_REASON_CHECK_FAILED;
}

// False for a summary, for a routine of a later version, and for sizes that no card can hold.
static bool shape_of(const struct log_key *key, struct sunzi_shape *shape) {
    *shape = (struct sunzi_shape){key->m,
                                  key->n,
                                  key->k,
                                  key->batch,
                                  log_routine_of(key),
                                  .is_complex = key->is_complex,
                                  .vectors = key->vectors};
    if (shape->routine == SUNZI_ROUTINE_GEMV && shape->n > 1) shape->routine = SUNZI_ROUTINE_GEMM; // on one matrix
    return shape->routine != SUNZI_ROUTINE_NONE && is_a_call(shape);
}

// Work that fell back on FP64 in the log would do so on this card too, unless the bound is now looser. The forecast of
// a solve has its diagonal blocks in FP64 already.
static double with_fallbacks(const struct prediction *call, const struct row *row, const struct sunzi_card *card) {
    if (card->options.bound == SUNZI_BOUND_NORM && row->sums.avoidable_flops > 0) return call->emulated_time;
    const double share = row->sums.fp64_flops / row->sums.flops;
    if (log_is_solve(&row->key)) return fmax(call->emulated_time, share * call->native_time);
    return call->emulated_time + share * call->native_time;
}

static bool is_forwarded_lapack(const struct log_key *key) {
    return key->path == PATH_FORWARDED && key->reason != SUNZI_REASON_INVALID && key->reason != SUNZI_REASON_EMPTY &&
           sunzi_is_lapack(log_routine_of(key));
}

// The cuBLAS calls within a forwarded routine have rows of their own. This one keeps the rest, with all the latency.
static struct projected project_rest(const struct row *row, const struct sunzi_shape *shape,
                                     const struct sunzi_card *card, const struct prediction *call) {
    const double inner_flops = fmax(row->sums.calls * sunzi_flops(shape) - row->sums.flops, 0);
    const double rest = row->sums.calls * call->native_time - inner_flops / card->fp64_rate;
    const double whole = row->sums.calls * call->emulated_time;
    const double taken = inner_flops > 0 ? fmin(whole, rest) : whole;
    return (struct projected){row, call->emulate ? "emulated" : "forwarded", call->reason, rest,
                              call->emulate ? taken : rest};
}

static struct projected project(const struct row *row, const struct sunzi_shape *shape, const struct sunzi_card *card) {
    struct prediction call = predict_call(card, shape);
    if (is_calls_own(row->key.reason)) {
        call.emulate = false;
        call.reason = row->key.reason;
    }
    if (is_forwarded_lapack(&row->key)) return project_rest(row, shape, card, &call);
    // This is not the number of calls where a line gives its own flops, as for a grouped batch.
    const double calls = row->sums.flops / sunzi_flops(shape);
    const double forwarded = call.reason == SUNZI_REASON_SLOWER ? call.forwarded_time : call.native_time;
    const double seconds = call.emulate ? with_fallbacks(&call, row, card) : forwarded;
    return (struct projected){row, call.emulate ? "emulated" : "forwarded", call.reason, calls * call.native_time,
                              calls * seconds};
}

// Adds the row to `sums` too.
static struct projected project_cpu(const struct row *row, const struct sunzi_shape *shape,
                                    const struct sunzi_card *card, struct cpu_projection *sums) {
    struct cpu_verdict verdict = verdict_on_row(row, *shape, card);
    if (is_calls_own(row->key.reason) || row->key.reason == SUNZI_REASON_DATA) {
        verdict.offload = false;
        verdict.reason = row->key.reason;
    }
    const double calls = row->sums.calls;
    const double native = calls * verdict.cpu_seconds;
    const double sunzi = verdict.offload ? calls * verdict.forecast.total : native;
    sums->logged += row->sums.wall_ms / 1e3;
    sums->native += native;
    sums->sunzi += sunzi;
    sums->uses_card |= verdict.offload;
    sums->has_guess |= !was_timed_on_cpu(row);
    return (struct projected){row, path_of_verdict(&verdict), verdict.reason, native, sunzi};
}

static int slower_first(const void *left, const void *right) {
    const struct projected *a = left, *b = right;
    if (a->native_seconds != b->native_seconds) return a->native_seconds > b->native_seconds ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

static void print_rows(const struct projected *all, int count, int top) {
    printf("\nThe heaviest shapes:\n%12s %12s %8s %10s  %-30s %-24s %-10s %s\n", "native_ms", "sunzi_ms", "speedup",
           "calls", "call", "m x n x k", "path", "reason");
    for (const struct projected *p = all; p < all + count && p < all + top; p++) {
        char shape[SHAPE_TEXT_SIZE];
        printf("%12.3f %12.3f %8.2f %10.0f  %-30s %-24s %-10s %s\n", p->native_seconds * 1e3, p->sunzi_seconds * 1e3,
               p->native_seconds / p->sunzi_seconds, p->row->sums.calls, p->row->key.call,
               log_shape_text(&p->row->key, shape), p->path, sunzi_reason_word(p->reason));
    }
    if (count > top) printf("--top shows the %d lighter ones.\n", count - top);
}

void print_projection(const struct tally *tally, const struct sunzi_card *card, int top) {
    struct projected *all = calloc(MOST_ROWS, sizeof *all);
    if (!all) fail("out of memory");
    int count = 0;
    struct cpu_projection on_cpu = {0};
    double flops = 0, native_seconds = 0, sunzi_seconds = 0;
    for (const struct row *row = tally->rows; row < tally->rows + tally->row_count; row++) {
        struct sunzi_shape shape;
        if ((row->sums.flops <= 0 && !is_forwarded_lapack(&row->key)) || !shape_of(&row->key, &shape)) continue;
        all[count] = log_is_cpu(&row->key) ? project_cpu(row, &shape, card, &on_cpu) : project(row, &shape, card);
        flops += row->sums.flops;
        native_seconds += all[count].native_seconds;
        sunzi_seconds += all[count].sunzi_seconds;
        count++;
    }
    if (!count) fail("no call in the logs has a shape to project; run the program with SUNZI_LOG=calls");
    qsort(all, (size_t)count, sizeof *all, slower_first);

    printf("Projected: native_ms=%.3f sunzi_ms=%.3f speedup=%.2f\n", native_seconds * 1e3, sunzi_seconds * 1e3,
           native_seconds / sunzi_seconds);
    puts("That is the time for the logged calls alone, and not for the rest of the program.");
    if (on_cpu.native > 0) print_whole_program(tally, &on_cpu);
    const double least_percent_shown = 0.05, percent_left = 100 * (1 - flops / tally->all.flops);
    if (tally->dropped_rows) puts("There were too many shapes to keep, so the lightest were dropped.");
    if (percent_left >= least_percent_shown)
        printf("It leaves out the %.1f%% of the flops that have no shape here, as in a graph's later replays.\n",
               percent_left);
    print_rows(all, count, top);
    free(all);
}
