// Three streams and the crew work side by side:
//
//     A, B, C -> pack -> chunk slots -> IN -> the card -> WORK -> OUT -> shipment slots -> test -> unpack -> C
//
// The calling thread makes every driver call. It goes through the shipments in order, and whenever it must wait, it
// moves on whatever is ready. The card never touches the program's memory, and a shipment is unpacked only once the
// driver has said that all of it is back. So a failure leaves each shipment either finished or untouched.
#include "cpu/pipeline.h"

#include <stdlib.h>

#include "base/clock.h"
#include "cpu/crew.h"
#include "cpu/signals.h"
#include "ptx/base/outcome.h"

enum {
    CHUNK_LANES = 0,
    SHIPMENT_LANES = CHUNK_LANES + CPU_CHUNK_SLOTS,
    TOUCH_LANE = SHIPMENT_LANES + CPU_SHIPMENT_SLOTS
};
_Static_assert((int)TOUCH_LANE < (int)CPU_LANES, "each slot has a lane of its own");

struct resident {
    struct cpu_block block;
    CUdeviceptr on_card;
};

struct pipeline {
    struct cpu_run *run;
    const struct cpu_pass *pass;
    const struct driver *cu;
    const CUstream *streams;
    const CUevent *events;
    double clock;

    struct resident *residents; // the operands' blocks that have been sent
    int64_t resident_count;
    CUdeviceptr vacant; // where the next one goes

    // Chunks and shipments are numbered in order, and take their slots in turn. These count those past each stage.
    int64_t chunks_posted, chunks_queued, chunks_sent;
    int64_t shipments_queued, shipments_back, shipments_passed, shipments_unpacked;
    struct chunk {
        CUdeviceptr to;
        size_t bytes;
    } chunks[CPU_CHUNK_SLOTS];
    struct slot {
        struct cpu_block block;
        struct sunzi_ticket *tickets[CPU_MOST_SUMMANDS];
    } slots[CPU_SHIPMENT_SLOTS];
};

double cpu_now(void) { return 1e-9 * (double)sunzi_now_ns(); }

size_t cpu_pinned_bytes(const struct cpu_pass *pass, size_t chunk_bytes) {
    return CPU_CHUNK_SLOTS * chunk_bytes + (size_t)pass->slots * pass->shipment_bytes;
}

static char *chunk_buffer(const struct pipeline *p, int slot) {
    return p->run->station->pinned + (size_t)slot * p->run->chunk_bytes;
}
static char *shipment_buffer(const struct pipeline *p, int slot) {
    return chunk_buffer(p, CPU_CHUNK_SLOTS) + (size_t)slot * p->pass->shipment_bytes;
}
static CUdeviceptr shipment_on_card(const struct pipeline *p, int slot) {
    return p->run->station->on_card + (size_t)slot * p->pass->shipment_bytes;
}
static int chunk_slot(int64_t number) { return (int)(number % CPU_CHUNK_SLOTS); }
static int shipment_slot(const struct pipeline *p, int64_t number) { return (int)(number % p->pass->slots); }

static bool is_well(const struct pipeline *p) { return cpu_goes_on(p->run->report); }

static bool check(struct pipeline *p, CUresult result) {
    if (result && is_well(p)) p->run->report->status = SUNZI_DRIVER_ERROR;
    return !result;
}

static void account(struct pipeline *p, enum cpu_wait wait) {
    const double now = cpu_now();
    p->run->report->seconds[wait] += now - p->clock;
    p->clock = now;
}

static bool has_happened(struct pipeline *p, int event) {
    const CUresult result = p->cu->cuEventQuery(p->events[event]);
    return result != CUDA_ERROR_NOT_READY && check(p, result);
}

// A wait holds for the event as it was last recorded, so one event serves every handover.
static bool hand_over(struct pipeline *p, enum cpu_stream from, enum cpu_stream to) {
    return check(p, p->cu->cuEventRecord(p->events[CPU_HANDOVER], p->streams[from])) &&
           check(p, p->cu->cuStreamWaitEvent(p->streams[to], p->events[CPU_HANDOVER], 0));
}

// A ticket that the card may still write is left to it.
static void close_tickets(struct slot *slot, struct sunzi_outcome *sum) {
    for (int i = 0; i < CPU_MOST_SUMMANDS && slot->tickets[i]; i++) {
        const struct sunzi_progress progress = sunzi_ticket_read(slot->tickets[i]);
        if (sum) {
            add_outcome(sum, &progress.outcome);
            sum->runs = 1; // the shipments are parts of one call
        }
        if (progress.final) sunzi_ticket_release(slot->tickets[i]);
        slot->tickets[i] = NULL;
    }
}

