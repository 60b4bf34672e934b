/*
 * Communicator ids that every member computes alone and alike. Where it can be, an id is the hash
 * that NCCL 2.26 and later give the plugin, so both doors name a communicator the same.
 */
#ifndef MT_CORE_COMM_ID_H
#define MT_CORE_COMM_ID_H

#include "base/base.h"

enum { MT_UNIQUE_ID_BYTES = 128 };

uint64_t mt_hash_bytes(const void *bytes, size_t length);
uint64_t mt_hash_pair(uint64_t first, uint64_t second);

/* The hash of a unique id in NCCL 2.25 and older. */
uint64_t mt_old_hash(const void *unique_id);

/* `ordinal` counts the parent's splits and growths from 1. NCCL hashes a shrink as (0, 0). */
uint64_t mt_split_hash(uint64_t parent, int32_t ordinal, int32_t color);

/* Unlike NCCL's hash, it tells one parent's shrinks apart. The order of the list does not matter.
 */
uint64_t mt_shrink_id(uint64_t parent, const int *excluded, int count);

/*
 * Some hashes repeat: under NCCL_COMM_ID, and for equal shrinks. Returns the hash the first time
 * that a seat sees it with this size, and a new id each further time. Needs the communicators'
 * lock.
 */
uint64_t mt_distinct_id(uint64_t hash, int size, unsigned seat);

#endif
