// Reads one line of the log that docs/log.md describes.
#ifndef SUNZI_TOOLS_LOGLINE_H
#define SUNZI_TOOLS_LOGLINE_H

#include <stdint.h>

#include "policy/reason.h"
#include "policy/routine.h"
#include "policy/text.h"

enum log_path {
    PATH_EMULATED,
    PATH_MIXED,
    PATH_FP64,
    PATH_FORWARDED,
    PATH_UNFINISHED,
    PATH_FAILED,
    PATH_CAPTURED,
    PATHS
};

// PATHS and SUNZI_REASONS stand for words of a later version, and are named "other".
const char *log_path_word(enum log_path path);
const char *log_reason_word(enum sunzi_reason reason);

// What the calls of one row of the report have in common. It has no padding, so it is hashed and compared as bytes.
struct log_key {
    char call[38];
    uint8_t path, reason;
    int64_t m, n, k, batch; // `batch` is 0 in a summary, which has no shape
    int64_t is_complex, vectors;
};

// SUNZI_ROUTINE_NONE for an entry point of a later version.
enum sunzi_routine log_routine_of(const struct log_key *key);

// Whether the call was to a CPU BLAS.
bool log_is_cpu(const struct log_key *key);

// Whether the routine is TRSM or LAPACK's, whose diagonal blocks and panels are in FP64 whatever the data.
bool log_is_solve(const struct log_key *key);

// As in "z:64x64x64 * 100", or "d:64x64x64 v8" with 8 vectors. Returns `text`.
enum { SHAPE_TEXT_SIZE = 128 };
const char *log_shape_text(const struct log_key *key, char text[SHAPE_TEXT_SIZE]);

struct log_line {
    enum {
        LINE_OTHER,
        LINE_CUT,
        LINE_CALL,
        LINE_SUMMARY,
        LINE_TOTAL,
        LINE_VERIFIED,
        LINE_UNSEEN,
        LINE_NOTE, // that cuBLAS was loaded and never called
        LINE_OTHER_NOTE,
        LINE_WARNING
    } kind;
    struct log_key key;
    double calls, flops, fp64_share, local_share, skipped_share, ms;
    double wall_ms, process_ms, threads; // 0 if the line has none
    bool norm_bound;
    bool is_cpu, is_complex; // by the entry point
    enum sunzi_routine routine;
    bool later_replays; // a summary of runs that have no line of their own
    double error;       // negative if there is none
    uint64_t process;   // a hash of the host and the process id, or 0 if the line names neither
    uint64_t matrix;    // a hash of a GEMV's address and sizes, or 0 for any other call
};

// `text` starts with "sunzi:". `ended` tells whether a newline followed it.
struct log_line log_line_parse(struct sunzi_span text, bool ended);

// FNV-1a, continued from `hash`.
uint64_t log_hash(uint64_t hash, const void *bytes, size_t size);

#endif
