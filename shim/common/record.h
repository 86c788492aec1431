// What became of each call, as a line of the log and as a part of the summary. journal.c's lock guards all of this.
#ifndef SUNZI_SHIM_COMMON_RECORD_H
#define SUNZI_SHIM_COMMON_RECORD_H

#include "emu/engine.h"
#include "policy/reason.h"
#include "policy/routine.h"

enum sunzi_path {
    SUNZI_PATH_EMULATED,
    SUNZI_PATH_MIXED,
    SUNZI_PATH_FP64,
    SUNZI_PATH_FORWARDED,
    SUNZI_PATH_UNFINISHED,
    SUNZI_PATH_FAILED,
    SUNZI_PATH_CAPTURED,
    SUNZI_PATHS
};

// An entry point, of either library.
struct sunzi_label {
    int rank; // its own place in the summary
    const char *name;
};

struct sunzi_record {
    struct sunzi_label label;
    struct sunzi_shape shape;
    int64_t groups;
    double flops;    // of one run
    int64_t repeats; // further calls that the record stands for, in the summary alone
    const void *a;
    enum sunzi_reason reason;
    enum sunzi_path path; // unless the outcome has a run
    bool captured;
    bool norm_bound;              // Sunzi took the call under SUNZI_BOUND=norm
    bool repaired;                // a spectral routine's result passed its check only after a repair
    double checked_error;         // that check's residual, if it is to stand as the outcome's error; otherwise 0
    struct sunzi_outcome outcome; // as it stood when the record was added

    // Of a CPU call, and otherwise 0.
    int64_t wall_ns;  // that the caller waited, for the repeats too
    int64_t began_ns; // when the process did, by sunzi_now_ns
    int threads;      // of the BLAS, if it says
};

// Counts one run of the call, if it had any.
void sunzi_record_add(const struct sunzi_record *record, bool print);

// Counts the other runs of a captured call that was added before. `all` is its outcome in the end.
void sunzi_record_add_replays(const struct sunzi_record *record, const struct sunzi_outcome *all);

void sunzi_record_add_opaque(struct sunzi_label label);
void sunzi_records_clear(void);

// Prints the verification's line if there was any, and with `in_full` the rest of the summary.
void sunzi_records_summarise(bool in_full);

#endif
