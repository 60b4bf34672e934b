"""Jobs of four ranks with a planted fault. Each docstring ends with the right finding."""

import os
import signal
import time
from typing import Callable

import torch
import torch.distributed as dist

import gpu
import job
from direct import SUM, open_nccl

LAST_COUNT: int = 4321


def warmed_up(eager: bool = True) -> torch.Tensor:
    gpu.join(eager)
    data = gpu.floats()
    gpu.all_reduce_loop(data, 5)
    return data


def go_on(data: torch.Tensor) -> None:
    """Carries on training until it hangs, and stays alive if NCCL reports a lost peer instead."""
    try:
        gpu.all_reduce_loop(data, 20)
        job.say("no-hang")
    except RuntimeError as error:
        job.say("error", text=str(error)[:200])
    job.wait_for_the_timer()


def missing_call() -> None:
    """Rank 2 sleeps instead of calling: missing-call 2."""
    data = warmed_up()
    job.plant_hang()
    if job.RANK == 2:
        job.wait_for_the_timer()
    go_on(data)


def gpu_stall() -> None:
    """Rank 1 enqueues behind a kernel that outlasts the job: gpu-stall 1."""
    data = warmed_up()
    job.plant_hang()
    if job.RANK == 1:
        gpu.occupy(2 * job.HANG_SECONDS)
    go_on(data)


def assertion() -> None:
    """A kernel of rank 1 fails an assertion, ahead of a call that it has made: rank 1."""
    data = warmed_up()
    inside, outside = (torch.tensor([index], device="cuda") for index in (0, gpu.SMALL))
    data.index_fill_(0, inside, 0)  # loading this kernel later would wait for the GPU
    job.plant_hang()
    if job.RANK == 1:
        gpu.occupy(0.5)
        data.index_fill_(0, outside, 0)
    go_on(data)


def graph_stall() -> None:
    """Rank 3 stops replaying a captured all-reduce: missing-call 3."""
    gpu.join()
    data = gpu.floats()
    captured = gpu.capture_all_reduce(data)
    for number in range(4):
        if number == 3:
            job.plant_hang()
            if job.RANK == 3:
                break
        captured.replay()
        torch.cuda.synchronize()
    job.wait_for_the_timer()


def count_mismatch() -> None:
    """Rank 3 passes twice the count: mismatch 3."""
    data = warmed_up()
    odd = gpu.floats(2 * gpu.SMALL)
    job.plant_hang()
    dist.all_reduce(odd if job.RANK == 3 else data)
    go_on(data)


def dtype_mismatch() -> None:
    """Rank 2 passes the same count of doubles: mismatch 2."""
    data = warmed_up()
    odd = data.double()
    job.plant_hang()
    dist.all_reduce(odd if job.RANK == 2 else data)
    go_on(data)


def op_mismatch() -> None:
    """Rank 0 broadcasts while the others all-reduce: mismatch 0."""
    data = warmed_up()
    dist.broadcast(data, 0)
    torch.cuda.synchronize()
    job.plant_hang()
    if job.RANK == 0:
        dist.broadcast(data, 0)
    else:
        dist.all_reduce(data)
    go_on(data)


def cross_order() -> None:
    """Ranks 0 and 1 use two communicators in opposite orders: deadlock 0, 1."""
    data = warmed_up(eager=False)
    groups = [dist.new_group([0, 1]), dist.new_group([0, 1])]
    own = groups if job.RANK < 2 else []
    for group in own:
        dist.all_reduce(data, group=group)
    gpu.all_reduce_loop(data, 1)
    job.plant_hang()
    for group in own if job.RANK == 0 else reversed(own):
        dist.all_reduce(data, group=group)
    go_on(data)


def p2p_deadlock() -> None:
    """Ranks 0 and 1 both receive before they send: deadlock 0, 1."""
    data = warmed_up(eager=False)
    other = 1 - job.RANK
    # NCCL connects each direction on first use, which would hang on the host instead.
    for sender in (0, 1) if job.RANK < 2 else ():
        if job.RANK == sender:
            dist.send(data, other)
        else:
            dist.recv(data, other)
    gpu.all_reduce_loop(data, 1)
    job.plant_hang()
    if job.RANK < 2:
        dist.recv(data, other)
        dist.send(data, other)
    go_on(data)


def killed() -> None:
    """Rank 2 gets SIGKILL right after an all-reduce of 4321 floats: dead-rank 2."""
    data = warmed_up()
    last = gpu.floats(LAST_COUNT)
    job.plant_hang()
    gpu.all_reduce_loop(last, 1)
    if job.RANK == 2:
        job.say("last-call", name="AllReduce", count=LAST_COUNT)
        os.kill(os.getpid(), signal.SIGKILL)
    go_on(data)


def early_exit() -> None:
    """Rank 2 calls exit(0) while the others go on: early-exit 2."""
    data = warmed_up()
    job.plant_hang()
    if job.RANK == 2:
        raise SystemExit(0)
    go_on(data)


def failed_call() -> None:
    """NCCL refuses rank 2's all-reduce, whose datatype does not exist: failed-call 2."""
    data = warmed_up()
    job.plant_hang()
    if job.RANK == 2:
        # PyTorch checks arguments itself, so the call is made on its communicator directly.
        comm = dist.group.WORLD._get_backend(data.device)._comm_ptr()
        pointer = data.data_ptr()
        result = open_nccl(True).ncclAllReduce(pointer, pointer, gpu.SMALL, 99, SUM, comm, None)
        job.say("failed-call", result=result)
        job.wait_for_the_timer()
    go_on(data)


def init_stall() -> None:
    """Rank 1 never creates its communicator: init-stall 1."""
    gpu.join(eager=False)
    data = gpu.floats()
    job.plant_hang()
    if job.RANK == 1:
        job.wait_for_the_timer()
    go_on(data)


def slowed(before_step: Callable[[int], None]) -> None:
    data = warmed_up()
    for number in range(job.steps(40)):
        before_step(number)
        gpu.all_reduce_loop(data, 1)


def host_straggler() -> None:
    """Rank 1 sleeps 80 ms in every step: straggler 1."""
    slowed(lambda _: time.sleep(0.08 if job.RANK == 1 else 0))


def gpu_straggler() -> None:
    """Rank 1's GPU works 80 ms longer in every step: straggler 1."""
    slowed(lambda _: gpu.occupy(0.08 if job.RANK == 1 else 0))


def one_pause() -> None:
    """Rank 2 sleeps 2 s in step 20 alone: a pause on 2, and no straggler."""
    slowed(lambda number: time.sleep(2 if job.RANK == 2 and number == 20 else 0))


def rotating_pause() -> None:
    """In each step another rank sleeps 150 ms: no rank is the straggler."""
    slowed(lambda number: time.sleep(0.15 if number % job.SIZE == job.RANK else 0))
