/* Ties API, Coll and P2p events to operations, and records those that the preload has not. */
#ifndef MT_PLUGIN_OPERATIONS_H
#define MT_PLUGIN_OPERATIONS_H

#include "plugin/view.h"

/* The group of a call that no wrapper saw. A lone all-to-all is several sends and receives. */
MT_INLINE uint64_t mt_unintercepted_group(const struct mt_thread *thread, bool point_to_point) {
  bool grouped = point_to_point || thread->group_api_explicit;
  return thread->group || !grouped ? thread->group : thread->group_api;
}

/* For a CollApi or P2pApi event. Sets the span's id, and returns its operation's, or 0. */
uint64_t mt_operation_of_api(struct mt_thread *thread, struct mt_comm *comm,
                             const struct mt_view *view, uint64_t now, uint64_t *span);

/* For a Coll, P2p or CeColl event. It may be the first to tell which communicator `*comm` is. */
uint64_t mt_operation_of_task(struct mt_thread *thread, struct mt_comm **comm,
                              const struct mt_view *view, uint64_t now);

#endif
