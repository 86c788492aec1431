// What is remembered must be what planning afresh gives. Each request is planned right after others that differ from it
// in one thing, so that a key which leaves that thing out finds the wrong entry.
#include "emu/plan/memo.h"
#include "emu/plan/prepare.h"
#include "emu/plan/route.h"
#include "emu/routines/views.h"
#include "tests/engine/problem.h"
#include "tests/engine/systems.h"
#include "tests/engine/testing.h"

enum { MIB = 1 << 20 };

// The linker sends the planner's calls here.
static bool forgets;
static int recalled;

bool __real_sunzi_recall(const struct key *key, void *value, size_t bytes);

bool __wrap_sunzi_recall(const struct key *key, void *value, size_t bytes) {
    const bool found = !forgets && __real_sunzi_recall(key, value, bytes);
    recalled += found;
    return found;
}

struct question {
    struct sunzi_request request;
    struct sunzi_tuning tuning;
    size_t budget;
    enum aim aim;
};

static struct question usual_question(struct sunzi_request request) {
    return (struct question){request, tuning_by(SUNZI_BEST_METHOD), (size_t)512 * MIB, AIM_FASTEST};
}

// Planning afresh leaves an entry only where the key has none yet.
static void expect_fresh_answers(const struct question *q, const char *name, int change) {
    forgets = true;
    const struct sunzi_forecast fresh = sunzi_prepare(&q->request, &q->tuning, q->budget, q->aim);
    forgets = false;
    recalled = 0;
    const struct sunzi_forecast known = sunzi_prepare(&q->request, &q->tuning, q->budget, q->aim);
    assert_int_equal(fresh.status, SUNZI_OK);
    if (known.status != fresh.status || known.seconds != fresh.seconds || known.bytes != fresh.bytes ||
        known.least_bytes != fresh.least_bytes || known.scratch_bytes != fresh.scratch_bytes)
        fail_msg("%s, change %d: %g s in %zu bytes, not %g s in %zu", name, change, known.seconds, known.bytes,
                 fresh.seconds, fresh.bytes);
    assert_int_equal(recalled, 1);
}

static void expect_a_fresh_plan(const struct question *q, int change) {
    struct job jobs[2];
    struct plan plans[2];
    for (int i = 0; i < 2; i++) {
        forgets = !i;
        recalled = 0;
        assert_int_equal(sunzi_plan_product(&jobs[i], &plans[i], q->request.products, &q->tuning, q->budget, q->aim),
                         SUNZI_OK);
        assert_int_equal(recalled, i);
    }
    if (jobs[0].method != jobs[1].method || plans[0].seconds != plans[1].seconds || plans[0].bytes != plans[1].bytes ||
        plans[0].least_bytes != plans[1].least_bytes)
        fail_msg("change %d finds another product's plan", change);
}

// Each of these is false past its last change.
static bool change_setting(struct question *q, int change) {
    struct sunzi_tuning *t = &q->tuning;
    switch (change) {
    case 0: break;
    case 1: t->precision = 40; break;
    case 2: t->moduli = 12; break;
    case 3: t->break_even = 20; break;
    case 4: t->max_moduli = 16; break;
    case 5: t->norm_bound = true; break;
    case 6: t->method = SUNZI_IN_FP64; break;
    case 7: t->rates.sm = SUNZI_OLDEST_SM; break;
    case 8: t->rates.multiprocessors = 24; break;
    case 9: t->rates.fp64 /= 2; break;
    case 10: t->rates.int8 /= 2; break;
    case 11: t->rates.bandwidth /= 2; break;
    case 12: t->workspace /= 64; break;
    case 13: t->auto_workspace = true; break;
    case 14: t->native_seconds = 1; break;
    case 15: t->sm_target = 3; break;
    case 16: t->mma_only = true; break;
    case 17: t->verify = true; break;
    case 18: q->budget = (size_t)8 * MIB; break;
    case 19: q->aim = AIM_MODEST; break;
    default: return false;
    }
    return true;
}

