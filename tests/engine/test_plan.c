// Planning, and the maps between threads and memory.
#include "emu/plan/cost.h"
#include "emu/plan/describe.h"
#include "emu/plan/plan.h"
#include "emu/plan/route.h"
#include "ptx/math/residue.h"
#include "tests/engine/problem.h"
#include "tests/engine/testing.h"

static void expect_each_once(const uint8_t *counts, size_t size) {
    for (size_t i = 0; i < size; i++) assert_int_equal(counts[i], 1);
}

static void the_index_maps_are_one_to_one(void **state) {
    (void)state;
    for (int parts = 1; parts <= 2; parts++) {
        uint8_t doubles[2 * STEP] = {0};
        for (int i = 0; i < 4 * parts * GROUP; i++) doubles[group_offset(parts, i / GROUP, i % GROUP)]++;
        expect_each_once(doubles, (size_t)parts * STEP);
    }
    uint8_t pieces[BLOCK_BYTES / 16] = {0};
    for (int i = 0; i < BLOCK_BYTES / 16; i++) pieces[block_offset(i / 4, i % 4) / 16]++;
    expect_each_once(pieces, sizeof pieces);

    // The multiply stores a lane's accumulators where reconstruction looks for those entries.
    uint8_t words[TILE_BYTES / 4] = {0};
    for (int row = 0; row < TILE; row += 16)
        for (int column = 0; column < TILE; column += 8)
            for (int lane = 0; lane < 32; lane++) {
                const int word = word_of_lane(row, column, lane) + column / 8 % 4;
                assert_int_equal(word_row(word), row + lane / 4);
                assert_int_equal(word_column(word), column + lane % 4 * 2);
                words[word]++;
            }
    expect_each_once(words, sizeof words);
}

// Each parcel lies in the workspace, and has its planes in place; together they cover the product once.
static void check_pass(struct job job, const struct plan *plan, const struct cut *cut, bool verify) {
    const uintptr_t base = 4096;
    const uintptr_t end = base + plan->bytes;
    sunzi_place(&job, cut, verify, base);
    assert_true((uintptr_t)job.partials + sunzi_partial_bytes(&job) <= end);
    const struct parcel *p = &job.parcel;
    struct parcel held[2] = {0};
    double covered = 0;
    while (sunzi_next_parcel(&job, cut)) {
        const size_t planes = (size_t)p->members * cut->planes;
        const size_t tiles = (size_t)p->belts[0] * p->belts[1];
        const bool shared = job.side[0].planes == job.side[1].planes;
        for (int s = 0; s < 2; s++) {
            if (p->stale[s] || (s && shared)) held[s] = *p;
            assert_true(held[s].members && held[s].first_member == p->first_member);
            assert_true(held[s].first_step == p->first_step && held[s].first_belt[s] == p->first_belt[s]);
            assert_true(p->belts[s] > 0 && p->belts[s] % 2 == 0 && p->first_belt[s] < job.side[s].belt_count);
            assert_true(job.side[s].planes + planes * p->belts[s] * p->steps * BLOCK_BYTES <=
                        (s || shared ? job.residues : job.side[1].planes));
        }
        assert_true(!shared || (job.twins && p->first_belt[0] == p->first_belt[1] && p->belts[0] == p->belts[1]));
        assert_true((uintptr_t)job.residues + tiles * p->members * cut->residue_planes * p->slots * TILE_BYTES <= end);
        assert_true(p->steps % 2 == 0 && p->slice_steps % 2 == 0 && p->slices * p->slice_steps >= p->steps);
        if (cut->slots) assert_true(p->slice_steps * STEP <= LONGEST_SUM && p->first_slot + p->slices <= p->slots);
        if (!cut->slots) assert_int_equal(p->steps, cut->all_steps);
        covered += (double)p->members * (double)tiles * p->steps;
    }
    const double tiles = 4.0 * ceil_div(job.side[0].belt_count, 2) * ceil_div(job.side[1].belt_count, 2);
    assert_true(covered == (double)job.product.batch * tiles * cut->all_steps);
}

static int64_t any_size(uint64_t *random, int bits) {
    return 1 + random_below(random, 1 << random_below(random, bits + 1));
}

