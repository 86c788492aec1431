#include "emu/device/tie.h"

#include <stdlib.h>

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
