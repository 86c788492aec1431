#include "emu/plan/plan.h"

#include <sys/param.h>

#include "emu/plan/cost.h"
#include "emu/plan/describe.h"
#include "ptx/math/digits.h"
#include "ptx/math/residue.h"

enum {
    MOST_BELTS = 1 << 15, // a unit names its belts in 16 bits
    MOST_SLICE_STEPS = LONGEST_SUM / STEP,
    SPARE_LEAN_MODULI = 2,  // beyond the usual count
    MOST_EXTRA_SLICES = 15, // tried for filling the card
    OTHER_LAUNCHES = 8,     // of a product, beside those of its parcels
    MODEST_LAUNCHES = QUEUED_LAUNCHES / 2,
    SMALL_BYTES = 256 << 20, // a modest plan does not trade speed for memory below this
};

// A modest plan may take this much longer than the fastest, by the cost model. Data that is too hard for its lean pass
// may lose more.
static const double MODEST_SLOWDOWN = 1.012;
static const double HARD_DATA_SLOWDOWN = 1.08;

// Keeps the count of a parcel's portions, of 2 KiB or more, within 32 bits.
static const size_t MOST_BYTES = (size_t)1 << 40;

static int round_up(int x, int to) { return ceil_div(x, to) * to; }

// The smallest size that covers `all` in as few parts as `most` does.
static int evened(int all, int most, int multiple) { return round_up(ceil_div(all, ceil_div(all, most)), multiple); }

// The next size to try after `size`, about a quarter smaller, or 0 after the smallest.
static int shrunk(int all, int size, int multiple) {
    const int most = (int)((int64_t)size * 3 / 4) / multiple * multiple;
    return most ? evened(all, most, multiple) : 0;
}

static int all_steps_of(const struct job *job) { return round_up(ceil_div(job->rules.depth, STEP), WGMMA_STEPS); }

// Sets the slices: as few as the INT32 sums allow.
static struct cut residue_cut(const struct job *job, int planes, int members, int rows, int columns, int steps) {
    struct cut cut = {.members = members, .belts = {rows, columns}, .steps = steps, .residue_planes = planes};
    cut.planes = min_int(job->rules.operand_planes, planes); // no scheme has more components a side than products
    cut.all_steps = all_steps_of(job);
    cut.slice_steps = evened(steps, MOST_SLICE_STEPS, WGMMA_STEPS);
    cut.slots = ceil_div(steps, cut.slice_steps) + (steps < cut.all_steps);
    return cut;
}

// Magnitudes take two bytes each, and their sums need all of k at once.
static struct cut magnitude_cut(const struct job *job, int members, int rows, int columns) {
    const int steps = 2 * ceil_div(job->rules.depth, STEP);
    return (struct cut){.members = members,
                        .belts = {rows, columns},
                        .steps = steps,
                        .all_steps = steps,
                        .planes = job->rules.parts,
                        .slice_steps = steps};
}

// Among the cuts that fit in `room`, looks for the fastest or, with a `deadline`, for the smallest that meets it.
struct search {
    const struct job *job;
    const struct sunzi_tuning *tuning;
    int moduli; // to time a cut with
    int planes; // of residues, to make room for
    size_t room;
    double deadline;
    struct cut best;
    size_t bytes; // of the best, or 0 if there is none so far
    double seconds;
};

enum verdict { TOO_LARGE, TOO_SLOW, GOOD_ENOUGH };

static enum verdict consider(struct search *s, struct cut cut) {
    const size_t bytes = sunzi_parcel_bytes(s->job, &cut);
    if (bytes > s->room) return TOO_LARGE;
    const double seconds = sunzi_product_seconds(s->job, &cut, s->moduli, s->tuning);
    if (s->deadline > 0 && seconds > s->deadline) return TOO_SLOW;
    if (!s->bytes || (s->deadline > 0 ? bytes < s->bytes : seconds < s->seconds)) {
        s->best = cut;
        s->bytes = bytes;
        s->seconds = seconds;
    }
    return s->deadline > 0 ? GOOD_ENOUGH : TOO_SLOW;
}

// The first size of a side to try.
static int widest(const struct job *job, int side) { return evened(sunzi_padded_belts(job, side), MOST_BELTS, 2); }

// Smaller parcels are slower, but for the luck of the multiply's last wave. So a search goes on while they do not fit
// or are good enough, and for one try more.
static bool goes_on(enum verdict verdict, int *tries_too_slow) { return verdict != TOO_SLOW || ++*tries_too_slow < 2; }

