"""What the PyTorch workloads share."""

import time

import torch
import torch.distributed as dist

import job

SMALL: int = 4096  # floats: 16 KiB


def use() -> torch.device:
    device = torch.device("cuda", job.RANK % torch.cuda.device_count())
    torch.cuda.set_device(device)
    floats()  # creates the context
    return device


def join(eager: bool = True) -> None:
    """An eager job creates its communicator now; a lazy one creates each on first use."""
    device = use()
    job.await_turn()
    dist.init_process_group("nccl", device_id=device if eager else None)


def floats(count: int = SMALL) -> torch.Tensor:
    """Zeros, which stay finite however often they are summed."""
    return torch.zeros(count, device="cuda")


def all_reduce_loop(data: torch.Tensor, times: int) -> None:
    for _ in range(times):
        dist.all_reduce(data)
        torch.cuda.synchronize()


def occupy(seconds: float) -> None:
    """Enqueues a kernel that spins for about that long on a 2 GHz GPU."""
    torch.cuda._sleep(int(seconds * 2e9))


def before_step(number: int) -> None:
    occupy(job.extra_gpu_seconds(number))


def capture_all_reduce(data: torch.Tensor) -> torch.cuda.CUDAGraph:
    all_reduce_loop(data, 3)
    time.sleep(0.5)  # the watchdog must be done polling those, as a capture forbids CUDA queries
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        dist.all_reduce(data)
    return graph
