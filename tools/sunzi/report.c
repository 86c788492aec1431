// `sunzi report`: where a run's flops went, and what to change.
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/sunzi/command.h"
#include "tools/sunzi/cpu.h"
#include "tools/sunzi/cpu_report.h"
#include "tools/sunzi/names.h"
#include "tools/sunzi/prediction.h"
#include "tools/sunzi/projection.h"

enum { TOP, DEVICE };
enum { LONG_RUN = 32, RUNS_SHOWN = 5, USUAL_TOP = 10 };

// A 1:64 card runs FP64 about 25 times slower than Sunzi, so this share of the flops is half of the time.
static const double DOMINANT_PERCENT = 4;

static struct tally tally;

static double percent(double flops) { return tally.all.flops > 0 ? 100 * flops / tally.all.flops : 0; }

static const char *plural(double count, const char *ending) { return count == 1 ? "" : ending; }

static void print_totals(void) {
    double emulated = 0;
    for (int path = PATH_EMULATED; path <= PATH_MIXED; path++)
        for (int reason = 0; reason <= SUNZI_REASONS; reason++)
            emulated += tally.by_fate[path][reason].flops - tally.by_fate[path][reason].fp64_flops;
    printf("%.0f call%s from %s%d process%s: %.4g flops, %.1f%% of them emulated.\n", tally.all.calls,
           plural(tally.all.calls, "s"), tally.process_count == MOST_PROCESSES ? "at least " : "", tally.process_count,
           plural(tally.process_count, "es"), tally.all.flops, percent(emulated));
    if (tally.all.local_flops + tally.all.skipped_flops > 0)
        printf("That includes %.1f%% emulated with local scaling, and %.1f%% skipped as zero or too small.\n",
               percent(tally.all.local_flops), percent(tally.all.skipped_flops));
    if (tally.unseen_calls > 0)
        printf("%.0f call%s of cuSOLVER or its like also ran kernels that Sunzi cannot see: search for \"sunzi: "
               "unseen\".\n",
               tally.unseen_calls, plural(tally.unseen_calls, "s"));
    if (tally.lines[LINE_CUT])
        printf("Skipped %" PRId64 " line%s cut short.\n", tally.lines[LINE_CUT],
               plural((double)tally.lines[LINE_CUT], "s"));
    if (tally.verified) printf("The largest verified error is %.3g u |A||B|.\n", tally.largest_error);
    if (tally.lines[LINE_WARNING])
        printf("The logs hold %" PRId64 " warning%s: search them for \"sunzi: warning\".\n", tally.lines[LINE_WARNING],
               plural((double)tally.lines[LINE_WARNING], "s"));
    if (tally.lines[LINE_NOTE])
        printf("In %" PRId64 " process%s, cuBLAS was loaded but Sunzi saw no call in double precision.\n",
               tally.lines[LINE_NOTE], plural((double)tally.lines[LINE_NOTE], "es"));
    if (tally.lines[LINE_OTHER_NOTE])
        printf("The logs hold %" PRId64 " note%s on why a process logged no call: search them for \"sunzi: note\".\n",
               tally.lines[LINE_OTHER_NOTE], plural((double)tally.lines[LINE_OTHER_NOTE], "s"));
}

static bool from_summary(const struct row *row) { return !row->key.batch && row->sums.flops > 0; }

static void print_shapes(int top) {
    printf("\nThe heaviest shapes:\n%7s %10s %10s  %-30s %-24s %-10s %s\n", "flops", "calls", "gpu_ms", "call",
           "m x n x k", "path", "reason");
    bool shapeless = false;
    for (const struct row *row = tally.rows; row < tally.rows + tally.row_count && row < tally.rows + top; row++) {
        const struct log_key *key = &row->key;
        char shape[SHAPE_TEXT_SIZE] = "-", ms[32] = "-";
        shapeless |= from_summary(row);
        if (!from_summary(row)) log_shape_text(key, shape);
        if (row->sums.ms > 0) snprintf(ms, sizeof ms, "%.1f", row->sums.ms);
        printf("%6.1f%% %10.0f %10s  %-30s %-24s %-10s %s\n", percent(row->sums.flops), row->sums.calls, ms, key->call,
               shape, log_path_word(key->path), log_reason_word(key->reason));
    }
    if (tally.dropped_rows)
        puts("There were too many shapes to keep, so these rows may count too few calls.");
    else if (tally.row_count > top)
        printf("--top shows the %d lighter ones.\n", tally.row_count - top);
    if (shapeless)
        puts("A summary has no shapes, nor have a graph's later replays. SUNZI_LOG=calls gives those of the calls.");
}

