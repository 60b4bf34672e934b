/* The roles that functions.def gives to arguments, and the macros that expand a list of them. */
#ifndef MT_PRELOAD_ARGUMENTS_H
#define MT_PRELOAD_ARGUMENTS_H

#include "core/comm_id.h"

struct mt_unique_id {
  char bytes[MT_UNIQUE_ID_BYTES];
};

struct mt_team {
  int size;
  int rank;
  int stride;
};

/* What the recorder needs of a call's arguments, by role. */
struct mt_arguments {
  uintptr_t nccl; /* an address in the NCCL that the call goes to */
  const void *comm;
  const void *send_buffer;
  const void *recv_buffer;
  const void *stream;
  size_t count;
  int data_type;
  int reduction;
  int peer;
  void *const *out;
  const struct mt_unique_id *id;
  const void *config;
  const int *state;
  const int *excluded;
  int excluded_count;
  int size;
  int local_ranks;
  int rank;
  int color;
};

#define MT_NO_ARGUMENTS \
  { .reduction = MT_UNKNOWN, .peer = MT_UNKNOWN, .size = MT_UNKNOWN, .rank = MT_UNKNOWN }

/* Each role is: its C type, its signature in the call trace, and what to note of it in `a`. */
// clang-format off
#define MT_ROLE_POINTER(use, x)        use(x, const void *, p, )
#define MT_ROLE_INT(use, x)            use(x, int, i, )
#define MT_ROLE_UNSIGNED(use, x)       use(x, unsigned, z, )
#define MT_ROLE_SIZE(use, x)           use(x, size_t, z, )
#define MT_ROLE_TEAM(use, x)           use(x, struct mt_team, iii, )
#define MT_ROLE_COMM(use, x)           use(x, const void *, c, a.comm = (x))
#define MT_ROLE_SENDBUF(use, x)        use(x, const void *, p, a.send_buffer = (x))
#define MT_ROLE_RECVBUF(use, x)        use(x, const void *, p, a.recv_buffer = (x))
#define MT_ROLE_STREAM(use, x)         use(x, const void *, p, a.stream = (x))
#define MT_ROLE_COUNT(use, x)          use(x, size_t, z, a.count = (x))
#define MT_ROLE_TYPE(use, x)           use(x, int, i, a.data_type = (x))
#define MT_ROLE_REDUCTION(use, x)      use(x, int, i, a.reduction = (x))
#define MT_ROLE_PEER(use, x)           use(x, int, i, a.peer = (x))
#define MT_ROLE_OUT(use, x)            use(x, void **, p, a.out = (x))
#define MT_ROLE_ID(use, x)             use(x, struct mt_unique_id, h, a.id = &(x))
#define MT_ROLE_IDS(use, x)            use(x, const struct mt_unique_id *, p, a.id = (x))
#define MT_ROLE_CONFIG(use, x)         use(x, const void *, p, a.config = (x))
#define MT_ROLE_STATE(use, x)          use(x, int *, p, a.state = (x))
#define MT_ROLE_EXCLUDED(use, x)       use(x, int *, p, a.excluded = (x))
#define MT_ROLE_EXCLUDED_COUNT(use, x) use(x, int, i, a.excluded_count = (x))
#define MT_ROLE_RANKS(use, x)          use(x, int, i, a.size = (x))
#define MT_ROLE_LOCAL_RANKS(use, x)    use(x, int, i, a.size = a.local_ranks = (x))
#define MT_ROLE_RANK(use, x)           use(x, int, i, a.rank = (x))
#define MT_ROLE_COLOR(use, x)          use(x, int, i, a.color = (x))
#define MT_ROLE_NOTHING(use, x)        use##_NOTHING

/* The uses of a role. */
#define MT_PARAMETER(x, type, signature, note) type x
#define MT_PARAMETER_NOTHING void
#define MT_NAME(x, type, signature, note) x
#define MT_NAME_NOTHING
#define MT_SIGNATURE(x, type, signature, note) #signature
#define MT_SIGNATURE_NOTHING
#define MT_NOTE(x, type, signature, note) note;
#define MT_NOTE_NOTHING
#define MT_VALUE(x, type, signature, note) MT_VALUE_##signature(x)
#define MT_VALUE_NOTHING 0
#define MT_VALUE_p(x) (uintptr_t)(x)
#define MT_VALUE_c(x) (uintptr_t)(x)
#define MT_VALUE_z(x) (uint64_t)(x)
#define MT_VALUE_i(x) (uint64_t)(int64_t)(x)
#define MT_VALUE_iii(x) MT_VALUE_i((x).size), MT_VALUE_i((x).rank), MT_VALUE_i((x).stride)
#define MT_VALUE_h(x) mt_hash_bytes(&(x), sizeof(x)) /* the id admits peers to the job */

/* Applies a use to each role, with commas between them or with nothing. */
#define MT_LISTED(use, ...) MT_EACH(use, MT_COMMA, __VA_ARGS__)
#define MT_JOINED(use, ...) MT_EACH(use, MT_BLANK, __VA_ARGS__)
#define MT_COMMA() ,
#define MT_BLANK()
#define MT_EACH(u, s, ...) \
  MT_TWELFTH(__VA_ARGS__, MT_11, MT_10, MT_9, MT_8, MT_7, MT_6, MT_5, MT_4, MT_3, MT_2, MT_1, )(u, s, __VA_ARGS__)
#define MT_TWELFTH(a, b, c, d, e, f, g, h, i, j, k, twelfth, ...) twelfth
#define MT_1(u, s, role)       MT_ROLE_##role(u, x1)
#define MT_2(u, s, role, ...)  MT_ROLE_##role(u, x2) s() MT_1(u, s, __VA_ARGS__)
#define MT_3(u, s, role, ...)  MT_ROLE_##role(u, x3) s() MT_2(u, s, __VA_ARGS__)
#define MT_4(u, s, role, ...)  MT_ROLE_##role(u, x4) s() MT_3(u, s, __VA_ARGS__)
#define MT_5(u, s, role, ...)  MT_ROLE_##role(u, x5) s() MT_4(u, s, __VA_ARGS__)
#define MT_6(u, s, role, ...)  MT_ROLE_##role(u, x6) s() MT_5(u, s, __VA_ARGS__)
#define MT_7(u, s, role, ...)  MT_ROLE_##role(u, x7) s() MT_6(u, s, __VA_ARGS__)
#define MT_8(u, s, role, ...)  MT_ROLE_##role(u, x8) s() MT_7(u, s, __VA_ARGS__)
#define MT_9(u, s, role, ...)  MT_ROLE_##role(u, x9) s() MT_8(u, s, __VA_ARGS__)
#define MT_10(u, s, role, ...) MT_ROLE_##role(u, x10) s() MT_9(u, s, __VA_ARGS__)
#define MT_11(u, s, role, ...) MT_ROLE_##role(u, x11) s() MT_10(u, s, __VA_ARGS__)
// clang-format on

#endif
