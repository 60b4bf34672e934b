#include "base/address_map.h"

enum { PLACES = 1 << MT_ADDRESS_BITS };

/* Two rounds, since one leaves runs of neighbours at some of an allocator's strides. */
static size_t home_of(uintptr_t address) {
  uint64_t mixed = address * 0x9e3779b97f4a7c15;
  return (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15 >> (64 - MT_ADDRESS_BITS);
}

/* Where the address is, or else the free place where it would go. */
static size_t place_of(const struct mt_address_map *map, const void *address) {
  size_t place = home_of((uintptr_t)address);
  for (;; place = (place + 1) % PLACES) {
    uintptr_t there = MT_LOAD(map->places[place]);
    if (!there || there == (uintptr_t)address) return place;
  }
}

int mt_address_get(const struct mt_address_map *map, const void *address) {
  size_t place = place_of(map, address);
  return MT_LOAD(map->places[place]) ? MT_LOAD(map->numbers[place]) : MT_UNKNOWN;
}

void mt_address_put(struct mt_address_map *map, const void *address, int number) {
  size_t place = place_of(map, address);
  bool fresh = !MT_LOAD(map->places[place]);
  if (!address || (fresh && map->count == MT_MOST_ADDRESSES)) return;
  map->count += fresh;
  MT_STORE(map->numbers[place], (uint16_t)number);
  MT_STORE(map->places[place], (uintptr_t)address);
}

/* Later entries move back into the hole, so that a search may stop at the first free place. */
void mt_address_remove(struct mt_address_map *map, const void *address) {
  size_t hole = place_of(map, address);
  if (!MT_LOAD(map->places[hole])) return;
  map->changes++;
  for (size_t at = (hole + 1) % PLACES; MT_LOAD(map->places[at]); at = (at + 1) % PLACES) {
    uintptr_t later = MT_LOAD(map->places[at]);
    if ((at - home_of(later)) % PLACES < (at - hole) % PLACES) continue;
    MT_STORE(map->numbers[hole], MT_LOAD(map->numbers[at]));
    MT_STORE(map->places[hole], later);
    hole = at;
  }
  MT_STORE(map->places[hole], 0);
  map->count--;
  map->changes++;
}

void mt_addresses_clear(struct mt_address_map *map) {
  for (size_t place = 0; map->count && place < PLACES; place++) {
    if (MT_LOAD(map->places[place])) MT_STORE(map->places[place], 0);
  }
  map->count = 0;
  MT_STORE(map->changes, 0);
}
