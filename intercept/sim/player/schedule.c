#include "schedule.h"

#include <stdlib.h>
#include <string.h>

#include "util.h"

enum { MAX_STEPS = 10000000 };

// A piecewise linear map from recorded to played time, with a point for every line of the run.
struct time_map {
  int64_t *recorded;
  int64_t *played;
  size_t count;
};

static int ascending(const void *a, const void *b) {
  return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static struct time_map map_of(const struct run *run, int64_t start, int64_t longest_gap) {
  size_t total = 0;
  for (int rank = 0; rank < run->size; rank++) total += run->tapes[rank].count;
  struct time_map map = {allocate(total * sizeof(int64_t)), allocate(total * sizeof(int64_t)), 0};
  for (const struct tape *tape = run->tapes; tape < run->tapes + run->size; tape++) {
    for (size_t i = 0; i < tape->count; i++) map.recorded[map.count++] = tape->lines[i].time;
  }
  qsort(map.recorded, map.count, sizeof(int64_t), ascending);
  map.played[0] = start;
  for (size_t i = 1; i < map.count; i++) {
    int64_t gap = map.recorded[i] - map.recorded[i - 1];
    map.played[i] = map.played[i - 1] + (longest_gap >= 0 && gap > longest_gap ? longest_gap : gap);
  }
  return map;
}

static int64_t map_time(const struct time_map *map, int64_t time) {
  size_t low = 0;
  for (size_t high = map->count; high - low > 1;) {
    size_t middle = (low + high) / 2;
    *(map->recorded[middle] <= time ? &low : &high) = middle;
  }
  int64_t into = time - map->recorded[low];
  if (into > 0 && low + 1 < map->count) {
    double scale = (double)(map->played[low + 1] - map->played[low]) /
                   (double)(map->recorded[low + 1] - map->recorded[low]);
    into = (int64_t)((double)into * scale);
  }
  return map->played[low] + into;
}

void run_retime(struct run *run, int64_t start, int64_t longest_gap) {
  struct time_map map = map_of(run, start, longest_gap);
  for (struct tape *tape = run->tapes; tape < run->tapes + run->size; tape++) {
    for (struct line *line = tape->lines; line && line < tape->lines + tape->count; line++) {
      line->time = map_time(&map, line->time);
      if (line->gpu_time) line->gpu_time = map_time(&map, line->gpu_time);
    }
  }
  free(map.recorded);
  free(map.played);
}

// The landmarks that all ranks share are the all-reduces on the first communicator.
static bool is_landmark(const struct tape *tape, const struct line *line) {
  const struct line *created = tape->lines[0].match;
  return created && is_call_to(line, "ncclAllReduce") &&
         number_of(line, "comm") == number_of(created, "out");
}

// The `number`th landmark, or the last if `number` is negative.
static const struct line *landmark(const struct tape *tape, int number) {
  const struct line *found = NULL;
  for (const struct line *line = tape->lines; line < tape->lines + tape->count; line++) {
    if (!is_landmark(tape, line)) continue;
    found = line;
    if (number-- == 0) return found;
  }
  return number < 0 ? found : NULL;
}

// The first landmark after warm-up: not the very first, and after every rank's last creation.
static int first_steady_landmark(const struct run *run) {
  int first = 1;
  for (const struct tape *tape = run->tapes; tape < run->tapes + run->size; tape++) {
    if (tape->ending != COMPLETE) die("cannot loop a tape that was cut");
    int seen = 0;
    for (const struct line *line = tape->lines; line < tape->lines + tape->count; line++) {
      if (number_of(line, "graph")) die("cannot loop a tape with a graph");
      if (line->verb == INIT && seen > first) first = seen;
      seen += is_landmark(tape, line);
    }
  }
  return first;
}

// The period is the longest that any rank took, so no rank's passes overlap.
static int64_t find_steady_part(const struct run *run, int rank, struct schedule *schedule) {
  int first = first_steady_landmark(run);
  int64_t period = 0;
  for (int other = 0; other < run->size; other++) {
    const struct line *from = landmark(&run->tapes[other], first);
    const struct line *to = landmark(&run->tapes[other], -1);
    if (!from || from >= to) die("the tape has no steady part to loop");
    if (to->time - from->time > period) period = to->time - from->time;
    if (other != rank) continue;
    schedule->steady_first = from;
    schedule->steady_end = to;
  }
  return period;
}

static bool is_steady(const struct schedule *schedule, const struct line *line) {
  return line->call && line->call >= schedule->steady_first && line->call < schedule->steady_end;
}

static int in_playing_order(const void *first, const void *second) {
  const struct step *a = first, *b = second;
  if (a->time != b->time) return a->time < b->time ? -1 : 1;
  if (a->pass != b->pass) return a->pass - b->pass;
  return (a->line > b->line) - (a->line < b->line);
}

struct schedule schedule_of(const struct run *run, int rank, int passes) {
  const struct tape *tape = &run->tapes[rank];
  struct schedule schedule = {0};
  int64_t period = passes > 1 ? find_steady_part(run, rank, &schedule) : 0;
  if (tape->count * (size_t)passes > MAX_STEPS || period > 86400 * SECOND / passes) {
    die("--loop would play more than %d lines or one day", MAX_STEPS);
  }
  schedule.steps = allocate(tape->count * (size_t)passes * sizeof *schedule.steps);
  int64_t time = 0;
  for (size_t i = 0; i < tape->count; i++) {
    const struct line *line = &tape->lines[i];
    // Threads took their times just before they wrote, so the file's order is the truer one.
    if (line->time > time) time = line->time;
    bool steady = passes > 1 && is_steady(&schedule, line);
    bool after = passes > 1 && line->call && line->call >= schedule.steady_end;
    for (int pass = after ? passes - 1 : 0; pass < (steady || after ? passes : 1); pass++) {
      schedule.steps[schedule.count++] =
          (struct step){line, time + pass * period, pass * period, pass};
    }
  }
  qsort(schedule.steps, schedule.count, sizeof *schedule.steps, in_playing_order);
  return schedule;
}

uint64_t seq_stride(const struct schedule *schedule, const struct tape *tape,
                    const struct line *coll) {
  const char *func = text_of(coll, "func");
  uint64_t stride = 0;
  for (const struct line *line = tape->lines; func && line < tape->lines + tape->count; line++) {
    if (!is_steady(schedule, line) || strcmp(line->name, "Coll") != 0) continue;
    const char *other = text_of(line, "func");
    stride += other && strcmp(other, func) == 0 && number_of(line, "ctx") == number_of(coll, "ctx");
  }
  return stride;
}
