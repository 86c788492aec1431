// The mock's stream capture, graphs and user objects.
#include "tests/engine/mock/inside.h"

struct CUuserObject_st {
    CUhostFn destroy; // null for a vacant entry
    void *argument;
    CUgraph owner;
};

enum { MOST_SLATES = 32 };

// A node is its number in the graph.
struct CUgraph_st {
    int copies; // 0 for a vacant entry
    bool has_turn;
    cuuint64_t id;
    uintptr_t nodes;
    unsigned long long topology;
    const void *first, *last; // bytes of the arena that its launches use
    CUgraphNode last_in_turn;
    struct sunzi_slate *slates[MOST_SLATES];
};

static struct CUuserObject_st objects[1024];

CUgraph mock_begin_capture(CUstream stream, CUgraph graph) {
    static struct CUgraph_st graphs[256];
    static cuuint64_t captures;
    LOCKED;
    if (!graph) {
        FIND_VACANT(graph, graphs, copies);
        *graph = (struct CUgraph_st){.copies = 1, .id = ++captures};
    }
    mock_stream(stream)->graph = graph;
    return graph;
}

void mock_invalidate_capture(CUstream stream) {
    LOCKED;
    mock_stream(stream)->invalidated = true;
}

void mock_drop_dependencies(CUstream stream) {
    LOCKED;
    mock_stream(stream)->frontier_size = 0;
}

static void use_arena(const struct stream *stream, const struct launch *launch, CUgraphNode node) {
    CUgraph graph = stream->graph;
    bool follows = !graph->last_in_turn;
    for (size_t i = 0; i < stream->frontier_size; i++) follows |= stream->frontier[i] == graph->last_in_turn;
    mock_insist(follows, "one call of a graph could wait for the turn of another");
    graph->last_in_turn = node;
    if (launch->first) graph->first = launch->first;
    if ((uintptr_t)launch->last > (uintptr_t)graph->last) graph->last = launch->last;
}

void mock_capture_launch(struct stream *stream, const struct launch *launch) {
    CUgraph graph = stream->graph;
    CUgraphNode node = (CUgraphNode)++graph->nodes;
    graph->topology = graph->topology * 1000003 + (uintptr_t)launch->function;
    mock_insist(!launch->first || graph->has_turn, "a node that uses the arena out of turn");
    if (graph->has_turn || launch->takes_turn) use_arena(stream, launch, node);
    graph->has_turn = launch->takes_turn || (graph->has_turn && !launch->ends_turn);
    stream->frontier[0] = node;
    stream->frontier_size = 1;
    if (!launch->slate) return;
    size_t count = 0;
    while (graph->slates[count]) count++;
    mock_insist(count + 1 < MOST_SLATES, "too many tickets in a graph");
    graph->slates[count] = launch->slate;
}

unsigned long long mock_topology(CUgraph graph) {
    LOCKED;
    return graph->topology;
}

void mock_replay(CUgraph graph) {
    LOCKED;
    mock_insist(!graph->first || mock_is_usable(NULL, graph->first, graph->last), "a replay into memory that is gone");
    mock_insist(!graph->has_turn, "a replay that never ends its turn");
    for (struct sunzi_slate **slate = graph->slates; *slate; slate++) mock_report(*slate);
}

void mock_copy_graph(CUgraph graph) {
    LOCKED;
    graph->copies++;
}

// Only `owner`'s, or with none just `object`. The destructor runs without the lock.
static bool destroy_an_object(CUgraph owner, CUuserObject object) {
    struct CUuserObject_st dead = {0};
    {
        LOCKED;
        for (size_t i = 0; i < COUNT_OF(objects) && !object; i++)
            if (objects[i].owner == owner) object = &objects[i];
        if (!object) return false;
        dead = *object;
        *object = (struct CUuserObject_st){0};
        mock.user_objects--;
    }
    mock_in_destructor = true;
    dead.destroy(dead.argument);
    mock_in_destructor = false;
    return true;
}

static bool is_last_copy(CUgraph graph) {
    LOCKED;
    return graph->copies == 1;
}

void mock_destroy_graph(CUgraph graph) {
    while (is_last_copy(graph) && destroy_an_object(graph, NULL)) continue;
    LOCKED;
    graph->copies--;
}

// NOLINTBEGIN(misc-unused-parameters)

// Every stream here counts as a blocking one, so the legacy stream cannot be used during a capture.
CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
                                   const CUgraphNode **dependencies, size_t *count) {
    ENTER;
    const struct stream *s = mock_stream(stream);
    if (s->handle == CU_STREAM_LEGACY && mock_is_capturing()) return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    *status = s->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
              : s->graph     ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                             : CU_STREAM_CAPTURE_STATUS_NONE;
    if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return CUDA_SUCCESS;
    if (id) *id = s->graph->id;
    if (graph) *graph = s->graph;
    if (dependencies) *dependencies = s->frontier;
    if (count) *count = s->frontier_size;
    return CUDA_SUCCESS;
}

CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode *dependencies, size_t count, unsigned flags) {
    ENTER;
    struct stream *s = mock_stream(stream);
    mock_insist(flags == CU_STREAM_ADD_CAPTURE_DEPENDENCIES, "the program's own dependencies were dropped");
    mock_insist(s->frontier_size + count <= WIDEST_FRONTIER, "too many dependencies");
    for (size_t i = 0; i < count; i++) s->frontier[s->frontier_size++] = dependencies[i];
    return CUDA_SUCCESS;
}

CUresult cuUserObjectCreate(CUuserObject *object_out, void *ptr, CUhostFn destroy, unsigned initialRefcount,
                            unsigned flags) {
    ENTER;
    mock_insist(initialRefcount == 1, "only one reference is mocked");
    FIND_VACANT(*object_out, objects, destroy);
    **object_out = (struct CUuserObject_st){.destroy = destroy, .argument = ptr};
    mock.user_objects++;
    return CUDA_SUCCESS;
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count, unsigned flags) {
    ENTER;
    mock_insist(count == 1 && flags == CU_GRAPH_USER_OBJECT_MOVE, "only one reference is mocked");
    object->owner = graph;
    return CUDA_SUCCESS;
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned count) {
    destroy_an_object(NULL, object);
    ENTER;
    return CUDA_SUCCESS;
}

// NOLINTEND(misc-unused-parameters)
