#include "scenarios.h"

#include <stdio.h>
#include <string.h>

#include "util.h"

#define STEP "compute 20ms; allgather 1M; reducescatter 1M; allreduce 4M; sync"
#define WARM_UP "loop 5 { " STEP " }; "

static const struct {
  const char *name;
  const char *script;
} scenarios[] = {
    {"healthy", "bcast 4M; loop 40 { " STEP " }"},
    {"endless", "bcast 4M; loop { sleep 100ms; " STEP " }"},
    {"tour",
     "allreduce 1001 check=1; reducescatter 1002 check=1; reduce 1003 root=1 check=1; "
     "allgather 1004 check=1; broadcast 1005 check=1; bcast 1006 check=1; alltoall 1007 check=1; "
     "gather 1008 check=1; scatter 1009 check=1; group { send 1010 to=(rank+1)%size check=1; "
     "recv 1010 from=(rank+size-1)%size check=1 }; split half color=rank%2; "
     "allreduce 1011 comm=half check=1; sync; capture { allreduce 1012 }; replay 3"},
    {"pipeline",
     "loop 40 { if rank>0 { recv 1M from=rank-1 }; compute 5ms; "
     "if rank<size-1 { send 1M to=rank+1 }; allreduce 4K; sync }"},
    {"straggler", "loop 40 { if rank==1 { sleep 80ms }; " STEP " }"},
    {"gpu-straggler", "loop 40 { if rank==1 { compute 80ms }; " STEP " }"},
    {"pause", "loop 40 { if rank==2&&i==20 { sleep 2s }; " STEP " }"},
    {"hang", WARM_UP "if rank==2 { sleep forever }; " STEP},
    {"gpu-stall", WARM_UP "if rank==1 { compute forever }; " STEP},
    {"graph-stall",
     "capture { allreduce 4M }; loop 5 { replay; sync }; if rank==3 { sleep forever }; replay"},
    {"count-mismatch", WARM_UP "allreduce 4M*(1+(rank==3))"},
    {"op-mismatch", WARM_UP "if rank==0 { broadcast 4M } else { allreduce 4M }"},
    {"silent-mismatch", WARM_UP "allreduce 998+2*(rank==0); " STEP},
    {"deadlock", "init a members=0,1; init b members=0,1; " WARM_UP
                 "if rank==0 { allreduce 4K comm=a; allreduce 4K comm=b }; "
                 "if rank==1 { allreduce 4K comm=b; allreduce 4K comm=a }; allreduce 4M"},
    {"p2p-deadlock", WARM_UP "if rank<2 { recv 4K from=1-rank; send 4K to=1-rank }; allreduce 4M"},
    {"killed", WARM_UP "if rank==2 { kill }; " STEP},
    {"early-exit", WARM_UP "if rank==2 { exit }; " STEP},
    {"failed-call", WARM_UP "if rank==2 { fail 2 { allreduce 4M }; sleep forever }; allreduce 4M"},
    {"init-stall", "if rank==1 { sleep forever }; init"},
};

const char *scenario_script(const char *name) {
  for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
    if (strcmp(scenarios[i].name, name) == 0) return scenarios[i].script;
  }
  return NULL;
}

void scenarios_print(void) {
  for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
    printf("%-16s %s\n", scenarios[i].name, scenarios[i].script);
  }
}
