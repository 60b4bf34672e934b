#include "expression.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "util.h"

enum { MAX_LENGTH = 200 };  // also bounds the recursion

struct parser {
  const char *text;
  const char *at;
  const struct variable *variables;
};

enum operator_kind { OR, AND, EQ, NE, LE, GE, LT, GT, ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER };

static const struct {
  const char *symbol;
  int precedence;
} operators[] = {{"||", 1}, {"&&", 2}, {"==", 3}, {"!=", 3}, {"<=", 3}, {">=", 3}, {"<", 3},
                 {">", 3},  {"+", 4},  {"-", 4},  {"*", 5},  {"/", 5},  {"%", 5}};

static const struct variable units[] = {{"", 1},
                                        {"K", 1 << 10},
                                        {"M", 1 << 20},
                                        {"G", 1 << 30},
                                        {"us", MICROSECOND},
                                        {"ms", MILLISECOND},
                                        {"s", SECOND},
                                        {NULL, 0}};
static const struct variable constants[] = {{"forever", -1}, {NULL, 0}};

_Noreturn static void refuse(const struct parser *p, const char *why) {
  die("%s in '%.200s'", why, p->text);
}

static const struct variable *take_name(struct parser *p, const struct variable *known) {
  size_t length = 0;
  while (isalpha((unsigned char)p->at[length])) length++;
  for (; known && known->name; known++) {
    if (strlen(known->name) == length && strncmp(known->name, p->at, length) == 0) {
      p->at += length;
      return known;
    }
  }
  return NULL;
}

static int64_t apply(const struct parser *p, enum operator_kind kind, int64_t a, int64_t b) {
  int64_t result = 0;
  bool overflow = false;
  switch (kind) {
    case OR:
      return a || b;
    case AND:
      return a && b;
    case EQ:
      return a == b;
    case NE:
      return a != b;
    case LE:
      return a <= b;
    case GE:
      return a >= b;
    case LT:
      return a < b;
    case GT:
      return a > b;
    case ADD:
      overflow = __builtin_add_overflow(a, b, &result);
      break;
    case SUBTRACT:
      overflow = __builtin_sub_overflow(a, b, &result);
      break;
    case MULTIPLY:
      overflow = __builtin_mul_overflow(a, b, &result);
      break;
    case DIVIDE:
    case REMAINDER:
      if (b <= 0) refuse(p, "divisor is not positive");
      return kind == DIVIDE ? a / b : a % b;
  }
  if (overflow) refuse(p, "overflow");
  return result;
}

static int64_t number(struct parser *p) {
  char *end;
  errno = 0;
  int64_t value = strtoll(p->at, &end, p->at[1] == 'x' ? 16 : 10);
  if (errno) refuse(p, "overflow");
  p->at = end;
  const struct variable *unit = take_name(p, units);
  if (!unit) refuse(p, "unknown unit");
  return apply(p, MULTIPLY, value, unit->value);
}

static bool take(struct parser *p, char c) {
  if (*p->at != c) return false;
  p->at++;
  return true;
}

static int64_t binary(struct parser *p, int min_precedence);

static int64_t operand(struct parser *p) {
  if (take(p, '-')) return apply(p, SUBTRACT, 0, operand(p));
  if (take(p, '!')) return !operand(p);
  if (take(p, '(')) {
    int64_t value = binary(p, 1);
    if (!take(p, ')')) refuse(p, "missing ')'");
    return value;
  }
  if (isdigit((unsigned char)*p->at)) return number(p);
  const struct variable *found = take_name(p, p->variables);
  if (!found) found = take_name(p, constants);
  if (!found) refuse(p, "expected a number or a variable");
  return found->value;
}

static int next_operator(const struct parser *p) {
  for (size_t i = 0; *p->at && i < COUNT_OF(operators); i++) {
    if (strncmp(p->at, operators[i].symbol, strlen(operators[i].symbol)) == 0) return (int)i;
  }
  return -1;
}

static int64_t binary(struct parser *p, int min_precedence) {
  int64_t value = operand(p);
  for (int kind; (kind = next_operator(p)) >= 0 && operators[kind].precedence >= min_precedence;) {
    p->at += strlen(operators[kind].symbol);
    value = apply(p, (enum operator_kind)kind, value, binary(p, operators[kind].precedence + 1));
  }
  return value;
}

int64_t evaluate(const char *text, const struct variable *variables) {
  struct parser p = {text, text, variables};
  if (strlen(text) > MAX_LENGTH) refuse(&p, "more than 200 characters");
  int64_t value = binary(&p, 1);
  if (*p.at) refuse(&p, "unexpected text");
  return value;
}
