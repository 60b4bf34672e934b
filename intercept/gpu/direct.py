"""Jobs that call NCCL themselves, and do to CUDA what a tracer must survive."""

import ctypes
import os
import time

import torch
import torch.distributed as dist

import gpu
import job

FLOAT32: int = 7
SUM: int = 0


class UniqueId(ctypes.Structure):
    _fields_ = [("bytes", ctypes.c_ubyte * 128)]


def checked(result: int) -> None:
    if result != 0:
        raise RuntimeError(f"NCCL or CUDA returned {result}")


def open_nccl(through_preload: bool) -> ctypes.CDLL:
    """The copy that PyTorch has loaded; a search by name could find another."""
    nccl = ctypes.CDLL(None)  # holds a preload's wrappers, but not PyTorch's NCCL
    if not (through_preload and hasattr(nccl, "ncclAllReduce")):
        nccl = ctypes.CDLL("libnccl.so.2", mode=os.RTLD_NOLOAD | os.RTLD_NOW)
    pointer, enum = ctypes.c_void_p, ctypes.c_int
    nccl.ncclCommInitRank.argtypes = [pointer, ctypes.c_int, UniqueId, ctypes.c_int]
    nccl.ncclAllReduce.argtypes = [pointer, pointer, ctypes.c_size_t, enum, enum, pointer, pointer]
    return nccl


class Communicator:
    def __init__(self, through_preload: bool = True) -> None:
        gpu.use()
        job.await_turn()
        self.nccl = open_nccl(through_preload)
        address, port = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
        hosts_store = job.RANK == 0 and os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True"
        self.store = dist.TCPStore(address, port, job.SIZE, hosts_store)
        unique_id = UniqueId()
        if job.RANK == 0:
            checked(open_nccl(False).ncclGetUniqueId(ctypes.byref(unique_id)))
            self.store.set("id", bytes(unique_id).hex())
        unique_id = UniqueId.from_buffer_copy(bytes.fromhex(self.store.get("id").decode()))
        self.handle = ctypes.c_void_p()
        checked(
            self.nccl.ncclCommInitRank(ctypes.byref(self.handle), job.SIZE, unique_id, job.RANK)
        )

    def all_reduce(self, data: torch.Tensor) -> None:
        at, stream = data.data_ptr(), torch.cuda.current_stream().cuda_stream
        checked(self.nccl.ncclAllReduce(at, at, data.numel(), FLOAT32, SUM, self.handle, stream))

    def destroy(self) -> None:
        checked(self.nccl.ncclCommDestroy(self.handle))


def through_ctypes() -> None:
    """All-reduces of 1000, 1001, ... floats called on NCCL's handle, which no preload sees."""
    comm = Communicator(through_preload=False)
    for count in range(1000, 1000 + job.steps(5)):
        data = gpu.floats(count) + 1
        comm.all_reduce(data)
        job.say("all-reduce", count=count, sum=data[0].item())
    comm.destroy()


def hazards() -> None:
    """Captures in each mode, forks and exits, each time with an all-reduce outstanding."""
    comm = Communicator()
    data, other = gpu.floats() + 1, gpu.floats() + 1
    comm.all_reduce(data)
    side = torch.cuda.Stream()
    for number, mode in enumerate(("global", "thread_local", "relaxed")):
        torch.cuda.synchronize()
        graph = torch.cuda.CUDAGraph()
        gpu.occupy(0.2)
        comm.all_reduce(data)
        with torch.cuda.stream(side):
            graph.capture_begin(capture_error_mode=mode)
            other.add_(1)
            time.sleep(0.4)  # the all-reduce begins and ends meanwhile
            comm.all_reduce(other)
            graph.capture_end()
        for _ in range(3):
            graph.replay()
        job.say_loss(number, (data[0] + other[0]).item())
        graph.reset()
    gpu.occupy(0.2)
    comm.all_reduce(data)
    if os.fork() == 0:
        time.sleep(0.3)
        os._exit(0)
    checked(os.wait()[1])
    job.say_loss(3, data[0].item())
    gpu.occupy(0.3)
    comm.all_reduce(data)


def reset() -> None:
    """Resets the device right after its last all-reduce, and then uses a new context."""
    comm = Communicator()
    data = gpu.floats() + 1
    comm.all_reduce(data)
    job.say_loss(0, data[0].item())
    comm.all_reduce(data)
    comm.destroy()
    runtime = ctypes.CDLL(f"libcudart.so.{torch.version.cuda.split('.')[0]}")
    checked(runtime.cudaDeviceReset())
    checked(runtime.cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(1 << 20)))
    time.sleep(0.5)
    checked(runtime.cudaDeviceSynchronize())
    job.say_done()
    os._exit(0)  # PyTorch's own clean-up does not survive a reset
