// Compiles only if each list of the shim's that no test calls by its prototype has as many parameters as that has.
#include <cublasXt.h>
#include <cusolverDn.h>

#include "shim/common/signatures.h"

// Older toolkits lack some of the routines.
#if CUSOLVER_VER_MAJOR >= 12
#define ZERO(type, name) 0
#define CHECK(name, SIGNATURE, T)                                                                                      \
    _Static_assert(sizeof name(SUNZI_LIST_##SIGNATURE(ZERO, T)) == sizeof(int), #name " returns a status");
#define CHECK_SINGLE(...)
#define CHECK_STRIDED(...)
#define CHECK_ARRAY(...)
#define CHECK_GROUPED(...)
#define CHECK_GROUPED_64(...)
#define CHECK_LEGACY(...)
#define CHECK_LT(...)
#define CHECK_SET_STREAM(...)
#define CHECK_RESET(...)
#define CHECK_XT CHECK
#define CHECK_SOLVER CHECK
#define CHECK_SOLVER_ARRAY CHECK
#define CHECK_SOLVER_STRIDED CHECK
#define CHECK_JACOBI CHECK
#define CHECK_GET_SWEEPS CHECK
#define CHECK_GET_RESIDUAL CHECK
#define CHECK_OPAQUE CHECK
#define SUNZI_SYMBOL(name, library, SIGNATURE, T, ROUTINE, ELEMENT, STYLE) CHECK_##STYLE(name, SIGNATURE, T)
#include "shim/symbols.def"

#define RESULTS_ELEMENTS 0
#define RESULTS_BYTES 0, 0
#define RESULTS_ELEMENTS_AND_JACOBI 0, 0
#define RESULTS_BYTES_AND_BATCH 0, 0, 0
#define SUNZI_QUERY(name, SIGNATURE, T, UNIT)                                                                          \
    _Static_assert(sizeof name##_bufferSize(SUNZI_LIST_##SIGNATURE(ZERO, T), RESULTS_##UNIT) == sizeof(int), #name);
#include "shim/queries.def"
#endif
