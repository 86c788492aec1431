// How a program of many problems counts and names those that go wrong. Only its main file includes this.
#ifndef SUNZI_TESTS_PROGRAMS_COMPLAINTS_H
#define SUNZI_TESTS_PROGRAMS_COMPLAINTS_H

#include <stdarg.h>
#include <stdio.h>

enum { MOST_PRINTED = 100 };

static char doing[256]; // the problem in hand
static int wrong;

__attribute__((format(printf, 1, 2))) static inline void complain(const char *format, ...) {
    if (++wrong > MOST_PRINTED) return;
    va_list arguments;
    va_start(arguments, format);
    printf("%s: ", doing);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

static inline void name_the_last_problem(void) {
    if (*doing) printf("stopped in %s\n", doing);
}

#endif