static bool change_product(struct sunzi_product *p, int change) {
    switch (change) {
    case 0: p->m++; break;
    case 1: p->n++; break;
    case 2: p->k++; break;
    case 3: p->batch++; break;
    case 4: p->is_complex = true; break;
    case 5: p->a = transposed_view(p->a); break;
    case 6: p->b = transposed_view(p->b); break;
    case 7: p->c = transposed_view(p->c); break;
    case 8: p->d = transposed_view(p->d); break;
    case 9: p->b = transposed_view(p->a); break;
    case 10: p->beta.value[0] = 1; break;
    case 11: p->beta.device = p; break;
    case 12: p->alpha.value[0] = 0; break;
    case 13: p->bias = p->c; break;
    case 14: p->triangle = SUNZI_LOWER; break;
    case 15: p->a.indirect = true; break;
    case 16: p->a.column_stride++; break;
    case 17: p->a = lower((struct sunzi_view){.at = p->a}).at; break;
    case 18: p->b = upper((struct sunzi_view){.at = p->b}).at; break;
    default: return false;
    }
    return true;
}

static struct sunzi_product square_product(int64_t order) {
    const struct sunzi_matrix a = {(void *)16, 1, .column_stride = order};
    const struct sunzi_matrix b = {(void *)32, 1, .column_stride = order};
    const struct sunzi_matrix c = {(void *)48, 1, .column_stride = order};
    return (struct sunzi_product){order, order, order, 1, a, b, c, c, .alpha = {.value = {1}}};
}

static void a_products_key_has_all_that_its_plan_depends_on(void **state) {
    (void)state;
    for (int order = 300; order < 5000; order *= 4) {
        struct sunzi_product product = square_product(order);
        struct question q = usual_question(sunzi_one_product(&product));
        for (int change = 0; change_setting(&q, change); change++) {
            expect_a_fresh_plan(&q, change);
            expect_fresh_answers(&q, "setting", change);
            q = usual_question(q.request);
        }
        for (int change = 0; change_product(&product, change); change++) {
            expect_a_fresh_plan(&q, change);
            expect_fresh_answers(&q, "product", change);
            product = square_product(order);
        }
    }
}

static bool change_shape(struct shape *s, int change) {
    switch (change) {
    case 0: s->m++; break;
    case 1: s->k += s->k > 0 && s->operation != SUNZI_FORM_Q; break;
    case 2: s->k -= s->operation == SUNZI_FORM_Q; break;
    case 3: s->n = s->operation == SUNZI_LU || s->operation == SUNZI_QR ? s->m / 2 : 0; break;
    case 4: s->batch = 2; break;
    case 5: s->is_complex = true; break;
    case 6: s->upper = true; break;
    case 7: s->unit = true; break;
    case 8: s->transposes = true; break;
    case 9: s->conjugates = true; break;
    case 10: s->on_the_right = true; break;
    case 11: s->pivoting = NO_PIVOTS; break;
    default: return false;
    }
    return true;
}

static void a_systems_key_has_all_that_its_forecast_depends_on(void **state) {
    (void)state;
    FOR_EACH_OPERATION(operation) {
        const struct shape usual = shape_for(operation, (struct shape){.m = 260, .k = 700});
        struct shape shape = usual;
        struct question q = usual_question(outline_system(usual).request);
        for (int change = 0; change_setting(&q, change); change++) {
            expect_fresh_answers(&q, shape_text(&usual), change);
            q = usual_question(q.request);
        }
        q.request.system.info_count = 0;
        expect_fresh_answers(&q, "no info", 0);
        for (int change = 0; change_shape(&shape, change); change++) {
            q.request = outline_system(shape).request;
            expect_fresh_answers(&q, shape_text(&shape), change);
            shape = usual;
        }
    }
}

// With a leading dimension of 1, neither a row nor its transpose lies along rows.
static void a_single_rows_key_has_its_stride(void **state) {
    enum { ORDER = 3000 };
    (void)state;
    for (int i = 0; i < 2 * (SUNZI_IN_FP64 + 1); i++) {
        const int leading = 1 + i % 2;
        struct sunzi_product p = square_product(ORDER);
        p.m = 1;
        p.a.column_stride = leading;
        p.c = p.d = p.a;
        p.b = lower((struct sunzi_view){.at = p.b}).at;
        struct question q = usual_question((struct sunzi_request){SUNZI_SOLVE, &p, .count = 1});
        q.tuning.method = i / 2;
        expect_fresh_answers(&q, "a solve on the right", leading);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_products_key_has_all_that_its_plan_depends_on),
        cmocka_unit_test(a_systems_key_has_all_that_its_forecast_depends_on),
        cmocka_unit_test(a_single_rows_key_has_its_stride),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
