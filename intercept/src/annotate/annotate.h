/* The library's side of megatrace.h. */
#ifndef MT_ANNOTATE_ANNOTATE_H
#define MT_ANNOTATE_ANNOTATE_H

#define MEGATRACE_LIBRARY_BUILD
#include "base/base.h"
#include "megatrace.h"

/* The functions of the copy that records, or NULL if annotations are off or `version` is too new.
 */
MT_EXPORT const struct megatrace_api *megatrace_annotations(int version);

#endif
