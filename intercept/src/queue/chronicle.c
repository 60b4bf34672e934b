#include "queue/chronicle.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"

enum {
  METADATA_LENGTH = 131072,
  METADATA_MAPPED = 4096,
  HIGHEST_CYCLE_AT = 0xb8,
  LOWEST_CYCLE_AT = 0xe0,
  MOD_COUNT_AT = 0x100,
  CYCLE_MINUTES = 5,
  CYCLES_A_DAY = 24 * 60 / CYCLE_MINUTES,
  LEAST_OVERLAP = 65536,
};

/* Chronicle Wire: c0+n is a field name, e0+n a string, b9 an event name, b6 a type, 82 a nested
 * length, a1 a byte, a6 and a7 integers, 8d an array of longs and 8f padding. */
#define ZERO "\0\0\0\0\0\0\0\0"
// clang-format off
static const char segment_header[] =
    "\xcc\0\0\x40" "\xb9\x06" "header" "\xb6\x08" "SCQStore" "\x82\xb2\0\0\0"
    "\xcd" "writePosition" "\x8f\x8f\x8f\x8f\x8f\x8f\x8d"
    "\x02\0\0\0\0\0\0\0" "\x02\0\0\0\0\0\0\0" "\xd0\0\0\0\0\0\0\0" "\0\0\0\0\xd0\0\0\0"
    "\xc8" "indexing" "\xb6\x0c" "SCQSIndexing" "\x82\x54\0\0\0"
    "\xca" "indexCount" "\xa6\x08\0\0\0" "\xcc" "indexSpacing" "\xa6\0\x01\0\0"
    "\xcb" "index2Index" "\x8f\x8f\x8f\x8f\x8f\xa7" ZERO
    "\xc9" "lastIndex" "\x8f\x8f\x8f\x8f\x8f\xa7" ZERO
    "\xca" "dataFormat" "\xa1\x01\x8f\x8f\x8f";

static const char metadata[] =
    "\x98\0\0\x40" "\xb9\x06" "header" "\xb6\x07" "STStore" "\x82\x82\0\0\0"
    "\xc8" "wireType" "\xb6\x08" "WireType" "\xec" "BINARY_LIGHT"
    "\xc8" "metadata" "\xb6\x07" "SCQMeta" "\x82\x4b\0\0\0"
    "\xc4" "roll" "\xb6\x08" "SCQSRoll" "\x82\x2c\0\0\0"
    "\xc6" "length" "\xa6\xe0\x93\x04\0" "\xc6" "format" "\xf0" "yyyyMMdd-HHmm'V'"
    "\xc5" "epoch" "\xa1\0" "\xc8" "sourceId" "\xa1\0"
    "\x20\0\0\0" "\xb9\x14" "listing.highestCycle" "\x8f\xa7" ZERO
    "\x24\0\0\0" "\xb9\x13" "listing.lowestCycle" "\x8f\x8f\x8f\x8f\x8f\x8f\xa7" ZERO
    "\x1c\0\0\0" "\xb9\x10" "listing.modCount" "\x8f\xa7" ZERO;
// clang-format on

_Static_assert(sizeof segment_header - 1 == MT_SEGMENT_HEADER, "segment header");
_Static_assert(sizeof metadata - 1 == MOD_COUNT_AT + 8, "queue metadata");

static _Atomic uint64_t *listed(char *listing, size_t offset) {
  return (_Atomic uint64_t *)(void *)(listing + offset);
}

/* Builds a file under another name, so that a reader never sees it half made. */
static char *publish(const char *directory, const char *name, size_t length, size_t mapped,
                     const char *start, size_t start_length) {
  char draft[PATH_MAX];
  char path[PATH_MAX];
  if (!mt_path(draft, "%s/draft", directory) || !mt_path(path, "%s/%s", directory, name))
    return NULL;
  int fd = mt_create_backed(draft, length, mapped);
  if (fd < 0) return NULL;
  char *memory = mt_map_file(fd, mapped);
  close(fd);
  if (memory) {
    memcpy(memory, start, start_length);
    if (rename(draft, path) == 0) return memory;
    munmap(memory, mapped);
  }
  int error = errno;
  unlink(draft);
  errno = error;
  return NULL;
}

char *mt_chronicle_create(const char *directory, uint32_t cycle) {
  char start[sizeof metadata];
  uint64_t first = cycle;
  memcpy(start, metadata, sizeof start);
  memcpy(start + HIGHEST_CYCLE_AT, &first, sizeof first);
  memcpy(start + LOWEST_CYCLE_AT, &first, sizeof first);
  if (mt_private_directory(directory)) return NULL;
  return publish(directory, "metadata.cq4t", METADATA_LENGTH, METADATA_MAPPED, start, sizeof start);
}

void mt_chronicle_close(char *listing) {
  munmap(listing, METADATA_MAPPED);
}

/* By hand, since gmtime_r takes a lock that a child forked meanwhile would find taken for ever. */
static void name_segment(char *name, size_t size, uint32_t cycle) {
  static const unsigned month_days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  unsigned minute = cycle % CYCLES_A_DAY * CYCLE_MINUTES;
  unsigned day = cycle / CYCLES_A_DAY;
  unsigned year = 1970;
  unsigned month = 0;
  for (;;) {
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    unsigned length = month_days[month] + (month == 1 && leap);
    if (day < length) break;
    day -= length;
    month = (month + 1) % 12;
    year += month == 0;
  }
  snprintf(name, size, "%04u%02u%02u-%02u%02uV.cq4", year, month + 1, day + 1, minute / 60,
           minute % 60);
}

char *mt_chronicle_add_segment(const char *directory, char *listing, uint32_t cycle, size_t size) {
  char name[64];
  name_segment(name, sizeof name, cycle);
  /* Java maps a quarter more than the block, and would grow a shorter file. */
  size_t overlap = size / 4 < LEAST_OVERLAP ? LEAST_OVERLAP : size / 4;
  char *segment = publish(directory, name, size + overlap, size, segment_header, MT_SEGMENT_HEADER);
  if (segment) {
    atomic_store(listed(listing, HIGHEST_CYCLE_AT), cycle);
    atomic_fetch_add(listed(listing, MOD_COUNT_AT), 1);
  }
  return segment;
}
