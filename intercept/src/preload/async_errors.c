#include "preload/async_errors.h"

#include "core/recorder.h"
#include "preload/real.h"

enum { LONGEST_TEXT = 1023 /* all that NCCL keeps */ };

/* io.megatrace.record.RecordDecoder mirrors it. */
MT_RECORD async_error_record {
  struct mt_head head;
  uint64_t comm;
  int32_t error;
  /* NCCL's text follows */
};

/* The newest warning of the process, which NCCL keeps whatever NCCL_DEBUG says. */
static const char *last_warning(const void *handle, uintptr_t nccl) {
  static mt_bindings known;
  const struct mt_binding *binding = mt_real(&known, "ncclGetLastError", nccl);
  const char *text = binding ? ((const char *(*)(const void *))binding->function)(handle) : NULL;
  return text ? text : "";
}

static MT_COLD void record_if_new(const void *handle, int error, uintptr_t nccl) {
  struct mt_comm *comm = mt_comm_find(handle);
  if (!comm || atomic_exchange(&comm->async_error, error) == error) return;
  struct mt_thread *thread = mt_thread();
  if (!thread) return;
  const char *text = last_warning(handle, nccl);
  size_t length = strnlen(text, LONGEST_TEXT);
  uint64_t now = mt_ticks();
  struct async_error_record *record =
      mt_reserve(thread, sizeof *record + MT_TEXT_OVERHEAD + length, now);
  mt_head_fill(&record->head, 'w', sizeof *record, mt_comm_seat(comm), now);
  record->comm = mt_comm_id(comm);
  record->error = error;
  mt_commit(thread, record, mt_append_text(record, sizeof *record, text, length),
            mt_comm_keep(comm));
}

int mt_poll_tells(const void *handle, int state, uintptr_t nccl) {
  if (state == MT_SUCCESS && mt_progress_awaits_launch())
    mt_progress_launched(mt_this_thread, mt_comm_find(handle));
  if (mt_failed(state)) record_if_new(handle, state, nccl);
  return MT_SUCCESS;
}
