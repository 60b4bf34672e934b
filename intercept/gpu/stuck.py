"""Jobs of four ranks that hang for a reason which only their stacks or their GPU's error show."""

import ctypes
import os
import sys
import threading
import time
from typing import Callable

import torch
import torch.distributed as dist
from torch.utils.data import DataLoader

import faults
import gpu
import job

STEPS: int = 40
WRITE_NOWHERE: bytes = b"""
.version 7.0
.target sm_70
.address_size 64
.visible .entry write_nowhere() {
  .reg .u64 address;
  mov.u64 address, 8;
  st.volatile.global.u32 [address], 1;
  ret;
}
"""


def hang_soon() -> None:
    """Announces the hang late, so that the ranks are read twice before they are killed."""
    threading.Timer(4, job.plant_hang).start()


class Shards:
    """A data set of which one rank cannot read one sample."""

    def __init__(self, stuck_rank: int) -> None:
        self.stuck_rank = stuck_rank

    def __len__(self) -> int:
        return 10 * STEPS

    def __getitem__(self, index: int) -> torch.Tensor:
        if index == STEPS and self.stuck_rank == job.RANK:
            time.sleep(30)  # stuck in the data set
        return torch.zeros(64)


def train(stuck_rank: int, after_step: Callable[[int], object]) -> None:
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 64).cuda())
    for step, batch in enumerate(DataLoader(Shards(stuck_rank), num_workers=2, pin_memory=True)):
        loss = model(batch.cuda()).sum()
        loss.backward()
        torch.cuda.synchronize()
        time.sleep(0.05)
        if step == STEPS - 1:
            hang_soon()
        after_step(step)


def loader() -> None:
    """A worker of rank 2's data loader never returns."""
    train(2, lambda step: None)


def save_for_ever(step: int) -> None:
    if step == STEPS - 1 and job.RANK == 0:
        weights = torch.zeros(1 << 22)
        while True:
            torch.save(weights, os.devnull)  # saving alone


def save() -> None:
    """Rank 0 alone saves, and for long."""
    train(-1, save_for_ever)


def gloo() -> None:
    """Rank 3 is stuck in its data loader, and the others in a barrier of Gloo's."""
    group = dist.new_group(backend="gloo")
    data = gpu.floats()
    for step, _ in enumerate(DataLoader(Shards(3), num_workers=2)):
        dist.barrier(group)  # waiting outside NCCL
        gpu.all_reduce_loop(data, 1)
        time.sleep(0.05)
        if step == STEPS - 1:
            hang_soon()


def store() -> None:
    """Rank 1 never sets a key of the store, for which the others wait."""
    gpu.all_reduce_loop(gpu.floats(), STEPS)
    store = dist.distributed_c10d._get_default_store()
    hang_soon()
    if job.RANK == 1:
        time.sleep(120)  # not setting the key
    store.wait(["never"])


def illegal_address() -> None:
    """A kernel of rank 1 writes to memory that does not exist, ahead of a call that it has made."""
    data = gpu.floats()
    gpu.all_reduce_loop(data, STEPS)
    cuda = ctypes.CDLL("libcuda.so.1")
    module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
    # Loading it later would wait for the GPU.
    if cuda.cuModuleLoadData(ctypes.byref(module), WRITE_NOWHERE) or cuda.cuModuleGetFunction(
        ctypes.byref(kernel), module, b"write_nowhere"
    ):
        sys.exit("the kernel does not load")
    job.plant_hang()
    if job.RANK == 1:
        gpu.occupy(0.5)
        cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None)
    faults.go_on(data)


if __name__ == "__main__":
    gpu.join()
    {each.__name__: each for each in (loader, save, gloo, store, illegal_address)}[sys.argv[1]]()
    job.wait_for_the_timer()
