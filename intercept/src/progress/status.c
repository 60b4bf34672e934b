#include "progress/status.h"

#include "base/guard.h"
#include "base/log.h"
#include "base/spawn.h"
#include "core/seats.h"

MT_RECORD status_record {
  struct mt_head head; /* the id is the seat */
  int32_t sight;
  int32_t error;
};

/* What each seat told last. Zero is nothing. */
static struct {
  _Atomic uint64_t status;
  _Atomic int device; /* plus one */
} told[MT_SEATS];

MT_IN_FORKED_CHILD(forget_status) {
  memset((void *)told, 0, sizeof told);
}

static void tell(struct mt_thread *thread, unsigned seat, enum mt_sight sight, int error) {
  uint64_t status = (uint64_t)error << 32 | (sight + 1);
  if (MT_LOAD(told[seat].status) == status) return;
  MT_STORE(told[seat].status, status);
  uint64_t now = mt_ticks();
  struct status_record *record = mt_reserve(thread, sizeof *record, now);
  mt_head_fill(&record->head, 'i', sizeof *record, seat, now);
  record->sight = (int32_t)sight;
  record->error = error;
  mt_commit(thread, record, sizeof *record, (struct mt_keep){0, (int16_t)(seat % MT_FIXED_PLACES)});
}

static MT_COLD void name_gpu(unsigned seat, int device) {
  struct mt_gpu gpu = {0};
  mt_driver.device_uuid(gpu.uuid, device);
  mt_driver.device_address(gpu.address, sizeof gpu.address, device);
  MT_GUARDED(&mt_comms_mutex);
  mt_seat_set_gpu(seat, &gpu);
  MT_STORE(told[seat].device, device + 1);
}

void mt_status_tell(struct mt_thread *thread, unsigned seat, enum mt_sight sight, int device) {
  if (device != MT_UNKNOWN && !MT_LOAD(told[seat].device)) name_gpu(seat, device);
  tell(thread, seat, sight, MT_CUDA_SUCCESS);
}

void mt_status_tell_error(struct mt_thread *thread, unsigned seat, int result) {
  if (result == MT_CUDA_DEINITIALIZED) return; /* the process is exiting */
  MT_LOG_ONCE(MT_WARN, "The CUDA driver gave error %d, so the GPU's progress is not seen", result);
  tell(thread, seat, mt_driver_error_is_sticky(result) ? MT_STICKY_ERROR : MT_DRIVER_FAILED,
       result);
}
