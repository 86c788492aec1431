#include "emu/plan/describe.h"

#include "emu/plan/traits.h"
#include "ptx/math/squares.h"

enum {
    // These keep 32-bit indices safe: a length in doubles plus padding, and tiles times 128 portions of the scan.
    LONGEST_SIDE = 1 << 30,
    LONGEST_DEPTH = 1 << 29, // over all batch members
    MOST_TILES = 1 << 24,

    SCAN_PORTIONS = 1600, // enough to keep the largest card evenly busy
    MOST_CHUNKS = 64,
    PRICELESS = 1 << 20, // the cost of double-double, which is only the last resort

    LOCAL_COST = 90, // of a hard tile on the local path, in INT8 products of a tile; about the same on every card

    // On a smaller product, a check that is not needed costs little more than the soundings would.
    LEAST_SOUNDED_WORK = 1 << 18, // tiles times k

    // On a smaller one, the launch that is mostly idle would cost over 2%.
    LEAST_WORK_AS_REAL = 1 << 16,
    LEAST_TRIAGED_WORK = 1 << 19, // and so would the two of a triage

    // Layers take about 200 INT8 products at half the card's rate, and so beat FP64 only from this break-even count on.
    LEAST_BREAK_EVEN_FOR_LAYERS = 320,

    SMALL_PRODUCT_MODULI = 32,
    SPARE_APART_MODULI = 4, // beyond the usual count, that the workspace holds for four products apart

    // Native FP64 cuts a long k when so few tiles would leave the card idle, and its sums are then more accurate.
    FEW_TILES = 128,
    LONG_DEPTH_RATIO = 4,
};

// One chain of FP64 multiply-adds on data of both signs has an rms error of about 0.45 u |A||B|. These bound ours for
// the worst lines of a tile on the least lucky grid; on average it is a quarter less.
static const float USUAL_ERROR = 0.7F;
static const float USUAL_ERROR_OF_LONG_SUMS = 0.5F;

// A complex product takes the fewest moduli that give as many bits as the count gives a real one.
static int fixed_count(bool is_complex, int moduli) {
    int count = FEWEST_MODULI;
    while (count < most_moduli(is_complex) && RANGES[is_complex][count].product < RANGES[0][moduli].product) count++;
    return count;
}

int sunzi_usual_moduli(bool is_complex, int precision, int fixed_moduli) {
    if (fixed_moduli) return fixed_count(is_complex, fixed_moduli);
    const struct rules rules = {
        .depth = 4096, .parts = 1 + is_complex, .precision = precision, .usual_error = USUAL_ERROR};
    const struct scheme scheme = usual_scheme(&rules);
    const int32_t inexact[2] = {NONFINITE_NORM, NONFINITE_NORM};
    const float allowed = hopeful_allowance(&rules, &scheme, 0).rms;
    // A modulus gives each side under 4 bits, so fewer cannot do.
    int count = max_int(precision / 4, FEWEST_MODULI);
    for (; count < most_moduli(is_complex); count++) {
        const struct grid grid = make_grid(&rules, &scheme, count, inexact);
        if (rms_of_steps(grid.error[0], grid.error[1]) <= allowed) break;
    }
    return count;
}

bool sunzi_has_long_sums(const struct sunzi_product *p, int64_t tiles) {
    return tiles <= FEW_TILES && p->k >= LONG_DEPTH_RATIO * (p->m > p->n ? p->m : p->n);
}

static int deepest_level(const struct sunzi_tuning *tuning) {
    if (!sunzi_may_use_digits(tuning) || tuning->method == SUNZI_IN_FP64) return 0;
    int level = tuning->break_even >= LEAST_BREAK_EVEN_FOR_LAYERS ? DEEPEST_IN_LAYERS : DEEPEST_LEVEL;
    while (tuning->max_moduli && moduli_like(level) > tuning->max_moduli) level -= 2;
    return level >= usual_level(tuning->precision) ? level : 0;
}

// The time of the split and the reconstruction, over the multiply's. Each equals it at one of these sizes.
static double pass_share(const struct sunzi_product *p) {
    const double SPLIT_SIZE = 446;
    const double RECONSTRUCT_SIZE = 620;
    return SPLIT_SIZE / (double)p->m + SPLIT_SIZE / (double)p->n + RECONSTRUCT_SIZE / (double)p->k;
}

// Only a card that gives up leaves a product to FP64 for its shape alone.
static int pass_price(const struct sunzi_product *p, bool gives_up) {
    return min_int((int)(MULTIPLY_PRICE * pass_share(p)),
                   gives_up ? 8 * PRODUCT_PRICE : PRODUCT_PRICE - MULTIPLY_PRICE);
}

// The workspace has room for the most moduli that a product may take, whatever its data. The last few are small, and
// beat the hard tiles' path only in a large product.
static int most_real_moduli(const struct sunzi_product *p, const struct sunzi_tuning *tuning) {
    const int worthwhile = pass_share(p) <= 1 ? MOST_MODULI : SMALL_PRODUCT_MODULI;
    return tuning->max_moduli ? tuning->max_moduli : worthwhile;
}

