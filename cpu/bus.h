// The machine's cards as the kernel lists them. Reading that starts no CUDA, so a child that is forked later still can.
#ifndef SUNZI_CPU_BUS_H
#define SUNZI_CPU_BUS_H

#include "policy/file.h"

enum { CPU_MOST_MODELS = 4 };

struct cpu_bus {
    int models; // 0 if the kernel does not say, as in WSL and some sandboxes
    char names[CPU_MOST_MODELS][SUNZI_NAME_SIZE];
    double link; // bytes a second that the slowest card's PCIe link carries one way, or 0 if that is not known
};

// Both folders have one for each card, named by its address.
void cpu_read_bus(struct cpu_bus *bus, const char *driver_folder, const char *pci_folder);

// The whole number with which a file of the kernel's starts.
long cpu_number_in(const char *folder, const char *file, long otherwise);

#endif
