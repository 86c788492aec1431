#include "emu/device/ticket.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "emu/device/tie.h"

enum { TICKETS_A_PAGE = 512, MOST_READS = 1000 };

struct sunzi_ticket {
    struct sunzi_slate slate;
    CUdeviceptr on_device;
    atomic_int holders; // the caller and, if captured, the graph
    bool captured;
    atomic_bool graph_is_gone;
};

// Our own pages, registered with the driver: its own pinned memory would vanish with the context. They are
// mapped shared, or a fork could leave us a copy that the GPU does not write.
struct ticket_page {
    struct sunzi_ticket tickets[TICKETS_A_PAGE];
    struct ticket_page *next;
};

static bool add_page(struct context *context) {
    const struct driver *cu = context->cu;
    struct ticket_page *page = mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) return false;
    if (cu->cuMemHostRegister(page, sizeof *page, CU_MEMHOSTREGISTER_DEVICEMAP) == CUDA_SUCCESS) {
        CUdeviceptr on_device;
        if (cu->cuMemHostGetDevicePointer(&on_device, page, 0) == CUDA_SUCCESS) {
            for (size_t i = 0; i < TICKETS_A_PAGE; i++)
                page->tickets[i].on_device = on_device + i * sizeof *page->tickets;
            while (!atomic_compare_exchange_weak(&context->tickets, &page->next, page)) continue;
            return true;
        }
        (void)cu->cuMemHostUnregister(page);
    }
    munmap(page, sizeof *page);
    return false;
}

static struct sunzi_ticket *unused_ticket(const struct context *context) {
    for (struct ticket_page *page = context->tickets; page; page = page->next)
        for (struct sunzi_ticket *ticket = page->tickets; ticket < page->tickets + TICKETS_A_PAGE; ticket++)
            if (!ticket->holders && atomic_compare_exchange_strong(&ticket->holders, &(int){0}, 1)) return ticket;
    return NULL;
}

static void graph_ended(void *argument) {
    struct sunzi_ticket *ticket = argument;
    ticket->graph_is_gone = true;
    ticket->holders--;
}

struct sunzi_ticket *sunzi_ticket_take(struct context *context, CUgraph graph) {
    struct sunzi_ticket *ticket;
    while (!(ticket = unused_ticket(context)))
        if (!add_page(context)) return NULL;
    ticket->slate = (struct sunzi_slate){.outcome.error = -1};
    ticket->captured = graph != NULL;
    ticket->graph_is_gone = false;
    if (!graph) return ticket;
    ticket->holders++;
    if (sunzi_tie_to_graph(context->cu, graph, graph_ended, ticket) == CUDA_SUCCESS) return ticket;
    ticket->holders = 0;
    return NULL;
}

struct sunzi_slate *sunzi_ticket_slate(const struct sunzi_ticket *ticket) {
    return (struct sunzi_slate *)ticket->on_device;
}

// A card that dies in the middle of a write leaves the version odd, so the tries are counted.
struct sunzi_progress sunzi_ticket_read(const struct sunzi_ticket *ticket) {
    const bool graph_is_gone = ticket->graph_is_gone;
    struct sunzi_progress progress = {.outcome.error = -1, .captured = ticket->captured};
    for (int read = 0; read < MOST_READS; read++) {
        const uint64_t version = __atomic_load_n(&ticket->slate.version, __ATOMIC_ACQUIRE);
        if (!version || (version % 2 && !ticket->captured)) break;
        progress.outcome = ticket->slate.outcome;
        __sync_synchronize(); // the copy comes before the second look
        if (version % 2 == 0 && __atomic_load_n(&ticket->slate.version, __ATOMIC_RELAXED) == version) break;
    }
    progress.final = ticket->captured ? graph_is_gone : progress.outcome.runs > 0;
    return progress;
}

void sunzi_ticket_release(struct sunzi_ticket *ticket) { ticket->holders--; }
