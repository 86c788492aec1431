#include "tools/sunzi/cpu_report.h"

#include <math.h>

#include "cpu/outlook.h"
#include "tools/sunzi/cpu.h"

static const double MS_A_SECOND = 1e3;

// Calls on several threads may add up to more than the process.
static double whole_ms(const struct tally *tally) { return fmax(tally->process_ms, tally->all.wall_ms); }

// The routine with the most time among those that are not yet shown, as an index into all of `on_cpu`; or -1.
static int longest_left(const struct tally *tally, const bool shown[2 * SUNZI_ROUTINES]) {
    int longest = -1;
    double most = 0;
    for (int i = 0; i < 2 * SUNZI_ROUTINES; i++) {
        const double ms = tally->on_cpu[i / 2][i % 2].wall_ms;
        if (shown[i] || ms <= most) continue;
        longest = i;
        most = ms;
    }
    return longest;
}

void print_cpu_times(const struct tally *tally) {
    if (tally->all.wall_ms <= 0) return;
    printf("\nWhere the time went:\n%7s %12s %10s  %s\n", "time", "wall_ms", "calls", "routine");
    bool shown[2 * SUNZI_ROUTINES] = {0};
    for (int i; (i = longest_left(tally, shown)) >= 0; shown[i] = true) {
        const struct amounts *sums = &tally->on_cpu[i / 2][i % 2];
        printf("%6.1f%% %12.1f %10.0f  %c%s\n", 100 * sums->wall_ms / whole_ms(tally), sums->wall_ms, sums->calls,
               "dz"[i % 2], sunzi_routines[i / 2].word);
    }
    const double rest = whole_ms(tally) - tally->all.wall_ms;
    if (rest > 0) printf("%6.1f%% %12.1f %10s  the rest of the program\n", 100 * rest / whole_ms(tally), rest, "-");
    if (tally->timed_processes > 1) printf("The times are added over %ld processes.\n", (long)tally->timed_processes);
}

bool was_timed_on_cpu(const struct row *row) { return row->key.path == PATH_FORWARDED && row->sums.wall_ms > 0; }

// The log may be another machine's, so this one's card and CPUs say nothing about the link.
struct cpu_verdict verdict_on_row(const struct row *row, struct sunzi_shape shape, const struct sunzi_card *card) {
    const int threads = (int)fmin(row->threads, CPU_MOST_THREADS);
    const struct cpu_host any = {
        .cores = CPU_MOST_THREADS, .machine_cores = CPU_MOST_THREADS, .own_threads = CPU_MOST_THREADS};
    struct cpu_rates rates = rates_here(card);
    rates.link = cpu_rates_of(card->user, &any, threads).link;
    if (was_timed_on_cpu(row))
        rates.cpu =
            row->sums.calls * sunzi_flops(&shape) / (row->sums.wall_ms / MS_A_SECOND) / cpu_efficiency(shape.routine);

    const enum sunzi_form form = sunzi_form_of(shape.routine);
    const bool has_side = form == SUNZI_FORM_SYMMETRIC || form == SUNZI_FORM_TRIANGULAR;
    if (has_side && shape.k != shape.m) { // on the right, which costs the same as its transpose
        shape.n = shape.m;
        shape.m = shape.k;
    }
    return verdict_on_shape(card, &rates, &shape);
}

void print_whole_program(const struct tally *tally, const struct cpu_projection *calls) {
    if (calls->has_guess)
        puts("Some calls have no time on the CPU in the logs, so this host's rate stands in. A run with --mode off "
             "times them.");
    if (tally->process_ms <= 0) {
        puts("The logs do not have the process's own time, so the whole program cannot be projected.");
        return;
    }
    const double overlap = tally->process_ms / whole_ms(tally);
    const double rest = fmax(0, tally->process_ms - overlap * calls->logged * MS_A_SECOND);
    const double start = calls->uses_card ? CPU_START_SECONDS * (double)tally->timed_processes : 0;
    const double without = rest + overlap * calls->native * MS_A_SECOND;
    const double with = rest + (overlap * calls->sunzi + start) * MS_A_SECOND;
    printf("Whole program: native_ms=%.1f sunzi_ms=%.1f speedup=%.2f\n", without, with, without / with);
    if (calls->uses_card) printf("That includes %.0f ms for starting CUDA.\n", start * MS_A_SECOND);
}
