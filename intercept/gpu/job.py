"""What every workload shares: joining the job, saying what it did, and ending a planted hang."""

import json
import os
import threading
import time
from typing import NoReturn

import torch
import torch.distributed as dist

RANK: int = int(os.environ.get("RANK", "0"))
SIZE: int = int(os.environ.get("WORLD_SIZE", "1"))
HANG_SECONDS: float = float(os.environ.get("WORKLOAD_HANG_SECONDS", "15"))
DEADLINE_SECONDS: float = float(os.environ.get("WORKLOAD_DEADLINE_SECONDS", "120"))
SMALL: int = 4096  # floats: 16 KiB


def say(kind: str, **fields: object) -> None:
    """Prints one JSON line in one write, since ranks share the output and may be killed."""
    os.write(1, (json.dumps({"kind": kind, "rank": RANK, **fields}) + "\n").encode())


def steps(default: int) -> int:
    return int(os.environ.get("WORKLOAD_STEPS", default))


def exit_after(seconds: float, kind: str, status: int) -> None:
    """Leaves from a timer thread, skipping the clean-up that a hung GPU would block."""

    def leave() -> None:
        say(kind)
        os._exit(status)

    timer = threading.Timer(seconds, leave)
    timer.daemon = True
    timer.start()


def plant_hang() -> None:
    """Every rank calls this just before the fault, so all of them leave at about the same time."""
    say("planted", time=time.time())
    exit_after(HANG_SECONDS, "hang-ended", 0)


def wait_for_the_timer() -> NoReturn:
    while True:
        time.sleep(60)


def use_gpu() -> torch.device:
    device = torch.device("cuda", RANK % torch.cuda.device_count())
    torch.cuda.set_device(device)
    return device


def join(eager: bool = True) -> None:
    """An eager job creates its communicator now; a lazy one creates each on first use."""
    device = use_gpu()
    dist.init_process_group("nccl", device_id=device if eager else None)


def floats(count: int = SMALL) -> torch.Tensor:
    """Zeros, which stay finite however often they are summed."""
    return torch.zeros(count, device="cuda")


def all_reduce_loop(data: torch.Tensor, times: int) -> None:
    for _ in range(times):
        dist.all_reduce(data)
        torch.cuda.synchronize()


def occupy_gpu(seconds: float) -> None:
    """Enqueues a kernel that spins for about that long on a 2 GHz GPU."""
    torch.cuda._sleep(int(seconds * 2e9))


def capture_all_reduce(data: torch.Tensor) -> torch.cuda.CUDAGraph:
    all_reduce_loop(data, 3)
    time.sleep(0.5)  # the watchdog must be done polling those, as a capture forbids CUDA queries
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        dist.all_reduce(data)
    return graph
