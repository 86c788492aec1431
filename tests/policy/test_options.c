// The SUNZI_* variables.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/policy/support.h"

static void defaults(void **state) {
    (void)state;
    load("PATH=/bin|SUNZI_MODE=|SUNZI_MODULI=  ", NULL);
    assert_false(config.bad || warnings || config.file_found);
    const char *expected[SUNZI_OPTIONS] = {"auto", "fp64", "entry", "auto", "", "off", "stderr", "auto", "auto", "0"};
    for (int i = 0; i < SUNZI_OPTIONS; i++) {
        assert_string_equal(sunzi_option_text(&config.options, i, (char[SUNZI_VALUE_SIZE]){0}), expected[i]);
        assert_int_equal(config.options.origin[i], SUNZI_FROM_DEFAULT);
    }
}

static void values_reach_their_fields(void **state) {
    (void)state;
    load("SUNZI_MODE=force|SUNZI_PRECISION=40|SUNZI_MODULI=14|SUNZI_LOG=calls|SUNZI_LOG_FILE=a=%p.log|"
         "SUNZI_WORKSPACE=4G|SUNZI_KERNEL=mma|SUNZI_VERIFY=7|SUNZI_BOUND=Norm",
         NULL);
    assert_false(config.bad || warnings);
    assert_int_equal(config.options.mode, SUNZI_MODE_FORCE);
    assert_int_equal(config.options.precision, 40);
    assert_int_equal(config.options.moduli, 14);
    assert_int_equal(config.options.log, SUNZI_LOG_CALLS);
    assert_string_equal(config.options.log_file, "a=%p.log");
    assert_int_equal(config.options.workspace, INT64_C(4) << 30);
    assert_int_equal(config.options.kernel, SUNZI_KERNEL_MMA);
    assert_int_equal(config.options.verify, 7);
    assert_int_equal(config.options.bound, SUNZI_BOUND_NORM);
    load("SUNZI_MODE=off|SUNZI_LOG=summary|SUNZI_LOG_FILE=stderr", NULL);
    assert_int_equal(config.options.mode, SUNZI_MODE_OFF);
    assert_int_equal(config.options.log, SUNZI_LOG_SUMMARY);
    assert_null(config.options.log_file);
}

