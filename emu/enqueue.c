// The host queues every kernel that the data might call for, and a kernel that the GPU's own decisions make needless
// returns at once.
#include "emu/enqueue.h"

#include <sys/param.h>

#include "emu/device/kernels.h"
#include "emu/plan/cost.h"
#include "emu/plan/launches.h"
#include "emu/plan/prepare.h"
#include "emu/plan/route.h"
#include "emu/routines/operations.h"
#include "ptx/math/squares.h"

struct queue {
    struct walk walk; // stopped once a launch has failed
    const struct lease *lease;
    struct head *head;
    size_t front_bytes; // of the head and the temporaries
    struct report report;
    struct job job; // of the product in hand
    bool launched, wrote;
};

static int most_blocks(const struct queue *q, enum kernel kernel) {
    const struct context *context = q->lease->context;
    const struct kernel_traits *traits = &sunzi_kernels[kernel];
    const int target = q->lease->tuning->sm_target;
    const int all = context->device->multiprocessors;
    if (target <= 0 || target >= all || kernel == KERNEL_sample) return traits->waves * context->resident[kernel];
    // The kernels that list units need a second block.
    return max_int(context->resident[kernel] * target / all / traits->cluster * traits->cluster, 2);
}

// A dependent launch lets a kernel start, and wait, while the one before it runs. Driver 580 loses such a kernel's
// signal to go on if its stream is destroyed while it is queued, so only the one stream that cannot be gets them.
static bool may_overlap(const struct lease *lease) {
    return lease->context->overlaps && (!lease->stream || lease->stream == CU_STREAM_LEGACY);
}

static void launch_with(struct queue *q, enum kernel kernel, int64_t portions, struct preamble *preamble,
                        const void *action) {
    q->walk.stopped |= q->walk.peak > q->lease->scratch_bytes; // on a path that the data chose
    if (q->walk.stopped) return;
    *preamble = (struct preamble){.turn = q->lease->turn,
                                  .tally = q->report.slate ? &q->head->tally : NULL,
                                  .opens_call = !q->launched,
                                  .stage = (uint8_t)q->walk.stage};
    q->launched = true;
    const struct launch launch = {kernel, (int)MIN(portions, most_blocks(q, kernel)), q->lease->stream,
                                  may_overlap(q->lease)};
    q->walk.stopped = sunzi_launch(q->lease->context, launch, preamble, action) != CUDA_SUCCESS;
}

// A kernel of the product in hand.
static void launch(struct queue *q, enum kernel kernel, int64_t portions) {
    launch_with(q, kernel, portions, &q->job.preamble, NULL);
}

// For a kernel that writes the caller's memory.
static void launch_writer(struct queue *q, enum kernel kernel, int64_t portions) {
    launch(q, kernel, portions);
    q->wrote |= !q->walk.stopped;
}

static enum kernel for_type(const struct job *job, enum kernel real) { return real + job->product.is_complex; }

// Groups of lines that one block reads at a time.
static int64_t groups_in(const struct job *job, int64_t belts) { return belts * 2 * job->rules.parts; }

static int64_t parcel_tiles(const struct parcel *p) { return (int64_t)p->members * p->belts[0] * p->belts[1]; }

// With one more for the block that lists the units, which must not be the only one.
static int64_t split_portions(const struct job *job) {
    const struct parcel *p = &job->parcel;
    return 2 + groups_in(job, (int64_t)p->members * (p->stale[0] * p->belts[0] + p->stale[1] * p->belts[1])) * p->steps;
}

static void place(struct queue *q, const struct cut *cut) {
    sunzi_place(&q->job, cut, q->walk.tuning.verify, q->lease->base + q->front_bytes);
}

// A pass before its first parcel. Its kernels run only if a tile has at least `fewest_planes`, and no more than the cut
// has room for.
static struct parcel start_of_pass(const struct queue *q, const struct cut *cut, int fewest_planes) {
    return (struct parcel){.planes = span_of(fewest_planes, cut->residue_planes + 1),
                           .unit_rows = sunzi_unit_rows(sunzi_multiplier(q->lease->tuning))};
}

// The job of the split that the certify kernel may do beside its first check.
static struct job guess_of(struct queue *q, const struct plan *plan) {
    place(q, &plan->residues);
    struct job guess = q->job;
    guess.control = &q->head->guess;
    guess.parcel = start_of_pass(q, &plan->residues, 1);
    sunzi_next_parcel(&guess, &plan->residues);
    return guess;
}

