// All that the library prints. Each line is one write, in the C locale.
#ifndef SUNZI_SHIM_COMMON_OUTPUT_H
#define SUNZI_SHIM_COMMON_OUTPUT_H

#include <stddef.h>

struct sunzi_line {
    size_t length;
    char text[1024];
};

// Text past the end of the line is dropped.
__attribute__((format(printf, 2, 3))) void sunzi_line_add(struct sunzi_line *line, const char *format, ...);

// To stderr, from any thread.
__attribute__((format(printf, 1, 2))) void sunzi_warning(const char *format, ...);

// The log is not thread-safe: journal.c's lock guards the functions below.

// Says where the log will go: stderr if `pattern` is null. Nothing is opened before the first line.
void sunzi_output_start(const char *pattern);

// Ends the line with the host and the process id, and writes it.
void sunzi_output_line(struct sunzi_line *line);

// For the child of a fork, which has another process id and may need another file.
void sunzi_output_restart(void);

#endif
