// The parts of `explain`, `bench` and `calibrate` that are about libsunzi-cpu.so.
#ifndef SUNZI_TOOLS_CPU_H
#define SUNZI_TOOLS_CPU_H

#include "cpu/decide.h"
#include "cpu/entry.h"

// A usage error unless the library takes such a call, or unless libsunzi.so does.
void require_cpu_routine(const struct sunzi_shape *shape);
void require_gpu_routine(const struct sunzi_shape *shape);

// This host, and its rates under the card's section. The BLAS is the one that was opened, or else one that uses every
// core within OMP_NUM_THREADS.
const struct cpu_host *this_host(void);
struct cpu_rates rates_here(const struct sunzi_card *card);

// The threads of the BLAS that was opened, or -1 if none was.
int threads_of_blas(void);

// What the library would decide on this host.
struct cpu_verdict verdict_on(const struct sunzi_card *card, const struct cpu_call *call);
struct cpu_verdict verdict_on_shape(const struct sunzi_card *card, const struct cpu_rates *rates,
                                    const struct sunzi_shape *shape);
const char *path_of_verdict(const struct cpu_verdict *verdict);

// As sunzi_reason_advice, for a call of a CPU BLAS.
const char *cpu_advice(enum sunzi_reason reason);

// Prints all but the card's line, and returns the exit status.
int explain_cpu(const struct sunzi_card *card, const struct sunzi_shape *shape);

// Loads the BLAS to be measured, and returns its path. With no `file` it tries the system's, and may return null. Load
// the settings first: this turns a preloaded Sunzi off through the environment.
const char *open_blas(const char *file);

// The same, and the card, or an error.
const struct sunzi_device *open_for_cpu(int ordinal, const char *file);

// Returns null, or why the shape could not be measured.
const char *bench_cpu(const struct sunzi_card *card, int ordinal, const struct sunzi_shape *shape, const char *label);

// Operations and bytes a second. The second is 0 if the card cannot be reached.
double measure_cpu(void);
double measure_link(const struct sunzi_card *card, int ordinal);

#endif