// A complex product costs four real ones in FP64 or by digits, and two for each paired modulus.
static void price_hard_tiles(struct rules *t, const struct sunzi_product *p, const struct sunzi_tuning *tuning,
                             int64_t tiles) {
    const int break_even = tuning->break_even;
    const int64_t work = tiles * t->depth;
    const bool fast_fp64 = sunzi_has_fast_fp64(break_even);
    t->hard_by_digits = !fast_fp64 && t->deepest_level;
    t->sounds = t->refines && (p->cushions.data || work >= LEAST_SOUNDED_WORK);
    t->triages = t->hard_by_digits && t->refines && (tuning->acts_large || work >= LEAST_TRIAGED_WORK);
    t->may_be_real =
        t->parts == 2 && t->hard_by_digits && t->refines && (tuning->acts_large || work >= LEAST_WORK_AS_REAL);
    t->gives_up = fast_fp64 && t->sounds;
    const int paired_count = (t->hard_by_digits ? LOCAL_COST : min_int(break_even, PRICELESS / 4)) * t->parts;
    t->most = max_int(min_int(t->most, paired_count), FEWEST_MODULI);
    t->hard_cost = (paired_count + 1) * t->parts;
}

// Apart, a complex product has room for the moduli of ordinary data and a few more, or for all that would pay
// if those are many.
static void make_room_to_go_apart(struct rules *t) {
    const int usual = min_int(sunzi_usual_moduli(false, t->precision, 0) + SPARE_APART_MODULI, t->most);
    const int paying = (t->hard_cost - 1) / 4;
    const int moduli = paying >= SMALL_PRODUCT_MODULI && t->refines ? min_int(t->most_apart, paying) : usual;
    t->operand_planes = max_int(t->operand_planes, 2 * moduli);
    t->residue_planes = max_int(t->residue_planes, 4 * moduli);
}

// A thin product is the quick kernel's, and its tasks should make whole waves of that.
static int long_slots(const struct sunzi_product *p, const struct sunzi_tuning *tuning) {
    const int wave = QUICK_BLOCKS_TOGETHER * tuning->rates.multiprocessors;
    const bool is_thin = (p->m < p->n ? p->m : p->n) << p->is_complex <= SQUARE;
    return is_thin && wave && wave <= LOCAL_SLOTS ? LOCAL_SLOTS / wave * wave : LOCAL_SLOTS;
}

static struct rules rules_of(const struct sunzi_product *p, const struct sunzi_tuning *tuning, int64_t tiles) {
    const bool fixed = tuning->moduli && tuning->method != SUNZI_IN_FP64;
    struct rules t = {.depth = (int32_t)p->k,
                      .parts = 1 + p->is_complex,
                      .precision = tuning->precision,
                      .most = most_moduli(p->is_complex),
                      .most_apart = most_real_moduli(p, tuning),
                      .hard_cost = PRICELESS,
                      .deepest_level = deepest_level(tuning),
                      .multiprocessors = tuning->rates.multiprocessors,
                      .long_slots = long_slots(p, tuning),
                      .usual_error = sunzi_has_long_sums(p, tiles) ? USUAL_ERROR_OF_LONG_SUMS : USUAL_ERROR,
                      .fixed = fixed,
                      .norm_bound = tuning->norm_bound,
                      .one_chain = p->a.structure || p->b.structure,
                      .refines = !fixed && p->k >= SHORTEST_REFINED_DEPTH};
    // Beyond 53 bits, FP64 does not deliver what was asked for.
    const bool has_fallback = !fixed && tuning->precision <= 53;
    if (has_fallback) price_hard_tiles(&t, p, tuning, tiles);
    t.most = fixed ? fixed_count(p->is_complex, tuning->moduli) : min_int(t.most, t.most_apart);
    t.pass_price = pass_price(p, t.gives_up);
    t.operand_planes = t.residue_planes = t.most * t.parts;
    if (p->is_complex && has_fallback) make_room_to_go_apart(&t);
    return t;
}

static struct side side_of(struct sunzi_matrix matrix, int64_t count) {
    return (struct side){.matrix = matrix, .count = (int32_t)count, .belt_count = ceil_div((int)count, TILE)};
}

bool sunzi_describe(struct job *job, const struct sunzi_product *p, const struct sunzi_tuning *tuning) {
    if (p->m > LONGEST_SIDE || p->n > LONGEST_SIDE || p->k > LONGEST_DEPTH / p->batch) return false;
    *job = (struct job){.product = *p,
                        .method = SUNZI_BY_RESIDUES,
                        .side = {side_of(p->a, p->m), side_of(transposed_view(p->b), p->n)}};
    const int64_t tiles = (int64_t)job->side[0].belt_count * job->side[1].belt_count;
    if (tiles > MOST_TILES / p->batch) return false;
    job->tile_count = (int32_t)(tiles * p->batch);
    job->rules = rules_of(p, tuning, job->tile_count);
    job->twins = p->m == p->n && is_same_view(&job->side[0].matrix, &job->side[1].matrix, p->batch);

    const int64_t groups = p->batch * (job->side[0].belt_count + job->side[1].belt_count) * 2 * job->rules.parts;
    const int steps = ceil_div(job->rules.depth, STEP);
    const int chunks = max_int(min_int(min_int((int)(SCAN_PORTIONS / groups), steps / 2), MOST_CHUNKS), 1);
    job->chunk_steps = ceil_div(steps, chunks * (SLAB / STEP)) * (SLAB / STEP);
    job->chunks = ceil_div(steps, job->chunk_steps);
    return true;
}
