"""A DDP job whose steps take a tenth longer on the host or on the GPU, if WORKLOAD_LONGER says so.

It needs what workloads.py needs. The steps are long, so that the ranks' turns on one GPU hardly
move their length.
"""

import os
import time

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

import gpu
import job
import training

HOST_SECONDS: float = 0.2
GPU_SECONDS: float = 0.025
LONGER: float = 0.1
# Enough for the last few to show how long a step is.
SETTLING_STEPS: int = 8


def main() -> None:
    where = os.environ.get("WORKLOAD_LONGER", "")
    training.join()
    model = DistributedDataParallel(training.new_model(), bucket_cap_mb=1)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    batch = training.new_batch(job.RANK)
    lengths: list[float] = []
    extra = torch.zeros(1, device="cuda")
    seconds = 0.0
    for number in range(job.steps(40)):
        began = time.monotonic()
        time.sleep(HOST_SECONDS + (seconds if where == "host" else 0))
        # A kernel that spins counts the other rank's turns on the GPU too, so the times overlap.
        gpu.occupy(GPU_SECONDS + (seconds if where == "gpu" else 0))
        training.step(model, optimizer, batch)
        lengths.append(time.monotonic() - began)
        if number == SETTLING_STEPS:
            extra.fill_(LONGER * min(lengths))
            dist.broadcast(extra, 0)
            seconds = float(extra.item())
    dist.destroy_process_group()
    job.say_done()


if __name__ == "__main__":
    main()
