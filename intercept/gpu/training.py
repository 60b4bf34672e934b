"""Small deterministic training jobs."""

import pickle
import time

import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

import job

WIDTH: int = 512


def new_model() -> nn.Sequential:
    torch.manual_seed(0)
    blocks = [nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Tanh()) for _ in range(3)]
    return nn.Sequential(*blocks).cuda()


def new_batch() -> torch.Tensor:
    generator = torch.Generator().manual_seed(1 + job.RANK)
    return torch.randn(64, WIDTH, generator=generator).cuda()


def step(model: nn.Module, optimizer: torch.optim.Optimizer, batch: torch.Tensor) -> float:
    optimizer.zero_grad()
    loss = nn.functional.mse_loss(model(batch), batch.roll(1, dims=1))
    loss.backward()
    optimizer.step()
    return float(loss.item())


def train(model: nn.Module, times: int) -> None:
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    batch = new_batch()
    for number in range(times):
        loss = step(model, optimizer, batch)
        job.say("loss", step=number, loss=loss, bits=loss.hex())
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
    job.join()
    train(DistributedDataParallel(new_model(), bucket_cap_mb=1), job.steps(8))
    say_collectives()


def fsdp() -> None:
    """Fully sharded training; prints each loss and every collective."""
    from torch.distributed.fsdp import fully_shard  # slow to import, and only needed here

    job.join()
    model = new_model()
    for block in model:
        fully_shard(block)
    fully_shard(model)
    train(model, job.steps(4))
    say_collectives()


def timed_step() -> None:
    """DistributedDataParallel; prints each step's time after five steps of warm-up."""
    job.join()
    model = DistributedDataParallel(new_model())
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    batch = new_batch()
    for number in range(-5, job.steps(100)):
        began = time.perf_counter()
        step(model, optimizer, batch)
        torch.cuda.synchronize()
        if number >= 0:
            job.say("step", step=number, ms=(time.perf_counter() - began) * 1e3)
