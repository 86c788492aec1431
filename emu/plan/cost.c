#include "emu/plan/cost.h"

#include <sys/param.h>

#include "emu/plan/traits.h"
#include "ptx/math/squares.h"

static double rounded_up(double x) { return (double)(int64_t)x + (x > (double)(int64_t)x); }

int sunzi_multiprocessors(const struct sunzi_tuning *tuning) {
    const int all = tuning->rates.multiprocessors;
    return tuning->sm_target > 0 ? min_int(tuning->sm_target, all) : all;
}

static double pass_seconds(const struct pass_traits *pass, const struct sunzi_tuning *tuning, double bytes,
                           double doubles, int moduli) {
    return MAX(bytes / (pass->bandwidth_share * tuning->rates.bandwidth),
               doubles * (pass->seconds + pass->a_modulus * moduli) / sunzi_multiprocessors(tuning));
}

// The part of a rectangle that lies in its triangle, when that is counted in squares of `side`.
static double triangle_share(double m, double n, double side) {
    const double shorter = rounded_up(MIN(m, n) / side);
    return 1 - (shorter - 1) / (2 * rounded_up(MAX(m, n) / side));
}

// Of the squares of some side, the share that is written, and the share of k in which those have terms.
static double written_share(const struct sunzi_product *p, double side) {
    return p->triangle == SUNZI_FULL ? 1 : triangle_share((double)p->m, (double)p->n, side);
}

static double live_share(const struct sunzi_product *p, double side) {
    return is_triangular(&p->a) || is_triangular(&p->b) ? triangle_share((double)p->k, (double)p->k, side) : 1;
}

static bool reads_c(const struct sunzi_product *p) { return p->beta.device || !read_coefficient(p, &p->beta).is_zero; }

// How a cut divides a job.
struct division {
    double groups, down, across, deep; // parcels along the batch, m, n and k
    double written, live;              // shares of D's units and of their terms, beside a triangle
};

static struct division divide(const struct job *job, const struct cut *cut) {
    const struct sunzi_product *p = &job->product;
    return (struct division){
        .groups = ceil_div((int)p->batch, cut->members),
        .down = ceil_div(job->side[0].belt_count, cut->belts[0]),
        .across = ceil_div(job->side[1].belt_count, cut->belts[1]),
        .deep = ceil_div(cut->all_steps, cut->steps),
        .written = written_share(p, 2 * TILE),
        .live = live_share(p, 2 * TILE),
    };
}

static double parcels_of(const struct division *d) { return d->groups * d->down * d->across * d->deep; }

double sunzi_parcel_count(const struct job *job, const struct cut *cut) {
    const struct division d = divide(job, cut);
    return parcels_of(&d);
}

double sunzi_idle_seconds(const struct job *job, const struct cut *cut) {
    enum { LAUNCHES = 3 }; // the split, the multiply, and adding slices or reconstructing
    return sunzi_parcel_count(job, cut) * LAUNCHES * sunzi_timing.launch_seconds;
}

// Parcels go along k, then across, then down. So a side is split again unless its planes are still in place.
static double split_seconds(const struct job *job, const struct cut *cut, const struct division *d, int moduli,
                            const struct sunzi_tuning *tuning) {
    const double passes[2] = {d->deep > 1 ? d->across : 1, sunzi_shares_planes(job, cut)  ? 0
                                                           : d->deep > 1 || d->across > 1 ? d->down
                                                                                          : 1};
    const double parts = job->rules.parts;
    double read = 0;
    double padded = 0;
    for (int s = 0; s < 2; s++) {
        read += passes[s] * job->side[s].count * job->rules.depth;
        padded += passes[s] * sunzi_padded_belts(job, s) * TILE * cut->all_steps * STEP;
    }
    const double members = (double)job->product.batch;
    return pass_seconds(&sunzi_timing.split, tuning, members * parts * (read * sizeof(double) + padded * moduli),
                        members * parts * padded, moduli);
}

