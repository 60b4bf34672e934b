// A shared file that lists every operation the job made, and is right even after SIGKILL.
//
// It holds little-endian 64-bit words: the number of entries, then the entries. An entry has the
// pid in its top 22 bits, the element count's low 41 bits, and 1 if the call has returned. One that
// is 0 was never made.
#ifndef SIM_LEDGER_H
#define SIM_LEDGER_H

#include <stddef.h>
#include <stdint.h>

// Until this is called, the others do nothing.
void ledger_open(const char *path);

// Notes a call that is about to be made, and returns its entry.
uint64_t ledger_enter(size_t count);
void ledger_return(uint64_t entry);

#endif
