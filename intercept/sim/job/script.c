#include "script.h"

#include <ctype.h>
#include <string.h>

#include "util.h"

enum { MAX_DEPTH = 32 };

static const char blanks[] = " \t\r";

static char peek(const char **at) {
  *at += strspn(*at, blanks);
  if (**at == '#') *at += strcspn(*at, "\n");
  return **at;
}

// Returns NULL at punctuation. Single quotes keep blanks and punctuation in a word.
static char *take_word(const char **at) {
  bool quoted = peek(at) == '\'';
  *at += quoted;
  size_t length = strcspn(*at, quoted ? "'" : " \t\r\n;{}");
  if (quoted && !(*at)[length]) die("a quote is never closed");
  if (!quoted && length == 0) return NULL;
  char *word = memcpy(allocate(length + 1), *at, length);
  *at += length + quoted;
  return word;
}

static void take_words(const char **at, struct statement *statement) {
  int arguments = 0;
  int options = 0;
  for (;;) {
    bool quoted = peek(at) == '\'';
    char *word = take_word(at);
    if (!word) return;
    if (arguments + options == MAX_WORDS) die("'%s' has too many words", statement->name);
    char *end = word;
    while (islower((unsigned char)*end)) end++;
    if (!quoted && end > word && end[0] == '=' && end[1] != '=') {
      *end = '\0';
      statement->keys[options] = word;
      statement->values[options++] = end + 1;
    } else {
      statement->arguments[arguments++] = word;
    }
  }
}

static struct statement *take_statements(const char **at, int depth);

static struct statement *take_block(const char **at, int depth) {
  if (peek(at) != '{') die("expected '{' at '%.20s'", *at);
  if (depth == MAX_DEPTH) die("blocks nest more than %d deep", MAX_DEPTH);
  ++*at;
  struct statement *block = take_statements(at, depth + 1);
  if (peek(at) != '}') die("a block is never closed");
  ++*at;
  return block;
}

static struct statement *take_statement(const char **at, int depth) {
  struct statement *statement = allocate(sizeof *statement);
  statement->name = take_word(at);
  if (!statement->name) die("expected a statement at '%.20s'", *at);
  take_words(at, statement);
  if (peek(at) != '{') return statement;
  statement->has_block = true;
  statement->block = take_block(at, depth);
  if (strcmp(statement->name, "if") == 0 && peek(at) && strncmp(*at, "else", 4) == 0) {
    *at += 4;
    statement->otherwise = take_block(at, depth);
  }
  return statement;
}

static struct statement *take_statements(const char **at, int depth) {
  struct statement *first = NULL;
  struct statement **link = &first;
  for (char c; (c = peek(at)) && c != '}';) {
    if (c == ';' || c == '\n') {
      ++*at;
    } else {
      *link = take_statement(at, depth);
      link = &(*link)->next;
    }
  }
  return first;
}

struct statement *script_parse(const char *text) {
  struct statement *script = take_statements(&text, 0);
  if (*text) die("a '}' closes nothing");
  return script;
}

const char *script_option(const struct statement *statement, const char *key,
                          const char *fallback) {
  int at = index_of(statement->keys, key);
  return at < 0 ? fallback : statement->values[at];
}
