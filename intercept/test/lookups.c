/*
 * The library stands in front of dlsym, and must change none of its answers but the driver's.
 * Built as the program, as two MODULEs with different numbers, and as another preload's HOOK.
 *
 *   lookups FIRST_MODULE DRIVER wrapped|plain|hooked
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

#if defined(MODULE)

EXPORT const int module_number = MODULE;

/* Not a tail call, which would make the program the caller. */
EXPORT int number_found(void *handle);
int number_found(void *handle) {
  const int *number = dlsym(handle, "module_number");
  return number ? *number : 0;
}

#elif defined(HOOK)

EXPORT void *dlsym(void *restrict handle, const char *restrict name) {
  static int marker;
  /* No strcmp: a sanitizer comes here while it is still looking for the real one. */
  if (name[0] == '?') return &marker;
  void *glibc = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
  if (!glibc) glibc = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.17");
  return ((void *(*)(void *, const char *))glibc)(handle, name);
}

#else

#define CHECK(condition) check(condition, #condition)

static void check(int holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "lookups: %s\n", what);
  exit(1);
}

static void *found_early;

static void before_any_constructor(void) {
  found_early = dlsym(RTLD_DEFAULT, "getpid");
}
__attribute__((section(".preinit_array"),
               used)) static void (*early)(void) = before_any_constructor;

/* The first module is in a local scope, and needs the second. */
static void answers_depend_on_the_caller(void *module) {
  int (*number_found)(void *) = (int (*)(void *))dlsym(module, "number_found");
  CHECK(number_found(RTLD_DEFAULT) == 1);
  CHECK(number_found(RTLD_NEXT) == 2);
  CHECK(!dlsym(RTLD_DEFAULT, "module_number"));
}

static void errors_are_kept(void *module, void *driver) {
  CHECK(!dlsym(module, "cuGraphLaunch") && strstr(dlerror(), "cuGraphLaunch"));
  CHECK(!dlsym(module, "absent") && strstr(dlerror(), "absent"));
  errno = EDOM;
  CHECK(dlsym(driver, "cuGraphLaunch") && errno == EDOM && !dlerror());
}

static int is_the_drivers_own(void *driver, const char *name) {
  Dl_info found;
  return dladdr(dlsym(driver, name), &found) && strstr(found.dli_fname, "libcuda");
}

int main(int argc, char **argv) {
  CHECK(argc == 4);
  void *module = dlopen(argv[1], RTLD_NOW);
  void *driver = dlopen(argv[2], RTLD_NOW);
  CHECK(module && driver && found_early);
  if (strcmp(argv[3], "hooked") == 0) {
    CHECK(dlsym(module, "?known to the hook") != NULL);
  } else {
    answers_depend_on_the_caller(module);
    CHECK(is_the_drivers_own(driver, "cuGraphLaunch") == (strcmp(argv[3], "plain") == 0));
  }
  errors_are_kept(module, driver);
  CHECK(is_the_drivers_own(driver, "cuEventRecord"));
  return 0;
}

#endif
