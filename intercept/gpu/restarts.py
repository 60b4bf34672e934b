"""A job under torchrun whose rank 2 is killed in each of its first two attempts."""

import os
import signal
from pathlib import Path

import torch.distributed as dist

import gpu
import job

ATTEMPT: int = int(os.environ["TORCHELASTIC_RESTART_COUNT"])


def main() -> None:
    device = gpu.use()
    job.await_turn()
    # torchrun's store may still hold the keys of the attempt before.
    store = Path(f"store-{ATTEMPT}").resolve().as_uri()
    dist.init_process_group(
        "nccl", init_method=store, rank=job.RANK, world_size=job.SIZE, device_id=device
    )
    data = gpu.floats()
    gpu.all_reduce_loop(data, 20)
    if job.RANK == 2 and ATTEMPT < 2:
        os.kill(os.getpid(), signal.SIGKILL)
    gpu.all_reduce_loop(data, 20)
    dist.destroy_process_group()
    job.say_done()


if __name__ == "__main__":
    main()
