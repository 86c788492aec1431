// The policy file's syntax.
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "policy/text.h"
#include "tests/policy/support.h"

static void spellings_read_alike(void **state) {
    (void)state;
    static const char *const files[] = {
        "[RTX 4060]\nsm = 89\nname = *RTX 4060*   # optional\nfp64_ratio = 1:64\nfp64_tflops = 0.24\n",
        "\xef\xbb\xbf[RTX 4060]\r\nsm = 89\r\nname = *RTX 4060*\r\nfp64_ratio = 1/64\r\nfp64_tflops = .24",
        "; mine\r [ RTX 4060 ] ; too\r\rSM=8.9\rName=\"*rtx 4060*\"\r\tFP64-Ratio = 1 : 64 \rfp64 tflops=2.4E-1\r",
        "[RTX 4060]\nsm: sm_89\nname: RTX 4060\nfp64_ratio: 2:128\nfp64_tflops\xc2\xa0=\xc2\xa0+0.240\n",
    };
    for (size_t i = 0; i < COUNT(files); i++) {
        load("", files[i]);
        assert_string_equal(warning, "");
        assert_int_equal(config.user.count, 1);
        const struct sunzi_section *section = config.user.sections;
        assert_ptr_equal(sunzi_policy_match(&config.user, 89, "NVIDIA GeForce RTX 4060"), section);
        assert_string_equal(section->title, "RTX 4060");
        assert_true(section->fp64_ratio == 64 && section->fp64_tflops == 0.24);
    }
}

static void a_bad_line_warns_once_with_its_number(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"[a]\nsm = 89\nfp64_ratio = 64\n", ":3: fp64_ratio is \"64\", but must be FP64:FP32"},
        {"[a]\r\nsm = 89\r\n\r\nfp64_ratio = 64:1\r\n", ":4: fp64_ratio"},
        {"fp64_ratio = 0:64", ":1: fp64_ratio"},
        {"fp64_ratio = 1:0", ":1: fp64_ratio"},
        {"sm = ada", ":1: sm is \"ada\""},
        {"sm = 89.5", ":1: sm"},
        {"sm = 8.10", ":1: sm"},
        {"sm =", ":1: sm"},
        {"int8_tops = 1,340", ":1: int8_tops is \"1,340\""},
        {"int8_tops = 0", ":1: int8_tops"},
        {"max_moduli = 33", ":1: max_moduli"},
        {"mode = fast", ":1: mode is \"fast\", but must be auto, force or off"},
        {"log = calls", ":1: \"log\" is not a key; the keys are name, sm, fp64_ratio,"},
        {"sm = 89\nsm = 90", ":2: sm is set twice"},
        {"mode = off\nmode = auto", ":2: mode is set twice"},
        {"\n[a\n", ":2: the line is \"[a\""},
        {"[]", ":1: the title"},
        {"#\n[a]\nsm = 89\n[b]\nsm = 90\nfp64_ratio = 1:2\n",
         ":2: the section that starts here needs a line such as \"fp64_ratio"},
        {"fp64_ratio = 1:2\n", ":1: the section that starts here needs a line such as \"sm"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        load("", cases[i][0]);
        assert_true(config.bad);
        assert_int_equal(config.user.count, 0);
        assert_int_equal(warnings, 1);
        assert_contains(warning, config.policy_path);
        assert_contains(warning, cases[i][1]);
    }
    load_bytes("", "\377\376s\0m\0", 6);
    assert_contains(warning, "UTF-16");
}

static void the_size_limit_is_exact(void **state) {
    (void)state;
    static char text[SUNZI_POLICY_MAX_BYTES + 1];
    memset(text, '\n', sizeof text);
    load_bytes("", text, SUNZI_POLICY_MAX_BYTES);
    assert_false(config.bad);
    load_bytes("", text, sizeof text);
    assert_true(config.bad);
    assert_contains(warning, "at most 64 KiB");
    load("SUNZI_POLICY=/dev/zero", NULL);
    assert_contains(warning, "at most 64 KiB");
}

static void the_first_match_wins(void **state) {
    (void)state;
    load("", "[ti]\nsm=89\nname=*40?0 "
             "Ti\nfp64_ratio=1:64\n[any]\nsm=89\nfp64_ratio=1:32\n[late]\nsm=89\nname=L4\nfp64_ratio=1:2");
    assert_string_equal(sunzi_policy_match(&config.user, 89, "RTX 4060 Ti")->title, "ti");
    assert_string_equal(sunzi_policy_match(&config.user, 89, "RTX 4070 Ti SUPER")->title, "any");
    assert_string_equal(sunzi_policy_match(&config.user, 89, "NVIDIA L4")->title, "any");
    assert_null(sunzi_policy_match(&config.user, 86, "RTX 4060 Ti"));
}

static void patterns_with_many_stars_end(void **state) {
    (void)state;
    char pattern[SUNZI_NAME_SIZE] = {0}, name[SUNZI_NAME_SIZE] = {0};
    memset(name, 'a', sizeof name - 1);
    for (size_t i = 0; i < sizeof pattern - 2; i++) pattern[i] = "*a"[i % 2];
    assert_true(sunzi_glob(pattern, name));
    pattern[sizeof pattern - 2] = 'b';
    assert_false(sunzi_glob(pattern, name));
}

static void only_stars_and_question_marks_are_wild(void **state) {
    (void)state;
    assert_true(sunzi_glob("*rtx-40?0", "NVIDIA RTX 4060"));
    assert_true(sunzi_glob("a[1]\\", "A[1]\\"));
    assert_false(sunzi_glob("a[1]", "a1"));
    assert_false(sunzi_glob("\\a", "a"));
    assert_non_null(setlocale(LC_ALL, "C.UTF-8"));
    assert_true(sunzi_glob("a??", "a\xc3\xa9"));
    assert_non_null(setlocale(LC_ALL, "C"));
}

static void numbers_are_plain_decimals(void **state) {
    (void)state;
    double value;
    for (const char *const *text = (const char *[]){"+12.5", "125E-1", ".125e+2", "012.50", NULL}; *text; text++)
        assert_true(sunzi_parse_number(sunzi_span(*text), &value) && value == 12.5);
    const char *const bad[] = {"",    "+",   ".",  "-1",    "++1",    "+ 1",   "0x10",
                               "inf", "nan", "1e", "1e100", "1e-100", "1.2.3", "1,5"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) assert_false(sunzi_parse_number(sunzi_span(bad[i]), &value));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_read_alike),         cmocka_unit_test(a_bad_line_warns_once_with_its_number),
        cmocka_unit_test(the_size_limit_is_exact),      cmocka_unit_test(the_first_match_wins),
        cmocka_unit_test(patterns_with_many_stars_end), cmocka_unit_test(only_stars_and_question_marks_are_wild),
        cmocka_unit_test(numbers_are_plain_decimals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
