#include "core/nccl.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "base/guard.h"
#include "core/seats.h"
#include "core/spans.h"
#include "queue/store.h"

/* From this interface on, `ncclras` can rewrite the mask of a running job, and no plugin is told.
 */
enum { FIRST_INTERFACE_WITH_RAS_MASK = 7 };

static _Atomic(const int *) live_mask;

static bool file_starts(const char *path, const char *prefix) {
  const char *slash = strrchr(path, '/');
  return strncmp(slash ? slash + 1 : path, prefix, strlen(prefix)) == 0;
}

static void set(_Atomic int32_t *fact, int value) {
  MT_GUARDED(&mt_comms_mutex);
  mt_seats_set_fact(fact, value);
}

static void add_bits(_Atomic int32_t *fact, int bits) {
  if (!(bits & ~MT_LOAD(*fact))) return;
  MT_GUARDED(&mt_comms_mutex);
  mt_seats_set_fact(fact, MT_LOAD(*fact) | bits);
}

/* A library with NCCL linked into it may hide the function, and depend on another NCCL. */
static int version_of(void *library, const void *base) {
  void *symbol = dlsym(library, "ncclGetVersion");
  Dl_info home;
  if (!symbol || !dladdr(symbol, &home) || home.dli_fbase != base) return 0;
  int (*get_version)(int *) = NULL;
  memcpy((void *)&get_version, (const void *)&symbol, sizeof symbol);
  int version = 0;
  return get_version(&version) == 0 ? version : 0;
}

void mt_nccl_identify(uintptr_t address) {
  MT_GUARDED(NULL);
  Dl_info home;
  if (!dladdr((const void *)address, &home)) return;  // NOLINT(performance-no-int-to-ptr)
  /* Never closed, so that its mask stays readable. Only the program itself cannot be opened. */
  void *library = dlopen(home.dli_fname, RTLD_NOLOAD | RTLD_LAZY);
  if (!library) library = dlopen(NULL, RTLD_LAZY);
  if (file_starts(home.dli_fname, "librccl") || dlsym(library, "hipRuntimeGetVersion"))
    mt_nccl_note(MT_RCCL);
  int version = version_of(library, home.dli_fbase);
  dlerror();
  if (version) set(&mt_control->nccl_version, version);
}

void mt_nccl_plugin_loaded(int interface, const int *mask) {
  mt_nccl_identify((uintptr_t)mask);
  set(&mt_control->nccl_interface, interface);
  if (interface >= FIRST_INTERFACE_WITH_RAS_MASK) MT_STORE(live_mask, mask);
}

void mt_nccl_note(enum mt_trait trait) {
  add_bits(&mt_control->nccl_traits, (int)trait);
}

bool mt_nccl_is_rccl(void) {
  return mt_control && MT_LOAD(mt_control->nccl_traits) & MT_RCCL;
}

void mt_nccl_check_mask(void) {
  const int *mask = MT_LOAD(live_mask);
  if (!mask) return;
  int delivered = __atomic_load_n(mask, __ATOMIC_RELAXED);
  if (delivered & MT_MASK_BELOW_CALLS) delivered |= MT_MASK_CALLS; /* as their ancestors */
  add_bits(&mt_control->withheld, MT_LOAD(mt_control->mask) & ~delivered);
}

/* PyTorch loads NVSHMEM itself in every job. Its plugins are loaded only when it is started. */
static int is_nvshmem_plugin(struct dl_phdr_info *info, size_t size, void *unused) {
  (void)size, (void)unused;
  return file_starts(info->dlpi_name, "nvshmem_bootstrap_") ||
         file_starts(info->dlpi_name, "nvshmem_transport_");
}

void mt_nccl_look_for_nvshmem(void) {
  if (dl_iterate_phdr(is_nvshmem_plugin, NULL)) mt_nccl_note(MT_NVSHMEM);
}
