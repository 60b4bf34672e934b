/* What the launcher's variables say about this process. */
#ifndef MT_CORE_LAUNCHER_H
#define MT_CORE_LAUNCHER_H

/* Numbers are MT_UNKNOWN, and the id is empty, where no launcher tells. */
struct mt_launch {
  int rank;
  int world_size;
  int restart;
  const char *job_id;
};

struct mt_launch mt_launch_read(void);

#endif
