#include "plugin/names.h"

#include <link.h>
#include <string.h>

MT_HOT_DATA _Atomic uint64_t mt_known_names[MT_VOCABULARIES][MT_NAME_PLACES];

static const char *const vocabularies[MT_VOCABULARIES][16] = {
    [MT_FUNCTIONS] = {"AllReduce", "ReduceScatter", "AllGather", "Reduce", "Broadcast", "Send",
                      "Recv", "SendRecv", "AlltoAll", "Gather", "Scatter"},
    [MT_DATA_TYPES] = {"ncclInt8", "ncclUint8", "ncclInt32", "ncclUint32", "ncclInt64",
                       "ncclUint64", "ncclFloat16", "ncclFloat32", "ncclFloat64", "ncclBfloat16",
                       "ncclFloat8e4m3", "ncclFloat8e5m2"},
    [MT_ALGORITHMS] = {"TREE", "RING", "COLLNET_DIRECT", "COLLNET_CHAIN", "NVLS", "NVLS_TREE",
                       "PAT"},
    [MT_PROTOCOLS] = {"LL", "LL128", "SIMPLE", "" /* a symmetric kernel */},
};

enum { UINT8_TYPE = 1 };

static uint8_t look_up(enum mt_vocabulary vocabulary, const char *name) {
  for (uint8_t i = 0; vocabularies[vocabulary][i]; i++) {
    if (strcmp(name, vocabularies[vocabulary][i]) == 0) return i;
  }
  /* The one valid type that NCCL has no name for. */
  return vocabulary == MT_DATA_TYPES && strcmp(name, "Unknown") == 0 ? UINT8_TYPE : MT_UNKNOWN_NAME;
}

static int holds_constant(struct dl_phdr_info *info, size_t size, void *name) {
  (void)size;
  for (int i = 0; i < info->dlpi_phnum; i++) {
    const ElfW(Phdr) *part = &info->dlpi_phdr[i];
    if (part->p_type == PT_LOAD && !(part->p_flags & PF_W) &&
        (uintptr_t)name - (info->dlpi_addr + part->p_vaddr) < part->p_memsz) {
      return 1;
    }
  }
  return 0;
}

uint8_t mt_name_learn(enum mt_vocabulary vocabulary, const char *name) {
  if (!name) return MT_UNKNOWN_NAME;
  uint8_t number = look_up(vocabulary, name);
  /* Only read-only memory is sure to spell the same name next time. Any other takes a place too,
   * under what is no address, so that the loader is asked once. */
  uint64_t unsure = ~(uintptr_t)name << 8;
  for (size_t tries = 0; tries < MT_NAME_TRIES; tries++) {
    _Atomic uint64_t *place = &mt_known_names[vocabulary][mt_name_place(name, tries)];
    uint64_t known = MT_LOAD(*place);
    if (!known) {
      bool constant = dl_iterate_phdr(holds_constant, (void *)name);
      MT_STORE(*place, constant ? (uintptr_t)name << 8 | number : unsure);
    }
    if (!known || known == unsure || known >> 8 == (uintptr_t)name) break;
  }
  return number;
}

void mt_names_forget(void) {
  for (int vocabulary = 0; vocabulary < MT_VOCABULARIES; vocabulary++) {
    for (int place = 0; place < MT_NAME_PLACES; place++)
      MT_STORE(mt_known_names[vocabulary][place], 0);
  }
}
