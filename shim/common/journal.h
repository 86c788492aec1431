// The log's timing: when a record can be written, and what happens at fork and exit. Nothing here waits for the GPU,
// or knows cuBLAS: libsunzi-cpu.so has a journal too.
#ifndef SUNZI_SHIM_COMMON_JOURNAL_H
#define SUNZI_SHIM_COMMON_JOURNAL_H

#include "shim/common/record.h"

// Logs a call that the GPU has no more to say about.
void sunzi_journal_add(const struct sunzi_record *record);

// Logs the call once it has run, and releases the ticket once that is final.
void sunzi_journal_add_later(const struct sunzi_record *record, struct sunzi_ticket *ticket);

void sunzi_journal_add_opaque(struct sunzi_label label);

// Each library defines this: what to say at exit if it has logged nothing, or null.
const char *sunzi_note_on_silence(void);

// `note`, or in a process that has had children, a note that the calls may have been theirs.
const char *sunzi_unless_a_parent(const char *note);

// libsunzi.so exports its journal to libsunzi-cpu.so, so that a process has one summary. This gives null to a guest
// whose records are not like its own, which then keeps its own journal.
typedef void sunzi_journal(const struct sunzi_record *record);
sunzi_journal *sunzi_journal_for_guest(size_t record_bytes, int reasons);

enum { SUNZI_FIRST_GUEST_RANK = 1 << 16 };

#endif
