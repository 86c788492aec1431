// Each stage needs all of the one before, so one stream serves:
//
//     inputs -> test and pack -> chunk slots -> the card -> pinned memory -> test -> unpack -> results
//
// The pinned memory holds all of the results at once. So the program's memory is written only after the last driver
// call, and whatever fails, its own LAPACK finds the call as it was.
#include "cpu/lapack/trip.h"

#include <unistd.h>

#include "cpu/crew.h"
#include "cpu/lapack/routines.h"
#include "ptx/base/outcome.h"

enum { RESULT_LANES = CPU_CHUNK_SLOTS, HOST_SHARES = 4 };
_Static_assert(RESULT_LANES + CPU_MOST_CARGOES <= CPU_LANES, "each result has a lane of its own");

struct trip {
    const struct cpu_station *station;
    const struct driver *cu;
    CUstream stream;
    struct cpu_offload *offload;
    struct cpu_report *report;
    struct cpu_recipe recipe;
    struct sunzi_findings findings;
    struct sunzi_ticket *tickets[CPU_MOST_REQUESTS];
    struct cpu_block packed[CPU_MOST_CARGOES]; // the results, in pinned memory

    // Chunks are numbered in order, and take their slots in turn. Each is packed and then copied in, or copied out and
    // then tested. These count those that have begun the first half, begun the second, and ended.
    int64_t begun, halfway, ended;
    struct chunk {
        struct cpu_copy copy;
        CUdeviceptr on_card;
    } chunks[CPU_CHUNK_SLOTS];
};

CUresult cpu_reserve_for_lapack(struct cpu_station *station, const struct cpu_lapack *call,
                                const struct cpu_limits *limits, size_t *card_bytes) {
    struct cpu_recipe recipe;
    cpu_draft_recipe(&recipe, call);
    *card_bytes = recipe.vacant - recipe.start;
    const size_t result_bytes = cpu_cargo_bytes(recipe.results, recipe.result_count);
    const size_t host_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    if (result_bytes > host_bytes / HOST_SHARES) return CUDA_ERROR_OUT_OF_MEMORY;
    if (*card_bytes > station->card_bytes && *card_bytes > cpu_station_share(station)) return CUDA_ERROR_OUT_OF_MEMORY;
    return cpu_station_reserve(station, *card_bytes, MAX(result_bytes, CPU_CHUNK_SLOTS * limits->chunk_bytes));
}

static bool is_well(const struct trip *t) { return cpu_goes_on(t->report); }

static bool check(struct trip *t, CUresult result) {
    if (result && t->report->status == SUNZI_OK) t->report->status = SUNZI_DRIVER_ERROR;
    return !result;
}

static void stop(struct trip *t, enum cpu_stop why) {
    if (is_well(t)) t->report->stop = why;
}

static int slot_of(int64_t number) { return (int)(number % CPU_CHUNK_SLOTS); }
static CUevent event_of(const struct trip *t, int slot) { return t->station->events[CPU_CHUNK_SENT + slot]; }
static size_t bytes_of(const struct cpu_copy *copy) { return (size_t)copy->count * copy->block.element_bytes; }
static bool is_inward(const struct chunk *chunk) { return chunk->copy.motion == CPU_PACK; }

static void start_half(struct trip *t, int slot, bool is_on_link) {
    const struct chunk *chunk = &t->chunks[slot];
    const struct cpu_copy *copy = &chunk->copy;
    cpu_station_note_progress();
    if (!is_on_link) {
        cpu_crew_post(slot, copy);
        return;
    }
    const CUresult result = is_inward(chunk)
                                ? t->cu->cuMemcpyHtoDAsync(chunk->on_card, copy->buffer, bytes_of(copy), t->stream)
                                : t->cu->cuMemcpyDtoHAsync(copy->buffer, chunk->on_card, bytes_of(copy), t->stream);
    if (check(t, result)) check(t, t->cu->cuEventRecord(event_of(t, slot), t->stream));
    *(is_inward(chunk) ? &t->report->bytes_in : &t->report->bytes_out) += bytes_of(copy);
}

