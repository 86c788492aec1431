#include "policy/text.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/locale.h"

struct sunzi_span sunzi_span(const char *text) {
    return (struct sunzi_span){text, strlen(text)};
}

static void skip(struct sunzi_span *text, size_t bytes) {
    text->at += bytes;
    text->size -= bytes;
}

// The length of the blank with which `text` starts or ends, or 0.
static size_t blank(struct sunzi_span text, bool at_end) {
    static const char *const blanks[] = {" ", "\t", "\r", "\n", "\f", "\xc2\xa0", "\xef\xbb\xbf"};
    for (size_t i = 0; i < sizeof blanks / sizeof *blanks; i++) {
        size_t size = strlen(blanks[i]);
        if (size <= text.size && memcmp(text.at + (at_end ? text.size - size : 0), blanks[i], size) == 0) return size;
    }
    return 0;
}

struct sunzi_span sunzi_trim(struct sunzi_span text) {
    for (size_t size; (size = blank(text, false));) skip(&text, size);
    for (size_t size; (size = blank(text, true));) text.size -= size;
    if (text.size >= 2 && (text.at[0] == '"' || text.at[0] == '\'') && text.at[text.size - 1] == text.at[0])
        return (struct sunzi_span){text.at + 1, text.size - 2};
    return text;
}

struct sunzi_span sunzi_cut(struct sunzi_span *rest, char separator) {
    const char *end = memchr(rest->at, separator, rest->size);
    struct sunzi_span head = {rest->at, end ? (size_t)(end - rest->at) : rest->size};
    skip(rest, head.size + (end != NULL));
    return head;
}

struct sunzi_span sunzi_cut_line(struct sunzi_span *rest) {
    struct sunzi_span line = {rest->at, 0};
    while (line.size < rest->size && line.at[line.size] != '\n' && line.at[line.size] != '\r') line.size++;
    skip(rest, line.size);
    if (rest->size && *rest->at == '\r') skip(rest, 1);
    if (rest->size && *rest->at == '\n') skip(rest, 1);
    return line;
}

static int fold(char c) {
    if (c == ' ' || c == '-') return '_';
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool sunzi_same(struct sunzi_span a, struct sunzi_span b) {
    if (a.size != b.size) return false;
    for (size_t i = 0; i < a.size; i++)
        if (fold(a.at[i]) != fold(b.at[i])) return false;
    return true;
}

// A folded copy for the caller to free, or null. In a pattern, what fnmatch would read as a set or an escape is
// escaped.
static char *folded(const char *text, bool is_pattern) {
    char *copy = calloc(2 * strlen(text) + 1, 1);
    for (char *end = copy; copy && *text; text++) {
        if (is_pattern && (*text == '[' || *text == '\\')) *end++ = '\\';
        *end++ = (char)fold(*text);
    }
    return copy;
}

bool sunzi_glob(const char *pattern, const char *text) {
    char *plain_pattern = folded(pattern, true);
    char *plain_text = folded(text, false);
    locale_t previous = uselocale(sunzi_plain_locale());
    const bool matches = plain_pattern && plain_text && fnmatch(plain_pattern, plain_text, 0) == 0;
    uselocale(previous);
    free(plain_pattern);
    free(plain_text);
    return matches;
}

static bool take(struct sunzi_span *text, char c) {
    if (!text->size || (c >= 'a' ? fold(*text->at) : *text->at) != c) return false;
    skip(text, 1);
    return true;
}

// strtod would also take blanks, a minus, hexadecimal, "inf" and "nan".
static bool take_number(struct sunzi_span *text, double *value) {
    enum { MOST_DIGITS = 40, LARGEST_EXPONENT = 99, LONGEST = 127 }; // so that a product of two numbers is finite
    char copy[LONGEST + 1] = "";
    take(text, '+');
    if (!text->size) return false;
    memcpy(copy, text->at, MIN(text->size, LONGEST));
    copy[strspn(copy, "0123456789.eE+-")] = '\0';
    const size_t mantissa = strspn(copy, "0123456789.");
    char *end;
    *value = strtod_l(copy, &end, sunzi_plain_locale());
    const size_t size = (size_t)(end - copy);
    const long exponent = size > mantissa ? strtol(copy + mantissa + 1, NULL, 10) : 0;
    skip(text, size);
    return mantissa && size && mantissa - (strchr(copy, '.') != NULL) <= MOST_DIGITS && exponent <= LARGEST_EXPONENT &&
           exponent >= -LARGEST_EXPONENT;
}

bool sunzi_parse_number(struct sunzi_span text, double *value) {
    text = sunzi_trim(text);
    return take_number(&text, value) && !text.size;
}

bool sunzi_parse_size(struct sunzi_span text, double *bytes) {
    text = sunzi_trim(text);
    if (!take_number(&text, bytes)) return false;
    text = sunzi_trim(text);
    static const char units[] = "kmgt";
    for (int i = 0; units[i]; i++) {
        if (!take(&text, units[i])) continue;
        *bytes *= (double)(1LL << (10 * (i + 1)));
        take(&text, 'i');
        break;
    }
    take(&text, 'b');
    return !text.size;
}

const char *sunzi_excerpt(struct sunzi_span text, char excerpt[SUNZI_EXCERPT_SIZE]) {
    size_t size = text.size < SUNZI_EXCERPT_SIZE ? text.size : SUNZI_EXCERPT_SIZE - 1;
    memset(excerpt, '?', size);
    for (size_t i = 0; i < size; i++)
        if (text.at[i] >= ' ' && text.at[i] <= '~') excerpt[i] = text.at[i];
    if (size < text.size) memset(excerpt + size - 3, '.', 3);
    excerpt[size] = '\0';
    return excerpt;
}

const char *sunzi_error_text(int error) { return strerror_l(error, sunzi_plain_locale()); }
