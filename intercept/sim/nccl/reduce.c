#include "reduce.h"

#include <string.h>

// Sums and products are made in `wide`, which for integers wraps instead of overflowing.
#define DEFINE_REDUCE(name, type, wide)                                               \
  static void name(char *into, const struct stage *stages, int ranks, size_t bytes,   \
                   ncclRedOp_t op) {                                                  \
    for (size_t at = 0; at < bytes; at += sizeof(type)) {                             \
      type total, next;                                                               \
      memcpy(&total, stages[0].data + at, sizeof total);                              \
      for (int rank = 1; rank < ranks; rank++) {                                      \
        memcpy(&next, stages[rank].data + at, sizeof next);                           \
        if (op == ncclSum || op == ncclAvg) total = (type)((wide)total + (wide)next); \
        if (op == ncclProd) total = (type)((wide)total * (wide)next);                 \
        if (op == ncclMax && next > total) total = next;                              \
        if (op == ncclMin && next < total) total = next;                              \
      }                                                                               \
      if (op == ncclAvg) total = (type)(total / (type)ranks);                         \
      memcpy(into + at, &total, sizeof total);                                        \
    }                                                                                 \
  }

DEFINE_REDUCE(reduce_int8, int8_t, uint64_t)
DEFINE_REDUCE(reduce_uint8, uint8_t, uint64_t)
DEFINE_REDUCE(reduce_int32, int32_t, uint64_t)
DEFINE_REDUCE(reduce_uint32, uint32_t, uint64_t)
DEFINE_REDUCE(reduce_int64, int64_t, uint64_t)
DEFINE_REDUCE(reduce_uint64, uint64_t, uint64_t)
DEFINE_REDUCE(reduce_float32, float, float)
DEFINE_REDUCE(reduce_float64, double, double)

void reduce(void *into, const struct stage *stages, int ranks, size_t bytes, ncclDataType_t type,
            ncclRedOp_t op) {
  static void (*const by_type[ncclNumTypes])(char *, const struct stage *, int, size_t,
                                             ncclRedOp_t) = {
      [ncclInt8] = reduce_int8,       [ncclUint8] = reduce_uint8,    [ncclInt32] = reduce_int32,
      [ncclUint32] = reduce_uint32,   [ncclInt64] = reduce_int64,    [ncclUint64] = reduce_uint64,
      [ncclFloat32] = reduce_float32, [ncclFloat64] = reduce_float64};
  if (by_type[type]) {
    by_type[type](into, stages, ranks, bytes, op);
  } else {
    memcpy(into, stages[0].data, bytes);
  }
}
