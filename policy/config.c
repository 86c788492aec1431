#include "policy/config.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "policy/text.h"

static const unsigned char builtin_text[] = {
#include "policy/builtin.inc"
};

struct reading {
    struct sunzi_config *config;
    const char *home, *config_home;
    sunzi_warn *warn;
    void *context;
};

enum { MESSAGE_SIZE = PATH_MAX + 512 };

// A sunzi_warn for the problems that turn Sunzi off. Its context is the reading.
static void turn_off(void *context, const char *problem) {
    const struct reading *reading = context;
    static const char consequence[] = ". Sunzi is off until that is corrected.";
    char message[MESSAGE_SIZE + sizeof consequence];
    snprintf(message, sizeof message, "%s%s", problem, consequence);
    reading->config->bad = true;
    reading->warn(reading->context, message);
}

__attribute__((format(printf, 2, 3))) static void refuse(struct reading *reading, const char *format, ...) {
    char problem[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    turn_off(reading, problem);
}

static void read_option(struct reading *reading, enum sunzi_option option, struct sunzi_span value) {
    struct sunzi_config *config = reading->config;
    char excerpt[SUNZI_EXCERPT_SIZE], scratch[PATH_MAX];
    // Paths are kept in the config, since a program may overwrite its environment.
    char *text = option == SUNZI_OPTION_POLICY     ? config->policy_path
                 : option == SUNZI_OPTION_LOG_FILE ? config->log_path
                                                   : scratch;
    value = sunzi_trim(value);
    if (!value.size) return;
    if (value.size < PATH_MAX) {
        snprintf(text, PATH_MAX, "%.*s", (int)value.size, value.at);
        if (sunzi_option_set(&config->options, option, text, SUNZI_FROM_ENVIRONMENT)) return;
    }
    refuse(reading, "%s is \"%s\", but must be %s", sunzi_option_table[option].variable, sunzi_excerpt(value, excerpt),
           sunzi_option_table[option].allowed);
}

static void read_variable(struct reading *reading, const char *entry) {
    struct sunzi_span value = sunzi_span(entry), name = sunzi_cut(&value, '='), prefix = sunzi_span("SUNZI_");
    if (sunzi_is(name, "HOME") && value.size) reading->home = value.at;
    if (sunzi_is(name, "XDG_CONFIG_HOME") && value.size) reading->config_home = value.at;
    if (name.size < prefix.size || !sunzi_same((struct sunzi_span){name.at, prefix.size}, prefix)) return;
    for (int i = 0; i < SUNZI_OPTIONS; i++) {
        if (!sunzi_is(name, sunzi_option_table[i].variable)) continue;
        read_option(reading, i, value);
        return;
    }
    char excerpt[SUNZI_EXCERPT_SIZE], message[MESSAGE_SIZE];
    snprintf(message, sizeof message, "%s is not a setting, and is ignored; `sunzi info` lists the settings",
             sunzi_excerpt(name, excerpt));
    reading->warn(reading->context, message);
}

long sunzi_policy_read(const char *path, char *text) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (file < 0) return -1;
    long size = 0;
    int error = 0;
    for (ssize_t got; !error && (got = read(file, text + size, (size_t)(SUNZI_POLICY_MAX_BYTES + 1 - size)));) {
        if (got > 0)
            size += got;
        else if (errno != EINTR)
            error = errno;
        if (size > SUNZI_POLICY_MAX_BYTES) error = EFBIG;
    }
    close(file);
    errno = error;
    return error ? -1 : size;
}

static void read_user_policy(struct reading *reading) {
    struct sunzi_config *config = reading->config;
    char *path = config->policy_path;
    bool chosen = config->options.policy != NULL;
    if (!chosen && reading->config_home)
        snprintf(path, PATH_MAX, "%s/sunzi/policy.conf", reading->config_home);
    else if (!chosen && reading->home)
        snprintf(path, PATH_MAX, "%s/.config/sunzi/policy.conf", reading->home);
    // A home folder that cannot be entered, as after sudo, holds no file of this user's.
    if (!chosen && access(path, F_OK) != 0) return;

    char *text = malloc(SUNZI_POLICY_MAX_BYTES + 1);
    long size = text ? sunzi_policy_read(path, text) : -1;
    config->file_found = size >= 0;
    if (size < 0 && errno == EFBIG)
        refuse(reading, "%s: a policy file may hold at most %d KiB", path, SUNZI_POLICY_MAX_BYTES / 1024);
    else if (size < 0)
        refuse(reading, "%s: cannot read the policy file%s: %s", path, chosen ? " that SUNZI_POLICY names" : "",
               sunzi_error_text(errno));
    else
        sunzi_policy_parse(&config->user, text, (size_t)size, path, SUNZI_FROM_FILE, turn_off, reading);
    free(text);
}

void sunzi_config_load(struct sunzi_config *config, char *const *environment, sunzi_warn *warn, void *context) {
    int callers_errno = errno;
    memset(config, 0, sizeof *config);
    sunzi_options_init(&config->options);
    struct reading reading = {.config = config, .warn = warn, .context = context};
    for (; environment && *environment; environment++) read_variable(&reading, *environment);

    sunzi_policy_parse(&config->builtin, (const char *)builtin_text, sizeof builtin_text, "built-in policy",
                       SUNZI_FROM_BUILTIN, turn_off, &reading);
    read_user_policy(&reading);
    for (int i = 0; i < config->user.count; i++) {
        const enum sunzi_origin *origin = config->user.sections[i].options.origin;
        if (origin[SUNZI_OPTION_MODE] || origin[SUNZI_OPTION_PRECISION]) config->file_overrides = true;
    }
    errno = callers_errno;
}

void sunzi_config_free(struct sunzi_config *config) {
    sunzi_policy_free(&config->user);
    sunzi_policy_free(&config->builtin);
}