static void queue_packed_chunks(struct pipeline *p) {
    while (is_well(p) && p->chunks_queued < p->chunks_posted) {
        const int slot = chunk_slot(p->chunks_queued);
        if (!cpu_crew_is_done(CHUNK_LANES + slot)) return;
        CUstream in = p->streams[CPU_STREAM_IN];
        if (check(p, p->cu->cuMemcpyHtoDAsync(p->chunks[slot].to, chunk_buffer(p, slot), p->chunks[slot].bytes, in)))
            check(p, p->cu->cuEventRecord(p->events[CPU_CHUNK_SENT + slot], in));
        p->chunks_queued++;
        cpu_station_note_progress();
    }
}

static void test_returned_shipments(struct pipeline *p) {
    while (is_well(p) && p->shipments_back < p->shipments_queued) {
        const int slot = shipment_slot(p, p->shipments_back);
        if (!has_happened(p, CPU_SHIPMENT_BACK + slot)) break;
        struct cpu_block packed = p->slots[slot].block;
        packed.matrix = (struct cpu_matrix){shipment_buffer(p, slot), packed.height};
        const int64_t count = p->run->test ? packed.height * packed.width : 0;
        cpu_crew_post(SHIPMENT_LANES + slot,
                      &(struct cpu_copy){CPU_TEST, packed, .count = count, .test = p->run->test});
        p->shipments_back++;
    }
}

static void unpack_tested_shipments(struct pipeline *p) {
    while (is_well(p) && p->shipments_passed < p->shipments_back) {
        const int slot = shipment_slot(p, p->shipments_passed);
        if (!cpu_crew_is_done(SHIPMENT_LANES + slot)) break;
        if (!cpu_crew_has_passed(SHIPMENT_LANES + slot)) {
            p->run->report->stop = CPU_STOP_RESULT;
            break;
        }
        const struct cpu_block *block = &p->slots[slot].block;
        cpu_crew_post(SHIPMENT_LANES + slot,
                      &(struct cpu_copy){CPU_UNPACK, *block, .count = block->height * block->width,
                                         .buffer = shipment_buffer(p, slot)});
        close_tickets(&p->slots[slot], &p->run->report->outcome);
        p->shipments_passed++;
        p->run->report->shipments++;
        cpu_station_note_progress();
    }
    while (p->shipments_unpacked < p->shipments_passed &&
           cpu_crew_is_done(SHIPMENT_LANES + shipment_slot(p, p->shipments_unpacked)))
        p->shipments_unpacked++;
}

static void advance(struct pipeline *p) {
    queue_packed_chunks(p);
    test_returned_shipments(p);
    unpack_tested_shipments(p);
}

static void bide(struct pipeline *p, enum cpu_wait wait) {
    cpu_crew_help();
    advance(p);
    account(p, wait);
}

static bool await_chunk_slot(struct pipeline *p) {
    while (is_well(p) && p->chunks_posted - p->chunks_sent == CPU_CHUNK_SLOTS) {
        const bool is_queued = p->chunks_sent < p->chunks_queued;
        if (is_queued && has_happened(p, CPU_CHUNK_SENT + chunk_slot(p->chunks_sent)))
            p->chunks_sent++;
        else
            bide(p, is_queued ? CPU_WAIT_SEND : CPU_WAIT_PACK);
    }
    return is_well(p);
}

static bool await_shipments(struct pipeline *p, int64_t count) {
    while (is_well(p) && p->shipments_unpacked < count)
        bide(p, p->shipments_unpacked < p->shipments_back ? CPU_WAIT_UNPACK : CPU_WAIT_CARD);
    return is_well(p);
}

static void send(struct pipeline *p, const struct cpu_block *block, CUdeviceptr to) {
    const size_t bytes = cpu_packed_bytes(block);
    const size_t size = block->element_bytes;
    for (size_t done = 0; done < bytes && await_chunk_slot(p); done += p->run->chunk_bytes) {
        const int slot = chunk_slot(p->chunks_posted++);
        const size_t now = bytes - done < p->run->chunk_bytes ? bytes - done : p->run->chunk_bytes;
        p->chunks[slot] = (struct chunk){to + done, now};
        cpu_crew_post(CHUNK_LANES + slot, &(struct cpu_copy){CPU_PACK, *block, (int64_t)(done / size),
                                                             (int64_t)(now / size), .buffer = chunk_buffer(p, slot)});
        queue_packed_chunks(p);
    }
    p->run->report->bytes_in += bytes;
}

static bool is_same_block(const struct cpu_block *x, const struct cpu_block *y) {
    return x->matrix.data == y->matrix.data && x->matrix.ld == y->matrix.ld && x->height == y->height &&
           x->width == y->width && x->triangle == y->triangle;
}

// Sends the block unless an earlier shipment did.
static struct cpu_matrix operand_on_card(struct pipeline *p, struct cpu_block block) {
    struct resident *resident = p->residents;
    while (resident < p->residents + p->resident_count && !is_same_block(&resident->block, &block)) resident++;
    if (resident == p->residents + p->resident_count) {
        *resident = (struct resident){block, p->vacant};
        p->resident_count++;
        p->vacant += cpu_aligned(cpu_packed_bytes(&block));
        send(p, &block, resident->on_card);
    }
    return (struct cpu_matrix){(char *)resident->on_card, block.height};
}

