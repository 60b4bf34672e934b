/* The environment, read once. An unusable value gets one message and its default. */
#ifndef MT_CORE_SETTINGS_H
#define MT_CORE_SETTINGS_H

#include <limits.h>

#include "base/base.h"
#include "base/log.h"

/* The names of other tools that the library answers to. Each has defaults of its own. */
enum mt_alias { MT_ALIAS_NONE, MT_ALIAS_NCCLTRACE, MT_ALIAS_MINIMAL };

struct mt_settings {
  enum mt_level level;
  bool autostart;
  bool stacks;
  bool text_log;
  bool prefixed;
  bool progress;
  bool queue_dir_given;
  int window_millis;
  int mask;
  int pid;
  int heritage; /* 0 if the process starts no daemon, so that any may serve it */
  uint64_t tag; /* random, with the top bit set so that no pointer of a program bears it */
  uint64_t log_limit;
  uint64_t ring_bytes;
  char directory[PATH_MAX];
  char log_path[PATH_MAX];
  char queue_dir[PATH_MAX];
};

extern MT_HIDDEN struct mt_settings mt_settings;

/* The variable's value, or NULL if it is unset or empty. */
const char *mt_env(const char *name);

/* A yes-or-no variable. `complain` is off where the process may have nothing to record. */
bool mt_env_flag(const char *name, bool fallback, bool complain);

/* Whether MEGATRACE_CLOCK allows the processor's counter. */
bool mt_counter_allowed(bool complain);

/* Whether MEGATRACE_DETAIL lets the library use the CUDA driver. It can be asked at any time. */
bool mt_progress_wanted(void);

/* A decimal number from 0 to INT_MAX, or MT_UNKNOWN. */
int mt_parse_count(const char *text);

void mt_settings_load(enum mt_alias alias);

/* The default queue directory for when /dev/shm will not do. */
void mt_settings_use_fallback_queue_dir(void);

#endif
