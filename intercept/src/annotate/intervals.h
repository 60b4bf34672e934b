/* A record's open intervals, found by name and sequence number. */
#ifndef MT_ANNOTATE_INTERVALS_H
#define MT_ANNOTATE_INTERVALS_H

#define MEGATRACE_LIBRARY_BUILD
#include "megatrace.h"

uint64_t mt_interval_begin(megatrace_record *record, const char *name, int seq_num, int peer);
void mt_interval_end(megatrace_record *record, const char *name, int seq_num);
void mt_interval_end_record(megatrace_record *record);

/* The Python and Java bindings keep their own tables, and share these messages. */
void mt_interval_warn_unknown(const char *name, int seq_num);
void mt_interval_warn_too_many(const char *name);

#endif
