/* Uses megatrace.h in the way that its argument names. AnnotationsIT checks what was recorded. */
#include <megatrace.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, RECORDS_A_THREAD = 200, LONG_TEXT = 100000 };

static megatrace_tracer tracer;

static void keys(megatrace_record *record) {
  megatrace_meta_int(record->mark, "least", INT64_MIN);
  megatrace_meta(megatrace_interval_begin(record, "put", 1, 5), "via", "ib");
  megatrace_interval_begin(record, "put", 2, 6);
  megatrace_interval_end(record, "put", 1);
  megatrace_interval_end(record, "put", 1);
  megatrace_interval_end(record, "get", 2);
  megatrace_point(record, "done", 7, MEGATRACE_NO_PEER);
}

static void killed(megatrace_record *record) {
  megatrace_interval_begin(record, "dataloader", 0, MEGATRACE_NO_PEER);
  (void)raise(SIGKILL);
}

static void text(megatrace_record *record) {
  static char euros[LONG_TEXT];
  for (size_t at = 0; at + 3 < sizeof euros; at += 3) memcpy(euros + at, "\xe2\x82\xac", 4);
  megatrace_meta(record->mark, "bad\xff", "\"<\n\\");
  megatrace_meta(record->mark, NULL, NULL);
  megatrace_interval_begin(record, euros, 0, MEGATRACE_NO_PEER);
  megatrace_interval_end(record, euros, 0);
}

static void too_many(megatrace_record *record) {
  for (int i = 0; i < MEGATRACE_OPEN_LIMIT + 100; i++)
    megatrace_interval_begin(record, "leak", i, 0);
  for (int i = 0; i < MEGATRACE_OPEN_LIMIT + 100; i++) megatrace_interval_end(record, "leak", i);
}

static void *work(void *unused) {
  for (int i = 0; i < RECORDS_A_THREAD; i++) {
    megatrace_record record = megatrace_record_begin(&tracer, "work");
    megatrace_interval_begin(&record, "part", i, MEGATRACE_NO_PEER);
    megatrace_interval_end(&record, "part", i);
    megatrace_record_end(&record);
  }
  return unused;
}

static void threads(void) {
  pthread_t workers[THREADS];
  for (int i = 0; i < THREADS; i++) pthread_create(&workers[i], NULL, work, NULL);
  for (int i = 0; i < THREADS; i++) pthread_join(workers[i], NULL);
}

static void forks(megatrace_record *record) {
  if (fork() == 0) {
    work(NULL);
    megatrace_record_end(record);
    _exit(0);
  }
  wait(NULL);
}

int main(int count, char **arguments) {
  const char *way = count > 1 ? arguments[1] : "";
  tracer = megatrace_tracer_begin("test");
  megatrace_record record = megatrace_record_begin(&tracer, "step");
  if (strcmp(way, "keys") == 0) keys(&record);
  if (strcmp(way, "killed") == 0) killed(&record);
  if (strcmp(way, "text") == 0) text(&record);
  if (strcmp(way, "too-many") == 0) too_many(&record);
  if (strcmp(way, "threads") == 0) threads();
  if (strcmp(way, "forks") == 0) forks(&record);
  megatrace_record_end(&record);
  megatrace_record_end(&record);
  megatrace_point(&record, "too late", 0, MEGATRACE_NO_PEER);
  megatrace_tracer_end(&tracer);
  puts(megatrace_enabled() ? "on" : "off");
  return 0;
}
