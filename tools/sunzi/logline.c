#include "tools/sunzi/logline.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shim/entry.h"

static const char *const paths[PATHS + 1] = {"emulated",   "mixed",  "fp64",     "forwarded",
                                             "unfinished", "failed", "captured", "other"};

const char *log_path_word(enum log_path path) { return paths[path]; }

const char *log_reason_word(enum sunzi_reason reason) {
    return reason < SUNZI_REASONS ? sunzi_reason_word(reason) : "other";
}

uint64_t log_hash(uint64_t hash, const void *bytes, size_t size) {
    const uint64_t fnv_prime = 0x100000001b3;
    for (size_t i = 0; i < size; i++) hash = (hash ^ ((const unsigned char *)bytes)[i]) * fnv_prime;
    return hash;
}

enum {
    M,
    N,
    K,
    CALL,
    TYPE,
    PATH,
    REASON,
    HOST,
    PID,
    MODULI,
    SHARE,
    MS,
    A,
    BATCH,
    ERROR,
    ROUTINE,
    CALLS,
    FLOPS,
    MAX_ERROR,
    REPLAY,
    LOCAL_SHARE,
    SKIPPED_SHARE,
    BOUND,
    WALL_MS,
    PROCESS_MS,
    THREADS,
    VECTORS,
    FIELDS
};
static const char *const names[FIELDS] = {
    "m",          "n",       "k",          "call",   "type",        "path",          "reason", "host",
    "pid",        "moduli",  "fp64_share", "ms",     "a",           "batch",         "error",  "routine",
    "calls",      "flops",   "max_error",  "replay", "local_share", "skipped_share", "bound",  "wall_ms",
    "process_ms", "threads", "vectors"};

