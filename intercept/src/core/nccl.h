/* What is known of the job's NCCL, and of the traffic that passes it by. It is kept in the control
 * file, where a full ring cannot lose it. io.megatrace.event.Nccl mirrors it. */
#ifndef MT_CORE_NCCL_H
#define MT_CORE_NCCL_H

#include "base/base.h"

/* The bits are in the order of Nccl.Trait. */
enum mt_trait { MT_RCCL = 1, MT_DEVICE_API = 2, MT_SIGNALS = 4, MT_NVSHMEM = 8 };

bool mt_nccl_is_rccl(void);

/* The rest are for a process that records, and none may be called under mt_comms_mutex. */

/* Asks the library that holds this address for its version. */
void mt_nccl_identify(uintptr_t address);

/* NCCL has loaded the plugin through this interface, and keeps its event mask here. */
void mt_nccl_plugin_loaded(int interface, const int *mask);

void mt_nccl_note(enum mt_trait trait);

/* Notes the events that were asked for and that an operator has turned off. */
void mt_nccl_check_mask(void);

/* It takes a lock of the loader that a forked child would inherit, so no fork may overlap it. */
void mt_nccl_look_for_nvshmem(void);

#endif
