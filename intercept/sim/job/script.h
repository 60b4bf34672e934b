// The job's script: `verb argument key=value { block } else { block }`, ended by `;` or a newline.
#ifndef SIM_SCRIPT_H
#define SIM_SCRIPT_H

enum { MAX_WORDS = 12 };

struct statement {
  struct statement *next;
  const struct verb *verb;  // set by the interpreter
  const char *name;
  const char *arguments[MAX_WORDS + 1];  // these three end with NULL
  const char *keys[MAX_WORDS + 1];
  const char *values[MAX_WORDS + 1];
  int has_block;
  struct statement *block;
  struct statement *otherwise;
};

// Dies on a syntax error.
struct statement *script_parse(const char *text);

// The value of an option, or `fallback`.
const char *script_option(const struct statement *statement, const char *key, const char *fallback);

#endif