// Finding a task costs about a step's time, so a short k takes several moduli at once. But there must be enough tasks
// to share out evenly, and the planes in use must stay in the L2 cache.
int sunzi_rounds(const struct job *job, int64_t tiles, int slice_steps, const struct sunzi_tuning *tuning) {
    enum { TASK_STEPS = 64, LEAST_WAVES = 32, USUAL_MODULI = 14 };
    const int64_t single_rounds = tiles / 2 * job->rules.parts * USUAL_MODULI;
    const int64_t to_share = single_rounds / ((int64_t)LEAST_WAVES * sunzi_multiprocessors(tuning));
    return max_int((int)MIN((double)to_share, ceil_div(TASK_STEPS, slice_steps)), 1);
}

static double multiply_seconds(const struct job *job, const struct cut *cut, const struct division *d, int moduli,
                               const struct sunzi_tuning *tuning) {
    const struct multiplier *multiplier = sunzi_multiplier(tuning);
    const int unit_rows = sunzi_unit_rows(multiplier);
    const double planes = (double)job->product.batch * job->rules.parts * moduli;
    const double units = (double)ceil_div(job->side[0].belt_count, unit_rows) * ceil_div(job->side[1].belt_count, 2);
    const double slices = ceil_div(cut->steps, cut->slice_steps);
    const double tasks = planes * units * d->written * slices * d->deep / parcels_of(d); // in a parcel
    const double waves = rounded_up(tasks / max_int(sunzi_multiprocessors(tuning) / unit_rows, 1));
    const double operations = 2.0 * TILE * 2 * TILE * STEP * cut->slice_steps * d->live; // of a block in a task
    const double task = operations * tuning->rates.multiprocessors / sunzi_int8_rate(tuning) + multiplier->task_seconds;
    const double lines = (double)job->side[0].count * d->across + (double)job->side[1].count * d->down;
    const double residues = (double)job->product.m * (double)job->product.n * d->written * slices * d->deep;
    const double bytes = planes * (lines * cut->all_steps * STEP * d->live + residues);
    return MAX(parcels_of(d) * waves * task, bytes / tuning->rates.bandwidth);
}

double sunzi_product_seconds(const struct job *job, const struct cut *cut, int moduli,
                             const struct sunzi_tuning *tuning) {
    const struct timing *timing = &sunzi_timing;
    const struct division d = divide(job, cut);
    const struct sunzi_product *p = &job->product;
    const double parts = (double)p->batch * job->rules.parts;
    const double operands = parts * (double)(p->m + (job->twins ? 0 : p->n)) * (double)p->k;
    const double results = parts * (double)p->m * (double)p->n * d.written;

    double seconds = split_seconds(job, cut, &d, moduli, tuning) + multiply_seconds(job, cut, &d, moduli, tuning);
    if (d.live < 1 && !job->rules.fixed) seconds *= 1 + timing->second_check_share;
    seconds += timing->product_seconds + (parcels_of(&d) - 1) * timing->parcel_seconds;
    seconds += pass_seconds(&timing->scan, tuning, operands * sizeof(double), operands, 0);
    if (cut->slots > 1) {
        const double tiles = (double)job->tile_count * job->rules.parts * d.written;
        const double bytes = tiles * TILE_BYTES * moduli * (cut->slots + 1) * d.deep;
        seconds += parcels_of(&d) * timing->launch_seconds + pass_seconds(&timing->add_slices, tuning, bytes, 0, 0);
    }
    const double bytes_a_result = moduli + (1 + reads_c(p)) * (double)sizeof(double);
    return seconds + pass_seconds(&timing->reconstruct, tuning, results * bytes_a_result, results, moduli);
}

// The time to read A, B and C and to write D, once each.
static double moving_seconds(const struct job *job, const struct sunzi_tuning *tuning) {
    const struct sunzi_product *p = &job->product;
    const double results = (double)p->m * (double)p->n * (p->triangle == SUNZI_FULL ? 1 : 0.5);
    const double elements = (double)(p->m + (job->twins ? 0 : p->n)) * (double)p->k + (1 + reads_c(p)) * results;
    return sunzi_copy_seconds(elements * (double)p->batch * job->rules.parts * sizeof(double), tuning);
}

