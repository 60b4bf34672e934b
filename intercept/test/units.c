/* Tests of the library's parts that need no NCCL and no daemon. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/address_map.h"
#include "base/clock.h"
#include "core/comm_id.h"
#include "core/launcher.h"
#include "core/settings.h"
#include "plugin/names.h"
#include "progress/brackets.h"
#include "progress/driver.h"
#include "progress/streams.h"

static int failures;

#define EXPECT(condition) expect(condition, #condition, __LINE__)

static void expect(bool holds, const char *text, int line) {
  if (!holds) fprintf(stderr, "units.c:%d: %s\n", line, text);
  failures += !holds;
}

/* Replaces the environment with these NAME=value words. */
static void environment(const char *words) {
  static char text[512];
  snprintf(text, sizeof text, "%s", words);
  clearenv();
  for (char *word = strtok(text, " "); word; word = strtok(NULL, " ")) putenv(word);
}

static void hashes_are_nccls(void) {
  unsigned char id[MT_UNIQUE_ID_BYTES];
  for (size_t i = 0; i < sizeof id; i++) id[i] = (unsigned char)i;
  EXPECT(mt_hash_bytes(id, sizeof id) == 0x6afe1cc17717e1f4);
  EXPECT(mt_split_hash(0x6afe1cc17717e1f4, 1, 0) == 0x79030d073b3c579f);
}

static void repeated_hashes_get_distinct_ids(void) {
  EXPECT(mt_shrink_id(7, (int[]){1, 3}, 2) == mt_shrink_id(7, (int[]){3, 1}, 2));
  EXPECT(mt_shrink_id(7, (int[]){1, 3}, 2) != mt_shrink_id(7, (int[]){0, 4}, 2));
  EXPECT(mt_distinct_id(5, 4, 0) == 5);
  EXPECT(mt_distinct_id(5, 4, 1) == 5);
  uint64_t second = mt_distinct_id(5, 4, 0);
  EXPECT(second != 5 && second == mt_distinct_id(5, 4, 1));
}

static int rank_under(const char *words) {
  environment(words);
  return mt_launch_read().rank;
}

static void launchers_give_the_rank(void) {
  EXPECT(rank_under("") == MT_UNKNOWN);
  EXPECT(rank_under("RANK=3") == 3);
  EXPECT(rank_under("OMPI_COMM_WORLD_RANK=4 SLURM_PROCID=0") == 4);
  EXPECT(rank_under("PMI_RANK=5") == 5);
  EXPECT(rank_under("PMIX_RANK=6") == 6);
  EXPECT(rank_under("SLURM_PROCID=7") == 7);
  EXPECT(rank_under("RANK=9 OMPI_COMM_WORLD_RANK=1") == 9);
  EXPECT(rank_under("RANK=9 LOCAL_RANK=1 OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_LOCAL_SIZE=2") ==
         9);
  EXPECT(rank_under("RANK=0 OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_LOCAL_SIZE=8") == 1);
  EXPECT(rank_under("RANK=9 SLURM_PROCID=1") == 9);
  EXPECT(rank_under("SLURM_PROCID=0 ENVIRONMENT=BATCH") == MT_UNKNOWN);
  EXPECT(rank_under("SLURM_PROCID=2 ENVIRONMENT=BATCH SLURM_STEP_ID=0") == 2);
  EXPECT(rank_under("OMPI_MCA_ess=singleton PMIX_RANK=0 PMIX_NAMESPACE=871") == MT_UNKNOWN);
  EXPECT(strcmp(mt_launch_read().job_id, "") == 0);
  environment("TORCHELASTIC_RUN_ID=none SLURM_JOB_ID=77 TORCHELASTIC_RESTART_COUNT=2");
  EXPECT(strcmp(mt_launch_read().job_id, "77") == 0 && mt_launch_read().restart == 2);
}

static const struct mt_settings *settings_under(const char *words) {
  environment(words);
  mt_settings_load(MT_ALIAS_NONE);
  return &mt_settings;
}

static void settings_are_read(void) {
  EXPECT(settings_under("")->ring_bytes == 32 << 20 && mt_settings.log_limit == 1 << 30);
  EXPECT(mt_settings.window_millis == 3000 && mt_settings.mask == 6 && mt_settings.autostart);
  EXPECT(settings_under("MEGATRACE_RING_SIZE=2MiB")->ring_bytes == 2 << 20);
  EXPECT(settings_under("MEGATRACE_RING_SIZE=512kb")->ring_bytes == 512 << 10);
  EXPECT(settings_under("MEGATRACE_LOG_LIMIT=1000000")->log_limit == 1000000);
  EXPECT(settings_under("MEGATRACE_DETAIL=GPU")->mask == 70);
  EXPECT(settings_under("MEGATRACE_DETAIL=network")->mask == 94);
  EXPECT(settings_under("NCCL_PROFILE_EVENT_MASK=258")->mask == 262);
  EXPECT(strcmp(settings_under("NCCL_MEGATRACE_LOG_PATH=/a/b/")->log_path, "/a/b") == 0);
}

