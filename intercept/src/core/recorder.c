#include "core/recorder.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/guard.h"
#include "base/spawn.h"
#include "base/utf8.h"
#include "core/autostart.h"
#include "core/comm.h"
#include "core/comm_id.h"
#include "core/early_calls.h"
#include "core/heritage.h"
#include "core/instance.h"
#include "core/log_trouble.h"
#include "core/manifest.h"
#include "core/nccl.h"
#include "core/ptracer.h"
#include "core/settings.h"
#include "queue/death_mark.h"
#include "queue/store.h"

#define QUEUE_PREFIX "q-%d-r%d-"
enum { CHECK_NANOS = 500 * MT_MILLISECOND };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t loaded = PTHREAD_ONCE_INIT;
static _Atomic int state = MT_IDLE;
static bool configured;
static bool forked_from_recorder;

static void before_fork(void) {
  pthread_mutex_lock(&mutex);
}

static void after_fork_in_parent(void) {
  pthread_mutex_unlock(&mutex);
}

static void after_fork_in_child(void) {
  if (MT_LOAD(state) == MT_RECORDING) {
    forked_from_recorder = true;
    mt_threads_forget();
    mt_comms_forget();
    mt_store_forget();
    mt_ptracer_admit_in_child();
    MT_STORE(state, MT_IDLE);
  }
  pthread_mutex_unlock(&mutex);
}

static void load(void) {
  int saved_errno = errno;
  mt_instance_start();
  if (mt_instance_is_second() || !mt_env_flag("NCCL_MEGATRACE_ENABLE", true, false)) {
    MT_STORE(state, MT_OFF);
  } else {
    mt_clock_start(mt_counter_allowed(false));
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
  }
  errno = saved_errno;
}

/* Another library's constructor may call NCCL before ours has run, so every way in comes here. */
enum mt_state mt_recorder_state(void) {
  if (MT_LOAD(state) == MT_IDLE) pthread_once(&loaded, load);
  return (enum mt_state)MT_LOAD(state);
}

__attribute__((constructor)) static void on_load(void) {
  mt_recorder_state();
}

static unsigned long long dropped(enum mt_class class) {
  uint64_t count = 0;
  for (int lane = 0; lane < MT_LANES; lane++)
    count += MT_LOAD(mt_control->lanes[lane].dropped[class]);
  return count;
}

static void look_for_nvshmem(void) {
  MT_GUARDED(&mutex); /* which holds off forks */
  mt_nccl_look_for_nvshmem();
}

/* Only this user can make the lock by which the daemon is found, since its directory is private. */
static void admit_daemon(void) {
  pid_t daemon;
  if (mt_settings.stacks && mt_store_published() && mt_autostart_find_daemon(&daemon)) {
    mt_ptracer_admit(daemon);
  }
}

/* The keeper does all that could make a caller wait. It never ends, since threads may go on calling
 * NCCL while the process exits. */
static void *keep(void *unused) {
  (void)unused;
  pthread_setname_np(pthread_self(), "megatrace");
  mt_mark_at_death(&mt_control->keeper);
  int64_t checked_at = mt_nanos(CLOCK_MONOTONIC);
  for (;;) {
    mt_store_tend();
    MT_STORE(mt_control->alive_at, mt_nanos(CLOCK_REALTIME));
    mt_nccl_check_mask();
    int64_t now = mt_nanos(CLOCK_MONOTONIC);
    if (now - checked_at < CHECK_NANOS) continue;
    checked_at = now;
    mt_store_repair();
    look_for_nvshmem();
    if (mt_store_published()) mt_autostart_check();
    admit_daemon();
    mt_log_trouble_check();
    if (dropped(MT_OPERATIONS)) {
      MT_LOG_ONCE(MT_WARN, "The queue is full, so records are being dropped and counted");
    }
  }
  return NULL;
}

static void start_keeper(void) {
  int error = mt_spawn(keep);
  if (error) {
    MT_LOG(MT_ERROR, "Cannot start a thread (%s); tracing stops once the queue is full",
           strerror(error));
  }
}

bool mt_recorder_note_exit(int status) {
  if (MT_LOAD(state) != MT_RECORDING || getpid() != mt_settings.pid) return false;
  MT_STORE(mt_control->exit_status, status & 0xff);
  MT_STORE(mt_control->exited_at, mt_nanos(CLOCK_REALTIME));
  return true;
}

static void at_exit(int status, void *unused) {
  (void)unused;
  if (!mt_recorder_note_exit(status)) return;
  if (mt_store_published()) {
    mt_autostart_last_check();
    mt_log_trouble_last_check();
  } else {
    MT_LOG(MT_ERROR, "%llu operations were not recorded, for want of a queue",
           dropped(MT_OPERATIONS));
  }
}

static uint64_t draw_process_id(void) {
  uint64_t seed[4] = {(uint64_t)getpid(), (uint64_t)mt_nanos(CLOCK_REALTIME)};
  const void *random = (const void *)getauxval(AT_RANDOM);  // NOLINT(performance-no-int-to-ptr)
  if (random) memcpy(&seed[2], random, 2 * sizeof seed[0]);
  return mt_hash_bytes(seed, sizeof seed) | 1;
}

