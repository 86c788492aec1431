#include "tools/sunzi/command.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emu/engine.h"
#include "policy/text.h"

static const struct command *current;

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout);
    fputs("sunzi: ", stderr);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

void usage_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("sunzi: ", stderr);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\nSee `sunzi %s%s--help`.\n", current ? current->name : "", current ? " " : "");
    exit(EXIT_USAGE);
}

char *format_text(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0) fail("out of memory");
    return text;
}

int64_t whole_number(const char *what, const char *text, int64_t least, int64_t most) {
    double value;
    if (!sunzi_parse_number(sunzi_span(text), &value) || value < (double)least || value > (double)most ||
        value != (double)(int64_t)value)
        usage_error("%s is \"%s\", but must be a whole number from %" PRId64 " to %" PRId64, what, text, least, most);
    return (int64_t)value;
}

static void print_warning(void *context, const char *message) {
    (void)context;
    fprintf(stderr, "sunzi: %s\n", message);
}

const struct sunzi_config *load_config(void) {
    static struct sunzi_config config;
    sunzi_config_load(&config, environ, print_warning, NULL);
    return &config;
}

const struct sunzi_config *load_good_config(void) {
    const struct sunzi_config *config = load_config();
    if (config->bad) exit(EXIT_FAILURE);
    return config;
}

char *command_folder(void) {
    char *folder = realpath("/proc/self/exe", NULL);
    if (folder) *strrchr(folder, '/') = '\0';
    return folder;
}

char *find_library(const char *name, const char *built_in) {
    char *folder = command_folder(), *library = NULL;
    if (!folder) return NULL;
    const char *const places[] = {LIBDIR_FROM_BINDIR, built_in}; // once installed, and in the build tree
    for (int i = 0; i < 2 && !library; i++) {
        char *path = format_text("%s/%s/%s", folder, places[i], name);
        library = realpath(path, NULL);
        free(path);
    }
    free(folder);
    return library;
}

void *required_symbol(void *library, const char *name) {
    void *address = dlsym(library, name);
    if (!address) fail("this CUDA installation lacks %s", name);
    return address;
}

static void print_flag(const char *name, const char *argument, const char *help) {
    char *flag = format_text("--%s %s", name, argument ? argument : "");
    for (char *c = flag; (c = strchr(c, '_'));) *c = '-';
    printf("  %-18s %s\n", flag, help);
    free(flag);
}

static _Noreturn void print_help(void) {
    printf("usage: sunzi %s [options]%s%s\n\n%s\n\n%s\n\nOptions:\n", current->name, *current->operands ? " " : "",
           current->operands, current->summary, current->details);
    for (const struct flag *flag = current->flags; flag < current->flags + MOST_FLAGS && flag->name; flag++)
        print_flag(flag->name, flag->argument, flag->help);
    print_flag("help", NULL, "print this text");
    if (current->takes_settings) puts("\nSettings, each of which overrides its variable:");
    for (int i = 0; current->takes_settings && i < SUNZI_OPTIONS; i++) {
        const struct sunzi_option_row *row = &sunzi_option_table[i];
        print_flag(row->key, "VALUE", row->meaning);
        printf("  %-18s %s: %s\n", "", row->variable, row->allowed);
    }
    exit(EXIT_SUCCESS);
}

static void set_variable(enum sunzi_option option, const char *flag, const char *value) {
    const struct sunzi_option_row *row = &sunzi_option_table[option];
    struct sunzi_options checked = {0};
    if (!sunzi_option_set(&checked, option, value, SUNZI_FROM_ENVIRONMENT))
        usage_error("%.*s is \"%s\", but must be %s", (int)strcspn(flag, "="), flag, value, row->allowed);
    // The program may change its folder before the library first looks at the path.
    char folder[PATH_MAX];
    struct sunzi_span path = sunzi_trim(sunzi_span(value));
    bool names_a_file = checked.policy || (checked.log_file && !sunzi_means_stdout(checked.log_file));
    bool relative = names_a_file && path.size && path.at[0] != '/' && getcwd(folder, sizeof folder) &&
                    !(checked.log_file && strchr(folder, '%'));
    char *text = relative ? format_text("%s/%.*s", folder, (int)path.size, path.at) : format_text("%s", value);
    if (setenv(row->variable, text, 1) != 0) fail("out of memory");
    free(text);
}

// The value in "--flag=value" or "--flag value". In the second form, `*word` moves on to it.
static const char *take_value(char ***word) {
    const char *equals = strchr(**word, '=');
    if (equals) return equals + 1;
    if (!(*word)[1] || strncmp((*word)[1], "--", 2) == 0) usage_error("%s needs a value", **word);
    return *++*word;
}

static void take_flag(struct arguments *arguments, char ***word) {
    const char *flag = **word;
    if (strcmp(flag, "-h") == 0 || strcmp(flag, "--help") == 0) print_help();
    if (flag[1] != '-') usage_error("%s is not an option", flag);
    struct sunzi_span name = {flag + 2, strcspn(flag + 2, "=")};
    for (int i = 0; i < MOST_FLAGS && current->flags[i].name; i++) {
        if (!sunzi_same(name, sunzi_span(current->flags[i].name))) continue;
        if (!current->flags[i].argument && strchr(flag, '='))
            usage_error("--%s takes no value", current->flags[i].name);
        arguments->flags[i] = current->flags[i].argument ? take_value(word) : "";
        return;
    }
    for (int i = 0; current->takes_settings && i < SUNZI_OPTIONS; i++) {
        if (!sunzi_same(name, sunzi_span(sunzi_option_table[i].key))) continue;
        set_variable(i, flag, take_value(word));
        arguments->setting_given[i] = true;
        return;
    }
    usage_error("%s is not an option", flag);
}

int command_start(const struct command *command, int argc, char **argv) {
    current = command;
    struct arguments arguments = {.operands = argv}; // gathered in place
    bool flags_ended = false;
    for (char **word = argv + 1; word < argv + argc; word++) {
        // A negative number is left for the command to refuse, as it knows what the number stands for.
        bool is_flag = !flags_ended && (*word)[0] == '-' && (*word)[1] && !strchr("0123456789", (*word)[1]);
        if (is_flag && strcmp(*word, "--") == 0) {
            flags_ended = true;
        } else if (is_flag) {
            take_flag(&arguments, &word);
        } else {
            arguments.operands[arguments.count++] = *word;
            flags_ended |= command->stops_at_operand;
        }
    }
    arguments.operands[arguments.count] = NULL;
    if (arguments.count && !*command->operands) usage_error("unexpected argument \"%s\"", arguments.operands[0]);
    return command->main(&arguments);
}

int gpu_ordinal(const char *flag) { return flag ? (int)whole_number("--gpu", flag, 0, SUNZI_MAX_DEVICES - 1) : 0; }