static const char *advice(enum log_path path, enum sunzi_reason reason, bool is_cpu) {
    if (is_cpu && path == PATH_FP64 && reason == SUNZI_REASON_FASTER)
        return "The card computed in its own FP64, as it does where that beats emulation. There is nothing to change.";
    switch (path) {
    case PATH_MIXED:
    case PATH_FP64:
        return "Some work ran in FP64. The diagonal blocks and panels of TRSM and LAPACK always do, and so do\n"
               "        entries that meet NaN or Inf, and tiles that cannot be certified.";
    case PATH_CAPTURED: return "The call was captured into a graph that never ran. There is nothing to change.";
    case PATH_UNFINISHED:
        return "The process exited before the GPU finished. Synchronise before exit to log such calls.";
    default:
        if (reason == SUNZI_REASONS) return "This is the log of a later version of Sunzi.";
        return is_cpu ? cpu_advice(reason) : sunzi_reason_advice(reason);
    }
}

// A path, and the reason for it.
struct fate {
    enum log_path path;
    enum sunzi_reason reason;
    const struct amounts *sums;
};

static void print_fates(void) {
    struct fate fates[(PATHS + 1) * (SUNZI_REASONS + 1)];
    int count = 0;
    for (int path = 0; path <= PATHS; path++) {
        for (int reason = 0; reason <= SUNZI_REASONS; reason++) {
            const struct amounts *sums = &tally.by_fate[path][reason];
            if (sums->calls == 0) continue;
            int at = count++;
            for (; at && fates[at - 1].sums->flops < sums->flops; at--) fates[at] = fates[at - 1];
            fates[at] = (struct fate){path, reason, sums};
        }
    }
    puts("\nWhat to change:");
    for (const struct fate *fate = fates; fate < fates + count; fate++) {
        const char *first = advice(fate->path, fate->reason, fate->sums->cpu_calls >= fate->sums->calls);
        const char *for_cpu = advice(fate->path, fate->reason, true);
        printf("%6.1f%% path=%s reason=%s calls=%.0f\n        %s\n", percent(fate->sums->flops),
               log_path_word(fate->path), log_reason_word(fate->reason), fate->sums->calls, first);
        if (fate->sums->cpu_calls > 0 && for_cpu != first) printf("        Of a CPU BLAS: %s\n", for_cpu);
    }
}

static void print_fallbacks(void) {
    if (percent(tally.all.avoidable_flops) < DOMINANT_PERCENT) return;
    printf("\n%.1f%% of the flops fell back on FP64, which on a card with slow FP64 is most of the time.\n",
           percent(tally.all.avoidable_flops));
    puts("If the algorithm needs only normwise accuracy, as purification and Newton-Schulz do, set SUNZI_BOUND=norm.\n"
         "Leave it unset for small probabilities and graded matrices, whose tiny entries could lose every digit.");
}

static void print_runs(void) {
    int shown = 0;
    for (const struct row *row = tally.rows; row < tally.rows + tally.row_count && shown < RUNS_SHOWN; row++) {
        if (row->longest_run < LONG_RUN) continue;
        if (!shown++) putchar('\n');
        printf("%s ran %" PRId64 " times in a row on one %" PRId64 " x %" PRId64 " matrix.\n", row->key.call,
               row->longest_run, row->key.m, row->key.k);
    }
    if (shown)
        puts("Where the vectors do not depend on each other, batch them into one GEMM, which reads the matrix once.");
}

static int report(const struct arguments *arguments) {
    if (!arguments->count) usage_error("name a log file, or - for standard input");
    int top = arguments->flags[TOP] ? (int)whole_number("--top", arguments->flags[TOP], 1, MOST_ROWS) : USUAL_TOP;
    struct sunzi_card card;
    const char *title =
        arguments->flags[DEVICE] ? card_named(&card, load_good_config(), arguments->flags[DEVICE]) : NULL;
    for (char **path = arguments->operands; *path; path++) {
        FILE *log = strcmp(*path, "-") == 0 ? stdin : fopen(*path, "r");
        if (!log || !tally_read(&tally, log)) fail("cannot read %s: %s", *path, strerror(errno));
        if (log != stdin) fclose(log);
    }
    if (!tally.process_count && !tally.lines[LINE_CUT] && !tally.lines[LINE_WARNING] && !tally.lines[LINE_OTHER_NOTE])
        fail("found no line of Sunzi's; a log is uncompressed UTF-8 text, from a run with SUNZI_LOG=calls");
    tally_sort(&tally);
    print_totals();
    print_cpu_times(&tally);
    if (title) {
        printf("\n%s: ", title);
        print_rates(&card);
        print_projection(&tally, &card, top);
    } else if (tally.row_count) {
        print_shapes(top);
        print_fates();
        print_fallbacks();
        print_runs();
    }
    return EXIT_SUCCESS;
}

const struct command report_command = {
    .name = "report",
    .operands = "LOG...",
    .summary = "Merge logs, list the heaviest shapes, and say what to change.",
    .details = "A log comes from a run with SUNZI_LOG=calls, and may hold the program's own output too.\n"
               "The log - is standard input. With --device, it projects the logged calls' time on that card, with and\n"
               "without Sunzi, and for a CPU program its whole time. The settings apply only to that projection.",
    .flags = {[TOP] = {"top", "N", "the number of shapes to list; the default is 10"},
              [DEVICE] = {"device", "NAME", "a card to project for, such as \"RTX 4060\"; needs no GPU"}},
    .takes_settings = true,
    .main = report,
};
