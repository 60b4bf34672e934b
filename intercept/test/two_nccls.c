/*
 * Two modules that each bring their own NCCL, as Python wheels do. This file is all the parts: an
 * NCCL with -DRESULT, a module with -DMODULE, and the program, which prints what each module gets.
 */
#include <dlfcn.h>
#include <stdio.h>

#define EXPORT __attribute__((visibility("default")))
EXPORT int ncclGroupStart(void);

#if defined(RESULT)
int ncclGroupStart(void) {
  return RESULT;
}
#elif defined(MODULE)
EXPORT int call(void) {
  return ncclGroupStart() + 100;
}
#else
int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    int (*call)(void) = (int (*)(void))dlsym(dlopen(argv[i], RTLD_NOW | RTLD_LOCAL), "call");
    printf("%d\n", call());
  }
  return 0;
}
#endif
