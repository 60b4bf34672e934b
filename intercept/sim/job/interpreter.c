#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "expression.h"
#include "job.h"
#include "util.h"

static const struct verb *find_verb(const char *name) {
  const struct verb *const tables[] = {control_verbs, gpu_verbs, communicator_verbs,
                                       operation_verbs, other_call_verbs};
  for (size_t i = 0; i < COUNT_OF(tables); i++) {
    for (const struct verb *verb = tables[i]; verb->name; verb++) {
      if (strcmp(verb->name, name) == 0) return verb;
    }
  }
  die("unknown statement '%s'", name);
}

static void check_use(const struct statement *statement, const struct verb *verb) {
  int arguments = 0;
  while (statement->arguments[arguments]) arguments++;
  if (arguments < verb->min_arguments || arguments > verb->max_arguments) {
    die("'%s' takes %d to %d arguments, not %d", verb->name, verb->min_arguments,
        verb->max_arguments, arguments);
  }
  if (verb->has_block != statement->has_block) {
    die("'%s' takes %s block", verb->name, verb->has_block ? "a" : "no");
  }
  for (const char *const *key = statement->keys; *key; key++) {
    char padded[32];
    snprintf(padded, sizeof padded, " %.20s ", *key);
    if (!strstr(verb->options, padded)) die("'%s' has no option '%s'", verb->name, *key);
  }
}

void resolve(struct statement *script) {
  for (struct statement *statement = script; statement; statement = statement->next) {
    statement->verb = find_verb(statement->name);
    check_use(statement, statement->verb);
    resolve(statement->block);
    resolve(statement->otherwise);
  }
}

void run_block(struct context *context, const struct statement *block) {
  for (; block; block = block->next) block->verb->run(context, block);
}

int64_t value_of(const struct context *context, const char *expression) {
  const struct variable variables[] = {
      {"rank", context->job->rank}, {"size", context->job->size}, {"i", context->i},
      {"j", context->outer},        {"t", context->thread},       {NULL, 0}};
  return evaluate(expression, variables);
}

int64_t option_value(const struct context *context, const struct statement *statement,
                     const char *key, int64_t fallback) {
  const char *text = script_option(statement, key, NULL);
  return text ? value_of(context, text) : fallback;
}

int64_t argument(const struct context *context, const struct statement *statement,
                 int64_t fallback) {
  return statement->arguments[0] ? value_of(context, statement->arguments[0]) : fallback;
}

void say(const struct context *context, const char *format, ...) {
  char text[512];
  va_list args;
  va_start(args, format);
  vsnprintf(text, sizeof text, format, args);
  va_end(args);
  // One unbuffered write: ranks share the output, and may be killed at any time.
  dprintf(STDOUT_FILENO, "rank %d: %s\n", context->job->rank, text);
}

void note_result(struct context *context, const char *function, ncclResult_t result) {
  if (result == ncclSuccess || result == ncclInProgress) return;
  say(context, "%s failed with result %d", function, result);
  if (!context->may_fail) context->job->failed = true;
}