/* Whatever the load, a time must lie between the clock reads around it. */
static void ticks_become_unix_time(void) {
  enum { SLACK = 200000 };
  struct mt_anchor anchor = {0};
  for (int i = 0; i < 30; i++) {
    nanosleep(&(struct timespec){0, 10L * MT_MILLISECOND}, NULL);
    int64_t before = mt_nanos(CLOCK_REALTIME);
    uint64_t ticks = mt_ticks();
    int64_t after = mt_nanos(CLOCK_REALTIME);
    if (ticks - anchor.ticks >= anchor.lifetime) mt_anchor_renew(&anchor);
    int64_t time = mt_anchor_unix_nanos(&anchor, ticks);
    EXPECT(time >= before - SLACK && time <= after + SLACK);
  }
}

#define FOUR(text) text text text text

/* There are more copies of the names than places, so some want the same one. */
static void names_that_want_one_place_are_all_remembered(void) {
  static const char text[] = FOUR(FOUR("RING\0TREE\0NVLS\0TREE\0RING\0"));
  int collisions = 0;
  for (const char *one = text; *one; one += 5) {
    for (const char *other = one + 5; *other; other += 5) {
      collisions += mt_name_place(one, 0) == mt_name_place(other, 0);
      mt_names_forget();
      uint8_t learnt[] = {mt_name(MT_ALGORITHMS, one), mt_name(MT_ALGORITHMS, other)};
      uint8_t number = 0;
      EXPECT(mt_name_recall(MT_ALGORITHMS, one, &number) && number == learnt[0]);
      EXPECT(mt_name_recall(MT_ALGORITHMS, other, &number) && number == learnt[1]);
      EXPECT((learnt[0] == learnt[1]) == (strcmp(one, other) == 0));
    }
  }
  EXPECT(collisions > 0);
}

static void a_name_that_can_change_is_read_each_time(void) {
  char name[] = "TREE";
  mt_names_forget();
  EXPECT(mt_name(MT_ALGORITHMS, name) == 0);
  memcpy(name, "RING", sizeof name);
  EXPECT(mt_name(MT_ALGORITHMS, name) == 1);
  EXPECT(mt_known_names[MT_ALGORITHMS][mt_name_place(name, 1)] == 0);
}

static void an_address_map_agrees_with_an_array(void) {
  static struct mt_address_map map;
  static int numbers[2 * MT_MOST_ADDRESSES]; /* plus one */
  int count = 0;
  uint64_t random = 1;
  for (int step = 0; step < 400000; step++) {
    random = mt_hash_pair(random, 1);
    int *number = &numbers[random % MT_COUNT(numbers)];
    EXPECT(mt_address_get(&map, number) == *number - 1);
    if (*number && random >> 62) {
      mt_address_remove(&map, number);
      *number = 0;
      count--;
    } else {
      mt_address_put(&map, number, step % 1000);
      if (!*number && count == MT_MOST_ADDRESSES) continue;
      count += !*number;
      *number = step % 1000 + 1;
    }
  }
  mt_addresses_clear(&map);
  for (size_t i = 0; i < MT_COUNT(numbers); i++) EXPECT(mt_address_get(&map, &numbers[i]) < 0);
}

static void a_stream_past_the_limit_is_never_asked(void) {
  static char streams[MT_MOST_ADDRESSES + 1];
  mt_streams_intercepted();
  for (size_t i = 0; i < sizeof streams; i++) mt_stream_created(&streams[i]);
  EXPECT(mt_stream_is_usable(&streams[MT_MOST_ADDRESSES - 1]));
  EXPECT(!mt_stream_is_usable(&streams[MT_MOST_ADDRESSES]));
  mt_stream_destroying(streams);
  EXPECT(!mt_stream_is_usable(streams));
}

static int one_context_id(void *context, uint64_t *id) {
  *id = (uintptr_t)context;
  return 0;
}

static int first_device(int *device) {
  return *device = 0;
}

static int any_event(void **event, unsigned flags) {
  *event = (char *)event + flags;
  return 0;
}

static void a_launch_past_the_limit_of_marks_goes_unmarked(void) {
  static char contexts[257];
  struct mt_bracket *first;
  struct mt_bracket *bracket;
  mt_driver = (struct mt_driver){
      .context_id = one_context_id, .context_device = first_device, .create_event = any_event};
  EXPECT(mt_bracket_take(contexts, &first) == 0 && first);
  for (int i = 1; i < 256; i++) EXPECT(mt_bracket_take(&contexts[i], &bracket) == 0 && bracket);
  EXPECT(mt_bracket_take(&contexts[256], &bracket) == 0 && !bracket);
  for (int i = 256; i < 16384; i++) EXPECT(mt_bracket_take(contexts, &bracket) == 0 && bracket);
  EXPECT(mt_bracket_take(contexts, &bracket) == 0 && !bracket);
  mt_bracket_give_back(first);
  EXPECT(mt_bracket_take(contexts, &bracket) == 0 && bracket == first);
}

int main(void) {
  an_address_map_agrees_with_an_array();
  a_stream_past_the_limit_is_never_asked();
  a_launch_past_the_limit_of_marks_goes_unmarked();
  hashes_are_nccls();
  repeated_hashes_get_distinct_ids();
  launchers_give_the_rank();
  settings_are_read();
  ticks_become_unix_time();
  names_that_want_one_place_are_all_remembered();
  a_name_that_can_change_is_read_each_time();
  return failures != 0;
}
