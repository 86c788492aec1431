// The C locale, for libc's functions of text. The process's locale belongs to the host program.
#ifndef SUNZI_BASE_LOCALE_H
#define SUNZI_BASE_LOCALE_H

#include <locale.h>

// glibc has this one built in, so asking for it cannot fail, and there is nothing to free.
static inline locale_t sunzi_plain_locale(void) { return newlocale(LC_ALL_MASK, "C", (locale_t)0); }

#endif
