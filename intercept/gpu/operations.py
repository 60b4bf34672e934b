"""Healthy jobs that each exercise one way of using NCCL."""

import ctypes
import os
import time
from typing import Callable

import torch
import torch.distributed as dist

import job

LARGE: int = 16 << 20  # floats: 64 MiB
FLOAT32: int = 7
SUM: int = 0


def timed_all_reduce(data: torch.Tensor) -> None:
    began, ended = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    began.record()
    dist.all_reduce(data)
    ended.record()
    torch.cuda.synchronize()
    job.say("all-reduce", count=data.numel(), ms=began.elapsed_time(ended))


def large_all_reduce() -> None:
    """64 MiB all-reduces timed with CUDA events, after two one element longer as warm-up."""
    job.join()
    job.all_reduce_loop(job.floats(LARGE + 1), 2)
    data = job.floats(LARGE)
    for _ in range(job.steps(5)):
        timed_all_reduce(data)


def first_use() -> None:
    """Times the first two all-reduces of each of twelve new communicators, on the host."""
    job.join()
    data = job.floats()
    job.all_reduce_loop(data, 2)
    for _ in range(12):
        group = dist.new_group(device_id=data.device)
        job.all_reduce_loop(data, 1)
        for kind in ("first-call", "second-call"):
            began = time.perf_counter()
            dist.all_reduce(data, group=group)
            job.say(kind, ms=(time.perf_counter() - began) * 1e3)
            torch.cuda.synchronize()


def all_to_all() -> None:
    """Timed 64 MiB and 16 KiB all-reduces in turn, with one all-to-all after the second pair."""
    job.join()
    large, small = job.floats(LARGE), job.floats()
    for number in range(4):
        timed_all_reduce(large)
        timed_all_reduce(small)
        if number == 1:
            dist.all_to_all_single(job.floats(2048 * job.SIZE), job.floats(2048 * job.SIZE))
            torch.cuda.synchronize()
            job.say("all-to-all", count=2048)


def graph() -> None:
    """Three plain all-reduces, then one captured in a CUDA graph and replayed."""
    job.join()
    data = job.floats()
    captured = job.capture_all_reduce(data)
    replays = job.steps(10)
    for _ in range(replays):
        captured.replay()
        torch.cuda.synchronize()
    job.say("replays", count=job.SMALL, total=replays)
    captured.reset()  # NCCL will not destroy a communicator that a graph still uses


def pipeline() -> None:
    """Each rank is a stage that receives, works and sends; an all-reduce ends the step."""
    job.join(eager=False)
    data = job.floats()
    job.all_reduce_loop(data, 1)
    for _ in range(job.steps(30)):
        if job.RANK > 0:
            dist.recv(data, job.RANK - 1)
        job.occupy_gpu(0.005)
        torch.cuda.synchronize()
        if job.RANK < job.SIZE - 1:
            dist.send(data, job.RANK + 1)
        job.all_reduce_loop(data, 1)


class UniqueId(ctypes.Structure):
    _fields_ = [("bytes", ctypes.c_ubyte * 128)]


def checked(result: int) -> None:
    if result != 0:
        raise RuntimeError(f"NCCL returned {result}")


def open_nccl() -> ctypes.CDLL:
    """The copy that PyTorch has loaded; a search by name could find another."""
    nccl = ctypes.CDLL("libnccl.so.2", mode=os.RTLD_NOLOAD | os.RTLD_NOW)
    nccl.ncclCommInitRank.argtypes = [ctypes.c_void_p, ctypes.c_int, UniqueId, ctypes.c_int]
    return nccl


def all_reduce_of(library: ctypes.CDLL) -> Callable[..., int]:
    pointer, enum = ctypes.c_void_p, ctypes.c_int
    function = library.ncclAllReduce
    function.argtypes = [pointer, pointer, ctypes.c_size_t, enum, enum, pointer, pointer]
    return function


def through_ctypes() -> None:
    """All-reduces of 1000, 1001, ... floats called on NCCL's handle, which no preload sees."""
    job.use_gpu()
    data = job.floats(1000 + job.steps(5))
    nccl = open_nccl()
    all_reduce = all_reduce_of(nccl)
    address, port = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
    hosts_store = job.RANK == 0 and os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True"
    store = dist.TCPStore(address, port, job.SIZE, hosts_store)
    unique_id = UniqueId()
    if job.RANK == 0:
        checked(nccl.ncclGetUniqueId(ctypes.byref(unique_id)))
        store.set("id", bytes(unique_id).hex())
    unique_id = UniqueId.from_buffer_copy(bytes.fromhex(store.get("id").decode()))
    comm = ctypes.c_void_p()
    checked(nccl.ncclCommInitRank(ctypes.byref(comm), job.SIZE, unique_id, job.RANK))
    for count in range(1000, data.numel()):
        data.fill_(1)
        checked(all_reduce(data.data_ptr(), data.data_ptr(), count, FLOAT32, SUM, comm, None))
        job.say("all-reduce", count=count, sum=data[0].item())
    checked(nccl.ncclCommDestroy(comm))
