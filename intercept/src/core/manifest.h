/* The text that tells the daemon who a process is and what it wants. */
#ifndef MT_CORE_MANIFEST_H
#define MT_CORE_MANIFEST_H

#include "core/launcher.h"
#include "queue/control.h"

struct mt_manifest {
  size_t length;
  char text[MT_CONTROL_TEXT];
};

void mt_manifest_write(struct mt_manifest *manifest, const struct mt_launch *launch);

#endif
