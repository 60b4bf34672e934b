#include "core/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/files.h"
#include "core/spans.h"

enum { ROOM_TO_SPARE = 512 << 20, SMALLEST_RING = 256 << 10, SMALLEST_LOG_LIMIT = 64 << 10 };

MT_HOT_DATA struct mt_settings mt_settings;

const char *mt_env(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

static void reject(const char *name, const char *expected, const char *fallback) {
  MT_LOG(MT_ERROR, "%s=\"%.200s\" is not %s; using the default, %s", name, mt_env(name), expected,
         fallback);
}

static int index_of(const char *value, const char *const *choices, int count) {
  for (int i = 0; i < count; i++) {
    if (strcasecmp(value, choices[i]) == 0) return i;
  }
  return MT_UNKNOWN;
}

static int choice(const char *name, const char *const *choices, int count, int fallback,
                  const char *expected) {
  const char *value = mt_env(name);
  int index = value ? index_of(value, choices, count) : fallback;
  if (index != MT_UNKNOWN) return index;
  reject(name, expected, choices[fallback]);
  return fallback;
}

bool mt_env_flag(const char *name, bool fallback, bool complain) {
  static const char *const words[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
  const char *value = mt_env(name);
  if (!complain && value && index_of(value, words, MT_COUNT(words)) == MT_UNKNOWN) return fallback;
  return choice(name, words, MT_COUNT(words), fallback, "0 or 1") % 2;
}

bool mt_counter_allowed(bool complain) {
  static const char *const clocks[] = {"counter", "system"};
  const char *name = "MEGATRACE_CLOCK";
  if (complain) choice(name, clocks, MT_COUNT(clocks), 0, "counter or system");
  return !mt_env(name) || index_of(mt_env(name), clocks, MT_COUNT(clocks)) != 1;
}

static bool parse_digits(const char *text, int base, uint64_t *number, char **rest) {
  if (!text || *text < '0' || *text > '9') return false;
  errno = 0;
  *number = strtoull(text, rest, base);
  return errno == 0;
}

int mt_parse_count(const char *text) {
  uint64_t number;
  char *rest;
  return parse_digits(text, 10, &number, &rest) && !*rest && number <= INT_MAX ? (int)number
                                                                               : MT_UNKNOWN;
}

/* Bytes, with an optional K, M, G or T, which may go on in B or iB. 0 if it is none, or over 1024T.
 */
static uint64_t parse_size(const char *text) {
  static const char units[] = "kKmMgGtT";
  uint64_t number;
  char *rest;
  if (!parse_digits(text, 10, &number, &rest)) return 0;
  const char *unit = *rest ? strchr(units, *rest) : NULL;
  int shift = unit ? (int)((unit - units) / 2 + 1) * 10 : 0;
  if (unit) rest += strcasecmp(rest + 1, "iB") == 0 ? 2 : 1;
  if ((*rest && strcasecmp(rest, "B") != 0) || number > 1ULL << (50 - shift)) return 0;
  return number << shift;
}

static uint64_t size(const char *name, uint64_t least, const char *expected, const char *fallback) {
  const char *value = mt_env(name);
  if (value && parse_size(value) >= least) return parse_size(value);
  if (value) reject(name, expected, fallback);
  return parse_size(fallback);
}

static int window_millis(void) {
  const char *name = "NCCL_MEGATRACE_SENSTIME";
  int millis = mt_parse_count(mt_env(name));
  if (millis > 0) return millis;
  if (mt_env(name)) reject(name, "a positive number of milliseconds", "3000");
  return 3000;
}

bool mt_progress_wanted(void) {
  const char *detail = mt_env("MEGATRACE_DETAIL");
  return !detail || strcasecmp(detail, "calls") != 0;
}

static int event_mask(enum mt_alias alias) {
  static const char *const details[] = {"calls", "progress", "gpu", "network", "all"};
  static const int masks[] = {MT_MASK_CALLS, MT_MASK_CALLS, MT_MASK_GPU, MT_MASK_NETWORK,
                              MT_MASK_ALL};
  int detail = choice("MEGATRACE_DETAIL", details, MT_COUNT(details),
                      alias == MT_ALIAS_NCCLTRACE ? 3 : 1, "calls, progress, gpu, network or all");
  int mask = masks[detail];
  if (alias == MT_ALIAS_MINIMAL && !mt_env("MEGATRACE_DETAIL")) mask = MT_MASK_MINIMAL;

  const char *text = mt_env("NCCL_PROFILE_EVENT_MASK");
  if (!text) return mask;
  uint64_t asked;
  char *rest;
  int base = strncasecmp(text, "0x", 2) == 0 ? 16 : 10;
  if (parse_digits(text, base, &asked, &rest) && !*rest && asked <= MT_MASK_ALL) {
    return (int)asked | MT_MASK_CALLS;
  }
  char fallback[PATH_MAX];
  mt_path(fallback, "%d", mask);
  reject("NCCL_PROFILE_EVENT_MASK", "a mask of known events, from 0 to 32767", fallback);
  return mask;
}

/* Resolves the variable in the job's directory. False if it is unset or unusable. */
static bool path_setting(char path[PATH_MAX], const char *name, const char *fallback) {
  enum { LONGEST = PATH_MAX - 512 /* room for the names below it */ };
  const char *value = mt_env(name);
  if (!value) return false;
  bool fits = value[0] == '/' ? mt_path(path, "%s", value)
                              : mt_path(path, "%s/%s", mt_settings.directory, value);
  size_t length = strlen(path);
  while (length > 1 && path[length - 1] == '/') path[--length] = '\0';
  if (fits && length <= LONGEST) return true;
  reject(name, "a path of at most 3584 bytes", fallback);
  return false;
}

void mt_settings_use_fallback_queue_dir(void) {
  mt_path(mt_settings.queue_dir, "/tmp/megatrace-%u", geteuid());
}

static void choose_queue_dir(void) {
  mt_settings.queue_dir_given =
      path_setting(mt_settings.queue_dir, "MEGATRACE_QUEUE_DIR", "a directory for this user");
  if (mt_settings.queue_dir_given) return;
  struct statvfs shm;
  if (statvfs("/dev/shm", &shm) == 0 && (uint64_t)shm.f_bavail * shm.f_frsize >= ROOM_TO_SPARE) {
    mt_path(mt_settings.queue_dir, "/dev/shm/megatrace-%u", geteuid());
  } else {
    mt_settings_use_fallback_queue_dir();
  }
}

void mt_settings_load(enum mt_alias alias) {
  static const char *const layouts[] = {"plain", "prefixed"};
  struct mt_settings *s = &mt_settings;
  s->level = (enum mt_level)choice("MEGATRACE_LOG_LEVEL", mt_level_names, MT_COUNT(mt_level_names),
                                   MT_ERROR, "ERROR, WARN, INFO or DEBUG");
  mt_log_set_level(s->level);
  mt_env_flag("NCCL_MEGATRACE_ENABLE", true, true);
  mt_counter_allowed(true);
  s->autostart = mt_env_flag("MEGATRACE_AUTOSTART", true, true);
  s->stacks = mt_env_flag("MEGATRACE_STACKS", true, true);
  s->text_log = mt_env_flag("MEGATRACE_TEXT_LOG", true, true);
  s->prefixed = choice("MEGATRACE_LOG_LAYOUT", layouts, MT_COUNT(layouts), 0, "plain or prefixed");
  s->window_millis = window_millis();
  s->mask = event_mask(alias);
  s->progress = mt_progress_wanted();
  s->log_limit = size("MEGATRACE_LOG_LIMIT", SMALLEST_LOG_LIMIT, "a size of 64K or more", "1G");
  s->ring_bytes = size("MEGATRACE_RING_SIZE", SMALLEST_RING, "a size of 256K or more", "32M");
  if (!getcwd(s->directory, sizeof s->directory - 8)) {
    MT_LOG(MT_ERROR, "Cannot tell the working directory (%s); paths start at /tmp",
           strerror(errno));
    mt_path(s->directory, "/tmp");
  }
  if (!path_setting(s->log_path, "NCCL_MEGATRACE_LOG_PATH", "./logs")) {
    mt_path(s->log_path, "%s/logs", s->directory);
  }
  choose_queue_dir();
}
