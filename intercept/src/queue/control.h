/*
 * The `control` file of a process's queue. io.megatrace.record.ControlLayout mirrors it, and
 * docs/contributing/queue.md describes it. The daemon writes only `released` and `trouble`.
 */
#ifndef MT_QUEUE_CONTROL_H
#define MT_QUEUE_CONTROL_H

#include "base/base.h"

#define MT_CONTROL_MAGIC "MEGATRCQ"

enum {
  MT_QUEUE_VERSION = 3,
  MT_LANE_BITS = 4,
  MT_LANES = 1 << MT_LANE_BITS,
  MT_SEAT_BITS = 6,
  MT_SEATS = 1 << MT_SEAT_BITS,
  MT_CONTROL_TEXT = 26112,
  MT_SHELVES = 64,
  MT_SHELF_PLACES = 16,
  MT_KEPT_RECORD = 104,
};

/* Operations are counted apart from other records, so that each count is one atomic word. */
enum mt_class { MT_OPERATIONS, MT_OTHERS };

struct mt_lane_status {
  _Atomic uint64_t written[2];
  _Atomic uint64_t dropped[2];
  _Atomic uint32_t prepared;   /* the cycle after the newest segment */
  _Atomic uint32_t current;    /* the cycle being written */
  _Atomic uint32_t first;      /* older segments were deleted under the writer */
  _Atomic uint32_t released;   /* the daemon has deleted older segments */
  _Atomic uint64_t dropped_at; /* ticks of the newest drop */
  char padding[72];
};

/* One of the process's ranks, as its largest communicator knows it. */
struct mt_seat {
  _Atomic uint64_t world;
  _Atomic int32_t size;
  _Atomic int32_t rank;
  _Atomic int32_t device; /* its CUDA ordinal plus one; 0 if not known */
  int32_t padding;
};

/* A seat's GPU, as the CUDA driver names it. All zero if it was not asked. */
struct mt_gpu {
  uint8_t uuid[16];
  char address[24]; /* on the PCI bus */
};

/* A record that the ring had no room for. */
struct mt_kept {
  /* (its place among the lane's drops, from 1) << 4 | lane. Place 0 is empty or in flux. */
  _Atomic uint64_t stamp;
  int64_t unix_nanos;
  int32_t thread;
  int32_t padding;
  char record[MT_KEPT_RECORD];
};

struct mt_control {
  char magic[8];
  uint32_t version;
  uint32_t segment_size;
  uint64_t process;
  uint64_t ring_segments;
  int64_t started_at;
  _Atomic int64_t alive_at;
  _Atomic int64_t exited_at;
  _Atomic int32_t exit_status;
  _Atomic uint32_t identity; /* odd while the seats or any of the numbers before them change */
  _Atomic int32_t mask;
  _Atomic int32_t seat_count;
  _Atomic int32_t nccl_version;   /* 0 if not known */
  _Atomic int32_t nccl_interface; /* of the profiler; 0 if the plugin is not loaded */
  _Atomic int32_t nccl_traits;    /* enum mt_trait */
  _Atomic int32_t withheld;       /* the mask's bits that have ever been found off */
  _Atomic uint32_t keeper;        /* its thread id, until the kernel marks its death */
  char padding[36];
  struct mt_seat seats[MT_SEATS];
  struct mt_lane_status lanes[MT_LANES];
  _Atomic uint32_t trouble_length;
  char trouble[380];          /* why the daemon cannot write the logs */
  char text[MT_CONTROL_TEXT]; /* name=value entries, each ending in a zero byte */
  struct mt_gpu gpus[MT_SEATS];
  struct mt_kept shelves[MT_SHELVES][MT_SHELF_PLACES];
};

_Static_assert(offsetof(struct mt_control, identity) == 60, "control layout");
_Static_assert(offsetof(struct mt_control, keeper) == 88, "control layout");
_Static_assert(offsetof(struct mt_control, seats) == 128, "control layout");
_Static_assert(offsetof(struct mt_control, lanes) == 1664, "control layout");
_Static_assert(offsetof(struct mt_control, trouble_length) == 3712, "control layout");
_Static_assert(offsetof(struct mt_control, text) == 4096, "control layout");
_Static_assert(offsetof(struct mt_control, gpus) == 30208, "control layout");
_Static_assert(offsetof(struct mt_control, shelves) == 32768, "control layout");
_Static_assert(sizeof(struct mt_control) == 163840, "control layout");

#endif