static bool launch(struct pipeline *p, struct cpu_call summand, struct cpu_matrix c, struct sunzi_ticket **ticket) {
    const struct cpu_matrix a = operand_on_card(p, cpu_block_a(&summand));
    summand.b = cpu_is_in_place(&summand) ? c : operand_on_card(p, cpu_block_b(&summand));
    summand.a = a;
    summand.c = c;
    while (is_well(p) && p->chunks_queued < p->chunks_posted) bide(p, CPU_WAIT_PACK);
    if (!is_well(p) || !hand_over(p, CPU_STREAM_IN, CPU_STREAM_WORK)) return false;

    struct sunzi_product product;
    (void)cpu_describe(&summand, &product); // a part of a valid call
    const struct sunzi_request request = cpu_request_of(&summand, &product);
    p->run->report->status =
        sunzi_run(&request, p->run->tuning, p->streams[CPU_STREAM_WORK], p->run->wants_outcome ? ticket : NULL);
    account(p, CPU_WAIT_LAUNCH);
    return is_well(p);
}

static bool queue_shipment(void *context, const struct cpu_shipment *shipment) {
    struct pipeline *p = context;
    if (p->run->to_skip) {
        p->run->to_skip--;
        return true;
    }
    if (p->run->has_queued && p->clock >= p->run->pause_after && cpu_signal_waits()) {
        if (await_shipments(p, p->shipments_queued)) p->run->report->stop = CPU_STOP_SIGNAL;
        return false;
    }
    p->run->has_queued = true;
    // The operands need no slot, so they are on their way while this waits for one.
    (void)operand_on_card(p, cpu_block_a(&shipment->summands[0]));
    if (!cpu_is_in_place(&shipment->summands[0])) (void)operand_on_card(p, cpu_block_b(&shipment->summands[0]));
    if (!await_shipments(p, p->shipments_queued + 1 - p->pass->slots)) return false;

    const int index = shipment_slot(p, p->shipments_queued);
    struct slot *slot = &p->slots[index];
    const CUdeviceptr on_card = shipment_on_card(p, index);
    slot->block = cpu_block_c(&shipment->summands[0]);
    if (cpu_reads_c(&shipment->summands[0])) send(p, &slot->block, on_card);
    for (int i = 0; i < shipment->count; i++)
        if (!launch(p, shipment->summands[i], (struct cpu_matrix){(char *)on_card, slot->block.height},
                    &slot->tickets[i]))
            return false;

    CUstream out = p->streams[CPU_STREAM_OUT];
    const size_t bytes = cpu_packed_bytes(&slot->block);
    if (!hand_over(p, CPU_STREAM_WORK, CPU_STREAM_OUT) ||
        !check(p, p->cu->cuMemcpyDtoHAsync(shipment_buffer(p, index), on_card, bytes, out)) ||
        !check(p, p->cu->cuEventRecord(p->events[CPU_SHIPMENT_BACK + index], out)))
        return false;
    p->shipments_queued++;
    p->run->report->bytes_out += bytes;
    advance(p);
    return is_well(p);
}

// A result that is only written is often freshly allocated, and its page faults can take longer than all the rest.
static void start_touching(const struct cpu_call *call) {
    const struct cpu_block c = cpu_block_c(call);
    if (!cpu_reads_c(call))
        cpu_crew_post(TOUCH_LANE, &(struct cpu_copy){.motion = CPU_TOUCH, .block = c, .count = c.height * c.width});
}

void cpu_run_pass(struct cpu_run *run, const struct cpu_pass *pass) {
    const struct cpu_station *station = run->station;
    struct pipeline p = {.run = run,
                         .pass = pass,
                         .cu = station->cu,
                         .streams = station->streams,
                         .events = station->events,
                         .clock = cpu_now(),
                         .residents = malloc((size_t)pass->most_blocks * sizeof *p.residents)};
    if (!p.residents) {
        run->report->status = SUNZI_NO_MEMORY;
        return;
    }
    p.vacant = shipment_on_card(&p, pass->slots);
    start_touching(&pass->call);
    if (cpu_walk_shipments(pass, queue_shipment, &p)) await_shipments(&p, p.shipments_queued);

    cpu_crew_cancel(TOUCH_LANE);
    for (int lane = 0; lane < CPU_LANES; lane++)
        while (!cpu_crew_is_done(lane)) cpu_crew_help();
    // The engine's pool learns of its frees only this way, and after a failure it lets the tickets end.
    (void)p.cu->cuStreamSynchronize(p.streams[CPU_STREAM_WORK]);
    for (int stream = 0; stream < CPU_STREAMS && run->report->stop; stream++)
        if (p.cu->cuStreamSynchronize(p.streams[stream])) run->report->status = SUNZI_DRIVER_ERROR;
    for (int slot = 0; slot < CPU_SHIPMENT_SLOTS; slot++) close_tickets(&p.slots[slot], NULL);
    account(&p, CPU_WAIT_UNPACK);
    free(p.residents);
}
