// What the subcommands share: their arguments, their settings and their way of failing.
#ifndef SUNZI_TOOLS_COMMAND_H
#define SUNZI_TOOLS_COMMAND_H

#include "policy/card.h"

enum { MEBIBYTE = 1 << 20 };

enum { EXIT_USAGE = 2, MOST_FLAGS = 5 };

struct flag {
    const char *name, *argument; // `argument` is null if the flag takes none
    const char *help;
};

struct arguments {
    const char *flags[MOST_FLAGS]; // the value of each of the command's flags: null if absent, "" if it takes none
    bool setting_given[SUNZI_OPTIONS];
    char **operands; // ends with null
    int count;
};

struct command {
    const char *name, *operands, *summary, *details;
    struct flag flags[MOST_FLAGS];
    bool takes_settings;   // has a flag for each SUNZI_* variable, which sets that variable
    bool stops_at_operand; // what follows the first operand is not ours to read
    int (*main)(const struct arguments *arguments);
};

extern const struct command run_command, info_command, explain_command, bench_command, calibrate_command,
    report_command;

// Reads the arguments that follow argv[0], the command's name, and runs the command.
int command_start(const struct command *command, int argc, char **argv);

// Both print one line on stderr and exit: with 1, and with EXIT_USAGE.
__attribute__((format(printf, 1, 2))) _Noreturn void fail(const char *format, ...);
__attribute__((format(printf, 1, 2))) _Noreturn void usage_error(const char *format, ...);

// A string for the caller to free.
__attribute__((format(printf, 1, 2))) char *format_text(const char *format, ...);

// The value of `text`, or a usage error that speaks of `what`.
int64_t whole_number(const char *what, const char *text, int64_t least, int64_t most);

// Reads the settings as the library would, and prints each problem. The second exits with 1 after any that is an error.
const struct sunzi_config *load_config(void);
const struct sunzi_config *load_good_config(void);

// Where this program's file is, past any link, for the caller to free; or null.
char *command_folder(void);

// The absolute path of a library, for the caller to free, or null. `built_in` is its folder in the build tree.
char *find_library(const char *name, const char *built_in);

// A function of a CUDA library that dlopen gave. Its absence ends the program.
void *required_symbol(void *library, const char *name);

// The card that the value of --gpu names, or the first if that is null.
int gpu_ordinal(const char *flag);

#endif
