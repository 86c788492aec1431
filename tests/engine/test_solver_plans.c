// The LAPACK routines at sizes far past the C model's reach: their plans, their addresses and their memory.
#include <sys/param.h>

#include "emu/plan/launches.h"
#include "emu/routines/operations.h"
#include "emu/routines/views.h"
#include "tests/engine/scenario.h"
#include "tests/engine/systems.h"

static void order_16384_has_a_plan_on_an_8_gb_card(void **state) {
    enum { ORDER = 16384, MULTIPROCESSORS = 24, ADA_SM = 89 };
    (void)state;
    FOR_EACH_OPERATION(operation) {
        for (int i = 0; i < 4; i++) {
            const struct shape shape =
                shape_for(operation, (struct shape){.m = ORDER, .k = ORDER, .is_complex = i % 2});
            const struct sunzi_tuning card = {
                .precision = 53,
                .break_even = 400,
                .rates = {i / 2 ? ADA_SM : SUNZI_OLDEST_SM, MULTIPROCESSORS, 2.4e11, 1e14, 2.7e11},
                .workspace = 2 * GIB,
                .auto_workspace = true};
            const struct system x = outline_system(shape);
            const struct sunzi_forecast forecast = sunzi_predict(&x.request, &card);
            if (forecast.status != SUNZI_OK || forecast.bytes > card.workspace || !(forecast.seconds > 0))
                fail_msg("%s on sm_%d: status %d, %zu bytes", shape_text(&shape), card.rates.sm, forecast.status,
                         forecast.bytes);
        }
    }
}

// Adds up a routine's terms, and checks that each product and panel lies in the system or among the temporaries.
struct audit {
    struct walk walk;
    uintptr_t system_bytes;
    double terms;
};

static void expect_inside(const struct audit *audit, struct sunzi_view x) {
    const int64_t bytes = (int64_t)sizeof(double) << x.is_complex;
    const uintptr_t first = (uintptr_t)x.at.data + x.at.offset * bytes;
    const uintptr_t last = first + ((x.rows - 1) * x.at.row_stride + (x.columns - 1) * x.at.column_stride) * bytes;
    const bool is_temporary = first >= audit->walk.scratch;
    assert_true(first <= last &&
                last < (is_temporary ? audit->walk.scratch + audit->walk.stacked : audit->system_bytes));
}

static void audit_product(struct walk *walk, const struct sunzi_product *p) {
    struct audit *audit = (struct audit *)walk;
    const struct operands x = operands_of(p);
    expect_inside(audit, x.a);
    expect_inside(audit, x.b);
    expect_inside(audit, x.c);
    expect_inside(audit, x.d);
    const double unwritten = p->triangle ? pow((double)MIN(p->m, p->n), 2) / 2 : 0;
    audit->terms +=
        ((double)p->m * (double)p->n - unwritten) * (double)p->k / (p->a.structure || p->b.structure ? 2 : 1);
}

static void audit_action(struct walk *walk, const struct action *action) {
    struct audit *audit = (struct audit *)walk;
    const struct action_launch launch = sunzi_launch_of(action, &walk->tuning);
    assert_true(launch.portions > 0 && launch.seconds > 0);
    audit->terms += (double)launch.terms;
    if (action->kind != ACTION_lu_panel && action->kind != ACTION_qr_panel) return;
    const struct panel *p =
        action->kind == ACTION_lu_panel ? &action->arguments.lu_panel.panel : &action->arguments.qr_panel.panel;
    expect_inside(audit, p->columns);
    assert_true((int64_t)p->shares * p->share_rows >= p->columns.rows && letters_for(p->shares) <= p->letters_a_column);
}