static bool has_done_half(struct trip *t, int slot, bool is_on_link) {
    if (is_on_link) {
        const CUresult result = t->cu->cuEventQuery(event_of(t, slot));
        return result != CUDA_ERROR_NOT_READY && check(t, result);
    }
    if (!cpu_crew_is_done(slot)) return false;
    if (!cpu_crew_has_passed(slot)) stop(t, is_inward(&t->chunks[slot]) ? CPU_STOP_DATA : CPU_STOP_RESULT);
    return is_well(t);
}

// Moves the chunks on until no more than `left` are under way.
static bool await_chunks(struct trip *t, int left) {
    while (is_well(t)) {
        const int first = slot_of(t->halfway), second = slot_of(t->ended);
        if (t->halfway < t->begun && has_done_half(t, first, !is_inward(&t->chunks[first]))) {
            start_half(t, first, is_inward(&t->chunks[first]));
            t->halfway++;
        } else if (t->begun - t->ended <= left) {
            break;
        } else if (t->ended < t->halfway && has_done_half(t, second, is_inward(&t->chunks[second]))) {
            t->ended++;
        } else {
            cpu_crew_help();
        }
    }
    return is_well(t);
}

// `whole` is the crew's work on all of an array. Inward it packs the program's, and outward it tests the pinned one.
static void move(struct trip *t, struct cpu_copy whole, CUdeviceptr on_card) {
    const size_t size = whole.block.element_bytes, chunk_bytes = t->offload->order.limits.chunk_bytes;
    const int64_t entries = whole.block.height * whole.block.width, most = (int64_t)(chunk_bytes / size);
    for (int64_t first = 0; first < entries && await_chunks(t, CPU_CHUNK_SLOTS - 1); first += most) {
        const int slot = slot_of(t->begun++);
        struct chunk *chunk = &t->chunks[slot];
        *chunk = (struct chunk){whole, on_card + (size_t)first * size};
        chunk->copy.first = first;
        chunk->copy.count = MIN(most, entries - first);
        chunk->copy.buffer = is_inward(chunk) ? t->station->pinned + (size_t)slot * chunk_bytes
                                              : whole.block.matrix.data + (size_t)first * size;
        start_half(t, slot, !is_inward(chunk));
    }
}

static cpu_test *test_of(const struct trip *t, const struct cpu_cargo *cargo, bool is_input) {
    if (cargo->content == CPU_INTEGERS) return NULL;
    if (is_input) return t->offload->flushes ? cpu_are_moderate_and_normal : cpu_are_moderate;
    return t->offload->flushes ? cpu_are_normal_or_zero : cpu_are_finite;
}

// LAPACK's drivers scale such a matrix up. Any other shows in its first column, as a rule.
static bool is_all_tiny(const struct cpu_block *block) {
    for (int64_t column = 0; column < block->width; column++) {
        const int64_t top = cpu_top_of(block, column), bottom = cpu_bottom_of(block, column);
        const char *start = block->matrix.data + (size_t)(top + column * block->matrix.ld) * block->element_bytes;
        if (!cpu_are_tiny(start, (size_t)(bottom - top) * block->element_bytes)) return false;
    }
    return true;
}

static bool send_inputs(struct trip *t) {
    for (const struct cpu_cargo *input = t->recipe.inputs; input < t->recipe.inputs + t->recipe.input_count; input++) {
        if (input->content == CPU_MATRIX && is_all_tiny(&input->block)) stop(t, CPU_STOP_DATA);
        move(t,
             (struct cpu_copy){CPU_PACK, input->block, .test = test_of(t, input, true),
                               .has_real_diagonal = input->has_real_diagonal},
             input->on_card);
    }
    return await_chunks(t, 0);
}

// Results are often freshly allocated, and the crew is idle while the card works. The program may have room for fewer
// than the most that could be counted.
static void start_touching(const struct trip *t) {
    for (int i = 0; i < t->recipe.result_count; i++) {
        const struct cpu_block *block = &t->recipe.results[i].block;
        if (!t->recipe.results[i].is_counted)
            cpu_crew_post(RESULT_LANES + i,
                          &(struct cpu_copy){CPU_TOUCH, *block, .count = block->height * block->width});
    }
}