static enum verdict best_of(enum verdict a, enum verdict b) { return a > b ? a : b; }

static enum verdict try_columns(struct search *s, int rows, int steps) {
    enum verdict best = TOO_LARGE;
    int tries = 0;
    for (int columns = widest(s->job, 1); columns; columns = shrunk(sunzi_padded_belts(s->job, 1), columns, 2)) {
        const enum verdict verdict = consider(s, residue_cut(s->job, s->planes, 1, rows, columns, steps));
        best = best_of(best, verdict);
        if (!goes_on(verdict, &tries)) break;
    }
    return best;
}

// Narrower rows leave room for wider columns, so a slow height says nothing of the next. Returns whether any cut of
// this depth is the best so far, or none has fitted yet.
static bool try_rows(struct search *s, int steps) {
    for (int rows = widest(s->job, 0); rows; rows = shrunk(sunzi_padded_belts(s->job, 0), rows, 2))
        if (try_columns(s, rows, steps) == TOO_SLOW && s->deadline > 0) break;
    return !s->bytes || s->best.steps <= 2 * steps + WGMMA_STEPS;
}

static void search_cuts(struct search *s) {
    const struct job *job = s->job;
    const int batch = (int)job->product.batch;
    const int all_steps = all_steps_of(job);
    const bool member_is_a_parcel = max_int(sunzi_padded_belts(job, 0), sunzi_padded_belts(job, 1)) <= MOST_BELTS;
    int tries = 0;
    for (int members = batch; members && member_is_a_parcel; members = shrunk(batch, members, 1)) {
        const enum verdict verdict =
            consider(s, residue_cut(job, s->planes, members, widest(job, 0), widest(job, 1), all_steps));
        if (verdict == TOO_SLOW && (s->deadline == 0 || !goes_on(verdict, &tries))) return;
    }
    for (int steps = all_steps; try_rows(s, steps) && steps > WGMMA_STEPS;)
        steps = evened(all_steps, round_up(steps / 2, WGMMA_STEPS), WGMMA_STEPS);
}

// With few units, more slices of k fill the card.
static void search_slices(struct search *s) {
    const struct cut start = s->best;
    const int fewest = ceil_div(start.steps, start.slice_steps);
    s->deadline = 0;
    for (int wanted = fewest + 1; wanted <= min_int(fewest + MOST_EXTRA_SLICES, start.steps / WGMMA_STEPS); wanted++) {
        struct cut cut = start;
        cut.slice_steps = round_up(ceil_div(cut.steps, wanted), WGMMA_STEPS);
        cut.slots += ceil_div(cut.steps, cut.slice_steps) - fewest;
        consider(s, cut);
    }
}

// The magnitudes take what the residues leave them no reason to save: the largest parcel that fits, cut evenly.
static struct cut cut_magnitudes(const struct job *job, size_t room) {
    const int batch = (int)job->product.batch;
    const bool member_is_a_parcel = max_int(sunzi_padded_belts(job, 0), sunzi_padded_belts(job, 1)) <= MOST_BELTS;
    struct cut cut = magnitude_cut(job, member_is_a_parcel ? batch : 1, widest(job, 0), widest(job, 1));
    while (sunzi_parcel_bytes(job, &cut) > room && cut.belts[0] && cut.belts[1]) {
        const int side = cut.belts[1] >= cut.belts[0];
        if (cut.members > 1)
            cut.members = shrunk(batch, cut.members, 1);
        else
            cut.belts[side] = shrunk(sunzi_padded_belts(job, side), cut.belts[side], 2);
    }
    return cut;
}

static size_t least_parcel_bytes(const struct job *job) {
    // The FP64 kernel reads the control block, so it must have a workspace.
    if (job->method != SUNZI_BY_RESIDUES)
        return MAX(sunzi_partial_bytes(job), job->method == SUNZI_IN_FP64 ? ALIGNMENT : 0);
    const struct cut residues = residue_cut(job, job->rules.residue_planes, 1, 2, 2, WGMMA_STEPS);
    const struct cut magnitudes = magnitude_cut(job, 1, 2, 2);
    const size_t parcel =
        MAX(sunzi_parcel_bytes(job, &residues), job->rules.fixed ? 0 : sunzi_parcel_bytes(job, &magnitudes));
    return MAX(parcel, sunzi_partial_bytes(job));
}

size_t sunzi_least_bytes(const struct job *job, bool verify) {
    return sunzi_table_bytes(job, verify) + least_parcel_bytes(job);
}

