#include "queue/store.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/guard.h"
#include "base/log.h"
#include "queue/chronicle.h"

enum {
  SMALLEST_SEGMENT = 64 << 10,
  LARGEST_SEGMENT = 4 << 20,
  MOST_SPARES = 12,
  AMPLE_SPARES = 3,
  QUIET_RECORDS = 256,
  MAPPED = 32, /* segments of one lane at a time */
  LEFT_FREE = 256 << 20,
  QUICK_ROLL_NANOS = 50 * MT_MILLISECOND,
  NAP_NANOS = 50000, /* and as much again of timer slack */
  MOST_NAPS = 5000,
};

struct supply {
  char *segments[MAPPED]; /* by cycle */
  char *listing;
  _Atomic uint32_t prepared;
  _Atomic uint32_t taken; /* the cycle after the writer's */
  _Atomic uint32_t retired;
  uint32_t unmapped;
  _Atomic bool starved;
  _Atomic bool wanted;
  _Atomic int64_t rolled_at;
  _Atomic uint32_t spares;
};

struct mt_control *mt_control;

static struct {
  pthread_mutex_t mutex; /* for making and unmapping segments */
  char path[PATH_MAX];
  _Atomic bool published;
  _Atomic uint32_t rolls;
  struct supply lanes[MT_LANES];
} store = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static bool lock_control(int fd, int command, struct flock *lock) {
  *lock = (struct flock){.l_type = F_WRLCK, .l_len = 1};
  return fcntl(fd, command, lock) == 0;
}

/*
 * The lock that tells the daemon we live belongs to the open file, which the mapping keeps open. So
 * it needs no descriptor, survives a job that closes them all, and is not inherited by children.
 * Where a sandbox drops it with the descriptor, one is kept after all.
 */
static void keep_locked(const char *path) {
  struct flock lock;
  int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
  if (fd < 0) return;
  bool dropped = lock_control(fd, F_OFD_GETLK, &lock) && lock.l_type == F_UNLCK;
  if (!dropped || !lock_control(fd, F_SETLK, &lock)) close(fd);
}

/* Puts a copy of mt_control on disk and moves its mapping into mt_control's place. */
static const char *publish_control(void) {
  char draft[PATH_MAX];
  char path[PATH_MAX];
  const char *refusal = mt_private_directory(store.path);
  if (refusal) return refusal;
  if (!mt_path(draft, "%s/draft", store.path) || !mt_path(path, "%s/control", store.path)) {
    return strerror(errno);
  }
  size_t size = sizeof *mt_control;
  struct flock lock;
  int fd = mt_create_backed(draft, size, size);
  void *copy = fd >= 0 && lock_control(fd, F_OFD_SETLK, &lock) ? mt_map_file(fd, size) : NULL;
  if (fd >= 0) close(fd);
  if (copy) {
    keep_locked(draft);
    memcpy(copy, mt_control, size);
    if (rename(draft, path) == 0 &&
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, mt_control) != MAP_FAILED) {
      MT_STORE(store.published, true);
      return NULL;
    }
    munmap(copy, size);
  }
  refusal = strerror(errno);
  unlink(draft);
  rmdir(store.path);
  return refusal;
}

const char *mt_store_open(const char *path, uint64_t process, uint64_t ring_bytes, const char *text,
                          size_t text_length) {
  if (!mt_control) mt_control = mt_map_zeroes(sizeof *mt_control);
  if (!mt_control) return strerror(errno);
  uint32_t segment = SMALLEST_SEGMENT;
  while (segment < LARGEST_SEGMENT && segment * 64ULL <= ring_bytes) segment *= 2;
  memcpy(mt_control->magic, MT_CONTROL_MAGIC, sizeof mt_control->magic);
  mt_control->version = MT_QUEUE_VERSION;
  mt_control->segment_size = segment;
  mt_control->ring_segments = ring_bytes / segment;
  mt_control->process = process;
  mt_control->started_at = mt_nanos(CLOCK_REALTIME);
  MT_STORE(mt_control->alive_at, mt_control->started_at);
  memcpy(mt_control->text, text, text_length);
  if (!path) return "no directory";
  return mt_path(store.path, "%s", path) ? publish_control() : strerror(errno);
}

bool mt_store_published(void) {
  return MT_LOAD(store.published);
}