// What LAPACK leaves after a failure is its own to say.
static void check_info(struct trip *t) {
    const struct cpu_block info = {{t->station->pinned, 1}, 1, 1, sizeof *t->recipe.info, SUNZI_FULL};
    move(t, (struct cpu_copy){.motion = CPU_TEST, .block = info}, (CUdeviceptr)t->recipe.info);
    if (await_chunks(t, 0) && *(const int32_t *)info.matrix.data) stop(t, CPU_STOP_DATA);
}

static bool run_requests(struct trip *t) {
    for (int i = 0; i < t->recipe.request_count && is_well(t); i++) {
        struct sunzi_request *request = &t->recipe.requests[i];
        if (sunzi_looks_at_data(request->operation)) request->system.findings = &t->findings;
        const enum sunzi_status status =
            sunzi_run(request, &t->offload->order.tuning, t->stream, t->offload->wants_outcome ? &t->tickets[i] : NULL);
        cpu_station_note_progress();
        if (status == SUNZI_DECLINED)
            stop(t, t->findings.verdict == SUNZI_FAILED_CHECK ? CPU_STOP_CHECK : CPU_STOP_DATA);
        else
            t->report->status = status;
        if (is_well(t) && request->system.info) check_info(t);
    }
    return is_well(t);
}

static bool fetch_results(struct trip *t) {
    char *vacant = t->station->pinned;
    for (int i = 0; i < t->recipe.result_count; i++) {
        struct cpu_cargo *result = &t->recipe.results[i];
        if (result->is_counted)
            *(result->content == CPU_MATRIX ? &result->block.width : &result->block.height) = t->findings.count;
        t->packed[i] = result->block;
        t->packed[i].matrix = (struct cpu_matrix){vacant, result->block.height};
        vacant += cpu_cargo_bytes(result, 1);
        move(t, (struct cpu_copy){CPU_TEST, t->packed[i], .test = test_of(t, result, false)}, result->on_card);
    }
    const struct cpu_lapack_routine *routine = cpu_routine_of(t->recipe.call);
    if (await_chunks(t, 0) && routine->accepts && !routine->accepts(t->recipe.call, t->packed)) stop(t, CPU_STOP_DATA);
    return is_well(t);
}

static void await_crew(void) {
    for (int lane = 0; lane < CPU_LANES; lane++)
        while (!cpu_crew_is_done(lane)) cpu_crew_help();
}

// A ticket that the card may still write is left to it.
static void close_tickets(struct trip *t) {
    for (int i = 0; i < CPU_MOST_REQUESTS; i++) {
        if (!t->tickets[i]) continue;
        const struct sunzi_progress progress = sunzi_ticket_read(t->tickets[i]);
        add_outcome(&t->report->outcome, &progress.outcome);
        t->report->outcome.runs = 1; // the requests are parts of one call
        if (progress.final) sunzi_ticket_release(t->tickets[i]);
    }
}

static void deliver(const struct trip *t) {
    const struct cpu_lapack *call = t->recipe.call;
    for (int i = 0; i < t->recipe.result_count; i++) {
        const struct cpu_block *block = &t->recipe.results[i].block;
        cpu_crew_post(RESULT_LANES + i, &(struct cpu_copy){CPU_UNPACK, *block, .count = block->height * block->width,
                                                           .buffer = t->packed[i].matrix.data});
    }
    await_crew();
    if (cpu_routine_of(call)->conclude) cpu_routine_of(call)->conclude(call, t->findings.count);
    if (call->info) cpu_set_integer(call, call->info, 0, 0);
}

void cpu_run_lapack(struct cpu_station *station, const struct cpu_lapack *call, struct cpu_offload *offload) {
    struct trip t = {station, station->cu, station->streams[CPU_STREAM_WORK], offload, .report = &offload->report};
    cpu_write_recipe(&t.recipe, call, station->on_card);
    if (send_inputs(&t)) {
        start_touching(&t);
        if (run_requests(&t)) fetch_results(&t);
    }
    for (int lane = 0; lane < CPU_LANES; lane++) cpu_crew_cancel(lane);
    await_crew();
    // The engine's pool learns of its frees only this way, and after a failure it lets the tickets end.
    check(&t, t.cu->cuStreamSynchronize(t.stream));
    close_tickets(&t);
    t.report->repaired = t.findings.verdict == SUNZI_REPAIRED;
    if (is_well(&t)) deliver(&t);
}
