// Text as people type it. Nothing here depends on the locale, which belongs to the host program.
#ifndef SUNZI_POLICY_TEXT_H
#define SUNZI_POLICY_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

// A piece of a longer text, with no terminating zero.
struct sunzi_span {
    const char *at;
    size_t size;
};

struct sunzi_span sunzi_span(const char *text);

// Whether the text is exactly this word. The first byte is tried first, since a log has millions of words.
static inline bool sunzi_is(struct sunzi_span text, const char *word) {
    return text.size && text.at[0] == word[0] && text.size == strlen(word) && memcmp(text.at, word, text.size) == 0;
}

// Drops spaces, no-break spaces and byte-order marks from both ends, and then one pair of quotes.
struct sunzi_span sunzi_trim(struct sunzi_span text);

// Removes from `rest` all up to and including the first `separator`, or all of it, and returns what came before.
struct sunzi_span sunzi_cut(struct sunzi_span *rest, char separator);

// The same for a line, which LF, CRLF or CR ends.
struct sunzi_span sunzi_cut_line(struct sunzi_span *rest);

// Both ignore letter case, and take a space, a hyphen and an underscore for one another. A pattern has * and ?.
bool sunzi_same(struct sunzi_span a, struct sunzi_span b);
bool sunzi_glob(const char *pattern, const char *text);

// A whole span such as 12, 0.5 or 1e3. It cannot be negative.
bool sunzi_parse_number(struct sunzi_span text, double *value);

// A number of bytes, with an optional K, M, G or T for a power of 1024, which B or iB may follow.
bool sunzi_parse_size(struct sunzi_span text, double *bytes);

// A copy that is safe in a one-line message: cut short, and with ? for each byte that is not printable ASCII.
enum { SUNZI_EXCERPT_SIZE = 48 };
const char *sunzi_excerpt(struct sunzi_span text, char excerpt[SUNZI_EXCERPT_SIZE]);

// strerror in English. A translation may load a character set's converter, and so wait for the loader's lock.
const char *sunzi_error_text(int error);

#endif
