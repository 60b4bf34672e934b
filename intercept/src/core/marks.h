/* The records of annotations. io.megatrace.record.RecordDecoder mirrors them. */
#ifndef MT_CORE_MARKS_H
#define MT_CORE_MARKS_H

#include "base/base.h"

/* Longer names, keys and values are cut to this many bytes, at a UTF-8 boundary. */
enum { MT_MARK_TEXT_LIMIT = 1024 };

enum mt_mark_kind { MT_MARK_TRACER, MT_MARK_RECORD, MT_MARK_INTERVAL, MT_MARK_POINT };

/*
 * Starts the recorder if need be, and returns the mark's id: 48 bits, or 0 if nothing is recorded
 * in this process. NULL text is empty. Any thread may use an id.
 */
uint64_t mt_mark_begin(enum mt_mark_kind kind, uint64_t parent, const char *name, int seq_num,
                       int peer);

/* These do nothing for id 0. */
void mt_mark_meta(uint64_t id, const char *key, const char *value);
void mt_mark_end(uint64_t id);

#endif