// The quick kernel knows only one level. Under the bound for each entry, a triangle's diagonal would fail its check.
static bool suits_the_quick_kernel(const struct job *job) {
    const bool has_triangle = is_triangular(&job->product.a) || is_triangular(&job->product.b);
    return usual_level(job->rules.precision) == QUICK_LEVEL && (job->rules.norm_bound || !has_triangle);
}

// Tries each choice of sides to split ahead. A modest plan spends memory only on a clear gain.
static struct plan plan_by_digits(const struct job *job, const struct sunzi_tuning *tuning, size_t least, size_t budget,
                                  enum aim aim) {
    const double CLEAR_GAIN = 0.9;
    static const struct ahead CHOICES[] = {{{false, false}, false}, {{true, false}, false}, {{false, true}, false},
                                           {{true, true}, false},   {{false, true}, true},  {{true, false}, true}};
    struct plan best = {0};
    for (size_t choice = 0; choice < sizeof CHOICES / sizeof *CHOICES; choice++) {
        struct plan plan = {.ahead = CHOICES[choice]};
        if (job->twins) plan.ahead.side[0] = plan.ahead.side[1] = choice > 0;
        if (plan.ahead.is_quick && !suits_the_quick_kernel(job)) continue;
        plan.bytes = least + sunzi_ahead_bytes(job, plan.ahead);
        plan.seconds = sunzi_local_seconds(job, plan.ahead, tuning);
        const double needed = aim == AIM_MODEST && plan.bytes > SMALL_BYTES ? CLEAR_GAIN : 1;
        const bool is_wanted = tuning->acts_large && plan.ahead.is_quick && !best.ahead.is_quick;
        if (!choice || (plan.bytes <= budget && (is_wanted || plan.seconds < needed * best.seconds))) best = plan;
    }
    return best;
}

static int likely_moduli(const struct job *job) {
    const struct rules *t = &job->rules;
    return t->fixed ? t->most : min_int(sunzi_usual_moduli(job->product.is_complex, t->precision, 0), t->most);
}

double sunzi_one_parcel_seconds(const struct job *job, const struct sunzi_tuning *tuning) {
    const struct cut cut = residue_cut(job, job->rules.residue_planes, (int)job->product.batch, widest(job, 0),
                                       widest(job, 1), all_steps_of(job));
    return sunzi_product_seconds(job, &cut, likely_moduli(job), tuning);
}

// What the kernels take for granted of a parcel.
static bool is_sound(const struct job *job, const struct cut *cut, size_t room) {
    bool sound = cut->members >= 1 && cut->members <= job->product.batch;
    for (int side = 0; side < 2; side++)
        sound &= cut->belts[side] >= 2 && cut->belts[side] % 2 == 0 && cut->belts[side] <= MOST_BELTS;
    sound &= cut->steps >= WGMMA_STEPS && cut->steps % WGMMA_STEPS == 0;
    sound &= cut->slice_steps >= WGMMA_STEPS && cut->slice_steps % WGMMA_STEPS == 0;
    sound &= cut->steps <= cut->all_steps && cut->all_steps * STEP >= job->rules.depth;
    if (!sound || sunzi_parcel_bytes(job, cut) > room) return false;
    if (!cut->slots) return cut->steps == cut->all_steps; // of magnitudes
    return cut->slice_steps <= MOST_SLICE_STEPS &&
           cut->slots == ceil_div(cut->steps, cut->slice_steps) + (cut->steps < cut->all_steps);
}

// Room for the most moduli makes small parcels, which split their sides again and again. So a lean pass may go first,
// with room for about the usual count. The GPU runs the one that suits the data, and the other's kernels return at
// once.
static void add_lean_pass(struct plan *plan, const struct job *job, const struct sunzi_tuning *tuning) {
    struct search s = {.job = job, .tuning = tuning, .moduli = likely_moduli(job), .room = plan->bytes};
    s.planes = (s.moduli + SPARE_LEAN_MODULI) * job->rules.parts;
    if (s.planes >= job->rules.residue_planes || sunzi_parcel_count(job, &plan->residues) == 1) return;
    search_cuts(&s);
    if (!s.bytes) return;
    search_slices(&s);
    const double seconds = s.seconds + sunzi_idle_seconds(job, &plan->residues);
    if (seconds >= plan->seconds) return;
    plan->lean = s.best;
    plan->seconds = seconds;
}

// The split, the multiply, adding slices, and reconstructing once all of k is in.
static int64_t launches_of_pass(const struct job *job, const struct cut *cut) {
    if (!cut->members) return 0;
    const int64_t parcels = (int64_t)sunzi_parcel_count(job, cut);
    return parcels * (2 + (cut->slots > 1)) + parcels / ceil_div(cut->all_steps, cut->steps);
}

