#include "shim/query.h"

#define TYPES_ELEMENTS int *
#define TYPES_BYTES size_t *, size_t *
#define TYPES_ELEMENTS_AND_JACOBI TYPES_ELEMENTS, void *
#define TYPES_BYTES_AND_BATCH TYPES_BYTES, int64_t
#define RESULTS_ELEMENTS &need->elements
#define RESULTS_BYTES &need->bytes, &need->host_bytes
#define RESULTS_ELEMENTS_AND_JACOBI RESULTS_ELEMENTS, arguments->parameters
#define RESULTS_BYTES_AND_BATCH RESULTS_BYTES, arguments->batch

#define SUNZI_QUERY(name, SIGNATURE, T, UNIT)                                                                          \
    static int ask_##name(void *function, const struct sunzi_arguments *arguments, struct sunzi_need *need) {          \
        *need = (struct sunzi_need){0};                                                                                \
        return ((int (*)(SUNZI_LIST_##SIGNATURE(SUNZI_AS_PARAMETER, T), TYPES_##UNIT))function)(                       \
            SUNZI_LIST_##SIGNATURE(SUNZI_AS_ARGUMENT, T), RESULTS_##UNIT);                                             \
    }
#include "shim/queries.def"
#undef SUNZI_QUERY

const struct sunzi_query sunzi_queries[SUNZI_ENTRIES] = {
#define SUNZI_QUERY(name, ...) [SUNZI_ENTRY_##name] = {#name "_bufferSize", ask_##name},
#include "shim/queries.def"
#undef SUNZI_QUERY
};
