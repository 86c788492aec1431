// `sunzi bench --cpu`, and the host's rates for `sunzi calibrate`.
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cpu/arguments.h"
#include "cpu/blas.h"
#include "cpu/offload.h"
#include "cpu/threads.h"
#include "shim/common/bridge.h"
#include "tools/sunzi/command.h"
#include "tools/sunzi/cpu.h"

enum { RUNS = 4, LONGEST_RANDOM_RUN = 262139 }; // a prime, so that lines of a usual size do not repeat
static const double ENOUGH_SECONDS = 0.5;       // after which no run is begun

static void *library, *dgemm;

int threads_of_blas(void) { return dgemm ? cpu_threads_of(&(struct cpu_blas){.function = dgemm}) : -1; }

// The library's function for the routine, in any spelling that can be trusted. Null if it has none.
static void *find_routine(enum sunzi_routine routine, bool is_complex, const struct cpu_entry **found) {
    for (const struct cpu_entry *entry = cpu_entries; entry < cpu_entries + CPU_ENTRIES; entry++) {
        if (entry->routine != routine || entry->is_complex != is_complex) continue;
        void *function = sunzi_libc_dlsym()(library, entry->name); // a preloaded Sunzi would give its hook
        *found = entry;
        if (function && cpu_examine(entry, function).bits) return function;
    }
    return NULL;
}

const char *open_blas(const char *file) {
    setenv("SUNZI_MODE", "off", 1);
    library = dlopen(file ? file : "libblas.so.3", RTLD_LAZY | RTLD_LOCAL);
    if (!library && file) fail("cannot load the BLAS: %s", dlerror());
    const struct cpu_entry *entry;
    dgemm = library ? find_routine(SUNZI_ROUTINE_GEMM, false, &entry) : NULL;
    if (!dgemm && file) fail("%s has no DGEMM that Sunzi knows", file);
    static char path[PATH_MAX];
    return dgemm ? realpath(sunzi_object_at(dgemm).path, path) : NULL;
}

const struct sunzi_device *open_for_cpu(int ordinal, const char *file) {
    const struct sunzi_device *device = sunzi_device_at(ordinal);
    if (!device) fail("there is no GPU %d here to measure; `sunzi explain --cpu --device NAME` needs none", ordinal);
    const char *path = open_blas(file);
    if (!path) fail("cannot load libblas.so.3; name a BLAS with --blas");
    printf("BLAS: %s\n", path);
    return device;
}

// As NumPy allocates.
static char *fresh_pages(struct cpu_block block) {
    char *pages = mmap(NULL, cpu_packed_bytes(&block), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) fail("out of memory");
    madvise(pages, cpu_packed_bytes(&block), MADV_HUGEPAGE);
    return pages;
}

static void release(struct cpu_block block) { munmap(block.matrix.data, cpu_packed_bytes(&block)); }

static char *filled(struct cpu_block block, unsigned short seed) {
    double *data = (double *)fresh_pages(block);
    unsigned short state[3] = {seed, seed, seed};
    for (size_t i = 0; i < cpu_packed_bytes(&block) / sizeof *data; i++)
        data[i] = i < LONGEST_RANDOM_RUN ? sqrt(-2 * log(1 - erand48(state))) * cos(2 * M_PI * erand48(state))
                                         : data[i - LONGEST_RANDOM_RUN];
    return (char *)data;
}

// TRSM gets a dominant diagonal, which keeps its results finite.
static struct cpu_call make_operands(const struct sunzi_shape *shape) {
    struct cpu_call call = cpu_plain_call(shape);
    call.a.data = filled(cpu_block_a(&call), 1);
    call.b.data = cpu_form(&call) == SUNZI_FORM_RANK_K ? call.a.data : filled(cpu_block_b(&call), 2);
    for (int64_t i = 0; i < call.k && call.routine == SUNZI_ROUTINE_TRSM; i++)
        ((double *)call.a.data)[(i + i * call.a.ld) << call.is_complex] = (double)call.k;
    return call;
}

static void free_operands(const struct cpu_call *call) {
    release(cpu_block_a(call));
    if (call->b.data != call->a.data) release(cpu_block_b(call));
}

struct timing {
    struct cpu_offload offload; // with no threads, the CPU's BLAS does the work
    double seconds;
    struct cpu_block result; // of the last run, for the caller to release
};

static bool run_once(const struct cpu_call *call, struct cpu_offload *offload) {
    if (offload->threads) return cpu_offload(call, offload);
    const struct cpu_entry *entry;
    void *function = find_routine(call->routine, call->is_complex, &entry);
    if (!function) fail("the BLAS lacks %s", sunzi_routines[call->routine].word);
    struct cpu_arguments arguments;
    cpu_encode(entry, call, &arguments);
    cpu_invoke(function, &arguments);
    return true;
}

// The best run, each into a new C. The card's first one loads code and allocates, so it never is the only one.
static struct timing time_call(const struct cpu_call *operands, struct cpu_offload offload) {
    struct timing best = {.seconds = INFINITY};
    double spent = 0;
    for (int run = 0; run < RUNS && spent < ENOUGH_SECONDS; run++) {
        struct cpu_call call = *operands;
        if (run) release(best.result);
        call.c.data = cpu_reads_c(&call) ? filled(cpu_block_c(&call), 2) : fresh_pages(cpu_block_c(&call));
        if (cpu_is_in_place(&call)) call.b = call.c;
        best.result = cpu_block_c(&call);
        const double start = cpu_now();
        const bool done = run_once(&call, &offload);
        const double seconds = cpu_now() - start;
        if (!done || seconds < best.seconds) best = (struct timing){offload, seconds, best.result};
        if (!done) break;
        if (run || !offload.threads) spent += seconds;
    }
    return best;
}

