/* What preload/functions.def lists in this build of the library. */
#ifndef MT_CORE_FUNCTION_LIST_H
#define MT_CORE_FUNCTION_LIST_H

#include "base/base.h"

/* Whether the wrappers cover the whole API. */
extern MT_HIDDEN const bool mt_wraps_everything;

/* A name:signature line for each function. */
extern MT_HIDDEN const char mt_function_list[];

#endif
