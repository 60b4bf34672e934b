#include "core/instance.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/files.h"
#include "core/settings.h"

#define PLUGIN_VARIABLE "NCCL_PROFILER_PLUGIN"
#define OFFER_VARIABLE "MEGATRACE_PLUGIN_OFFERED"
enum { LONGEST_PLUGIN_NAME = 254 /* NCCL cuts it there */, MOST_LINKS = 8 };

/* Only its address matters: the first one in the global scope marks the copy that records. */
MT_EXPORT const char megatrace_instance[] = "megatrace";

static char real_path[PATH_MAX];
static enum mt_alias loaded_as;
static bool preloaded;
static bool second;
static bool plugin_in_file;

void *mt_global_symbol(const char *name) {
  void *program = dlopen(NULL, RTLD_LAZY);
  void *symbol = program ? dlsym(program, name) : NULL;
  if (program) dlclose(program);
  if (!symbol) dlerror();
  return symbol;
}

static bool file_names_plugin(const char *path) {
  char text[8192] = "\n";
  return mt_read_text(path, text + 1, sizeof text - 1) && strstr(text, "\n" PLUGIN_VARIABLE "=");
}

/* NCCL's configuration files yield to the environment, so setting it would overrule the user. */
static bool configuration_names_plugin(void) {
  char path[PATH_MAX];
  const char *home = mt_env("HOME");
  const char *own = mt_env("NCCL_CONF_FILE");
  if (!own && home && mt_path(path, "%s/.nccl.conf", home)) own = path;
  return (own && file_names_plugin(own)) || file_names_plugin("/etc/nccl.conf");
}

/* A value that a preloaded parent set is not the user's choice, and is decided anew. */
static void offer_plugin(void) {
  const char *plugin = mt_env(PLUGIN_VARIABLE);
  const char *offered = mt_env(OFFER_VARIABLE);
  if (plugin && !(offered && strcmp(plugin, offered) == 0)) return;
  plugin_in_file = configuration_names_plugin();
  if (plugin_in_file) {
    unsetenv(PLUGIN_VARIABLE);
    return;
  }
  bool usable = real_path[0] && strlen(real_path) <= LONGEST_PLUGIN_NAME;
  setenv(PLUGIN_VARIABLE, usable ? real_path : "STATIC_PLUGIN", 1);
  setenv(OFFER_VARIABLE, usable ? real_path : "STATIC_PLUGIN", 1);
}

static bool file_is(const char *path, const char *name) {
  const char *slash = strrchr(path, '/');
  return strcmp(slash ? slash + 1 : path, name) == 0;
}

static enum mt_alias alias_of(const char *name) {
  if (file_is(name, "libnccltrace.so")) return MT_ALIAS_NCCLTRACE;
  bool minimal = file_is(name, "libnccl-profiler-minimal.so") || strcmp(name, "minimal") == 0;
  return minimal ? MT_ALIAS_MINIMAL : MT_ALIAS_NONE;
}

/* NCCL's default name, libnccl-profiler.so, is usually a link to the plugin that is meant. */
static enum mt_alias alias_along_links(const char *path) {
  char name[PATH_MAX];
  char target[PATH_MAX];
  char next[PATH_MAX];
  if (!mt_path(name, "%s", path)) return MT_ALIAS_NONE;
  for (int links = 0; links < MOST_LINKS && !alias_of(name); links++) {
    ssize_t length = readlink(name, target, sizeof target - 1);
    if (length <= 0) break;
    const char *slash = strrchr(name, '/');
    int folder = slash && target[0] != '/' ? (int)(slash + 1 - name) : 0;
    if (!mt_path(next, "%.*s%.*s", folder, name, (int)length, target)) break;
    memcpy(name, next, sizeof name);
  }
  return alias_of(name);
}

void mt_instance_start(void) {
  Dl_info self;
  Dl_info first;
  if (!dladdr(real_path, &self)) return;
  loaded_as = alias_along_links(self.dli_fname);
  if (!realpath(self.dli_fname, real_path)) real_path[0] = '\0';
  void *marker = mt_global_symbol("megatrace_instance");
  if (!marker || !dladdr(marker, &first)) return;
  second = first.dli_fbase != self.dli_fbase;
  preloaded = !second;
  if (preloaded && mt_env_flag("NCCL_MEGATRACE_ENABLE", true, false)) offer_plugin();
}

bool mt_instance_is_second(void) {
  return second;
}

const char *mt_instance_path(void) {
  return real_path;
}

/* Whether NCCL, given this name, will load a copy of this library. */
static bool names_us(const char *plugin) {
  if (strncasecmp(plugin, "STATIC_PLUGIN", strlen(plugin)) == 0) return true;
  char resolved[PATH_MAX];
  const char *file = strchr(plugin, '/') && realpath(plugin, resolved) ? resolved : plugin;
  return strcmp(file, real_path) == 0 || strcmp(file, "megatrace") == 0 ||
         file_is(file, "libmegatrace.so") || file_is(file, "libncclprof.so") ||
         file_is(file, "libnccl-profiler-megatrace.so") || (file == plugin && alias_of(file));
}

enum mt_alias mt_instance_alias(void) {
  const char *plugin = mt_env(PLUGIN_VARIABLE);
  enum mt_alias alias = plugin && names_us(plugin) ? alias_of(plugin) : MT_ALIAS_NONE;
  return alias ? alias : loaded_as;
}

void mt_instance_warn_of_other_plugin(void) {
  const char *plugin = mt_env(PLUGIN_VARIABLE);
  if (!preloaded || (plugin ? names_us(plugin) : !plugin_in_file)) return;
  MT_LOG(MT_WARN,
         PLUGIN_VARIABLE
         " is \"%.300s\", so Megatrace is not NCCL's profiler: GPU time, graph replays "
         "and calls that bypass the preload (static NCCL, JAX, ctypes) will be unseen",
         plugin ? plugin : "set in nccl.conf");
}