// In the Frobenius norm, relative to the second, in units of u. What neither wrote is zero in both.
static double difference(const struct cpu_block *got, const struct cpu_block *expected) {
    const double *x = (const double *)got->matrix.data;
    const double *y = (const double *)expected->matrix.data;
    double apart = 0;
    double whole = 0;
    for (size_t i = 0; i < cpu_packed_bytes(got) / sizeof *x; i++) {
        apart += (x[i] - y[i]) * (x[i] - y[i]);
        whole += y[i] * y[i];
    }
    return ldexp(sqrt(apart / whole), SUNZI_FP64_BITS);
}

static void print_breakdown(const struct cpu_report *report) {
    static const char *const waits[CPU_WAITS] = {"setup", "pack", "send", "launch", "card", "unpack"};
    double on_card = 0;
    for (int stage = 0; stage < SUNZI_STAGES; stage++) on_card += 1e-6 * (double)report->outcome.stage_ns[stage];
    printf("  panels=%ld in=%zuM out=%zuM kernels_ms=%.3f\n  waits, ms:", (long)report->shipments,
           report->bytes_in / MEBIBYTE, report->bytes_out / MEBIBYTE, on_card);
    for (int wait = 0; wait < CPU_WAITS; wait++) printf(" %s=%.3f", waits[wait], report->seconds[wait] * 1e3);
    putchar('\n');
}

static struct cpu_offload offload_of(const struct sunzi_card *card, int ordinal, struct cpu_order order) {
    return (struct cpu_offload){
        .ordinal = ordinal, .threads = rates_here(card).threads, .order = order, .wants_outcome = true};
}

static bool fits_in_memory(const struct sunzi_shape *shape) {
    enum { COPIES = 3 }; // two results, and triangles stored whole
    return COPIES * sunzi_bytes(shape) < (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
}

const char *bench_cpu(const struct sunzi_card *card, int ordinal, const struct sunzi_shape *shape, const char *label) {
    if (!fits_in_memory(shape)) return "The matrices do not fit in the host's memory.";
    const struct cpu_call call = make_operands(shape);
    const struct cpu_verdict verdict = verdict_on(card, &call);
    const struct timing ours = time_call(&call, offload_of(card, ordinal, verdict.order));
    const struct cpu_report *report = &ours.offload.report;
    if (report->status == SUNZI_OK) {
        const struct timing theirs = time_call(&call, (struct cpu_offload){0});
        const double teraflops = sunzi_flops(shape) / 1e12;
        printf("\nshape=%s speedup=%.2f difference=%.3g moduli=%d fp64_share=%.2f auto=%s reason=%s "
               "predicted_speedup=%.2f\n",
               label, theirs.seconds / ours.seconds, difference(&ours.result, &theirs.result), report->outcome.moduli,
               (double)report->outcome.fp64_terms / (double)report->outcome.terms, path_of_verdict(&verdict),
               sunzi_reason_word(verdict.reason), verdict.cpu_seconds / verdict.forecast.total);
        printf("  %-11s %9.3f ms %7.3g TFLOP/s\n", "cpu", theirs.seconds * 1e3, teraflops / theirs.seconds);
        printf("  %-11s %9.3f ms %7.3g TFLOP/s, link %.3g GB/s\n", "sunzi", ours.seconds * 1e3,
               teraflops / ours.seconds, (double)(report->bytes_in + report->bytes_out) / ours.seconds / 1e9);
        print_breakdown(report);
        release(theirs.result);
    }
    release(ours.result);
    free_operands(&call);
    return report->status == SUNZI_OK ? NULL : sunzi_reason_advice(sunzi_refusal(report->status));
}

static struct timing time_gemm(int64_t order, int64_t depth, double beta, struct cpu_offload offload) {
    struct cpu_call call = make_operands(
        &(struct sunzi_shape){.m = order, .n = order, .k = depth, .batch = 1, .routine = SUNZI_ROUTINE_GEMM});
    call.beta[0] = beta;
    const struct timing timing = time_call(&call, offload);
    release(timing.result);
    free_operands(&call);
    return timing;
}

// The order doubles while that is quick: the reference BLAS is a thousand times slower than a server's best.
double measure_cpu(void) {
    enum { SMALLEST = 512, LARGEST = 4096, WORK_A_DOUBLING = 8 };
    for (int64_t order = SMALLEST;; order *= 2) {
        const double seconds = time_gemm(order, order, 0, (struct cpu_offload){0}).seconds;
        if (order == LARGEST || WORK_A_DOUBLING * seconds > ENOUGH_SECONDS) return 2 * pow((double)order, 3) / seconds;
    }
}

// A large C goes there and back, with next to nothing to compute.
double measure_link(const struct sunzi_card *card, int ordinal) {
    enum { ORDER = 4096, DEPTH = 16 };
    struct cpu_order order = cpu_order_of(card);
    order.tuning.precision = SUNZI_FP64_BITS;
    order.tuning.moduli = 2;
    const struct timing timing = time_gemm(ORDER, DEPTH, 1, offload_of(card, ordinal, order));
    const struct cpu_report *report = &timing.offload.report;
    return report->status == SUNZI_OK ? (double)(report->bytes_in + report->bytes_out) / timing.seconds : 0;
}
