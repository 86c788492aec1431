// A driver and an engine for a card that is not there. Host memory serves as the card's. A copy or a product happens
// only when its stream gets there, and each stream is either as slow or as quick as the waits allow, so a missing wait
// gives a wrong answer. Misuse that a real driver might let pass ends the process.
#ifndef SUNZI_TESTS_CPU_MOCK_H
#define SUNZI_TESTS_CPU_MOCK_H

#include "emu/device/driver.h"
#include "emu/engine.h"

enum mock_fault {
    MOCK_ONCE,   // that call fails
    MOCK_STICKY, // so do all later ones
    MOCK_LATE,   // the next copy or product goes wrong on the card, and calls fail from then on
};

struct mock {
    // Set by the test. A preloaded mock also reads MOCK_CARDS, MOCK_MODEL, MOCK_TRACE and MOCK_LOAD_FAILURE from the
    // environment.
    int cards;
    size_t memory;
    unsigned quick_streams; // a bit for each stream, in the order of their making
    long fail_at;           // the call that fails, counted as `calls` is; or 0
    long fail_at_product;   // or the product whose launch fails, counted as `products` is
    enum mock_fault fault;
    bool uses_model; // the C model in place of plain loops

    bool opened, broken;
    long calls, products;
    size_t card_bytes, most_card_bytes, pinned_bytes, bytes_in;
    int handles, tickets; // live ones

    void (*on_product)(void); // called as each is launched, if the test sets it
};

extern __attribute__((visibility("default"))) struct mock mock;

// The driver for a test that plays a program which uses CUDA itself, and that program's cudaDeviceReset.
__attribute__((visibility("default"))) const struct driver *mock_driver(void);
__attribute__((visibility("default"))) void mock_reset(void);

// Between the mock's two halves. `work` runs when the stream gets there, and frees `data`.
CUresult mock_queue(CUstream stream, void (*work)(void *data, bool goes_wrong), void *data);
void mock_require_on_card(const void *start, size_t bytes);

#endif
