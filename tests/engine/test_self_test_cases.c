// The self-test's cases, on a mock card that computes what is launched by the C model. An argument picks tests by a
// pattern.
#include <stdio.h>
#include <sys/mman.h>

#include "tests/engine/scenario.h"

#include "emu/device/kernels.h"
#include "emu/model.h"
#include "emu/model/actions.h"
#include "emu/model/job.h"
#include "emu/self_test/cases.h"

static const struct {
    enum kernel kernel;
    const char *reason;
} exemptions[] = {
    {KERNEL_sample, "it only verifies a product"},       {KERNEL_verify, "it only verifies a product"},
    {KERNEL_probe_product, "it only verifies a system"}, {KERNEL_judge, "it only verifies a system"},
    {KERNEL_report, "it only writes to the log"},
};

// The scenarios' processes add to this.
static struct {
    bool launched[KERNELS];
    bool second_check[2], hard_by_digits[2], wide[2]; // real and complex
} * seen;

static struct test_case in_hand;
static struct walk launcher;
static bool is_on_card, has_planted_fault;

struct test_case __real_sunzi_case(int number);
CUresult __real_sunzi_launch(const struct context *context, struct launch launch, const struct preamble *preamble,
                             const void *action);
void __real_sunzi_walk(struct walk *walk, const struct sunzi_request *request);
void __real_sunzi_model_choose(struct job *job, float *scratch);

// Time stands still, since the model is far slower than a card.
int __wrap_clock_gettime(clockid_t clock, struct timespec *now) {
    (void)clock;
    *now = (struct timespec){.tv_sec = 1};
    return 0;
}

struct test_case __wrap_sunzi_case(int number) {
    in_hand = __real_sunzi_case(number);
    return in_hand;
}

CUresult __wrap_sunzi_launch(const struct context *context, struct launch launch, const struct preamble *preamble,
                             const void *action) {
    seen->launched[launch.kernel] = true;
    return __real_sunzi_launch(context, launch, preamble, action);
}

static void compute_product(struct walk *walk, const struct sunzi_product *product) {
    struct sunzi_outcome outcome = {0};
    launcher.visit_product(walk, product);
    REQUIRE(sunzi_model_product(product, &walk->tuning, &outcome) == SUNZI_OK);
    seen->hard_by_digits[product->is_complex] |= in_hand.method == SUNZI_BY_RESIDUES && outcome.local_terms;
    seen->wide[product->is_complex] |= in_hand.precision > tuning.precision && outcome.fp64_terms;
    if (!has_planted_fault || !product->is_complex) return;
    double *last = entry_of(&product->d, 2, member_of(&product->d, 2, 0), (int)product->m - 1, (int)product->n - 1);
    *last = bits_double(double_bits(*last) ^ 1);
}

static void compute_action(struct walk *walk, const struct action *action) {
    launcher.visit_action(walk, action);
    switch (action->kind) {
#define ACTION(name)                                                                                                   \
    case ACTION_##name:                                                                                                \
        sunzi_model_##name(&action->arguments.name);                                                                   \
        break;
#include "emu/routines/actions.def"
    }
}

void __wrap_sunzi_walk(struct walk *walk, const struct sunzi_request *request) {
    if (is_on_card && walk->visit_look) {
        launcher = *walk;
        walk->visit_product = compute_product;
        walk->visit_action = compute_action;
    }
    __real_sunzi_walk(walk, request);
}

void __wrap_sunzi_model_choose(struct job *job, float *scratch) {
    __real_sunzi_model_choose(job, scratch);
    seen->second_check[job->product.is_complex] |= job->least[0] > 0;
}

static enum sunzi_status test_card(int sm) {
    static _Alignas(ALIGNMENT) char memory[CASE_WORKSPACE_BYTES + CASE_BYTES];
    const char *last_case;
    is_on_card = true;
    mock.sm = sm;
    mock.capture_elsewhere = false; // as in the command
    mock.real_memory = memory;
    const enum sunzi_status status = sunzi_self_test(sunzi_device_at(0), &last_case);
    if (status != SUNZI_OK && !has_planted_fault)
        fprintf(stderr, "SM %d: status %d in \"%s\"\n", sm, status, last_case);
    return status;
}

// Those with answers or kernels of their own.
static const int other_cards[] = {SUNZI_OLDEST_SM};

static void hopper_passes_with_the_models_bits(int unused) {
    (void)unused;
    REQUIRE(test_card(HOPPER_SM) == SUNZI_OK);
    require_all_given_back();
}

static void other_cards_pass_too(int card) { REQUIRE(test_card(other_cards[card]) == SUNZI_OK); }

