/* The profiler's event types, numbered by their bit in NCCL's mask. */
#ifndef MT_CORE_SPANS_H
#define MT_CORE_SPANS_H

enum mt_span_type {
  MT_GROUP,
  MT_COLL,
  MT_P2P,
  MT_PROXY_OP,
  MT_PROXY_STEP,
  MT_PROXY_CTRL,
  MT_KERNEL_CH,
  MT_NET_PLUGIN,
  MT_GROUP_API,
  MT_COLL_API,
  MT_P2P_API,
  MT_KERNEL_LAUNCH,
  MT_CE_COLL,
  MT_CE_SYNC,
  MT_CE_BATCH,
  MT_SPAN_TYPES
};

enum {
  MT_MASK_CALLS = 1 << MT_COLL | 1 << MT_P2P,
  MT_MASK_GPU = MT_MASK_CALLS | 1 << MT_KERNEL_CH,
  MT_MASK_NETWORK = MT_MASK_GPU | 1 << MT_PROXY_OP | 1 << MT_PROXY_STEP,
  MT_MASK_ALL = (1 << MT_SPAN_TYPES) - 1,
  MT_MASK_MINIMAL =
      MT_MASK_CALLS | 1 << MT_GROUP_API | 1 << MT_COLL_API | 1 << MT_P2P_API | 1 << MT_PROXY_OP,
};

#endif
