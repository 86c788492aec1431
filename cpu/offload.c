#include "cpu/offload.h"

#include "cpu/crew.h"
#include "cpu/lapack/trip.h"
#include "cpu/signals.h"
#include "shim/common/blas.h"

enum { THREADED_BYTES = 1 << 20 }; // a pass with less starts no thread

const struct sunzi_device *cpu_choose_device(const struct cpu_host *host) {
    const struct driver *cu = sunzi_driver();
    if (!cu || !cu->can_transfer) return NULL;
    CUdevice current;
    int count = 0;
    if (cu->cuCtxGetDevice(&current) == CUDA_SUCCESS) return sunzi_device_at(current);
    if (cu->cuDeviceGetCount(&count) || count < 1) return NULL;
    return sunzi_device_at(host->local_rank % count);
}

struct footprint {
    size_t chunk_bytes, card_bytes, pinned_bytes;
};

static bool add_to_footprint(void *context, const struct cpu_pass *pass) {
    struct footprint *needs = context;
    const size_t pinned_bytes = cpu_pinned_bytes(pass, needs->chunk_bytes);
    if (cpu_card_bytes(pass) > needs->card_bytes) needs->card_bytes = cpu_card_bytes(pass);
    if (pinned_bytes > needs->pinned_bytes) needs->pinned_bytes = pinned_bytes;
    return true;
}

// Asking what is free is slow, so a station that need not grow does not. Passes that are smaller than a chunk would
// lose to the CPU. Once shipments have been counted, the passes must stay as they are.
static CUresult reserve(struct cpu_station *station, const struct cpu_call *call, struct cpu_limits *limits,
                        bool may_shrink, struct footprint *needs) {
    for (;;) {
        *needs = (struct footprint){.chunk_bytes = limits->chunk_bytes};
        cpu_walk_passes(call, limits, add_to_footprint, needs);
        const size_t share = needs->card_bytes > station->card_bytes ? cpu_station_share(station) : SIZE_MAX;
        const CUresult result = needs->card_bytes > share
                                    ? CUDA_ERROR_OUT_OF_MEMORY
                                    : cpu_station_reserve(station, needs->card_bytes, needs->pinned_bytes);
        const size_t less = needs->card_bytes > share ? share : needs->card_bytes / 2;
        if (result != CUDA_ERROR_OUT_OF_MEMORY || !may_shrink || less < CPU_CHUNK_SLOTS * limits->chunk_bytes)
            return result;
        limits->card_bytes = less;
    }
}

static bool run_pass(void *context, const struct cpu_pass *pass) {
    struct cpu_run *run = context;
    if (run->to_skip >= cpu_shipment_count(pass))
        run->to_skip -= cpu_shipment_count(pass);
    else
        cpu_run_pass(run, pass);
    return cpu_goes_on(run->report);
}

// Does the shipments that the report does not count yet.
static void run_rest(struct cpu_station *station, const struct cpu_call *call, struct cpu_offload *offload) {
    struct cpu_run run = {.station = station,
                          .tuning = &offload->order.tuning,
                          .chunk_bytes = offload->order.limits.chunk_bytes,
                          .wants_outcome = offload->wants_outcome,
                          .report = &offload->report,
                          .pause_after = cpu_now() + offload->patience,
                          .to_skip = offload->report.shipments};
    if (!offload->is_quiet) run.test = offload->flushes ? cpu_are_normal_or_zero : cpu_are_finite;
    cpu_walk_passes(call, &offload->order.limits, run_pass, &run);
}

static bool inputs_pass(const struct cpu_call *call, cpu_test *test) {
    const bool has_b = !cpu_is_in_place(call) && cpu_form(call) != SUNZI_FORM_RANK_K;
    return test((const char *)call->alpha, sizeof call->alpha) && test((const char *)call->beta, sizeof call->beta) &&
           cpu_crew_test(cpu_block_a(call), test) && (!has_b || cpu_crew_test(cpu_block_b(call), test)) &&
           (!cpu_reads_c(call) || cpu_crew_test(cpu_block_c(call), test));
}

// Only the CPU's BLAS can say which flags a result with Inf or NaN stands for, so it gets that shipment and the rest.
// But NaN often marks missing data, and a product that only hands it on raises nothing. A solve's growth has no such
// bound.
static void run_call(struct cpu_station *station, const struct cpu_call *call, struct cpu_offload *offload) {
    struct cpu_report *report = &offload->report;
    if (offload->flushes && !report->shipments && !inputs_pass(call, cpu_are_not_tiny)) {
        report->stop = CPU_STOP_OPERANDS;
        return;
    }
    run_rest(station, call, offload);
    if (report->status != SUNZI_OK || report->stop != CPU_STOP_RESULT) return;
    if (sunzi_operation_of(call->routine) == SUNZI_SOLVE || !inputs_pass(call, cpu_are_not_huge)) return;
    offload->is_quiet = true;
    report->stop = CPU_STOP_NONE;
    run_rest(station, call, offload);
}

bool cpu_offload(const struct cpu_call *call, struct cpu_offload *offload) {
    offload->report = (struct cpu_report){.outcome.error = -1};
    offload->is_quiet = false;
    return cpu_resume(call, offload);
}

bool cpu_resume(const struct cpu_call *call, struct cpu_offload *offload) {
    struct cpu_report *report = &offload->report;
    report->status = SUNZI_NO_DRIVER;
    report->stop = CPU_STOP_NONE;
    const double start = cpu_now();
    const struct driver *cu = sunzi_driver();
    struct cpu_station *station = cu ? cpu_station_take(cu) : NULL;
    offload->was_busy = cu && !station;
    if (offload->was_busy && cpu_signal_waits()) report->stop = CPU_STOP_SIGNAL;
    if (!station) return false;

    struct cpu_limits *limits = &offload->order.limits;
    struct footprint needs = {0};
    CUresult result = cpu_station_enter(station, offload->ordinal);
    if (!result && call->lapack) result = cpu_reserve_for_lapack(station, call->lapack, limits, &needs.card_bytes);
    if (!result && !call->lapack) result = reserve(station, call, limits, !report->shipments, &needs);
    if (result) {
        report->status = result == CUDA_ERROR_OUT_OF_MEMORY ? SUNZI_NO_MEMORY : SUNZI_DRIVER_ERROR;
    } else {
        report->status = SUNZI_OK;
        if (needs.card_bytes >= THREADED_BYTES) cpu_crew_hire(offload->threads);
        report->seconds[CPU_WAIT_SETUP] += cpu_now() - start;
        if (call->lapack)
            cpu_run_lapack(station, call->lapack, offload);
        else
            run_call(station, call, offload);
    }
    if (report->status != SUNZI_OK) cpu_station_empty(station);
    cpu_station_leave(station);
    return cpu_goes_on(report);
}
