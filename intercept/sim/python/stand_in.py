"""Makes a Python program a job on the NCCL stand-in, which NCCL_SIM_LIBRARY names."""

import ctypes
import os
import signal
import sys

FLOAT32 = 7
SUM = 0
HOLLOW_BUFFER = ctypes.c_void_p(0x100)
PR_SET_PDEATHSIG = 1


class UniqueId(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_ubyte * 128),)


def check(result: int) -> None:
    if result != 0:
        sys.exit(f"an NCCL call failed with {result}")


class Communicator:
    """One rank's side of the communicator that all ranks share."""

    def __init__(self, nccl: ctypes.CDLL, unique_id: UniqueId, rank: int, size: int) -> None:
        self.nccl = nccl
        self.rank = rank
        self.handle = ctypes.c_void_p()
        check(nccl.ncclCommInitRank(ctypes.byref(self.handle), size, unique_id, rank))
        nccl.gpu_current.restype = ctypes.c_void_p
        self.gpu = ctypes.c_void_p(nccl.gpu_current())

    def all_reduce(self, count: int = 1024) -> None:
        """Returns once every rank has made the call."""
        buffer, elements = HOLLOW_BUFFER, ctypes.c_size_t(count)
        check(self.nccl.ncclAllReduce(buffer, buffer, elements, FLOAT32, SUM, self.handle, None))
        check(self.nccl.gpu_context_synchronize(self.gpu))


def launch(size: int) -> Communicator:
    """Forks into the ranks, and returns in each. The first process only waits for them."""
    ctypes.CDLL(os.environ["NCCL_SIM_LIBRARY"], ctypes.RTLD_GLOBAL)
    nccl = ctypes.CDLL(None)  # the global scope, in which a preloaded library comes first
    ids, id_sink = os.pipe()
    for rank in range(size):
        if os.fork() == 0:
            end_with_parent()
            os.environ.update(RANK=str(rank), WORLD_SIZE=str(size))
            unique_id = UniqueId()
            if rank == 0:
                check(nccl.ncclGetUniqueId(ctypes.byref(unique_id)))
                os.write(id_sink, bytes(unique_id) * size)
            unique_id = UniqueId.from_buffer_copy(os.read(ids, ctypes.sizeof(UniqueId)))
            return Communicator(nccl, unique_id, rank, size)
    sys.exit(max(os.wait()[1] != 0 for _ in range(size)))


def end_with_parent() -> None:
    """Has this process killed when its parent ends, as a scheduler would."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
