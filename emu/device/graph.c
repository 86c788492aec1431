// The owner of a captured call's workspace: one arena, which all the graphs of a context share. Memory nodes would
// forbid cloning and nesting a graph, and event nodes its use in a conditional one. So replays take turns under a lock
// on the card, which a call's first kernel waits for and its last one opens.
//
// A waiting kernel holds a multiprocessor and one of the card's slots for kernels, and enough of them would starve the
// call whose turn it is. So past a limit they give way, and the understudy does their products with no workspace. A
// call with temporaries cannot give way, so no more graphs than that limit may have such calls.
#include <stdatomic.h>
#include <stdlib.h>

#include "emu/device/backing.h"
#include "emu/device/janitor.h"
#include "emu/device/tie.h"
#include "emu/device/workspace.h"

enum { CONCURRENT_KERNELS = 128 }; // on every card from Turing on

// A graph that has called on the arena, with all its copies.
struct tenant {
    struct tenant *next;
    struct capture capture;
    CUgraphNode last; // of its last call
    bool has_temporaries;
    atomic_bool is_gone;
};

// A kind of call that once got less than it wanted.
struct shortfall {
    struct shortfall *next;
    size_t wanted, least, granted;
};

// It is backed as far as its calls need, until its last tenant is gone.
struct arena {
    struct backing backing;
    size_t ceiling; // the most that the backing could have had at the last look
    struct tenant *tenants;
    struct shortfall *shortfalls;
};

// Guards every arena from an offer to its end. Launches into a graph never wait, so that is short.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

size_t sunzi_graph_bytes(int ordinal) {
    size_t bytes = 0;
    pthread_mutex_lock(&lock);
    for (const struct context *c = sunzi_contexts(); c; c = c->next)
        if (c->device->ordinal == ordinal && c->arena) bytes += c->arena->backing.bytes;
    pthread_mutex_unlock(&lock);
    return bytes;
}

static void drop_gone_tenants(struct arena *arena) {
    for (struct tenant **link = &arena->tenants, *tenant; (tenant = *link);) {
        if (tenant->is_gone) {
            *link = tenant->next;
            free(tenant);
        } else {
            link = &tenant->next;
        }
    }
    for (struct shortfall *next; !arena->tenants && arena->shortfalls; arena->shortfalls = next) {
        next = arena->shortfalls->next;
        free(arena->shortfalls);
    }
}

static bool free_if_vacant(struct context *context) {
    struct backing unused = {0};
    pthread_mutex_lock(&lock);
    struct arena *arena = context->arena;
    if (arena) drop_gone_tenants(arena);
    if (arena && !arena->tenants) {
        unused = arena->backing;
        arena->backing = (struct backing){0};
    }
    pthread_mutex_unlock(&lock);
    sunzi_free_backing(context, &unused);
    return false;
}

static bool free_vacant_arenas(const struct driver *cu) {
    for (struct context *c = sunzi_contexts(); c; c = c->next)
        if (c->device->lacks_virtual_memory)
            sunzi_in_primary_context(cu, c->device->ordinal, free_if_vacant);
        else
            free_if_vacant(c);
    return false;
}

static void mark_gone(void *tenant) {
    ((struct tenant *)tenant)->is_gone = true;
    sunzi_wake_janitor();
}

static struct tenant *find_tenant(struct arena *arena, const struct lease *lease) {
    struct tenant *tenant = arena->tenants;
    while (tenant && (tenant->capture.id != lease->capture.id || tenant->capture.graph != lease->capture.graph))
        tenant = tenant->next;
    if (tenant || !(tenant = malloc(sizeof *tenant))) return tenant;
    *tenant = (struct tenant){.next = arena->tenants, .capture = lease->capture};
    sunzi_give_janitor_chore(free_vacant_arenas);
    if (sunzi_tie_to_graph(lease->context->cu, lease->capture.graph, mark_gone, tenant)) {
        free(tenant);
        return NULL;
    }
    arena->tenants = tenant;
    return tenant;
}

// This leaves an eighth of the card to the call whose turn it is.
static int most_waiting(const struct sunzi_device *device) {
    return MIN(device->multiprocessors, CONCURRENT_KERNELS) * 7 / 8;
}

static bool has_room_to_wait(const struct arena *arena, const struct lease *lease, const struct tenant *own) {
    int others = 0;
    for (const struct tenant *tenant = arena->tenants; tenant; tenant = tenant->next)
        others += tenant != own && tenant->has_temporaries;
    return !lease->scratch_bytes || others < most_waiting(lease->context->device);
}

static struct shortfall *shortfall_of(const struct arena *arena, const struct lease *lease) {
    struct shortfall *s = arena->shortfalls;
    while (s && (s->wanted != lease->wanted || s->least != lease->least)) s = s->next;
    return s;
}

