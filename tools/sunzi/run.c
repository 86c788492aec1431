// `sunzi run`. It becomes the program, so the exit status, the signals and the process id are the program's own.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/sunzi/command.h"

enum { CPU };
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 }; // as in the shell

// Puts `entry` into the list that `variable` holds, after its first `keep` bytes.
static void insert(const char *variable, size_t keep, const char *entry) {
    const char *list = getenv(variable);
    if (!list) list = "";
    char *longer =
        format_text("%.*s%s%s%s%s", (int)keep, list, keep ? ":" : "", entry, !keep && *list ? ":" : "", list + keep);
    if (setenv(variable, longer, 1) != 0) fail("out of memory");
    free(longer);
}

static void preload(const char *name, const char *built_in) {
    char *library = find_library(name, built_in);
    if (!library) fail("cannot find %s, which belongs in " LIBDIR_FROM_BINDIR " from this command's folder", name);
    const char *others = getenv("LD_PRELOAD");
    if (others && strstr(others, name)) {
        free(library);
        return;
    }
    if (strchr(library, ':') || (strchr(library, ' ') && strchr(library, ';')))
        fail("the loader cannot take a path with a colon or a semicolon in it; move %s", library);
    // LD_PRELOAD splits at spaces too, but LD_LIBRARY_PATH does not.
    const char *entry = library;
    if (strchr(library, ' ')) {
        char *slash = strrchr(library, '/');
        *slash = '\0';
        insert("LD_LIBRARY_PATH", 0, library);
        entry = slash + 1;
    }
    // Sunzi must come before a preloaded cuBLAS, but AddressSanitizer refuses to start unless it is first.
    size_t first = others ? strcspn(others, ": ") : 0;
    bool sanitizer = first && (memmem(others, first, "libasan", 7) || memmem(others, first, "rt.asan", 7));
    insert("LD_PRELOAD", sanitizer ? first : 0, entry);
    free(library);
}

static int run(const struct arguments *arguments) {
    if (!arguments->count) usage_error("name a program to run");
    if (arguments->flags[CPU]) preload("libsunzi-cpu.so", "../../cpu");
    preload("libsunzi.so", "../../shim");
    const char *log = getenv("SUNZI_LOG");
    if (!log || !*log) setenv("SUNZI_LOG", "summary", 1);

    execvp(arguments->operands[0], arguments->operands);
    int error = errno;
    fprintf(stderr, "sunzi: cannot run %s: %s\n", arguments->operands[0], strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

const struct command run_command = {
    .name = "run",
    .operands = "[--] PROGRAM [ARGUMENT...]",
    .summary = "Run a program with Sunzi preloaded.",
    .details =
        "Each process whose calls Sunzi saw prints a summary when it exits, unless --log or SUNZI_LOG says otherwise.\n"
        "The exit status is the program's.",
    .flags = {[CPU] = {"cpu", NULL,
                       "also take large calls to a CPU BLAS or LAPACK, as from Fortran, NumPy, R or Julia"}},
    .takes_settings = true,
    .stops_at_operand = true,
    .main = run,
};
