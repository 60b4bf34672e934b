#include "base/utf8.h"

#include <stdint.h>

bool mt_is_utf8(const char *text) {
  static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
  for (const unsigned char *at = (const unsigned char *)text; *at;) {
    uint32_t code = *at++;
    if (code < 0x80) continue;
    if (code < 0xc0 || code >= 0xf8) return false;
    int more = 1 + (code >= 0xe0) + (code >= 0xf0);
    code &= 0x3fU >> more;
    for (int i = 0; i < more; i++) {
      if ((*at & 0xc0) != 0x80) return false;
      code = code << 6 | (*at++ & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    if (code < least[more] || code > 0x10ffff || surrogate || code == 0xfffd) return false;
  }
  return true;
}
