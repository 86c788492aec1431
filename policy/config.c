#include "policy/config.h"

#include <errno.h>
#include <fcntl.h>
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

// A sunzi_warn for the problems that turn Sunzi off. Its context is the reading.
static void turn_off(void *context, const char *problem) {
    const struct reading *reading = context;
    reading->config->bad = true;
    sunzi_warn_with(reading->warn, reading->context, "%s. Sunzi is off until that is corrected.", problem);
}

// Paths are kept in the config, since a program may overwrite its environment.
static bool set_option(struct sunzi_config *config, enum sunzi_option option, struct sunzi_span value) {
    char *text = value.size < PATH_MAX ? strndup(value.at, value.size) : NULL;
    if (!text) return false;
    const char *kept = text;
    if (option == SUNZI_OPTION_POLICY) kept = memcpy(config->policy_path, text, value.size + 1);
    if (option == SUNZI_OPTION_LOG_FILE) kept = memcpy(config->log_path, text, value.size + 1);
    const bool is_set = sunzi_option_set(&config->options, option, kept, SUNZI_FROM_ENVIRONMENT);
    free(text);
    return is_set;
}

static void read_option(struct reading *reading, enum sunzi_option option, struct sunzi_span value) {
    char excerpt[SUNZI_EXCERPT_SIZE];
    value = sunzi_trim(value);
    if (!value.size || set_option(reading->config, option, value)) return;
    sunzi_warn_with(turn_off, reading, "%s is \"%s\", but must be %s", sunzi_option_table[option].variable,
                    sunzi_excerpt(value, excerpt), sunzi_option_table[option].allowed);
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
    char excerpt[SUNZI_EXCERPT_SIZE];
    sunzi_warn_with(reading->warn, reading->context,
                    "%s is not a setting, and is ignored; `sunzi info` lists the settings",
                    sunzi_excerpt(name, excerpt));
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
        sunzi_warn_with(turn_off, reading, "%s: a policy file may hold at most %d KiB", path,
                        SUNZI_POLICY_MAX_BYTES / 1024);
    else if (size < 0)
        sunzi_warn_with(turn_off, reading, "%s: cannot read the policy file%s: %s", path,
                        chosen ? " that SUNZI_POLICY names" : "", sunzi_error_text(errno));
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