static void certify(struct queue *q, const struct plan *plan) {
    struct job *job = &q->job;
    const enum kernel kernel = for_type(job, KERNEL_certify_real);
    const int64_t belts = job->product.batch * (job->side[0].belt_count + (job->twins ? 0 : job->side[1].belt_count));
    job->guessed_moduli = plan->guessed_moduli;
    const struct job guess = guess_of(q, plan);
    launch(q, for_type(job, KERNEL_scan_real), groups_in(job, belts) * job->chunks);
    job->first_parcel = true;
    if (job->rules.fixed) {
        launch_with(q, kernel, belts, &job->preamble, &guess);
        return;
    }
    place(q, &plan->magnitudes);
    job->parcel = (struct parcel){.unit_rows = 1};
    while (!q->walk.stopped && sunzi_next_parcel(job, &plan->magnitudes)) {
        job->last_parcel = sunzi_is_last_parcel(job);
        launch_with(q, kernel, split_portions(job) + PROBES / THREADS, &job->preamble, &guess);
        launch(q, KERNEL_multiply_magnitudes, parcel_tiles(&job->parcel) / 2 * job->rules.parts * job->rules.parts);
        job->first_parcel = false;
    }
}

static void launch_as_real(struct queue *q, int64_t blocks) {
    struct job job = q->job;
    drop_imaginary_parts(&job);
    launch_with(q, KERNEL_local_real, blocks, &job.preamble, NULL);
}

// The blocks claim their tasks, so one wave of them is enough.
static void finish_hard_tiles(struct queue *q) {
    const struct job *job = &q->job;
    const struct rules *t = &job->rules;
    const int64_t tiles = job->tile_count;
    if (falls_back_wide(t)) {
        launch_writer(q, KERNEL_fp64_wide, tiles * (TILE * TILE / THREADS));
        return;
    }
    if (t->triages) launch(q, for_type(job, KERNEL_triage_real), tiles);
    if (t->triages || !t->hard_by_digits)
        launch_writer(q, for_type(job, KERNEL_fp64_real), tiles * t->parts * most_fp64_slices(t, 1));
    if (!t->hard_by_digits) return;
    const enum kernel kernel = for_type(job, KERNEL_local_real);
    const int64_t most_tasks = (int64_t)squares_in_tiles(t, tiles) * ceil_div(t->depth, STEP);
    const int64_t blocks = MIN(most_tasks, q->lease->context->resident[kernel]);
    launch_writer(q, kernel, blocks);
    if (t->may_be_real) launch_as_real(q, blocks);
}

static void queue_pass(struct queue *q, const struct cut *cut, int fewest_planes) {
    enum { BLOCKS_A_TILE = 4 }; // of the kernels that add slices, for each plane, and that reconstruct
    struct job *job = &q->job;
    const struct parcel *p = &job->parcel;
    const struct multiplier *multiplier = sunzi_multiplier(q->lease->tuning);
    const int planes = cut->residue_planes;
    place(q, cut);
    job->parcel = start_of_pass(q, cut, fewest_planes);
    while (!q->walk.stopped && sunzi_next_parcel(job, cut)) {
        job->parcel.rounds = sunzi_rounds(job, parcel_tiles(p) * p->slices, p->slice_steps, q->lease->tuning);
        launch(q, KERNEL_split,
               job->guessed_moduli ? MIN(split_portions(job), q->lease->context->resident[KERNEL_split])
                                   : split_portions(job));
        launch(q, multiplier->kernel, parcel_tiles(p) / 2 * planes * p->slices);
        if (p->first_slot + p->slices > 1) launch(q, KERNEL_add_slices, parcel_tiles(p) * planes * BLOCKS_A_TILE);
        if (p->first_step + p->steps == cut->all_steps)
            launch_writer(q, for_type(job, KERNEL_reconstruct_real), parcel_tiles(p) * BLOCKS_A_TILE);
    }
}

static void compute_by_residues(struct queue *q, const struct plan *plan) {
    if (plan->lean.members) queue_pass(q, &plan->lean, 1);
    queue_pass(q, &plan->residues, plan->lean.residue_planes + 1);
    finish_hard_tiles(q);
}

// Without slices, a report or a side split ahead, a product by digits is one launch and touches no workspace.
static void open_product(struct queue *q, const struct plan *plan) {
    if (q->job.method == SUNZI_BY_RESIDUES) {
        certify(q, plan);
        return;
    }
    struct job *job = &q->job;
    sunzi_place_without_parcels(job, plan->ahead, q->walk.tuning.verify, q->lease->base + q->front_bytes);
    const size_t steps_ahead = sunzi_steps_ahead(job, plan->ahead);
    if (steps_ahead)
        launch(q, KERNEL_split_ahead, (int64_t)steps_ahead);
    else if (q->report.slate || job->method == SUNZI_IN_FP64 || sunzi_partial_bytes(job))
        launch(q, KERNEL_open, 1);
}

