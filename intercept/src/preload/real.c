#include "preload/real.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/guard.h"
#include "core/function_list.h"

static _Atomic uintptr_t nccl_start;
static _Atomic uintptr_t nccl_end;

struct object {
  int skip;           /* loaded objects to pass over */
  uintptr_t contains; /* or an address to look for */
  uintptr_t start;
  uintptr_t end;
  char name[PATH_MAX];
};

/* dlopen may not be called from here, so this only copies one object's facts out. */
static int describe(struct dl_phdr_info *info, size_t size, void *argument) {
  (void)size;
  struct object *object = argument;
  if (object->skip-- > 0) return 0;
  object->start = info->dlpi_addr;
  object->end = 0;
  for (int i = 0; i < info->dlpi_phnum; i++) {
    uintptr_t end = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr + info->dlpi_phdr[i].p_memsz;
    if (info->dlpi_phdr[i].p_type == PT_LOAD && end > object->end) object->end = end;
  }
  if (object->contains && (object->contains < object->start || object->contains >= object->end))
    return 0;
  return mt_path(object->name, "%s", info->dlpi_name);
}

static bool is_ours(const void *symbol) {
  Dl_info own;
  Dl_info other;
  return dladdr(&nccl_start, &own) && dladdr(symbol, &other) && own.dli_fbase == other.dli_fbase;
}

static void *find_in(const char *library, const char *name) {
  void *handle = dlopen(library, RTLD_NOLOAD | RTLD_LAZY);
  if (!handle) return NULL;
  void *symbol = dlsym(handle, name);
  bool wrapper = symbol && (is_ours(symbol) || dlsym(handle, "megatrace_instance"));
  dlclose(handle);
  return wrapper ? NULL : symbol;
}

/* RTLD_NEXT misses an NCCL in a local scope, as under PyTorch; its soname misses a renamed one. */
static void *search(const char *name, uintptr_t caller, struct mt_binding *binding) {
  void *symbol = dlsym(RTLD_NEXT, name);
  if (symbol && !is_ours(symbol)) {
    binding->length = MT_ALL_CALLERS;
    return symbol;
  }
  struct object calling = {.contains = caller};
  bool placed = dl_iterate_phdr(describe, &calling);
  if (placed) {
    *binding = (struct mt_binding){.start = calling.start, .length = calling.end - calling.start};
  } else { /* generated code, of which there can be any amount */
    *binding = (struct mt_binding){.start = caller >> 30 << 30, .length = 1U << 30};
  }
  if (placed && calling.name[0]) {
    symbol = find_in(calling.name, name);
    if (symbol || find_in(calling.name, "ncclAllReduce")) return symbol; /* never another copy's */
  }
  symbol = find_in("libnccl.so.2", name);
  for (int index = 1; !symbol; index++) {
    struct object object = {.skip = index};
    if (!dl_iterate_phdr(describe, &object)) break;
    if (object.name[0]) symbol = find_in(object.name, name);
  }
  return symbol;
}

/* We keep its addresses, so it must never be unloaded. */
static void pin(const void *symbol) {
  struct object object = {.contains = (uintptr_t)symbol};
  if (!dl_iterate_phdr(describe, &object) || !object.name[0]) return;
  dlopen(object.name, RTLD_NOLOAD | RTLD_LAZY);
  const char *file = strrchr(object.name, '/') ? strrchr(object.name, '/') + 1 : object.name;
  if (strncmp(file, "libnccl.", 8) == 0 || strncmp(file, "librccl.", 8) == 0) {
    MT_STORE(nccl_start, object.start);
    MT_STORE(nccl_end, object.end);
  }
}

const struct mt_binding *mt_real_find(mt_bindings *known, const char *name, uintptr_t caller) {
  const struct mt_binding *old = mt_real_known(known, caller);
  if (old) return old;
  MT_GUARDED(NULL);
  struct mt_binding found = {0};
  void *symbol = search(name, caller, &found);
  if (symbol) pin(symbol);
  dlerror();
  if (!symbol) return NULL;
  memcpy((void *)&found.function, (const void *)&symbol, sizeof symbol);
  struct mt_binding *binding =
      atomic_flag_test_and_set(&known->first_taken) ? malloc(sizeof *binding) : &known->first;
  if (!binding) return NULL;
  *binding = found;
  binding->next = MT_LOAD(known->newest);
  while (!atomic_compare_exchange_weak(&known->newest, &binding->next, binding)) {
  }
  return binding;
}

static bool is_wrapped(const char *name) {
  size_t length = strlen(name);
  for (const char *line = mt_function_list; *line; line = strchr(line, '\n') + 1) {
    if (strncmp(line, name, length) == 0 && line[length] == ':') return true;
  }
  return false;
}

bool mt_real_is_missing(const void *found, const char *name, uintptr_t caller) {
  if (!found || !is_wrapped(name)) return false;
  MT_GUARDED(NULL);
  struct mt_binding unused;
  bool own_search = is_ours((const void *)caller);  // NOLINT(performance-no-int-to-ptr)
  return !own_search && is_ours(found) && !search(name, caller, &unused);
}

bool mt_real_is_caller(uintptr_t address) {
  return address < MT_LOAD(nccl_end) && address >= MT_LOAD(nccl_start);
}
