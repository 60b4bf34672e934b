"""Small deterministic training jobs."""

import os
import pickle
import time

import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

import gpu
import job

WIDTH: int = 512
WARM_UP_STEPS: int = 5


def new_model() -> nn.Sequential:
    torch.manual_seed(0)
    blocks = [nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Tanh()) for _ in range(3)]
    return nn.Sequential(*blocks).cuda()


def new_batch(shard: int) -> torch.Tensor:
    generator = torch.Generator().manual_seed(1 + shard)
    return torch.randn(64, WIDTH, generator=generator).cuda()


def step(model: nn.Module, optimizer: torch.optim.Optimizer, batch: torch.Tensor) -> float:
    optimizer.zero_grad()
    loss = nn.functional.mse_loss(model(batch), batch.roll(1, dims=1))
    loss.backward()
    optimizer.step()
    return float(loss.item())


def warm_up(model: nn.Module) -> None:
    """A first step loads much, which is better done before the job's turn."""
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    step(model, optimizer, new_batch(0))
    optimizer.zero_grad()


def join() -> None:
    gpu.use()
    warm_up(new_model())
    gpu.join()


def train(model: nn.Module, times: int, batch: torch.Tensor) -> None:
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    for number in range(times):
        gpu.before_step(number)
        job.say_loss(number, step(model, optimizer, batch))
    torch.cuda.synchronize()


def say_collectives() -> None:
    """Lists the calls from PyTorch's own flight recorder, which includes those made in C++."""
    dump = torch._C._distributed_c10d._dump_nccl_trace(includeStackTraces=False)
    entries = pickle.loads(dump).get("entries", [])
    for entry in entries:
        counts = [torch.Size(shape).numel() for shape in entry["input_sizes"]]
        job.say("collective", name=entry["profiling_name"], count=sum(counts))
    job.say("collectives", total=len(entries))


def ddp() -> None:
    """DistributedDataParallel; prints each loss and every collective."""
    join()
    train(DistributedDataParallel(new_model(), bucket_cap_mb=1), job.steps(8), new_batch(job.RANK))
    say_collectives()


def fsdp() -> None:
    """Fully sharded training; prints each loss and every collective."""
    from torch.distributed.fsdp import fully_shard  # slow to import, and only needed here

    join()
    model = new_model()
    for block in model:
        fully_shard(block)
    fully_shard(model)
    train(model, job.steps(4), new_batch(job.RANK))
    say_collectives()


def timed_step() -> None:
    """DistributedDataParallel; prints each step's time after a warm-up.

    With WORKLOAD_TURNS it takes that many turns of steps, each once the file turn-<n> exists.
    """
    gpu.join()
    model = DistributedDataParallel(new_model())
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    batch = new_batch(job.RANK)
    for _ in range(WARM_UP_STEPS):
        step(model, optimizer, batch)
    job.say("warm")
    turns = int(os.environ.get("WORKLOAD_TURNS", "0"))
    for turn in range(max(turns, 1)):
        while turns and not os.path.exists(f"turn-{turn}"):
            time.sleep(0.01)
        step(model, optimizer, batch)  # brings the ranks together
        for number in range(job.steps(100)):
            began, used = time.perf_counter(), time.process_time()
            step(model, optimizer, batch)
            torch.cuda.synchronize()
            ms, cpu_ms = (time.perf_counter() - began) * 1e3, (time.process_time() - used) * 1e3
            job.say("step", step=number, ms=ms, cpu_ms=cpu_ms)
        job.say("turn")
    while turns and not os.path.exists(f"turn-{turns}"):
        time.sleep(0.01)  # its exit would disturb the next job's turn
