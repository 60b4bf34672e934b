#include "annotate/annotate.h"

#include <string.h>

#include "annotate/intervals.h"
#include "base/log.h"
#include "core/instance.h"
#include "core/marks.h"
#include "core/settings.h"

_Static_assert((int)MEGATRACE_TEXT_LIMIT == (int)MT_MARK_TEXT_LIMIT,
               "the header states the real limit");
_Static_assert((int)MEGATRACE_TRACER == (int)MT_MARK_TRACER &&
                   (int)MEGATRACE_RECORD == (int)MT_MARK_RECORD &&
                   (int)MEGATRACE_INTERVAL == (int)MT_MARK_INTERVAL &&
                   (int)MEGATRACE_POINT == (int)MT_MARK_POINT,
               "kinds pass through unchanged");

static uint64_t begin(int kind, uint64_t parent, const char *name, int seq_num, int peer) {
  /* A tracer's number is part of its PerfTrace file's name. */
  static atomic_int tracers;
  if (kind == MEGATRACE_TRACER) seq_num = tracers++;
  return mt_mark_begin((enum mt_mark_kind)kind, parent, name, seq_num,
                       peer < 0 ? MT_UNKNOWN : peer);
}

static const struct megatrace_api functions = {
    .begin = begin,
    .meta = mt_mark_meta,
    .end = mt_mark_end,
    .warn_unknown = mt_interval_warn_unknown,
    .warn_too_many = mt_interval_warn_too_many,
    .interval_begin = mt_interval_begin,
    .interval_end = mt_interval_end,
    .record_end = mt_interval_end_record,
};

static const struct megatrace_api *from_first_copy(int version) {
  const struct megatrace_api *(*annotations)(int) = NULL;
  void *entry = mt_global_symbol("megatrace_annotations");
  memcpy((void *)&annotations, (const void *)&entry, sizeof entry);
  return annotations ? annotations(version) : NULL;
}

const struct megatrace_api *megatrace_annotations(int version) {
  static atomic_flag asked = ATOMIC_FLAG_INIT;
  if (mt_instance_is_second()) return from_first_copy(version);
  bool first_time = !atomic_flag_test_and_set(&asked);
  if (!mt_env_flag("NCCL_MEGATRACE_ENABLE", true, false)) return NULL;
  if (!mt_env_flag("NCCL_CTRAN_ENABLE_PERFTRACE", false, first_time) &&
      !mt_env_flag("MEGATRACE_ANNOTATIONS", false, first_time)) {
    return NULL;
  }
  if (version > MEGATRACE_API_VERSION) {
    MT_LOG_ONCE(MT_ERROR,
                "The program's annotations are version %d and this library has %d, so they are off",
                version, MEGATRACE_API_VERSION);
    return NULL;
  }
  return &functions;
}
