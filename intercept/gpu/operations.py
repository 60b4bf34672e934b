"""Healthy jobs that each exercise one way of using NCCL."""

import time

import torch
import torch.distributed as dist

import gpu
import job

LARGE: int = 16 << 20  # floats: 64 MiB


def timed_all_reduce(data: torch.Tensor) -> None:
    began, ended = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    began.record()
    dist.all_reduce(data)
    ended.record()
    torch.cuda.synchronize()
    job.say("all-reduce", count=data.numel(), ms=began.elapsed_time(ended))


def large_all_reduce() -> None:
    """64 MiB all-reduces timed with CUDA events, after two one element longer as warm-up."""
    gpu.join()
    gpu.all_reduce_loop(gpu.floats(LARGE + 1), 2)
    data = gpu.floats(LARGE)
    for _ in range(job.steps(5)):
        timed_all_reduce(data)


def first_use() -> None:
    """Times the first two all-reduces of each of twelve new communicators, on the host."""
    gpu.join()
    data = gpu.floats()
    gpu.all_reduce_loop(data, 2)
    for _ in range(12):
        group = dist.new_group(device_id=data.device)
        gpu.all_reduce_loop(data, 1)
        for kind in ("first-call", "second-call"):
            began = time.perf_counter()
            dist.all_reduce(data, group=group)
            job.say(kind, ms=(time.perf_counter() - began) * 1e3)
            torch.cuda.synchronize()


def all_to_all() -> None:
    """Timed 64 MiB and 16 KiB all-reduces in turn, with one all-to-all after the second pair."""
    gpu.join()
    large, small = gpu.floats(LARGE), gpu.floats()
    for number in range(4):
        timed_all_reduce(large)
        timed_all_reduce(small)
        if number == 1:
            dist.all_to_all_single(gpu.floats(2048 * job.SIZE), gpu.floats(2048 * job.SIZE))
            torch.cuda.synchronize()
            job.say("all-to-all", count=2048)


def graph() -> None:
    """Three plain all-reduces, then one captured in a CUDA graph and replayed."""
    gpu.join()
    data = gpu.floats()
    captured = gpu.capture_all_reduce(data)
    replays = job.steps(10)
    for _ in range(replays):
        captured.replay()
        torch.cuda.synchronize()
    job.say("replays", count=gpu.SMALL, total=replays)
    captured.reset()  # NCCL will not destroy a communicator that a graph still uses


def pipeline() -> None:
    """Each rank is a stage that receives, works and sends; an all-reduce ends the step."""
    gpu.join(eager=False)
    data = gpu.floats()
    gpu.all_reduce_loop(data, 1)
    for _ in range(job.steps(30)):
        if job.RANK > 0:
            dist.recv(data, job.RANK - 1)
        gpu.occupy(0.005)
        torch.cuda.synchronize()
        if job.RANK < job.SIZE - 1:
            dist.send(data, job.RANK + 1)
        gpu.all_reduce_loop(data, 1)
