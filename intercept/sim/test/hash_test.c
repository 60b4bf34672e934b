// The expected values come from real NCCL: the last two are on the tape `tour`.
#include <string.h>

#include "../nccl/hash.h"

int main(void) {
  ncclUniqueId counting;
  for (size_t i = 0; i < sizeof counting.bytes; i++) counting.bytes[i] = (char)i;
  ncclUniqueId tour = {{0}};
  memcpy(tour.bytes, "\x49\xa9\x5d\xa5\x38\x08\xde\x52\x02\x00\xb4\xa9\x7f\x00\x00\x01", 16);
  return hash_of_id(22809, &counting) != 0x6afe1cc17717e1f4 ||
         hash_of_split(22809, 0x6afe1cc17717e1f4, 1, 0) != 0x79030d073b3c579f ||
         hash_of_id(22809, &tour) != 0x1c6f0afcdd99115d ||
         hash_of_split(22809, 0x1c6f0afcdd99115d, 1, 2130503744) != 0xabcc2156a479ac5e;
}