static void compute_by_digits(struct queue *q) {
    const struct job *job = &q->job;
    const enum kernel local = for_type(job, KERNEL_local_real);
    const uint32_t squares = square_count(job);
    int64_t tasks = (int64_t)squares * local_slices(&job->rules, squares);
    if (follows_quick(job)) {
        launch_writer(q, for_type(job, KERNEL_quick_real), tasks);
        tasks = MIN(tasks, q->lease->context->resident[local]); // it mostly has nothing to do
    }
    launch_writer(q, local, tasks);
}

static void enqueue_product(struct walk *walk, const struct sunzi_product *product) {
    struct queue *q = (struct queue *)walk;
    const bool verifies = q->report.slate && walk->tuning.verify;
    const size_t budget = q->lease->bytes - q->front_bytes;
    struct plan plan;
    walk->stopped = sunzi_plan_product(&q->job, &plan, product, &walk->tuning, budget, AIM_FASTEST) != SUNZI_OK ||
                    (walk->room && plan.bytes > budget);
    if (walk->stopped) return;
    q->job.control = q->head ? &q->head->control : NULL;
    open_product(q, &plan);
    if (verifies) launch(q, KERNEL_sample, SAMPLES);
    switch (q->job.method) {
    case SUNZI_BY_DIGITS: compute_by_digits(q); break;
    case SUNZI_IN_FP64: finish_hard_tiles(q); break;
    default: compute_by_residues(q, &plan);
    }
    if (q->lease->turn.may_give_way)
        launch_writer(q, KERNEL_understudy, (int64_t)q->job.tile_count * (TILE * TILE / THREADS));
    q->report.product_terms += (uint64_t)(product->m * product->n * product->k * product->batch);
    if (!verifies || q->walk.stopped) return;
    launch(q, KERNEL_verify, 1);
    q->walk.stopped = false; // the result stands without it
}

static void enqueue_action(struct walk *walk, const struct action *action) {
    struct queue *q = (struct queue *)walk;
    const struct action_launch how = sunzi_launch_of(action, &walk->tuning);
    launch_with(q, how.kernel, how.portions, &(struct preamble){0}, &action->arguments);
    q->report.other_terms += how.terms;
    q->wrote |= !walk->stopped;
}

static void look(struct walk *walk, void *to, const void *from, size_t bytes) {
    const struct lease *lease = ((struct queue *)walk)->lease;
    const struct driver *cu = lease->context->cu;
    walk->stopped = !cu->can_transfer || (lease->has_drained && !lease->has_drained(lease->waiter)) ||
                    cu->cuMemcpyDtoHAsync(to, (CUdeviceptr)from, bytes, lease->stream) ||
                    cu->cuStreamSynchronize(lease->stream);
}

// Around a call in a shared workspace. Returns whether that went well.
static bool mark_turn(const struct lease *lease, enum kernel kernel) {
    const struct launch launch = {kernel, .blocks = 1, .stream = lease->stream};
    return !lease->turn.lock || !sunzi_launch(lease->context, launch, &(struct preamble){0}, &lease->turn);
}

enum sunzi_status sunzi_enqueue(const struct sunzi_request *request, const struct lease *lease,
                                struct sunzi_slate *slate) {
    struct queue q = {.walk = {enqueue_product, enqueue_action, *lease->tuning,
                               .scratch = lease->base + sunzi_head_bytes(), .visit_look = look},
                      .lease = lease,
                      .head = (struct head *)lease->base,
                      .front_bytes = sunzi_head_bytes() + lease->scratch_bytes,
                      .report.slate = slate};
    if (slate) q.walk.error = &q.head->tally.outcome.error;
    if (!mark_turn(lease, KERNEL_take_turn)) return SUNZI_DRIVER_ERROR;
    sunzi_walk(&q.walk, request);
    const bool failed = q.walk.stopped;
    // If only this fails, the result stands and the ticket stays open.
    if (slate) launch_with(&q, KERNEL_report, 1, &(struct preamble){0}, &q.report);
    if (!mark_turn(lease, KERNEL_end_turn)) return SUNZI_BROKEN;
    if (sunzi_has_declined(&q.walk, request)) return SUNZI_DECLINED;
    if (!failed) return SUNZI_OK;
    if (sunzi_looks_at_data(request->operation) && !q.walk.committed) return SUNZI_DRIVER_ERROR;
    return q.wrote && !sunzi_is_repeatable(request) ? SUNZI_BROKEN : SUNZI_DRIVER_ERROR;
}
