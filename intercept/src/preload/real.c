#include "preload/real.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "base/files.h"
#include "base/guard.h"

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
static void *search(const char *name) {
  void *symbol = dlsym(RTLD_NEXT, name);
  if (!symbol || is_ours(symbol)) symbol = find_in("libnccl.so.2", name);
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

mt_function mt_real_find(const char *name) {
  MT_GUARDED(NULL);
  void *symbol = search(name);
  if (symbol) pin(symbol);
  dlerror();
  mt_function function;
  memcpy((void *)&function, (const void *)&symbol, sizeof function);
  return function;
}

bool mt_real_is_caller(const void *address) {
  return (uintptr_t)address < MT_LOAD(nccl_end) && (uintptr_t)address >= MT_LOAD(nccl_start);
}
