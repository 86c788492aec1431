// Shows a preload the imports of each object that is loaded, once they are bound and before its constructors run.
#ifndef SUNZI_SHIM_COMMON_WATCH_H
#define SUNZI_SHIM_COMMON_WATCH_H

#include "shim/common/dynamic.h"

// Each preload defines this. It runs as a test of sunzi_find_object does, perhaps before any constructor of ours, and
// may be shown an import twice.
extern const struct sunzi_import_visitor sunzi_watcher;

// Shows it the objects that it has not seen. An object built with the C runtime's start files calls this itself.
void sunzi_watch(void);

// For the watcher: changes a slot if it still holds `old`, also where the loader has made it read-only.
void sunzi_rebind(const struct sunzi_object *object, void **slot, void *old, void *new);

#endif
