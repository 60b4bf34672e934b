#ifndef MT_BASE_UTF8_H
#define MT_BASE_UTF8_H

#include <stdbool.h>

/* Whether a text is well-formed UTF-8 without U+FFFD, which is what Java makes of any other. */
bool mt_is_utf8(const char *text);

#endif