static void note_shortfall(struct arena *arena, const struct lease *lease, size_t granted) {
    struct shortfall *s = shortfall_of(arena, lease);
    if (!s && (s = malloc(sizeof *s))) {
        *s = (struct shortfall){.next = arena->shortfalls, .wanted = lease->wanted, .least = lease->least};
        arena->shortfalls = s;
    }
    if (s) s->granted = granted;
}

// A graph can be updated only from one with the same nodes, and frameworks treat a refusal as an error. So while any
// graph lives, a call gets what it got the first time: all that it wants, unless that was over half of what was free.
static enum sunzi_status size_offer(struct arena *arena, struct lease *lease, size_t wanted) {
    const struct shortfall *before = shortfall_of(arena, lease);
    if (before) wanted = MIN(wanted, before->granted);
    size_t available = 0;
    size_t total;
    const bool grows = wanted > arena->backing.bytes && sunzi_can_grow(&arena->backing);
    if (grows && lease->context->cu->cuMemGetInfo(&available, &total)) return SUNZI_DRIVER_ERROR;
    arena->ceiling = MIN(arena->backing.bytes + available / 2, sunzi_graph_limit(lease->tuning->workspace));
    lease->bytes = MIN(wanted, arena->ceiling);
    if (lease->bytes < lease->wanted) note_shortfall(arena, lease, lease->bytes);
    return lease->bytes >= lease->least ? SUNZI_OK : SUNZI_NO_MEMORY;
}

static enum sunzi_status offer(struct lease *lease, size_t wanted) {
    struct context *context = lease->context;
    pthread_mutex_lock(&lock);
    if (!context->arena) context->arena = calloc(1, sizeof *context->arena);
    struct arena *arena = context->arena;
    if (arena) drop_gone_tenants(arena);
    struct tenant *tenant = arena ? find_tenant(arena, lease) : NULL;
    const bool is_admitted = tenant && has_room_to_wait(arena, lease, tenant);
    const enum sunzi_status status = is_admitted ? size_offer(arena, lease, wanted) : SUNZI_CAPTURE;
    lease->record = tenant;
    if (status != SUNZI_OK) pthread_mutex_unlock(&lock);
    return status;
}

// The nodes that the stream's next one will follow.
static CUresult frontier(const struct lease *lease, const CUgraphNode **nodes, size_t *count) {
    CUstreamCaptureStatus status;
    return lease->context->cu->cuStreamGetCaptureInfo_v2(lease->stream, &status, NULL, NULL, nodes, count);
}

// A graph's own calls, on whatever branch, are put in order, so that none of them waits for another's turn.
static CUresult follow_last_call(const struct lease *lease, struct tenant *tenant) {
    const CUgraphNode *nodes;
    size_t count = 0;
    const CUresult result = tenant->last ? frontier(lease, &nodes, &count) : CUDA_SUCCESS;
    if (result || !tenant->last) return result;
    for (size_t i = 0; i < count; i++)
        if (nodes[i] == tenant->last) return CUDA_SUCCESS;
    return lease->context->cu->cuStreamUpdateCaptureDependencies(lease->stream, &tenant->last, 1,
                                                                 CU_STREAM_ADD_CAPTURE_DEPENDENCIES);
}

static enum sunzi_status take(struct lease *lease) {
    static unsigned long long last_key;
    const struct context *context = lease->context;
    struct arena *arena = context->arena;
    struct tenant *tenant = lease->record;
    CUresult result = sunzi_grow_backing(context, &arena->backing, lease->bytes, arena->ceiling);
    if (result == CUDA_ERROR_OUT_OF_MEMORY && lease->bytes == lease->least) note_shortfall(arena, lease, 0);
    if (!result) result = follow_last_call(lease, tenant);
    if (result) return sunzi_status_of(result);
    tenant->has_temporaries |= lease->scratch_bytes > 0;
    lease->base = arena->backing.base;
    lease->turn = (struct turn){.lock = (struct arena_lock *)context->arena_lock,
                                .key = ++last_key,
                                .most_waiting = most_waiting(context->device),
                                .may_give_way = !lease->scratch_bytes};
    return SUNZI_OK;
}

static void end(struct lease *lease) {
    struct tenant *tenant = lease->record;
    const CUgraphNode *nodes;
    size_t count;
    if (lease->base && !frontier(lease, &nodes, &count) && count == 1) tenant->last = nodes[0];
    pthread_mutex_unlock(&lock);
}

const struct owner sunzi_graph_owner = {sunzi_graph_limit, sunzi_graph_limit, offer, take, end};
