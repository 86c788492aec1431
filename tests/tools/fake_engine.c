// An engine for a card that is not there. With fake_cuda.c, it lets `bench` and `calibrate` run from end to end.
#include <stdio.h>
#include <stdlib.h>

#include "emu/engine.h"

static struct sunzi_device card = {
    0, 89, 24, 2460000, 8501000, 128, 64, (size_t)8 << 30, .name = "NVIDIA GeForce RTX 4060"};

const struct sunzi_device *sunzi_device_at(int ordinal) {
    card.lacks_pools = card.lacks_virtual_memory = getenv("FAKE_VIRTUAL_GPU");
    if (getenv("FAKE_NAME")) snprintf(card.name, sizeof card.name, "%s", getenv("FAKE_NAME"));
    return ordinal == 0 ? &card : NULL;
}

const char *sunzi_load_failure(void) {
    const char *wrong = getenv("FAKE_WRONG_KERNELS");
    return wrong ? wrong : getenv("FAKE_LOAD_FAILURE");
}

enum sunzi_status sunzi_load_kernels(const struct sunzi_device *device) {
    (void)device;
    return getenv("FAKE_LOAD_FAILURE") ? SUNZI_NO_KERNEL : SUNZI_OK;
}

enum sunzi_status sunzi_self_test(const struct sunzi_device *device, const char **last_case) {
    (void)device;
    *last_case = "LU";
    if (getenv("FAKE_BUSY_CARD")) return SUNZI_UNTESTED;
    if (getenv("FAKE_CRASH")) return SUNZI_DRIVER_ERROR;
    return getenv("FAKE_WRONG_KERNELS") ? SUNZI_WRONG_KERNELS : SUNZI_OK;
}

int sunzi_usual_moduli(bool is_complex, int precision, int fixed_moduli) {
    (void)precision;
    return fixed_moduli ? fixed_moduli : 14 + is_complex;
}

double sunzi_int8_rate(const struct sunzi_tuning *tuning) { return tuning->rates.int8; }

enum sunzi_method sunzi_method_of(const struct sunzi_product *product, const struct sunzi_tuning *tuning) {
    return product->k <= 64 && !tuning->moduli ? SUNZI_BY_DIGITS : SUNZI_BY_RESIDUES;
}

// The sizes and the matrices of any request.
static struct sunzi_product product_in(const struct sunzi_request *request) {
    const struct sunzi_view *a = &request->system.a;
    if (request->count) return *request->products;
    return (struct sunzi_product){
        a->rows, a->columns, a->columns, a->members, a->at, a->at, a->at, a->at, .is_complex = a->is_complex};
}

// A call takes 1 ms, and a byte of workspace for each entry of A.
struct sunzi_forecast sunzi_predict(const struct sunzi_request *request, const struct sunzi_tuning *tuning) {
    size_t bytes = (size_t)(product_in(request).m * product_in(request).k);
    return (struct sunzi_forecast){bytes <= tuning->workspace ? SUNZI_OK : SUNZI_NO_MEMORY, 1e-3, bytes, bytes, 0, 1};
}

struct sunzi_ticket {
    struct sunzi_outcome outcome;
};

// Its multiply stage runs at 100 TOP/s.
enum sunzi_status sunzi_run(const struct sunzi_request *request, const struct sunzi_tuning *tuning, void *stream,
                            struct sunzi_ticket **ticket) {
    const struct sunzi_product own = product_in(request);
    const struct sunzi_product *product = &own;
    if (tuning->needs_self_test && getenv("FAKE_WRONG_KERNELS")) return SUNZI_WRONG_KERNELS;
    if (stream || !product->a.data || !product->b.data || !product->d.data) return SUNZI_DRIVER_ERROR;
    if (sunzi_is_on_system(request->operation) && !request->system.info) return SUNZI_DRIVER_ERROR;
    if (sunzi_predict(request, tuning).status != SUNZI_OK) return SUNZI_NO_MEMORY;
    if (request->system.findings) request->system.findings->residual = 21;
    if (!ticket) return SUNZI_OK;
    *ticket = malloc(sizeof **ticket);
    if (!*ticket) return SUNZI_NO_MEMORY;
    int moduli = sunzi_usual_moduli(product->is_complex, tuning->precision, tuning->moduli);
    int64_t terms = product->batch * product->m * product->n * product->k;
    (*ticket)->outcome =
        (struct sunzi_outcome){.runs = 1, .terms = terms, .error = tuning->verify ? 0.75 : -1, .moduli = moduli};
    (*ticket)->outcome.stage_ns[SUNZI_STAGE_MULTIPLY] = 2 * terms * moduli * (1 + product->is_complex) / 100000;
    return SUNZI_OK;
}

struct sunzi_progress sunzi_ticket_read(const struct sunzi_ticket *ticket) {
    return (struct sunzi_progress){.outcome = ticket->outcome, .final = true};
}

void sunzi_ticket_release(struct sunzi_ticket *ticket) { free(ticket); }

// The card has no link.
const struct driver *sunzi_driver(void) { return NULL; }
void sunzi_give_janitor_chore(bool (*added)(const struct driver *cu)) { (void)added; }
void sunzi_hire_janitor(void) {}
void sunzi_wake_janitor(void) {}
