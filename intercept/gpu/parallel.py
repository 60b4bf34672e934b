"""Training that is split over four ranks in the ways that large jobs are. Each takes a fault."""

import os

import torch
import torch.distributed as dist
from torch import nn

import gpu
import job
import training
from training import WIDTH

MICROBATCHES: int = 4


def fsdp_with_tensor_parallelism() -> None:
    """Two shards of two tensor-parallel ranks each."""
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard
    from torch.distributed.tensor import parallel

    training.join()
    mesh = init_device_mesh("cuda", (job.SIZE // 2, 2), mesh_dim_names=("dp", "tp"))
    torch.manual_seed(0)
    blocks = [
        nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Tanh(), nn.Linear(WIDTH, WIDTH)) for _ in range(2)
    ]
    model = nn.Sequential(*blocks).cuda()
    for block in model:
        plan = {"0": parallel.ColwiseParallel(), "2": parallel.RowwiseParallel()}
        parallel.parallelize_module(block, mesh["tp"], plan, src_data_rank=None)
        fully_shard(block, mesh=mesh["dp"])
    fully_shard(model, mesh=mesh["dp"])
    training.train(model, job.steps(12), training.new_batch(job.RANK // 2))


def one_forward_one_backward() -> None:
    """A pipeline with a stage on each rank, on PyTorch's 1F1B schedule."""
    from torch.distributed.pipelining import PipelineStage, Schedule1F1B

    training.join()
    model, batch = training.new_model(), training.new_batch(0)
    stage = PipelineStage(model, job.RANK, job.SIZE, batch.device)
    schedule = Schedule1F1B(stage, MICROBATCHES, loss_fn=nn.functional.mse_loss)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    for number in range(job.steps(12)):
        gpu.before_step(number)
        optimizer.zero_grad()
        losses: list[torch.Tensor] = []
        if job.RANK == job.SIZE - 1:
            schedule.step(target=batch.roll(1, dims=1), losses=losses)
        else:
            schedule.step(*([batch] if job.RANK == 0 else []))
        optimizer.step()
        loss = sum((each.detach() for each in losses), gpu.floats(1))
        dist.all_reduce(loss)
        job.say_loss(number, loss.item())


def experts() -> None:
    """Each rank is an expert: tokens go there and back in all-to-alls of changing sizes."""
    training.join()
    expert, batch = training.new_model(), training.new_batch(job.RANK)
    optimizer = torch.optim.SGD(expert.parameters(), lr=0.5)
    routing = torch.Generator().manual_seed(0)
    for number in range(job.steps(16)):
        gpu.before_step(number)
        tokens = torch.randint(1, len(batch) // job.SIZE, (job.SIZE, job.SIZE), generator=routing)
        sent, received = tokens[job.RANK].tolist(), tokens[:, job.RANK].tolist()
        arrived = batch.new_empty(sum(received), WIDTH)
        dist.all_to_all_single(arrived, batch[: sum(sent)], received, sent)
        optimizer.zero_grad()
        output = expert(arrived)
        returned = batch.new_empty(sum(sent), WIDTH)
        dist.all_to_all_single(returned, output.detach(), sent, received)
        nn.functional.mse_loss(output, arrived.roll(1, dims=1)).backward()
        dist.all_reduce(expert[0][0].weight.grad)
        optimizer.step()
        job.say_loss(number, returned.square().mean().item())


def graph_loop() -> None:
    """A server that replays one graph. From NCCL 2.32 on, its ranks are on one node."""
    if job.nccl_version() >= 23200:
        os.environ.update(NCCL_HOSTID="host", NCCL_MULTI_RANK_GPU_ENABLE="1")
    gpu.join()
    data = gpu.floats()
    captured = gpu.capture_all_reduce(data)
    for number in range(job.steps(30)):
        gpu.before_step(number)
        data.fill_(number + job.RANK)
        captured.replay()
        job.say_loss(number, data[0].item())
    captured.reset()
