// Tests of the engine's host side against the mock driver. Each scenario has a process of its own, so that it starts
// from nothing, and time stands still in it: the janitor ticks only when told to.
#ifndef SUNZI_TESTS_ENGINE_SCENARIO_H
#define SUNZI_TESTS_ENGINE_SCENARIO_H

#include "tests/engine/mock/driver.h"

#include "emu/device/janitor.h"
#include "emu/engine.h"
#include "tests/engine/testing.h"

#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

// For use in a scenario, where cmocka's assertions would carry on with the next test.
#define REQUIRE(condition) require(condition, #condition, __FILE__, __LINE__)
void require(bool holds, const char *text, const char *file, int line);

void in_a_new_process(void (*scenario)(int), int argument);

// A cmocka test that runs `scenario` once for each argument from 0 up to but not including `variants`.
#define SCENARIO(scenario, variants)                                                                                   \
    { .name = #scenario, .test_func = run_variants, .initial_state = &(struct variants_of){scenario, variants}, }

struct variants_of {
    void (*scenario)(int);
    int count;
};

void run_variants(void **state);

// Lets the janitor have up to so many ticks. Returns whether its thread is still there.
bool tick(int count);
enum { TICKS_IN_TWO_SECONDS = 2000 / JANITOR_TICK_MS };

// While this is set, the engine cannot start a thread.
extern bool threads_are_refused;

// What the functions below run with: a limit of 8 GiB.
extern struct sunzi_tuning tuning;

// Order 4096 takes far more than its least workspace. C is read, so that a half-done call cannot be done over.
enum { SMALL = 1024, LARGE = 4096 };
struct sunzi_product product_of(int64_t order);

enum sunzi_status multiply(int64_t order, CUstream stream, struct sunzi_ticket **ticket);
struct sunzi_forecast forecast_of(int64_t order);

// The number is all that tells streams apart.
static inline CUstream stream_number(int number) { return (CUstream)(uintptr_t)(64 * (number + 1)); }

void use_context(int id);

// Fails unless no memory, stream or graph's object is held once the janitor has had two seconds, and it has then gone.
void require_all_given_back(void);

#endif
