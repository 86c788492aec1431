#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/sunzi/command.h"

static const struct command *const commands[] = {
    &run_command, &info_command, &explain_command, &bench_command, &calibrate_command, &report_command, NULL};

static void print_usage(void) {
    puts("usage: sunzi COMMAND [options] [arguments]\n\n"
         "Sunzi runs the FP64 BLAS and LAPACK calls of an unmodified program on a GPU's INT8 tensor cores,\n"
         "where that is faster. It serves GPU programs, which call cuBLAS and cuSOLVER, and CPU programs:\n\n"
         "  sunzi run -- ./program                 CUDA, PyTorch, CuPy, JAX\n"
         "  sunzi run --cpu -- python3 model.py    NumPy, SciPy, Fortran, Octave, R, Julia\n\nCommands:");
    for (const struct command *const *command = commands; *command; command++)
        printf("  %-10s %s\n", (*command)->name, (*command)->summary);
    puts("\n`sunzi COMMAND --help` describes one command, and `sunzi --version` prints the version.");
}

static int start(int argc, char **argv) {
    if (argc < 1) usage_error("name a command: run, info, explain, bench, calibrate or report");
    for (const struct command *const *command = commands; *command; command++)
        if (strcmp(argv[0], (*command)->name) == 0) return command_start(*command, argc, argv);
    if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0 || strcmp(argv[0], "help") == 0)
        print_usage();
    else if (strcmp(argv[0], "--version") == 0)
        puts("sunzi " VERSION);
    else
        usage_error("\"%s\" is not a command", argv[0]);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    int status = start(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) fail("cannot write the output: %s", strerror(errno));
    return status;
}