static const char *open_store(const struct mt_manifest *manifest, uint64_t process, int rank) {
  char path[PATH_MAX];
  const char *refusal = mt_private_directory(mt_settings.queue_dir);
  mt_path(path, "%s/" QUEUE_PREFIX "%016llx%s%.0d", mt_settings.queue_dir, getpid(), rank,
          (unsigned long long)process, mt_settings.heritage ? "@" : "", mt_settings.heritage);
  const char *failure = mt_store_open(refusal ? NULL : path, process, mt_settings.ring_bytes,
                                      manifest->text, manifest->length);
  return refusal ? refusal : failure;
}

static void configure(void) {
  if (configured) return;
  configured = true;
  mt_settings_load(mt_instance_alias());
  on_exit(at_exit, NULL);
}

/* The daemon would take any other path for a different directory. */
static bool spellable(const char *path, const char *variable) {
  if (mt_is_utf8(path)) return true;
  MT_LOG(MT_ERROR, "The path %s is not valid UTF-8; set %s to one that is. The job runs untraced",
         path, variable);
  return false;
}

/* A daemon in another container may see other files, and tells of its own trouble. */
static void probe_logs(void) {
  pid_t daemon;
  if (!mt_autostart_find_daemon(&daemon) || daemon > 0) mt_log_trouble_probe();
}

static bool begin_recording(void) {
  static struct mt_manifest manifest;
  struct mt_launch launch = mt_launch_read();
  mt_log_set_rank(launch.rank);
  configure();
  if (!spellable(mt_settings.log_path, "NCCL_MEGATRACE_LOG_PATH") ||
      !spellable(mt_settings.queue_dir, "MEGATRACE_QUEUE_DIR")) {
    return false;
  }
  mt_settings.heritage = mt_settings.autostart ? mt_heritage() : 0;
  mt_instance_warn_of_other_plugin();
  mt_manifest_write(&manifest, &launch);
  uint64_t process = draw_process_id();
  const char *failure = open_store(&manifest, process, launch.rank);
  if (failure && !mt_settings.queue_dir_given) {
    MT_LOG(MT_WARN, "Cannot use %s for the queue: %s", mt_settings.queue_dir, failure);
    mt_settings_use_fallback_queue_dir();
    failure = open_store(&manifest, process, launch.rank);
  }
  if (failure) {
    MT_LOG(MT_ERROR, "Cannot keep a queue in %s (MEGATRACE_QUEUE_DIR): %s. The job runs untraced",
           mt_settings.queue_dir, failure);
  }
  if (!mt_control || !mt_threads_start()) return false;
  mt_settings.pid = getpid();
  mt_settings.tag = process | 1ULL << 63;
  mt_autostart_prepare();
  if (!failure) {
    MT_LOG(MT_INFO, "Recording to %s, through a queue in %s", mt_settings.log_path,
           mt_settings.queue_dir);
    mt_autostart_check(); /* here, so that even a process killed in its first call gets its log */
    admit_daemon();
    probe_logs();
  }
  start_keeper();
  return true;
}

bool mt_recorder_start(void) {
  if (mt_recorder_state() == MT_IDLE) {
    MT_GUARDED(&mutex);
    if (MT_LOAD(state) == MT_IDLE) MT_STORE(state, begin_recording() ? MT_RECORDING : MT_OFF);
  }
  return MT_LOAD(state) == MT_RECORDING;
}

struct mt_thread *mt_recorder_admit_thread(void) {
  /* Only a communicator of its own makes a forked child a rank. */
  bool recording = forked_from_recorder ? mt_recorder_state() == MT_RECORDING : mt_recorder_start();
  if (!recording) return NULL;
  MT_GUARDED(&mutex);
  struct mt_thread *thread = mt_thread_attach();
  if (thread) mt_early_calls_flush(thread);
  return thread;
}

static bool parent_records_our_rank(void) {
  char prefix[64];
  int rank = mt_launch_read().rank;
  snprintf(prefix, sizeof prefix, QUEUE_PREFIX, getppid(), rank);
  DIR *queues = opendir(mt_settings.queue_dir);
  if (!queues) return false;
  struct dirent *entry = readdir(queues);
  while (entry && strncmp(entry->d_name, prefix, strlen(prefix)) != 0) entry = readdir(queues);
  bool found = entry != NULL;
  closedir(queues);
  return found;
}

bool mt_recorder_in_worker(void) {
  static _Atomic int spawned = MT_UNKNOWN;
  if (mt_recorder_state() != MT_IDLE) return false;
  if (forked_from_recorder) return true;
  if (MT_LOAD(spawned) == MT_UNKNOWN) {
    MT_GUARDED(&mutex);
    configure();
    MT_STORE(spawned, parent_records_our_rank());
  }
  return MT_LOAD(spawned);
}
