// How a job is cut into parcels that fit the workspace. Pure functions. No bit of the result depends on the cut.
#ifndef SUNZI_EMU_PLAN_PLAN_H
#define SUNZI_EMU_PLAN_PLAN_H

#include "emu/plan/layout.h"

struct plan {
    struct cut residues, magnitudes; // the second is unused with a fixed modulus count
    struct cut lean;           // larger parcels for data that needs few planes, or no members if that gains nothing
    int guessed_moduli;        // at which the certify kernel splits the one parcel of residues, or 0
    struct ahead ahead;        // in place of those, by digits
    size_t bytes, least_bytes; // that it takes, and that the smallest plan would
    double seconds;            // predicted
    int64_t launches;          // at the most
};

// The driver holds 1021 launches for a stream, and one more makes the host wait for that stream. A program whose stream
// waits in turn for the host would then hang. This leaves room for the program's own.
enum { QUEUED_LAUNCHES = 980 };

enum aim {
    AIM_FASTEST,
    AIM_MODEST, // the least memory that keeps nearly all the speed
};

// False if nothing fits in `budget` bytes, or if the plan breaks what the kernels take for granted.
bool sunzi_plan(struct plan *plan, const struct job *job, const struct sunzi_tuning *tuning, size_t budget,
                enum aim aim);

// The smallest budget for which there is a plan.
size_t sunzi_least_bytes(const struct job *job, bool verify);

// The time by residues in one parcel with the fewest slices. It needs no search, which could only better it.
double sunzi_one_parcel_seconds(const struct job *job, const struct sunzi_tuning *tuning);

#endif
