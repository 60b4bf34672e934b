#include "core/manifest.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/function_list.h"
#include "core/heritage.h"
#include "core/instance.h"
#include "core/settings.h"

__attribute__((format(printf, 2, 3))) static void add(struct mt_manifest *manifest,
                                                      const char *format, ...) {
  char *entry = manifest->text + manifest->length;
  size_t room = sizeof manifest->text - manifest->length;
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(entry, room, format, arguments);
  va_end(arguments);
  if (length >= 0 && (size_t)length + 1 < room) {
    manifest->length += (size_t)length + 1;
  } else {
    MT_LOG(MT_ERROR, "The setting %.40s... is too long to pass to the daemon; ignoring it", entry);
  }
}

static void add_variable(struct mt_manifest *manifest, const char *name, const char *fallback) {
  const char *value = mt_env(name) ? mt_env(name) : fallback;
  if (value) add(manifest, "%s=%s", name, value);
}

static void add_variables(struct mt_manifest *manifest) {
  static const char *const plain[] = {"MEGATRACE_RUN_ID",     "MEGATRACE_LAUNCH",
                                      "TRAIN_JOB_ID",         "MY_POD_IP",
                                      "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"};
  for (size_t i = 0; i < MT_COUNT(plain); i++) add_variable(manifest, plain[i], NULL);
  if (!mt_settings.stacks) add(manifest, "MEGATRACE_STACKS=0");
  if (!mt_settings.text_log) add(manifest, "MEGATRACE_TEXT_LOG=0");
  add_variable(manifest, "MY_NODE_NAME",
               mt_env("KUBERNETES_SERVICE_HOST") ? mt_env("NODE_NAME") : NULL);
  enum mt_alias alias = mt_instance_alias();
  add_variable(manifest, "NCCL_TRACER_DUMP_FILE_NAME",
               alias == MT_ALIAS_NCCLTRACE ? "nccl_trace_log" : NULL);
  add_variable(manifest, "NCCL_TRACE_PREFIX", mt_wraps_everything ? mt_settings.directory : NULL);
  if (mt_env_flag("NCCL_CTRAN_ENABLE_PERFTRACE", false, false)) {
    add_variable(manifest, "NCCL_CTRAN_PERFTRACE_DIR", "/tmp/");
  }
  if (alias == MT_ALIAS_MINIMAL && !mt_env("MEGATRACE_OUTPUT_EVENTS")) {
    add(manifest, "MEGATRACE_OUTPUT_EVENTS=%s", mt_settings.directory);
  }
  static const char prefix[] = "MEGATRACE_OUTPUT";
  for (char **entry = environ; entry && *entry; entry++) {
    if (strncmp(*entry, prefix, sizeof prefix - 1) == 0) add(manifest, "%s", *entry);
  }
}

static bool begins(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* For comparing runs. They come last and may be left out, because the daemon needs none of them. */
static void add_nccl_settings(struct mt_manifest *manifest) {
  static const char *const ours[] = {"NCCL_MEGATRACE_", "NCCL_TRACE", "NCCL_CTRAN_PERFTRACE_DIR="};
  for (char **entry = environ; entry && *entry; entry++) {
    bool wanted = begins(*entry, "NCCL_") && strchr(*entry, '=') &&
                  manifest->length + strlen(*entry) + 1 < sizeof manifest->text;
    for (size_t i = 0; i < MT_COUNT(ours); i++) wanted = wanted && !begins(*entry, ours[i]);
    if (wanted) add(manifest, "%s", *entry);
  }
}

void mt_manifest_write(struct mt_manifest *manifest, const struct mt_launch *launch) {
  const struct mt_settings *s = &mt_settings;
  char host[256] = "";
  gethostname(host, sizeof host - 1);
  manifest->length = 0;
  add(manifest, "functions=%s", mt_function_list);
  add(manifest, "pid=%d", getpid());
  add(manifest, "host=%s", host);
  add(manifest, "rank=%d", launch->rank);
  add(manifest, "worldSize=%d", launch->world_size);
  add(manifest, "restart=%d", launch->restart);
  add(manifest, "window=%d", s->window_millis);
  add(manifest, "prefixed=%d", s->prefixed);
  add(manifest, "logLimit=%llu", (unsigned long long)s->log_limit);
  add(manifest, "logLevel=%s", mt_level_names[s->level]);
  add(manifest, "umask=%d", mt_umask());
  add(manifest, "heritage=%d", s->heritage);
  add(manifest, "directory=%s", s->directory);
  add(manifest, "logPath=%s", s->log_path);
  add(manifest, "jobId=%s", launch->job_id);
  add_variables(manifest);
  add_nccl_settings(manifest);
}
