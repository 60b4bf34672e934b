/* How this copy of the library came to be loaded. */
#ifndef MT_CORE_INSTANCE_H
#define MT_CORE_INSTANCE_H

#include "core/settings.h"

/* Looks at how the library was loaded, and offers it to NCCL as its profiler if preloaded. */
void mt_instance_start(void);

/* Whether another copy is in the process before this one. That one does all the recording. */
bool mt_instance_is_second(void);

/* The library's real path, or empty. */
const char *mt_instance_path(void);

enum mt_alias mt_instance_alias(void);

/* Says what will go unseen if the user chose another profiler. */
void mt_instance_warn_of_other_plugin(void);

/* The symbol's address in the global scope, where preloads are, or NULL. */
void *mt_global_symbol(const char *name);

#endif
