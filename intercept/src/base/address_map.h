/*
 * Maps up to MT_MOST_ADDRESSES addresses to small numbers, in a time that does not grow with them.
 * Writers need a lock. A reader without it is safe, but while `changes` moves it may miss an entry
 * or get another's number.
 */
#ifndef MT_BASE_ADDRESS_MAP_H
#define MT_BASE_ADDRESS_MAP_H

#include "base/base.h"

enum { MT_ADDRESS_BITS = 15, MT_MOST_ADDRESSES = 1 << (MT_ADDRESS_BITS - 2) };

struct mt_address_map {
  _Atomic unsigned changes; /* odd during one */
  int count;
  _Atomic uintptr_t places[1 << MT_ADDRESS_BITS];
  _Atomic uint16_t numbers[1 << MT_ADDRESS_BITS];
};

/* The address's number, or MT_UNKNOWN. */
int mt_address_get(const struct mt_address_map *map, const void *address);

/* Does nothing for NULL, or if the map is full. */
void mt_address_put(struct mt_address_map *map, const void *address, int number);

void mt_address_remove(struct mt_address_map *map, const void *address);

void mt_addresses_clear(struct mt_address_map *map);

#endif
