#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { POPULATE_WRITE = 23 /* MADV_POPULATE_WRITE, from Linux 5.14 */, SMALLEST_PAGE = 4096 };

bool mt_path(char path[PATH_MAX], const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(path, PATH_MAX, format, arguments);
  va_end(arguments);
  if (length >= 0 && length < PATH_MAX) return true;
  errno = ENAMETOOLONG;
  return false;
}

bool mt_read_text(const char *path, char *text, size_t size) {
  int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return false;
  ssize_t length = read(fd, text, size - 1);
  close(fd);
  text[length < 0 ? 0 : length] = '\0';
  return length >= 0;
}

const char *mt_private_directory(const char *path) {
  char parent[PATH_MAX];
  if (!mt_path(parent, "%s", path)) return strerror(errno);
  for (char *slash = strchr(parent + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(parent, 0700);
    *slash = '/';
  }
  struct stat status;
  if ((mkdir(path, 0700) != 0 && errno != EEXIST) || lstat(path, &status) != 0) {
    return strerror(errno);
  }
  errno = EPERM;
  if (S_ISLNK(status.st_mode)) return "it is a link";
  if (!S_ISDIR(status.st_mode)) return "it is not a directory";
  if (status.st_uid != geteuid()) return "it belongs to another user";
  bool shared_group = (status.st_mode & S_IWGRP) && status.st_gid != status.st_uid;
  return shared_group || (status.st_mode & S_IWOTH) ? "other users can write to it" : NULL;
}

int mt_create_backed(const char *path, size_t length, size_t backed) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < length) {
    errno = EFBIG; /* going past the limit would raise SIGXFSZ */
    return -1;
  }
  unlink(path);
  int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (fd < 0) return -1;
  int error = ftruncate(fd, (off_t)length) == 0 ? EINTR : errno;
  for (int attempt = 0; error == EINTR && attempt < 100; attempt++) {
    error = posix_fallocate(fd, 0, (off_t)backed);
  }
  if (error == 0) return fd;
  close(fd);
  unlink(path);
  errno = error;
  return -1;
}

void *mt_map_file(int fd, size_t length) {
  char *memory = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (memory == MAP_FAILED) return NULL;
  madvise(memory, length, MADV_DONTFORK);
  if (madvise(memory, length, POPULATE_WRITE) != 0) {
    for (size_t at = 0; at < length; at += SMALLEST_PAGE) ((volatile char *)memory)[at] = 0;
  }
  return memory;
}

void *mt_map_zeroes(size_t length) {
  void *memory = mmap(NULL, length, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return memory == MAP_FAILED ? NULL : memory;
}
