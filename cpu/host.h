// What the process's surroundings say, without CUDA: its CPUs, its cards, and its place among the ranks of a node.
#ifndef SUNZI_CPU_HOST_H
#define SUNZI_CPU_HOST_H

#include "cpu/bus.h"

struct cpu_host {
    int cores, machine_cores; // physical ones: those that the program's BLAS may use, and all
    double core_rate;         // a guess at DGEMM's operations a second on one of them
    int own_threads;          // that can copy side by side
    int thread_limit;         // OMP_NUM_THREADS, or 0
    int local_rank;           // 0 outside MPI
    struct cpu_bus bus;
};

enum { CPU_MOST_THREADS = 16 }; // more would only wait for memory

// It reads a file for each CPU and each card.
void cpu_read_host(struct cpu_host *host);

#endif
