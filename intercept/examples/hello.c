/* Annotations on one rank. Nothing is linked: cc -I<megatrace>/include hello.c */
#include <megatrace.h>
#include <stdio.h>
#include <time.h>

static void work(long milliseconds) {
  nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

int main(void) {
  megatrace_tracer tracer = megatrace_tracer_begin("hello");
  for (int step = 0; step < 3; step++) {
    megatrace_record record = megatrace_record_begin(&tracer, "step");
    megatrace_meta_int(record.mark, "n", step);

    megatrace_mark load = megatrace_interval_begin(&record, "dataloader", 0, MEGATRACE_NO_PEER);
    megatrace_meta(load, "shard", "train-0007");
    work(2);
    megatrace_interval_end(&record, "dataloader", 0);

    megatrace_point(&record, "batch ready", 0, MEGATRACE_NO_PEER);
    work(5);
    megatrace_record_end(&record);
  }
  megatrace_tracer_end(&tracer);
  printf("hello: annotations are %s\n", megatrace_enabled() ? "on" : "off");
  return 0;
}