// What the report needs of the library's entry points.
static const struct symbol {
    const char *name;
    enum sunzi_routine routine;
    enum sunzi_element element;
    enum sunzi_style style;
    bool is_cpu; // of libsunzi-cpu.so
} symbols[] = {
#define SUNZI_SYMBOL(name, library, SIGNATURE, T, ROUTINE, ELEMENT, STYLE)                                             \
    {#name, SUNZI_ROUTINE_##ROUTINE, SUNZI_ELEMENT_##ELEMENT, SUNZI_STYLE_##STYLE, false},
#include "shim/symbols.def"
#undef SUNZI_SYMBOL
#define CPU_SYMBOL(name, ROUTINE, is_complex, SPELLING)                                                                \
    {#name, SUNZI_ROUTINE_##ROUTINE, (is_complex) ? SUNZI_ELEMENT_COMPLEX : SUNZI_ELEMENT_REAL, SUNZI_STYLE_SINGLE,    \
     true},
#include "cpu/symbols.def"
#undef CPU_SYMBOL
    {NULL, SUNZI_ROUTINE_NONE, SUNZI_ELEMENT_NONE, SUNZI_STYLE_OPAQUE, false}, // one of a later version
};

static const struct symbol *symbol_named(const char *name) {
    const struct symbol *symbol = symbols;
    while (symbol->name && strcmp(symbol->name, name) != 0) symbol++;
    return symbol;
}

enum sunzi_routine log_routine_of(const struct log_key *key) { return symbol_named(key->call)->routine; }

bool log_is_cpu(const struct log_key *key) { return symbol_named(key->call)->is_cpu; }

bool log_is_solve(const struct log_key *key) {
    const enum sunzi_routine routine = log_routine_of(key);
    return routine == SUNZI_ROUTINE_TRSM || sunzi_is_lapack(routine);
}

const char *log_shape_text(const struct log_key *key, char text[SHAPE_TEXT_SIZE]) {
    int size = snprintf(text, SHAPE_TEXT_SIZE, "%c:%" PRId64 "x%" PRId64 "x%" PRId64, key->is_complex ? 'z' : 'd',
                        key->m, key->n, key->k);
    if (key->vectors) size += snprintf(text + size, SHAPE_TEXT_SIZE - (size_t)size, " v%" PRId64, key->vectors);
    if (key->batch != 1) snprintf(text + size, SHAPE_TEXT_SIZE - (size_t)size, " * %" PRId64, key->batch);
    return text;
}

static void split(struct sunzi_span text, struct sunzi_span field[FIELDS]) {
    while (text.size) {
        struct sunzi_span value = sunzi_cut(&text, ' '), name = sunzi_cut(&value, '=');
        int i = 0;
        while (i < FIELDS && !sunzi_is(name, names[i])) i++;
        if (i < FIELDS) field[i] = value;
    }
}

static double number(struct sunzi_span text, double otherwise) {
    double value;
    if (sunzi_is(text, "inf") || sunzi_is(text, "nan")) return INFINITY;
    return text.size && sunzi_parse_number(text, &value) ? value : otherwise;
}

static double finite_or_0(struct sunzi_span text) {
    const double value = number(text, 0);
    return isfinite(value) ? value : 0;
}

// An invalid call may have a negative size.
static bool read_size(struct sunzi_span text, int64_t *size) {
    enum { LONGEST = 63 };
    char copy[LONGEST + 1] = "";
    if (!text.size || text.size > LONGEST) return false;
    memcpy(copy, text.at, text.size);
    char *end;
    errno = 0;
    *size = strtoll(copy, &end, 10);
    return !errno && end == copy + text.size && strspn(copy, "-0123456789") == text.size;
}

static bool read_fate(struct log_key *key, struct sunzi_span call, const struct sunzi_span field[FIELDS]) {
    if (!call.size || call.size >= sizeof key->call || !field[PATH].size || !field[REASON].size) return false;
    for (size_t i = 0; i < call.size; i++)
        if (call.at[i] <= ' ' || call.at[i] > '~') return false;
    memcpy(key->call, call.at, call.size);
    while (key->path < PATHS && !sunzi_is(field[PATH], paths[key->path])) key->path++;
    key->reason = (uint8_t)sunzi_reason_named(field[REASON]);
    return true;
}

static const struct symbol *look_up(struct log_line *line) {
    const struct symbol *symbol = symbol_named(line->key.call);
    line->is_cpu = symbol->is_cpu;
    line->is_complex = symbol->element == SUNZI_ELEMENT_COMPLEX;
    line->routine = symbol->routine;
    return symbol;
}

static bool read_call(struct log_line *line, const struct sunzi_span field[FIELDS], bool ended) {
    struct log_key *key = &line->key;
    key->batch = 1;
    if (!read_fate(key, field[CALL], field) || !read_size(field[M], &key->m) || !read_size(field[N], &key->n) ||
        !read_size(field[K], &key->k) || (field[BATCH].size && !read_size(field[BATCH], &key->batch)))
        return false;
    if (field[VECTORS].size && (!read_size(field[VECTORS], &key->vectors) || key->vectors < 0)) return false;
    // The library's lines end with pid. One that was filtered down to the main fields must show in them that it is
    // whole.
    bool whole = !field[TYPE].size && ended && key->path < PATHS && key->reason < SUNZI_REASONS &&
                 (key->path > PATH_FP64 || field[MS].size);
    if (!field[PID].size && !whole) return false;

    const struct symbol *symbol = look_up(line);
    key->is_complex = field[TYPE].size ? sunzi_is(field[TYPE], "z") : line->is_complex;
    struct sunzi_shape shape = {
        key->m, key->n, key->k, key->batch, symbol->routine, .is_complex = key->is_complex, .vectors = key->vectors};
    bool computed =
        key->reason != SUNZI_REASON_INVALID && key->reason != SUNZI_REASON_EMPTY && key->path != PATH_CAPTURED;
    line->calls = 1;
    if (computed) line->flops = number(field[FLOPS], symbol->routine == SUNZI_ROUTINE_NONE ? 0 : sunzi_flops(&shape));
    if (!isfinite(line->flops)) return false;
    line->fp64_share = fmin(number(field[SHARE], 0), 1);
    line->ms = number(field[MS], 0);
    bool batched = symbol->style == SUNZI_STYLE_STRIDED || symbol->style == SUNZI_STYLE_ARRAY;
    if (line->flops > 0 && symbol->routine == SUNZI_ROUTINE_GEMV && !batched) {
        uint64_t sizes = (uint64_t)key->m * (uint64_t)key->k; // the same for the transpose
        line->matrix = log_hash(log_hash(1, field[A].at, field[A].size), &sizes, sizeof sizes) | 1;
    }
    return true;
}

static bool read_summary(struct log_line *line, const struct sunzi_span field[FIELDS]) {
    line->calls = number(field[CALLS], INFINITY);
    line->flops = number(field[FLOPS], INFINITY);
    if (!field[PID].size || !isfinite(line->calls + line->flops) || !read_fate(&line->key, field[ROUTINE], field))
        return false;
    line->fp64_share = fmin(number(field[SHARE], line->key.path == PATH_FP64), 1);
    look_up(line);
    line->later_replays = sunzi_is(field[REPLAY], "later");
    return true;
}

struct log_line log_line_parse(struct sunzi_span text, bool ended) {
    struct log_line line = {.kind = LINE_CUT};
    struct sunzi_span field[FIELDS] = {0};
    sunzi_cut(&text, ':');
    text = sunzi_trim(text);
    split(text, field);
    line.error = number(field[ERROR], -1);
    line.local_share = fmin(number(field[LOCAL_SHARE], 0), 1);
    line.skipped_share = fmin(number(field[SKIPPED_SHARE], 0), 1);
    line.wall_ms = finite_or_0(field[WALL_MS]);
    line.process_ms = finite_or_0(field[PROCESS_MS]);
    line.threads = finite_or_0(field[THREADS]);
    line.norm_bound = sunzi_is(field[BOUND], "norm");
    if (field[PID].size)
        line.process = log_hash(log_hash(1, field[HOST].at, field[HOST].size) + 1, field[PID].at, field[PID].size) | 1;

    struct sunzi_span value = sunzi_cut(&text, ' '), first = sunzi_cut(&value, '=');
    if (sunzi_is(first, "call")) {
        if (read_call(&line, field, ended)) line.kind = LINE_CALL;
    } else if (sunzi_is(first, "summary")) {
        if (read_summary(&line, field)) line.kind = LINE_SUMMARY;
    } else if (sunzi_is(first, "verified")) {
        line.error = number(field[MAX_ERROR], -1);
        if (field[PID].size) line.kind = LINE_VERIFIED;
    } else if (sunzi_is(first, "unseen")) {
        line.calls = number(field[CALLS], INFINITY);
        if (field[PID].size && isfinite(line.calls)) line.kind = LINE_UNSEEN;
    } else if (sunzi_is(first, "total")) {
        if (field[PID].size) line.kind = LINE_TOTAL;
    } else if (sunzi_is(first, "note:")) {
        line.kind = memmem(text.at, text.size, "cuBLAS was", strlen("cuBLAS was")) ? LINE_NOTE : LINE_OTHER_NOTE;
    } else if (sunzi_is(first, "warning:")) {
        line.kind = LINE_WARNING;
    } else if (text.size) { // a message of the command's; a lone word is the start of a line
        line.kind = LINE_OTHER;
    }
    return line;
}
