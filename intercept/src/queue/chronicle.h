/*
 * Chronicle Queue's files. A queue's cycle counts segments, which roll by size; a tailer does not
 * mind that the dates in their names mean nothing.
 */
#ifndef MT_QUEUE_CHRONICLE_H
#define MT_QUEUE_CHRONICLE_H

#include "base/base.h"

enum { MT_SEGMENT_HEADER = 208 };
#define MT_END_OF_SEGMENT 0xC0000000U

/* Creates a queue whose first segment will be `cycle`, and maps its listing. NULL on failure. */
char *mt_chronicle_create(const char *directory, uint32_t cycle);

void mt_chronicle_close(char *listing);

/* Creates, maps and lists an empty segment. NULL on failure. */
char *mt_chronicle_add_segment(const char *directory, char *listing, uint32_t cycle, size_t size);

#endif