static void parcels_fit_and_cover_the_product(void **state) {
    (void)state;
    uint64_t random = 1;
    int planned = 0;
    int lean = 0;
    for (int round = 0; round < 3000; round++) {
        struct sunzi_product p = {.batch = round % 5 ? 1 : any_size(&random, 7), .is_complex = round % 2};
        p.m = any_size(&random, 14);
        p.n = round % 3 ? any_size(&random, 14) : p.m;
        p.k = any_size(&random, 19);
        struct sunzi_tuning tuning = default_tuning();
        tuning.moduli = round % 7 ? 0 : 2 + random_below(&random, 31);
        const size_t budget = (size_t)any_size(&random, 14) << 22;
        tuning.mma_only = round % 4 / 2;
        tuning.verify = round % 2;
        struct job job;
        struct plan plan;
        assert_true(sunzi_describe(&job, &p, &tuning));
        assert_int_equal(job.twins, p.m == p.n);
        const bool fits = sunzi_plan(&plan, &job, &tuning, budget, round % 11 < 5 ? AIM_MODEST : AIM_FASTEST);
        assert_int_equal(fits, budget >= sunzi_least_bytes(&job, tuning.verify));
        if (!fits) continue;
        planned++;
        assert_true(plan.bytes <= budget);
        check_pass(job, &plan, &plan.residues, tuning.verify);
        assert_int_equal(plan.residues.planes, job.rules.operand_planes);
        assert_int_equal(plan.residues.residue_planes, job.rules.residue_planes);
        lean += plan.lean.members > 0;
        if (plan.lean.members) check_pass(job, &plan, &plan.lean, tuning.verify);
        if (!tuning.moduli) check_pass(job, &plan, &plan.magnitudes, tuning.verify);
    }
    assert_true(planned > 2200 && lean > 100);
}

static void a_short_workspace_gives_ordinary_data_fewer_parcels(void **state) {
    (void)state;
    for (int i = 0; i < 4; i++) {
        const struct sunzi_product p = {8192, 8192, 8192, 1, .b = {.data = &p}, .is_complex = i % 2};
        const struct sunzi_tuning tuning = default_tuning();
        const int usual = sunzi_usual_moduli(p.is_complex, tuning.precision, 0);
        struct job job;
        struct plan plan;
        assert_true(sunzi_describe(&job, &p, &tuning));
        assert_true(sunzi_plan(&plan, &job, &tuning, (size_t)1 << (29 + i / 2), AIM_MODEST));
        assert_true(plan.lean.members && plan.lean.residue_planes > usual * job.rules.parts);
        assert_true(2 * sunzi_parcel_count(&job, &plan.lean) < sunzi_parcel_count(&job, &plan.residues));
        assert_true(plan.seconds < sunzi_product_seconds(&job, &plan.residues, usual, &tuning));
    }
}

static void a_small_workspace_still_takes_a_large_product(void **state) {
    (void)state;
    struct sunzi_product p = {16384, 16384, 16384, 1, .b = {.data = &p}, .is_complex = true};
    struct sunzi_tuning tuning = default_tuning();
    tuning.workspace = 77 << 20; // of which direct calls have 64 MiB
    const struct sunzi_request request = sunzi_one_product(&p);
    assert_int_equal(sunzi_predict(&request, &tuning).status, SUNZI_OK);
    assert_in_range(sunzi_predict(&request, &tuning).bytes, 1, tuning.workspace);
    tuning.workspace = 1 << 20;
    assert_int_equal(sunzi_predict(&request, &tuning).status, SUNZI_NO_MEMORY);
}

// The two methods give other bits, so nothing that may vary from run to run may choose between them.
static void the_method_depends_on_no_resource(void **state) {
    (void)state;
    uint64_t random = 2;
    int by_digits = 0;
    for (int round = 0; round < 2000; round++) {
        struct sunzi_product p = {.batch = round % 5 ? 1 : any_size(&random, 7), .is_complex = round % 2};
        p.m = 16 * any_size(&random, 9);
        p.n = 16 * any_size(&random, 9);
        p.k = 16 * any_size(&random, 11);
        struct sunzi_tuning tuning = round % 3 ? default_tuning() : fast_fp64_tuning();
        tuning.method = SUNZI_BEST_METHOD;
        struct job usual;
        assert_true(sunzi_route(&usual, &p, &tuning));
        tuning.workspace = (size_t)any_size(&random, 14) << 20;
        tuning.auto_workspace = random_below(&random, 2);
        tuning.native_seconds = random_below(&random, 2) * 1e-6;
        tuning.sm_target = random_below(&random, 132);
        tuning.mma_only = random_below(&random, 2);
        tuning.verify = random_below(&random, 2);
        struct job other;
        assert_true(sunzi_route(&other, &p, &tuning));
        assert_int_equal(other.method, usual.method);
        assert_int_equal(other.chunk_steps, usual.chunk_steps);
        assert_memory_equal(&other.rules, &usual.rules, offsetof(struct rules, gives_up) + sizeof(bool));
        by_digits += usual.method == SUNZI_BY_DIGITS;
    }
    assert_in_range(by_digits, 50, 1950);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_index_maps_are_one_to_one),
        cmocka_unit_test(parcels_fit_and_cover_the_product),
        cmocka_unit_test(a_short_workspace_gives_ordinary_data_fewer_parcels),
        cmocka_unit_test(the_method_depends_on_no_resource),
        cmocka_unit_test(a_small_workspace_still_takes_a_large_product),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