// Blocking adds some terms to the textbook's.
static void expect_terms(struct shape shape, double textbook, double most_over) {
    const struct system x = outline_system(shape);
    struct audit audit = {{audit_product, audit_action, tuning, .scratch = (uintptr_t)1 << 60},
                          .system_bytes = x.doubles * sizeof(double)};
    sunzi_walk(&audit.walk, &x.request);
    if (audit.terms < 0.99 * textbook || audit.terms > most_over * textbook)
        fail_msg("%s has %g times the textbook's terms", shape_text(&shape), audit.terms / textbook);
    const struct sunzi_forecast forecast = sunzi_predict(&x.request, &tuning);
    if (forecast.status != SUNZI_OK || forecast.seconds < 2 * textbook / tuning.rates.int8)
        fail_msg("%s: status %d, %g s", shape_text(&shape), forecast.status, forecast.seconds);
}

static void orders_near_50000_overflow_nothing(void **state) {
    static const double cubes[SUNZI_OPERATIONS] = {[SUNZI_CHOLESKY] = 1. / 6,
                                                   [SUNZI_CHOLESKY_SOLVE] = 1,
                                                   [SUNZI_CHOLESKY_INVERT] = 1. / 3,
                                                   [SUNZI_TRIANGLE_INVERT] = 1. / 6,
                                                   [SUNZI_LU] = 1. / 3,
                                                   [SUNZI_LU_SOLVE] = 1,
                                                   [SUNZI_LU_INVERT] = 1,
                                                   [SUNZI_QR] = 2. / 3,
                                                   [SUNZI_FORM_Q] = 2. / 3,
                                                   [SUNZI_APPLY_Q] = 1};
    enum { ORDER = 50001 };
    (void)state;
    FOR_EACH_OPERATION(operation) {
        expect_terms(shape_for(operation, (struct shape){.m = ORDER, .k = ORDER}), cubes[operation] * pow(ORDER, 3),
                     1.1);
    }
}

// B has more than 2^32 entries.
static void very_tall_matrices_overflow_nothing(void **state) {
    enum { ROWS = 5000000, REFLECTORS = 40, COLUMNS = 1000 };
    (void)state;
    for (int i = 0; i < 2; i++)
        expect_terms((struct shape){SUNZI_APPLY_Q, ROWS, REFLECTORS, COLUMNS, .is_complex = i, .on_the_right = i},
                     2. * ROWS * REFLECTORS * COLUMNS, 1.1);
    expect_terms((struct shape){SUNZI_QR, ROWS, .n = COLUMNS}, 1. * ROWS * COLUMNS * COLUMNS, 1.1);
    expect_terms((struct shape){SUNZI_LU, ROWS, .n = COLUMNS}, 0.5 * ROWS * COLUMNS * COLUMNS, 1.1);
}

// For want of the card's memory, and then of the limit.
static void a_call_without_its_memory_launches_nothing(int variant) {
    enum { ORDER = 1100 };
    const struct system x = outline_system(shape_for(SUNZI_CHOLESKY + variant, (struct shape){.m = ORDER, .k = ORDER}));
    tuning.verify = variant % 2;
    const struct sunzi_forecast forecast = sunzi_predict(&x.request, &tuning);
    struct sunzi_tuning limited = tuning;
    limited.workspace = forecast.least_bytes - 1;
    mock.card_bytes = forecast.least_bytes - 1;
    REQUIRE(sunzi_run(&x.request, &tuning, stream_number(0), NULL) == SUNZI_NO_MEMORY && !mock.launches);
    mock.card_bytes = 8 * GIB;
    REQUIRE(sunzi_run(&x.request, &limited, stream_number(0), NULL) == SUNZI_NO_MEMORY && !mock.launches);
    REQUIRE(sunzi_run(&x.request, &tuning, stream_number(0), NULL) == SUNZI_OK && mock.launches);
    require_all_given_back();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENARIO(a_call_without_its_memory_launches_nothing, SUNZI_APPLY_Q - SUNZI_CHOLESKY + 1),
        cmocka_unit_test(order_16384_has_a_plan_on_an_8_gb_card),
        cmocka_unit_test(orders_near_50000_overflow_nothing),
        cmocka_unit_test(very_tall_matrices_overflow_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
