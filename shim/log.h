// Turns intercepted calls into records for the journal.
#ifndef SUNZI_SHIM_LOG_H
#define SUNZI_SHIM_LOG_H

#include "shim/call.h"
#include "shim/common/record.h"

// Logs a call that the GPU has no more to say about. `inner_flops` of its work were calls with lines of their own.
void sunzi_log(const struct sunzi_call *call, enum sunzi_path path, double inner_flops);

// Logs the call once it has run, and releases the ticket once that is final.
void sunzi_log_later(const struct sunzi_call *call, struct sunzi_ticket *ticket, const struct sunzi_tuning *tuning);

// Counts a call that ran kernels which Sunzi cannot see.
void sunzi_log_opaque(enum sunzi_entry_id id);

// The flops of all the calls that this thread has handed to the log.
double sunzi_logged_flops(void);

#endif
