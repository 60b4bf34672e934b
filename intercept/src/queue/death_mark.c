#include "queue/death_mark.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

/* When a thread ends, the kernel marks each word on its robust list that still holds its id. This
 * replaces the C library's list for the thread, which therefore must use no robust mutex. */
void mt_mark_at_death(_Atomic uint32_t *word) {
  static struct robust_list entry;
  static struct robust_list_head head;
  entry.next = &head.list;
  head = (struct robust_list_head){.list.next = &entry,
                                   .futex_offset = (long)((uintptr_t)word - (uintptr_t)&entry)};
  MT_STORE(*word, (uint32_t)syscall(SYS_gettid));
  syscall(SYS_set_robust_list, &head, sizeof head);
}
