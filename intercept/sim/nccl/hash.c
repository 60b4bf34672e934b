#include "hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { FIRST_MIXING_RELEASE = 22600 };

struct mixer {
  uint64_t a, b;
};

static void mix(struct mixer *m, const void *field, size_t size) {
  m->a ^= size;
  for (size_t at = 0; at < size; at += 8) {
    uint64_t word = 0;
    memcpy(&word, (const char *)field + at, size - at < 8 ? size - at : 8);
    m->a += m->b;
    m->b ^= m->a;
    m->a = (m->a ^ m->a >> 31) * UINT64_C(0x9de62bbc8cef3ce3) + word;
    m->b = (m->b ^ m->b >> 32) * UINT64_C(0x485cd6311b599e79);
  }
}

static uint64_t digest(struct mixer m) {
  uint64_t t = (m.a ^ m.a >> 31) * UINT64_C(0xbac3bd562846de6b) + m.b;
  return (t ^ t >> 32) * UINT64_C(0x995a187a14e7b445);
}

static uint64_t times_33(const ncclUniqueId *id) {
  uint64_t hash = 5381;
  for (size_t i = 0; i < sizeof id->bytes; i++) {
    hash = (hash * 33) ^ (uint64_t)(int64_t)(signed char)id->bytes[i];
  }
  return hash;
}

uint64_t hash_of_id(int release, const ncclUniqueId *id) {
  if (release < FIRST_MIXING_RELEASE) return times_33(id);
  struct mixer m = {1, 1};
  mix(&m, id, sizeof *id);
  return digest(m);
}

uint64_t hash_of_split(int release, uint64_t parent, int32_t child_number, int32_t color) {
  if (release < FIRST_MIXING_RELEASE) {
    ncclUniqueId text = {{0}};
    snprintf(text.bytes, sizeof text.bytes, "%016" PRIx64 "-%d-%d", parent, child_number, color);
    return times_33(&text);
  }
  struct mixer m = {1, 1};
  mix(&m, &parent, sizeof parent);
  mix(&m, &child_number, sizeof child_number);
  mix(&m, &color, sizeof color);
  return digest(m);
}

uint64_t hash_of_pair(uint64_t first, uint64_t second) {
  struct mixer m = {1, 1};
  mix(&m, &first, sizeof first);
  mix(&m, &second, sizeof second);
  return digest(m);
}