// From a search that has found its cut. The plan's bytes leave the tables out.
static struct plan plan_passes(struct search *s) {
    search_slices(s);
    struct plan plan = {.residues = s->best, .bytes = MAX(s->bytes, least_parcel_bytes(s->job)), .seconds = s->seconds};
    add_lean_pass(&plan, s->job, s->tuning);
    plan.launches = launches_of_pass(s->job, &plan.residues) + launches_of_pass(s->job, &plan.lean);
    return plan;
}

// The smallest cut that is nearly as fast as the search's. A lean pass may then keep that speed in less memory still.
static struct plan plan_modestly(struct search s) {
    const double fastest = s.seconds;
    if (s.bytes > SMALL_BYTES) {
        s.deadline = fastest * MODEST_SLOWDOWN;
        search_cuts(&s);
    }
    const size_t with_slices = MAX(s.bytes + s.bytes / 8, SMALL_BYTES);
    s.room = s.room < with_slices ? s.room : with_slices;
    struct plan plan = plan_passes(&s);
    while (plan.bytes > 2 * (size_t)SMALL_BYTES && least_parcel_bytes(s.job) < plan.bytes / 2) {
        s.room = plan.bytes / 3 * 2;
        s.bytes = 0;
        search_cuts(&s);
        if (!s.bytes) break;
        const struct plan smaller = plan_passes(&s);
        if (smaller.seconds > fastest * MODEST_SLOWDOWN || s.seconds > fastest * HARD_DATA_SLOWDOWN) break;
        if (smaller.launches > MODEST_LAUNCHES) break;
        plan = smaller;
    }
    return plan;
}

// A guess hides the first check behind the split. A long split would gain little, and a wrong guess loses more than a
// right one gains. Ordinary real data often takes a modulus more if its lines are short, or if its sums are long.
static int guessed_moduli(const struct job *job, const struct plan *plan) {
    enum { MOST_DOUBLES = 1 << 23, LEAST_REAL_DEPTH = 1024 };
    const struct sunzi_product *p = &job->product;
    const struct rules *t = &job->rules;
    const double doubles = (double)(p->m + p->n) * (double)p->k * (double)p->batch * t->parts;
    if (t->fixed || doubles > MOST_DOUBLES || sunzi_parcel_count(job, &plan->residues) > 1) return 0;
    const bool is_likely =
        p->is_complex ? p->k >= SLAB : p->k >= LEAST_REAL_DEPTH && !sunzi_has_long_sums(p, job->tile_count);
    const int moduli = likely_moduli(job);
    return (is_likely || t->norm_bound) && RANGES[p->is_complex][moduli].root <= NARROW_LIMIT ? moduli : 0;
}

bool sunzi_plan(struct plan *plan, const struct job *job, const struct sunzi_tuning *tuning, size_t budget,
                enum aim aim) {
    const size_t tables = sunzi_table_bytes(job, tuning->verify);
    const size_t least = least_parcel_bytes(job);
    if (budget < tables + least) return false;
    if (job->method == SUNZI_IN_FP64)
        *plan = (struct plan){.bytes = tables + least, .seconds = sunzi_fp64_seconds(job, tuning)};
    if (job->method == SUNZI_BY_DIGITS) *plan = plan_by_digits(job, tuning, tables + least, budget, aim);
    if (job->method != SUNZI_BY_RESIDUES) {
        plan->launches = OTHER_LAUNCHES;
        return true;
    }
    struct search s = {.job = job,
                       .tuning = tuning,
                       .moduli = likely_moduli(job),
                       .planes = job->rules.residue_planes,
                       .room = budget - tables < MOST_BYTES ? budget - tables : MOST_BYTES};
    search_cuts(&s);
    if (!s.bytes) return false;
    *plan = aim == AIM_MODEST ? plan_modestly(s) : plan_passes(&s);
    plan->guessed_moduli = guessed_moduli(job, plan);
    const size_t room = plan->bytes;
    plan->bytes += tables;
    plan->launches += OTHER_LAUNCHES;
    if (!job->rules.fixed) {
        plan->magnitudes = cut_magnitudes(job, room);
        if (!is_sound(job, &plan->magnitudes, room)) return false;
        plan->launches += 2 * (int64_t)sunzi_parcel_count(job, &plan->magnitudes);
    }
    return plan->bytes <= budget && is_sound(job, &plan->residues, room) &&
           (!plan->lean.members || is_sound(job, &plan->lean, room));
}
