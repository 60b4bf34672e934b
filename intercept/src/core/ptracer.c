#include "core/ptracer.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/instance.h"

/* A process can name only one reader, and cannot ask whom it has named. MPI and UCX name any
 * process, and their copies between ranks would fail if that were replaced. So the job's own calls
 * are watched, and where they cannot be, because the library is not preloaded, nobody is named. */
static _Atomic bool job_chose;
static _Atomic unsigned long jobs_choice;
static _Atomic pid_t admitted;

static void name_reader(unsigned long pid) {
  syscall(SYS_prctl, PR_SET_PTRACER, pid, 0, 0, 0);
}

MT_EXPORT int prctl(int option, ...) {
  unsigned long values[4];
  va_list arguments;
  va_start(arguments, option);
  for (size_t i = 0; i < MT_COUNT(values); i++) values[i] = va_arg(arguments, unsigned long);
  va_end(arguments);
  if (option == PR_SET_PTRACER) {
    jobs_choice = values[0];
    job_chose = true;
  }
  return (int)syscall(SYS_prctl, option, values[0], values[1], values[2], values[3]);
}

void mt_ptracer_admit(pid_t daemon) {
  if (daemon <= 0 || daemon == admitted) return;
  if ((uintptr_t)mt_global_symbol("prctl") != (uintptr_t)prctl) return;
  admitted = daemon;
  if (job_chose) return;
  name_reader((unsigned long)daemon);
  if (job_chose) name_reader(jobs_choice); /* another thread has chosen meanwhile */
}

void mt_ptracer_admit_in_child(void) {
  int saved_errno = errno;
  job_chose = false;
  if (admitted) name_reader((unsigned long)admitted);
  errno = saved_errno;
}
