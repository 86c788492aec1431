// One card and its memory, for `bench` and `calibrate`. The driver is loaded only here, so that the other commands work
// where there is none. All work is on the default stream, and a CUDA error ends the program.
#ifndef SUNZI_TOOLS_GPU_H
#define SUNZI_TOOLS_GPU_H

#include "emu/engine.h"

// Makes the card current. Load the settings first: this turns a preloaded Sunzi off through the environment.
const struct sunzi_device *gpu_open(int ordinal);

// The parts of a version that CUDA gives as one number.
static inline int cuda_major(int version) { return version / 1000; }
static inline int cuda_minor(int version) { return version % 1000 / 10; }

// Such as "580.95.05, for CUDA 13.0". The text lasts until the next call.
const char *gpu_driver_version(void);

size_t gpu_free_bytes(void);

// Both are null if there is no room. The second holds seeded normal doubles.
void *gpu_allocate(double bytes);
void *gpu_normal_data(double bytes, unsigned short seed);

// Waits for the card first. `data` may be null.
void gpu_release(const void *data);

void gpu_upload(const void *to, const void *from, size_t bytes);
void gpu_copy(const void *to, const void *from, size_t bytes);

// Sets `count` doubles that are `pitch` bytes apart.
void gpu_set_spaced(const double *first, size_t pitch, size_t count, double value);

void gpu_finish(void);

#endif
