// The loaded copies of the libraries of libraries.def, which are known by their file names.
#ifndef SUNZI_SHIM_LIBRARIES_H
#define SUNZI_SHIM_LIBRARIES_H

#include "shim/common/objects.h"
#include "shim/entry.h"

// Whether the object is named like that library, or like another of its family.
bool sunzi_object_is(const struct sunzi_object *object, enum sunzi_library_id library);

// The n-th loaded object of which that holds, counted from 0. False if there are fewer.
bool sunzi_nth_object(enum sunzi_library_id library, int n, struct sunzi_object *object);

#endif
