/* Files and memory. Nothing here keeps a descriptor. Failures leave their cause in errno. */
#ifndef MT_BASE_FILES_H
#define MT_BASE_FILES_H

#include <limits.h>

#include "base/base.h"

/* Formats a path; false if it would not fit. */
__attribute__((format(printf, 2, 3))) bool mt_path(char path[PATH_MAX], const char *format, ...);

/* Reads the start of a file as a string. */
bool mt_read_text(const char *path, char *text, size_t size);

/* Makes a directory and its parents if missing. Returns NULL, or why it is not ours alone. */
const char *mt_private_directory(const char *path);

/*
 * Creates a file of `length` bytes whose first `backed` bytes really exist, so that a store to
 * them cannot raise SIGBUS on a full disk. Returns its descriptor, or -1 with no file left.
 */
int mt_create_backed(const char *path, size_t length, size_t backed);

/* Maps a file shared, with its pages present and hidden from forked children. NULL on failure. */
void *mt_map_file(int fd, size_t length);

/* Zeroed memory that costs nothing until it is touched. NULL on failure. */
void *mt_map_zeroes(size_t length);

#endif
