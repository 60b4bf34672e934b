#include "core/thread.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"
#include "base/guard.h"
#include "queue/store.h"

/* For a thread on the shared lane. Never freed, and always on one list, so that a job's leak
 * checker finds nothing even after a fork. */
struct __attribute__((aligned(128))) place {
  struct mt_thread thread;
  struct place *next;
};

_Thread_local struct mt_thread *mt_this_thread;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t exit_key;
static bool has_exit_key;
static struct mt_writer *writers;
static int writer_count;
static struct place *places;

/* The lane goes to the next new thread, so short-lived threads leave nothing behind. */
static void detach(void *argument) {
  struct mt_thread *thread = argument;
  MT_GUARDED(&mutex);
  mt_this_thread = NULL;
  thread->writer = NULL;
}

bool mt_threads_start(void) {
  has_exit_key = has_exit_key || pthread_key_create(&exit_key, detach) == 0;
  writers = mt_map_zeroes(MT_LANES * sizeof *writers);
  if (!has_exit_key || !writers) return false;
  writer_count = mt_store_lanes();
  for (int i = 0; i < writer_count; i++) {
    mt_lane_init(&writers[i].lane, i);
    pthread_mutex_init(&writers[i].mutex, NULL);
    MT_STORE(writers[i].lane.next_id, 1U << MT_COUNTER_SHIFT | (unsigned)i << MT_SEAT_BITS);
  }
  return true;
}

static struct mt_thread *take_place(void) {
  struct place *place = places;
  while (place && place->thread.writer) place = place->next;
  if (place) return &place->thread;
  place = aligned_alloc(_Alignof(struct place), sizeof *place);
  if (!place) return NULL;
  place->next = places;
  places = place;
  return &place->thread;
}

static struct mt_thread *take_lane(void) {
  int index = 0;
  while (index < writer_count - 1 && writers[index].owner.writer) index++;
  struct mt_writer *writer = &writers[index];
  bool shares = index == writer_count - 1;
  struct mt_thread *thread = shares ? take_place() : &writer->owner;
  if (!thread) return NULL;
  *thread = (struct mt_thread){.writer = writer, .shares = shares, .tid = (int)syscall(SYS_gettid)};
  if (shares) return thread;
  if (mt_clock_has_counter) thread->quick_lane = &writer->lane;
  mt_lane_hand_to(&writer->lane, thread->tid);
  return thread;
}

struct mt_thread *mt_thread_attach(void) {
  MT_GUARDED(&mutex);
  struct mt_thread *thread = take_lane();
  if (!thread) return NULL;
  pthread_setspecific(exit_key, thread);
  mt_this_thread = thread;
  return thread;
}

/*
 * Passing the lane to another thread costs many records' time, and waking a sleeper more. So one
 * that finds it taken stands back for some microseconds, while the holder goes on undisturbed.
 */
static void lock_patiently(pthread_mutex_t *shared) {
  enum { TRIES = 4, IDLE_CYCLES = 20000 };
  for (int attempt = 0; attempt < TRIES; attempt++) {
    if (pthread_mutex_trylock(shared) == 0) return;
    for (int i = 0; i < IDLE_CYCLES; i++) __asm__ volatile("");
  }
  pthread_mutex_lock(shared);
}

void mt_thread_lock_lane(struct mt_thread *thread) {
  lock_patiently(&thread->writer->mutex);
  mt_lane_hand_to(&thread->writer->lane, thread->tid);
}

void mt_threads_forget(void) {
  pthread_mutex_init(&mutex, NULL);
  pthread_setspecific(exit_key, NULL);
  mt_this_thread = NULL;
}