static void every_kernel_has_a_case(void **state) {
    (void)state;
    int missing = 0;
    for (enum kernel kernel = 0; kernel < KERNELS; kernel++) {
        bool is_exempt = false;
        for (size_t i = 0; i < sizeof exemptions / sizeof *exemptions; i++) is_exempt |= exemptions[i].kernel == kernel;
        if (seen->launched[kernel] != is_exempt) continue;
        print_error("%s %s\n", sunzi_kernels[kernel].name,
                    is_exempt ? "needs no exemption" : "is launched by no case of emu/self_test/cases.def");
        missing++;
    }
    assert_int_equal(missing, 0);
}

// These kernels are launched for any product by residues, and mostly return at once.
static void the_kernels_that_the_data_calls_for_have_work(void **state) {
    (void)state;
    for (int is_complex = 0; is_complex < 2; is_complex++) {
        assert_true(seen->second_check[is_complex]);
        assert_true(seen->hard_by_digits[is_complex]);
        assert_true(seen->wide[is_complex]);
    }
}

static uint64_t skewed_answer(const struct test_case *c, int sm, double skew) {
    static _Alignas(ALIGNMENT) char memory[CASE_BYTES];
    const struct sunzi_tuning own = sunzi_case_tuning(c, sm);
    struct posed_case posed;
    struct sunzi_outcome outcome;
    sunzi_pose_case(&posed, c, memory);
    sunzi_fill_case(&posed, c);
    sunzi_model_skew = skew;
    assert_int_equal(sunzi_model(&posed.request, &own, &outcome), SUNZI_OK);
    sunzi_model_skew = 1;
    return sunzi_answer_of(&posed, memory);
}

// A case's sums of magnitudes have at most 2^12 terms, none negative, and a tensor core adds each to 23 bits or more.
// So a card's sums lie within half this margin of the model's.
static void no_case_lies_on_a_threshold(void **state) {
    (void)state;
    const double MARGIN = 0x1p-10;
    int doubtful = 0;
    for (int i = 0; i < 2 * sunzi_case_count(); i++) {
        const struct test_case c = sunzi_case(i / 2);
        const bool is_later = i % 2;
        const int sm = is_later ? HOPPER_SM : SUNZI_OLDEST_SM;
        const uint64_t *answers = sunzi_answers[i / 2];
        if (c.method == SUNZI_IN_FP64 || (!is_later && answers[0] == answers[1])) continue;
        assert_true(c.depth << c.is_complex <= 1 << 12);
        if (skewed_answer(&c, sm, 1 - MARGIN) == answers[is_later] &&
            skewed_answer(&c, sm, 1 + MARGIN) == answers[is_later])
            continue;
        print_error("\"%s\" lies on a threshold: change a size in emu/self_test/cases.def\n", c.name);
        doubtful++;
    }
    assert_int_equal(doubtful, 0);
}

// Far too large a skew stands for a kernel that gets those sums wrong.
static void wrong_magnitudes_change_an_answer(void **state) {
    (void)state;
    const double SKEW = 0x1p30;
    bool changes[SUNZI_IN_FP64] = {0};
    for (int number = 0; number < sunzi_case_count(); number++) {
        const struct test_case c = sunzi_case(number);
        if (c.method != SUNZI_IN_FP64 && !changes[c.method])
            changes[c.method] = skewed_answer(&c, HOPPER_SM, SKEW) != sunzi_answers[number][1];
    }
    assert_true(changes[SUNZI_BY_RESIDUES] && changes[SUNZI_BY_DIGITS]);
}

static void hopper_fails_with_one_wrong_bit(int unused) {
    (void)unused;
    has_planted_fault = true;
    REQUIRE(test_card(HOPPER_SM) == SUNZI_WRONG_KERNELS);
    REQUIRE(strstr(sunzi_load_failure(), "failed the self-test on Mock 0, in the complex case"));
    require_all_given_back();
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        SCENARIO(hopper_passes_with_the_models_bits, 1),
        SCENARIO(other_cards_pass_too, sizeof other_cards / sizeof *other_cards),
        cmocka_unit_test(every_kernel_has_a_case),
        cmocka_unit_test(the_kernels_that_the_data_calls_for_have_work),
        cmocka_unit_test(no_case_lies_on_a_threshold),
        cmocka_unit_test(wrong_magnitudes_change_an_answer),
        SCENARIO(hopper_fails_with_one_wrong_bit, 1),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    seen = mmap(NULL, sizeof *seen, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return seen == MAP_FAILED || cmocka_run_group_tests(tests, NULL, NULL);
}
