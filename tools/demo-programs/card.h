// What the demo's two CUDA programs share. Any error ends the program.
#ifndef DEMO_CARD_H
#define DEMO_CARD_H

#include <cuda_runtime_api.h>

#include "tools/demo-programs/matrices.h"

enum { WARM_UP_ORDER = 64 };

struct demo {
    struct cudaDeviceProp card;
    int n;
    struct matrices host, device;
};

// Finds the card, or exits with 77 if there is none. The order is the one argument, or else one that fits the card.
struct demo demo_start(int argc, char **argv);
void demo_end(struct demo *demo);

void check_cuda(cudaError_t error, const char *what);

// For a status of cuBLAS or cuSOLVER.
void check_status(int status, const char *what);

double now_ms(void);

// The least that `run` returns in a few calls, after one at a small order.
double best_ms(double (*run)(const struct demo *demo, int n), const struct demo *demo);

#endif