int mt_store_lanes(void) {
  /* A quiet lane pins two segments; all of them together may pin half the ring. */
  uint64_t lanes = mt_control->ring_segments / 4;
  if (lanes < 1) return 1;
  return lanes > MT_LANES ? MT_LANES : (int)lanes;
}

static uint64_t segments_in_use(void) {
  uint64_t count = 0;
  for (int lane = 0; lane < MT_LANES; lane++) {
    uint32_t released = MT_LOAD(mt_control->lanes[lane].released);
    uint32_t first = MT_LOAD(mt_control->lanes[lane].first);
    count += MT_LOAD(store.lanes[lane].prepared) - (released > first ? released : first);
  }
  return count;
}

/* NCCL needs /dev/shm too, so the last of a file system is never ours. */
static bool disk_has_room(void) {
  struct statvfs disk;
  if (statvfs(store.path, &disk) != 0) return false;
  uint64_t half = (uint64_t)disk.f_blocks * disk.f_frsize / 2;
  uint64_t left_free = half < LEFT_FREE ? half : LEFT_FREE;
  errno = ENOSPC;
  return half == 0 ||
         (uint64_t)disk.f_bavail * disk.f_frsize >= left_free + mt_control->segment_size;
}

static void unmap_retired(struct supply *supply) {
  for (; supply->unmapped < MT_LOAD(supply->retired); supply->unmapped++) {
    munmap(supply->segments[supply->unmapped % MAPPED], mt_control->segment_size);
  }
}

/* Adds one segment to a lane if fewer than `budget` are in use. Needs the mutex. */
static bool prepare(int lane, uint64_t budget) {
  struct supply *supply = &store.lanes[lane];
  uint32_t cycle = MT_LOAD(supply->prepared);
  unmap_retired(supply);
  if (!mt_store_published() || cycle - supply->unmapped == MAPPED || segments_in_use() >= budget) {
    return false;
  }
  char directory[PATH_MAX];
  char *segment = NULL;
  if (disk_has_room() && mt_path(directory, "%s/lane-%d", store.path, lane)) {
    if (!supply->listing) supply->listing = mt_chronicle_create(directory, cycle);
    if (supply->listing) {
      segment =
          mt_chronicle_add_segment(directory, supply->listing, cycle, mt_control->segment_size);
    }
  }
  if (!segment) {
    MT_LOG_ONCE(MT_WARN, "Cannot extend the queue %s: %s", store.path, strerror(errno));
    return false;
  }
  supply->segments[cycle % MAPPED] = segment;
  MT_STORE(mt_control->lanes[lane].prepared, cycle + 1);
  MT_STORE(supply->prepared, cycle + 1);
  return true;
}

/* A burst outran the keeper. Making the segment here costs the caller less than a millisecond, and
 * only a stalled disk makes it give up. */
static void prepare_on_caller(int lane, uint32_t cycle) {
  MT_GUARDED(NULL);
  const struct supply *supply = &store.lanes[lane];
  /* Counted naps rather than a deadline, which a step of the clock would move. */
  for (int naps = 0; naps < MOST_NAPS && MT_LOAD(supply->prepared) <= cycle; naps++) {
    if (pthread_mutex_trylock(&store.mutex) == 0) {
      if (MT_LOAD(supply->prepared) <= cycle) prepare(lane, mt_control->ring_segments);
      pthread_mutex_unlock(&store.mutex);
      return;
    }
    nanosleep(&(struct timespec){0, NAP_NANOS}, NULL);
  }
}