static void spellings_read_alike(void **state) {
    (void)state;
    static const struct {
        enum sunzi_option option;
        const char *typed, *clean;
    } cases[] = {
        {SUNZI_OPTION_MODE, " FORCE\r", "force"},
        {SUNZI_OPTION_MODE, "\"Off\"", "off"},
        {SUNZI_OPTION_PRECISION, "FP64", "fp64"},
        {SUNZI_OPTION_PRECISION, "53", "fp64"},
        {SUNZI_OPTION_PRECISION, "16", "16"},
        {SUNZI_OPTION_PRECISION, "80.0", "80"},
        {SUNZI_OPTION_MODULI, "014", "14"},
        {SUNZI_OPTION_VERIFY, "1e3", "1000"},
        {SUNZI_OPTION_WORKSPACE, "512m", "512M"},
        {SUNZI_OPTION_WORKSPACE, "4 GiB", "4G"},
        {SUNZI_OPTION_WORKSPACE, "1.5GB", "1536M"},
        {SUNZI_OPTION_WORKSPACE, "1073741824", "1G"},
        {SUNZI_OPTION_LOG_FILE, "out.log\r", "out.log"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char text[64];
        snprintf(text, sizeof text, "%s=%s", sunzi_option_table[cases[i].option].variable, cases[i].typed);
        load(text, NULL);
        assert_string_equal(warning, "");
        assert_string_equal(sunzi_option_text(&config.options, cases[i].option, text), cases[i].clean);
    }
}

static void a_bad_value_warns_once_and_keeps_the_log(void **state) {
    (void)state;
    static const struct {
        enum sunzi_option option;
        const char *typed;
    } cases[] = {
        {SUNZI_OPTION_MODE, "fast"},       {SUNZI_OPTION_MODE, "1"},         {SUNZI_OPTION_MODE, "for\nce"},
        {SUNZI_OPTION_PRECISION, "15"},    {SUNZI_OPTION_PRECISION, "81"},   {SUNZI_OPTION_PRECISION, "40.5"},
        {SUNZI_OPTION_MODULI, "0"},        {SUNZI_OPTION_MODULI, "33"},      {SUNZI_OPTION_MODULI, "14x"},
        {SUNZI_OPTION_WORKSPACE, "-1G"},   {SUNZI_OPTION_WORKSPACE, "1,5G"}, {SUNZI_OPTION_WORKSPACE, "4"},
        {SUNZI_OPTION_WORKSPACE, "1e99T"}, {SUNZI_OPTION_WORKSPACE, "G"},    {SUNZI_OPTION_VERIFY, "nan"},
        {SUNZI_OPTION_BOUND, "normwise"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct sunzi_option_row *row = &sunzi_option_table[cases[i].option];
        char text[64];
        snprintf(text, sizeof text, "%s=%s|SUNZI_LOG=calls", row->variable, cases[i].typed);
        load(text, NULL);
        assert_true(config.bad);
        assert_int_equal(warnings, 1);
        assert_contains(warning, row->variable);
        assert_contains(warning, row->allowed);
        assert_contains(warning, "Sunzi is off");
        assert_null(strchr(warning, '\n'));
        assert_int_equal(config.options.log, SUNZI_LOG_CALLS);
    }
}

static void an_endless_path_is_refused(void **state) {
    (void)state;
    char text[2 * PATH_MAX];
    snprintf(text, sizeof text, "SUNZI_LOG_FILE=%0*d", PATH_MAX, 0);
    load(text, NULL);
    assert_true(config.bad);
    assert_in_range(strlen(warning), 1, 170);
}

static void an_unknown_name_only_warns(void **state) {
    (void)state;
    load("SUNZI_MODULUS=14|sunzi_mode=off|SUNZIX=1", NULL);
    assert_false(config.bad);
    assert_int_equal(warnings, 2);
    assert_contains(warning, "sunzi_mode");
    assert_null(strstr(warning, "off"));
    assert_int_equal(config.options.mode, SUNZI_MODE_AUTO);
}

static void where_the_policy_file_is(void **state) {
    (void)state;
    errno = EDOM;
    load("HOME=/nonexistent/home|XDG_CONFIG_HOME=", NULL);
    assert_int_equal(errno, EDOM);
    assert_string_equal(config.policy_path, "/nonexistent/home/.config/sunzi/policy.conf");
    load("HOME=/nonexistent/home|XDG_CONFIG_HOME=/nonexistent/xdg", NULL);
    assert_string_equal(config.policy_path, "/nonexistent/xdg/sunzi/policy.conf");
    assert_false(config.bad || warnings);
    load("XDG_CONFIG_HOME=/nonexistent/xdg|SUNZI_POLICY=/nonexistent/mine", NULL);
    assert_true(config.bad);
    assert_contains(warning, "/nonexistent/mine: cannot read");
    assert_contains(warning, "Sunzi is off");
    load("SUNZI_POLICY=/", NULL);
    assert_true(config.bad);
}

static void assert_documented(const char *page, const char *before, const char *word, const char *after) {
    char *text = read_file(page), quoted[64];
    snprintf(quoted, sizeof quoted, "%s%s%s", before, word, after);
    if (!strstr(text, quoted)) fail_msg("%s does not list %s", page, word);
    free(text);
}

static void the_docs_list_everything(void **state) {
    (void)state;
    for (int i = 0; i < SUNZI_OPTIONS; i++) {
        assert_documented("docs/configuration.md", "| `", sunzi_option_table[i].variable, "` |");
        assert_documented("docs/sunzi.1", "", sunzi_option_table[i].variable, "\n");
    }
#define SUNZI_KEY(field, ...) assert_documented("docs/configuration.md", "| `", #field, "` |");
#include "policy/keys.def"
    for (int i = 0; i < SUNZI_REASONS; i++) {
        assert_documented("docs/log.md", "`", sunzi_reason_word(i), "`");
        assert_int_equal(sunzi_reason_named(sunzi_span(sunzi_reason_word(i))), i);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults),
        cmocka_unit_test(values_reach_their_fields),
        cmocka_unit_test(spellings_read_alike),
        cmocka_unit_test(a_bad_value_warns_once_and_keeps_the_log),
        cmocka_unit_test(an_endless_path_is_refused),
        cmocka_unit_test(an_unknown_name_only_warns),
        cmocka_unit_test(where_the_policy_file_is),
        cmocka_unit_test(the_docs_list_everything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
