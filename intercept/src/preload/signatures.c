/* Expands functions.def into the list that the daemon decodes calls by. */
#include "core/function_list.h"
#include "preload/arguments.h"

#ifdef MT_WRAP_EVERYTHING
const bool mt_wraps_everything = true;
#else
const bool mt_wraps_everything = false;
#endif

#define FUNCTION(name, ...) #name ":" MT_JOINED(MT_SIGNATURE, __VA_ARGS__) "\n"
const char mt_function_list[] =
#include "preload/each_function.def"
    ;
