// The "GPU": each stream is a thread that runs plans in order.
#ifndef SIM_STREAM_H
#define SIM_STREAM_H

#include "plan.h"

int current_device(void);
struct stream *stream_of(int device, cudaStream_t handle);
cudaStream_t stream_handle(const struct stream *stream);
bool stream_capturing(const struct stream *stream);

// Takes the plan over, to run it or to keep it in the graph being captured.
void stream_submit(struct stream *stream, struct plan *plan);

#endif
