// The owner of a captured call's workspace: the graph, through a user object. Memory nodes would forbid cloning and
// nesting it. All of a graph's calls on one stream share a range of addresses, which is backed as far as they need.
#include <stdatomic.h>
#include <stdlib.h>

#include "emu/device/janitor.h"
#include "emu/device/workspace.h"

struct mapping {
    struct mapping *next;
    size_t start, bytes;
};

// A capture's stream is used by one thread at a time, so only the list needs the lock.
struct graph_workspace {
    struct graph_workspace *next;
    int ordinal;
    cuuint64_t capture;
    CUstream stream;
    pthread_t thread; // tells per-thread streams apart
    CUgraphNode last; // of the last call that used it
    CUdeviceptr base;
    size_t range, mapped;
    struct mapping *mappings;
    atomic_bool dead;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct graph_workspace *workspaces;
static atomic_size_t held[SUNZI_MAX_DEVICES];

size_t sunzi_graph_bytes(int ordinal) { return held[ordinal]; }

// A user object's destructor also runs if the graph refuses it.
struct tie {
    void (*_Atomic on_end)(void *);
    void *argument;
};

static void untie(void *object) {
    struct tie *tie = object;
    if (tie->on_end) tie->on_end(tie->argument);
    free(tie);
}

CUresult sunzi_tie_to_graph(const struct driver *cu, CUgraph graph, void (*on_end)(void *), void *argument) {
    struct tie *tie = malloc(sizeof *tie);
    if (!tie) return CUDA_ERROR_OUT_OF_MEMORY;
    *tie = (struct tie){on_end, argument};
    CUuserObject object;
    CUresult result = cu->cuUserObjectCreate(&object, tie, untie, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    if (result) {
        free(tie);
        return result;
    }
    result = cu->cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
    if (!result) return CUDA_SUCCESS;
    tie->on_end = NULL;
    (void)cu->cuUserObjectRelease(object, 1);
    return result;
}

static void mark_dead(void *workspace) {
    ((struct graph_workspace *)workspace)->dead = true;
    sunzi_wake_janitor();
}

// Unlike cuMemFree, none of this waits for the card or needs a context.
static void destroy(const struct driver *cu, struct graph_workspace *w) {
    for (struct mapping *next; w->mappings; w->mappings = next) {
        next = w->mappings->next;
        (void)cu->cuMemUnmap(w->base + w->mappings->start, w->mappings->bytes);
        free(w->mappings);
    }
    if (w->base) (void)cu->cuMemAddressFree(w->base, w->range);
    held[w->ordinal] -= w->mapped;
    free(w);
}

static struct graph_workspace *unlist_a_dead_one(void) {
    pthread_mutex_lock(&lock);
    struct graph_workspace **link = &workspaces;
    while (*link && !(*link)->dead) link = &(*link)->next;
    struct graph_workspace *dead = *link;
    if (dead) *link = dead->next;
    pthread_mutex_unlock(&lock);
    return dead;
}

bool sunzi_free_dead_graphs(const struct driver *cu) {
    for (struct graph_workspace *dead; (dead = unlist_a_dead_one());) destroy(cu, dead);
    return false;
}

static bool serves(const struct graph_workspace *w, const struct lease *lease) {
    return w->capture == lease->capture.id && w->stream == lease->stream && !w->dead &&
           w->ordinal == lease->context->device->ordinal &&
           (w->stream != CU_STREAM_PER_THREAD || pthread_equal(w->thread, pthread_self()));
}

static struct graph_workspace *find_workspace(const struct lease *lease) {
    pthread_mutex_lock(&lock);
    struct graph_workspace *w = workspaces;
    while (w && !serves(w, lease)) w = w->next;
    pthread_mutex_unlock(&lock);
    if (w || !(w = malloc(sizeof *w))) return w;

    *w = (struct graph_workspace){.ordinal = lease->context->device->ordinal,
                                  .capture = lease->capture.id,
                                  .stream = lease->stream,
                                  .thread = pthread_self()};
    if (sunzi_tie_to_graph(lease->context->cu, lease->capture.graph, mark_dead, w)) {
        free(w);
        return NULL;
    }
    pthread_mutex_lock(&lock);
    w->next = workspaces;
    workspaces = w;
    pthread_mutex_unlock(&lock);
    return w;
}

static size_t budget(size_t limit) { return limit / CROWD_SHARE; }

// A graph can be updated only from one with the same nodes, and frameworks treat a refusal as an error. So a call gets
// all that it wants, and with that the same parcels as in any other capture, for as long as it possibly can: to the
// user's limit, or to half of what is free.
static enum sunzi_status offer(struct lease *lease, size_t wanted, size_t least) {
    const struct driver *cu = lease->context->cu;
    sunzi_free_dead_graphs(cu);
    struct graph_workspace *w = find_workspace(lease);
    if (!w) return SUNZI_CAPTURE;
    size_t available = SIZE_MAX;
    size_t total;
    if (wanted > w->mapped && cu->cuMemGetInfo(&available, &total)) return SUNZI_DRIVER_ERROR;
    const size_t allowed =
        lease->tuning->auto_workspace ? SIZE_MAX : sunzi_less(lease->tuning->workspace, held[w->ordinal]);
    const size_t room = MIN(available / 2, allowed);
    const size_t growth = sunzi_less(wanted, w->mapped);
    lease->bytes = growth <= room ? wanted : sunzi_between(w->mapped + room / CROWD_SHARE, least, wanted);
    lease->card_is_short = growth > available / 2;
    lease->record = w;
    return sunzi_less(lease->bytes, w->mapped) <= room ? SUNZI_OK : SUNZI_NO_MEMORY;
}

static size_t rounded_up(size_t bytes, size_t granule) { return (bytes + granule - 1) / granule * granule; }

// The mapping keeps the memory alive, so the handle goes at once.
static CUresult map(const struct driver *cu, const CUmemAllocationProp *kind, CUdeviceptr at, size_t bytes) {
    CUmemGenericAllocationHandle handle;
    CUresult result = cu->cuMemCreate(&handle, bytes, kind, 0);
    if (result) return result;
    result = cu->cuMemMap(at, bytes, 0, handle, 0);
    (void)cu->cuMemRelease(handle);
    if (result) return result;
    const CUmemAccessDesc access = {kind->location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    result = cu->cuMemSetAccess(at, bytes, &access, 1);
    if (result) (void)cu->cuMemUnmap(at, bytes);
    return result;
}

static CUresult grow(const struct lease *lease, struct graph_workspace *w) {
    const struct driver *cu = lease->context->cu;
    const CUmemAllocationProp kind = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = w->ordinal}};
    size_t granule;
    CUresult result = cu->cuMemGetAllocationGranularity(&granule, &kind, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    if (!result && !w->base) {
        CUdeviceptr base;
        w->range = rounded_up(MIN(lease->tuning->workspace, lease->context->device->memory), granule);
        result = cu->cuMemAddressReserve(&base, w->range, 0, 0, 0);
        if (!result) w->base = base;
    }
    if (result) return result;
    struct mapping *mapping = lease->bytes <= w->range ? malloc(sizeof *mapping) : NULL;
    if (!mapping) return CUDA_ERROR_OUT_OF_MEMORY;
    *mapping = (struct mapping){w->mappings, w->mapped, rounded_up(lease->bytes, granule) - w->mapped};
    sunzi_make_room_for_graphs(lease, held[w->ordinal] + mapping->bytes);
    result = map(cu, &kind, w->base + mapping->start, mapping->bytes);
    if (result) {
        free(mapping);
        return result;
    }
    w->mappings = mapping;
    w->mapped += mapping->bytes;
    held[w->ordinal] += mapping->bytes;
    return CUDA_SUCCESS;
}

// The nodes that the stream's next one will follow.
static CUresult frontier(const struct lease *lease, const CUgraphNode **nodes, size_t *count) {
    CUstreamCaptureStatus status;
    return lease->context->cu->cuStreamGetCaptureInfo_v2(lease->stream, &status, NULL, NULL, nodes, count);
}

// A stream's calls normally follow each other anyway. But a program may set a capture's dependencies itself, or make a
// new stream with a destroyed one's handle.
static CUresult follow_last_call(const struct lease *lease, struct graph_workspace *w) {
    const CUgraphNode *nodes;
    size_t count = 0;
    const CUresult result = w->last ? frontier(lease, &nodes, &count) : CUDA_SUCCESS;
    if (result || !w->last) return result;
    for (size_t i = 0; i < count; i++)
        if (nodes[i] == w->last) return CUDA_SUCCESS;
    return lease->context->cu->cuStreamUpdateCaptureDependencies(lease->stream, &w->last, 1,
                                                                 CU_STREAM_ADD_CAPTURE_DEPENDENCIES);
}

static enum sunzi_status take(struct lease *lease) {
    struct graph_workspace *w = lease->record;
    CUresult result = lease->bytes > w->mapped ? grow(lease, w) : CUDA_SUCCESS;
    if (!result) result = follow_last_call(lease, w);
    if (!result) lease->base = w->base;
    return sunzi_status_of(result);
}

static void end(struct lease *lease) {
    struct graph_workspace *w = lease->record;
    const CUgraphNode *nodes;
    size_t count;
    if (lease->base && !frontier(lease, &nodes, &count) && count == 1) w->last = nodes[0];
}

const struct owner sunzi_graph_owner = {budget, offer, take, end};
