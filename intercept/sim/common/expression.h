// Integer expressions with C's operators + - * / % < <= > >= == != && || ! and parentheses.
// A number may end in K, M or G (powers of 1024) or in us, ms or s (giving nanoseconds).
#ifndef SIM_EXPRESSION_H
#define SIM_EXPRESSION_H

#include <stdint.h>

struct variable {
  const char *name;
  int64_t value;
};

// `variables` ends with a NULL name, or is NULL. `forever` is -1. Dies on a bad expression.
int64_t evaluate(const char *text, const struct variable *variables);

#endif
