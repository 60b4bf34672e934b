#include "core/comm_id.h"

#include <string.h>

struct hash {
  uint64_t a;
  uint64_t b;
};

static void absorb(struct hash *hash, const void *field, size_t length) {
  hash->a ^= length;
  for (size_t at = 0; at < length; at += 8) {
    uint64_t word = 0;
    memcpy(&word, (const char *)field + at, length - at < 8 ? length - at : 8);
    hash->a += hash->b;
    hash->b ^= hash->a;
    hash->a = (hash->a ^ hash->a >> 31) * 0x9de62bbc8cef3ce3 + word;
    hash->b = (hash->b ^ hash->b >> 32) * 0x485cd6311b599e79;
  }
}

static uint64_t digest(const struct hash *hash) {
  uint64_t mixed = (hash->a ^ hash->a >> 31) * 0xbac3bd562846de6b + hash->b;
  return (mixed ^ mixed >> 32) * 0x995a187a14e7b445;
}

uint64_t mt_hash_bytes(const void *bytes, size_t length) {
  struct hash hash = {1, 1};
  absorb(&hash, bytes, length);
  return digest(&hash);
}

uint64_t mt_hash_pair(uint64_t first, uint64_t second) {
  struct hash hash = {1, 1};
  absorb(&hash, &first, sizeof first);
  absorb(&hash, &second, sizeof second);
  return digest(&hash);
}

uint64_t mt_old_hash(const void *unique_id) {
  const signed char *bytes = unique_id;
  uint64_t hash = 5381;
  for (int i = 0; i < MT_UNIQUE_ID_BYTES; i++) hash = hash * 33 ^ (uint64_t)(int64_t)bytes[i];
  return hash;
}

uint64_t mt_split_hash(uint64_t parent, int32_t ordinal, int32_t color) {
  struct hash hash = {1, 1};
  absorb(&hash, &parent, sizeof parent);
  absorb(&hash, &ordinal, sizeof ordinal);
  absorb(&hash, &color, sizeof color);
  return digest(&hash);
}

uint64_t mt_shrink_id(uint64_t parent, const int *excluded, int count) {
  uint64_t set = 0;
  for (int i = 0; excluded && i < count; i++) set += mt_hash_pair(1, (uint64_t)excluded[i]);
  return mt_hash_pair(parent, set);
}

uint64_t mt_distinct_id(uint64_t hash, int size, unsigned seat) {
  /* The least recently seen hash is forgotten, so one that keeps repeating never is. */
  static struct sighting {
    uint64_t key;
    uint64_t count;
    uint64_t seen;
  } sightings[1024];
  static uint64_t clock;
  uint64_t sized = mt_hash_pair(hash, (uint64_t)size);
  uint64_t key = sized + seat;
  struct sighting *found = sightings;
  for (size_t i = 0; i < MT_COUNT(sightings) && found->key != key; i++) {
    if (sightings[i].key == key || sightings[i].seen < found->seen) found = &sightings[i];
  }
  if (found->key != key) *found = (struct sighting){.key = key};
  found->seen = ++clock;
  return found->count++ ? mt_hash_pair(sized, found->count) : hash;
}
