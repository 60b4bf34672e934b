/* Prints which of the named functions a program would believe in, and whether dlerror agrees. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
  if (!dlopen(argv[1], RTLD_NOW | RTLD_LOCAL)) return 1;
  for (int i = 2; i < argc; i++) {
    void *function = dlsym(RTLD_DEFAULT, argv[i]);
    if (!function != !!dlerror() || function != dlsym(dlopen(NULL, RTLD_NOW), argv[i])) return 1;
    if (function) puts(argv[i]);
  }
  return 0;
}