static void wake_keeper(void) {
  int saved_errno = errno;
  atomic_fetch_add(&store.rolls, 1);
  syscall(SYS_futex, &store.rolls, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
  errno = saved_errno;
}

char *mt_store_next(int lane, uint32_t *cycle) {
  struct supply *supply = &store.lanes[lane];
  uint32_t next = MT_LOAD(supply->taken);
  uint32_t first = MT_LOAD(mt_control->lanes[lane].first);
  if (next < first) {
    next = first;
    MT_STORE(supply->taken, next);
  }
  if (MT_LOAD(supply->prepared) <= next) {
    if (MT_LOAD(supply->starved)) return NULL;
    MT_STORE(supply->wanted, true);
    prepare_on_caller(lane, next);
    if (MT_LOAD(supply->prepared) <= next) {
      MT_STORE(supply->starved, true);
      wake_keeper();
      return NULL;
    }
  }
  MT_STORE(supply->starved, false);
  MT_STORE(supply->taken, next + 1);
  *cycle = next;
  return supply->segments[next % MAPPED];
}

/* While this holds the keeper polls, since waking it can cost a caller tens of microseconds. */
static bool rolls_quickly(const struct supply *supply, int64_t now) {
  return MT_LOAD(supply->spares) == MOST_SPARES &&
         now - MT_LOAD(supply->rolled_at) < QUICK_ROLL_NANOS;
}

void mt_store_retire(int lane, uint32_t cycle) {
  struct supply *supply = &store.lanes[lane];
  int64_t now = mt_nanos(CLOCK_MONOTONIC);
  bool watched = rolls_quickly(supply, now);
  MT_STORE(supply->spares, now - MT_LOAD(supply->rolled_at) < QUICK_ROLL_NANOS ? MOST_SPARES : 1);
  MT_STORE(supply->rolled_at, now);
  MT_STORE(mt_control->lanes[lane].current, cycle);
  MT_STORE(supply->retired, cycle);
  /* The keeper may have begun a long nap before the lane sped up, so few spares wake it too. */
  if (!watched || MT_LOAD(supply->prepared) <= cycle + AMPLE_SPARES) wake_keeper();
}

/* Returns whether it made a segment. Spares beyond the first never crowd out another lane's. */
static bool tend_lane(int lane) {
  struct supply *supply = &store.lanes[lane];
  if (!MT_LOAD(supply->wanted)) return false;
  MT_GUARDED(&store.mutex);
  unmap_retired(supply);
  uint32_t first = MT_LOAD(mt_control->lanes[lane].first);
  uint32_t taken = MT_LOAD(supply->taken);
  uint32_t ready = MT_LOAD(supply->prepared) - (taken > first ? taken : first);
  /* A thread that has written little gets no spare, which it might pin for good. */
  const _Atomic uint64_t *written = mt_control->lanes[lane].written;
  bool quiet = taken == 1 && MT_LOAD(written[0]) + MT_LOAD(written[1]) < QUIET_RECORDS;
  if (quiet && !MT_LOAD(supply->starved)) return false;
  if (ready == 0) return prepare(lane, mt_control->ring_segments);
  return ready < MT_LOAD(supply->spares) && prepare(lane, mt_control->ring_segments / 2);
}

void mt_store_tend(void) {
  uint32_t rolls = MT_LOAD(store.rolls);
  bool worked = false;
  bool soon = false;
  int64_t now = mt_nanos(CLOCK_MONOTONIC);
  for (int lane = 0; lane < MT_LANES; lane++) {
    struct supply *supply = &store.lanes[lane];
    worked |= tend_lane(lane);
    soon |= MT_LOAD(supply->starved) && MT_LOAD(supply->prepared) <= MT_LOAD(supply->taken);
    soon |= rolls_quickly(supply, now);
  }
  if (worked) return;
  struct timespec nap = {0, (soon ? 10L : 100L) * MT_MILLISECOND};
  syscall(SYS_futex, &store.rolls, FUTEX_WAIT_PRIVATE, rolls, &nap, NULL, 0);
}

static bool deleted(const char *name) {
  char path[PATH_MAX];
  return mt_path(path, "%s/%s", store.path, name) && access(path, F_OK) != 0 && errno == ENOENT;
}

void mt_store_repair(void) {
  if (!store.path[0]) return;
  MT_GUARDED(&store.mutex);
  bool whole_queue = !mt_store_published() || deleted("control");
  for (int lane = 0; lane < MT_LANES; lane++) {
    struct supply *supply = &store.lanes[lane];
    char metadata[32];
    snprintf(metadata, sizeof metadata, "lane-%d/metadata.cq4t", lane);
    if (!supply->listing || !(whole_queue || deleted(metadata))) continue;
    MT_LOG_ONCE(MT_WARN, "The queue %s was deleted; making it anew", store.path);
    mt_chronicle_close(supply->listing);
    supply->listing = NULL;
    MT_STORE(mt_control->lanes[lane].first, MT_LOAD(supply->prepared));
  }
  if (whole_queue) publish_control();
}

void mt_store_forget(void) {
  memset(&store, 0, sizeof store);
  pthread_mutex_init(&store.mutex, NULL);
  mt_control = NULL;
}
