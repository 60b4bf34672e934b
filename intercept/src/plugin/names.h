/* Turns NCCL's constant strings into numbers, remembering each by its address. */
#ifndef MT_PLUGIN_NAMES_H
#define MT_PLUGIN_NAMES_H

#include "base/base.h"

/* The numbers follow enum mt_kind, NCCL's data types, and the lists in SpanDecoder. */
enum mt_vocabulary { MT_FUNCTIONS, MT_DATA_TYPES, MT_ALGORITHMS, MT_PROTOCOLS, MT_VOCABULARIES };
enum { MT_NAME_PLACES = 64, MT_NAME_TRIES = 8, MT_UNKNOWN_NAME = 255 };

/* address << 8 | number */
extern MT_HIDDEN _Atomic uint64_t mt_known_names[MT_VOCABULARIES][MT_NAME_PLACES];

MT_APART uint8_t mt_name_learn(enum mt_vocabulary vocabulary, const char *name);

/* A name whose place is taken gets a later one, or its calls would never take the quick way. */
MT_INLINE size_t mt_name_place(const char *name, size_t tries) {
  return (((uintptr_t)name * 0x9e3779b97f4a7c15 >> 58) + tries) % MT_NAME_PLACES;
}

/* Whether it remembers the name, whose number is then in `number`. */
MT_INLINE bool mt_name_recall(enum mt_vocabulary vocabulary, const char *name, uint8_t *number) {
  for (size_t tries = 0; tries < MT_NAME_TRIES; tries++) {
    uint64_t known = MT_LOAD(mt_known_names[vocabulary][mt_name_place(name, tries)]);
    *number = (uint8_t)known;
    if (MT_UNLIKELY(!known)) break;
    if (MT_LIKELY(known >> 8 == (uintptr_t)name)) return true;
  }
  return false;
}

MT_INLINE uint8_t mt_name(enum mt_vocabulary vocabulary, const char *name) {
  uint8_t number;
  return MT_LIKELY(mt_name_recall(vocabulary, name, &number)) ? number
                                                              : mt_name_learn(vocabulary, name);
}

/* NCCL may have been loaded anew, at another address. */
void mt_names_forget(void);

#endif