// Of one multiprocessor, to multiply all the digits of a square in one step.
static double step_seconds(const struct job *job, double int8_share, const struct sunzi_tuning *tuning) {
    const int level = usual_level(job->rules.precision);
    const double operations = 2.0 * SQUARE * SQUARE * STEP * (level * (level + 1) / 2.0 + 1);
    return operations * tuning->rates.multiprocessors / (int8_share * tuning->rates.int8);
}

// The share of a step's products that a narrow square needs.
static double filled_share(const struct job *job, struct ahead ahead) {
    enum { FRAGMENT_LINES = 8 };
    const int side = square_side(&job->rules);
    if (ahead.is_quick)
        return MIN(rounded_up(job->side[ahead.side[1]].count / (double)FRAGMENT_LINES) * FRAGMENT_LINES / side, 1);
    // A warp has two patches across, and then needs only one.
    return MIN(job->product.m, job->product.n) <= side / 2 ? 0.6 : 1;
}

// Of a multiprocessor, for so many tasks that take `alone` each. Blocks that share it overlap all but their products.
static double tasks_seconds(const struct local_traits *kernel, double tasks, double alone, double multiplying) {
    const double together = 1 + (MIN(tasks, kernel->blocks) - 1) * kernel->overlap;
    return tasks * MAX(alone / together, multiplying);
}

double sunzi_local_seconds(const struct job *job, struct ahead ahead, const struct sunzi_tuning *tuning) {
    const struct local_traits *kernel = sunzi_local_traits(tuning, ahead.is_quick);
    const struct sunzi_product *p = &job->product;
    const int side = square_side(&job->rules);
    const uint32_t squares = (uint32_t)p->batch * squares_along(job, 0) * squares_along(job, 1);
    const int slices = local_slices(&job->rules, squares);
    const double filled = filled_share(job, ahead);
    const double multiplying = filled * step_seconds(job, kernel->int8_share, tuning);
    const double own_splits = ahead.is_quick ? 1 : filled * (2 - ahead.side[0] - ahead.side[1]);
    const double step = multiplying + filled * kernel->step_seconds + own_splits * kernel->split_seconds;
    const double steps = ceil_div(ceil_div(job->rules.depth, STEP), slices) * live_share(p, side);
    const double tasks = rounded_up(squares * written_share(p, side) * slices / sunzi_multiprocessors(tuning));
    const double computing = tasks_seconds(kernel, tasks, steps * step + kernel->task_seconds, steps * multiplying);
    const double split_bytes = (double)sunzi_steps_ahead(job, ahead) * sizeof(struct split_step);
    const int launches = 1 + (slices > 1 || split_bytes > 0) + ahead.is_quick;
    const double splitting =
        pass_seconds(&sunzi_timing.split_ahead, tuning, 2 * split_bytes, split_bytes / (QUICK_LEVEL + 1), 0);
    const int added = min_int(slices, GROUP_SLICES) + slices / GROUP_SLICES;
    const double adding = slices > 1 ? added * kernel->slice_seconds : 0;
    return launches * sunzi_timing.launch_seconds + splitting + adding + MAX(computing, moving_seconds(job, tuning));
}

double sunzi_fp64_seconds(const struct job *job, const struct sunzi_tuning *tuning) {
    const struct sunzi_product *p = &job->product;
    const int slices = fp64_slices(&job->rules, job->tile_count, false);
    const double tasks = written_share(p, TILE) * job->tile_count * job->rules.parts * slices;
    const double flops = 2.0 * TILE * TILE * job->rules.depth * job->rules.parts * live_share(p, TILE) / slices;
    const double task = flops * tuning->rates.multiprocessors / (sunzi_timing.fp64_share * tuning->rates.fp64);
    const double computing =
        rounded_up(tasks / sunzi_multiprocessors(tuning)) * (task + sunzi_timing.fp64_task_seconds);
    return 2 * sunzi_timing.launch_seconds + MAX(computing, moving_seconds(job, tuning));
}

double sunzi_copy_seconds(double bytes, const struct sunzi_tuning *tuning) {
    return pass_seconds(&sunzi_timing.copy, tuning, bytes, 0, 0);
}
