"""What every workload shares: taking its turn, saying what it did, and ending a planted hang."""

import ctypes
import json
import os
import threading
import time
from typing import NoReturn

RANK: int = int(os.environ.get("RANK", "0"))
SIZE: int = int(os.environ.get("WORLD_SIZE", "1"))
HANG_SECONDS: float = float(os.environ.get("WORKLOAD_HANG_SECONDS", "15"))
DEADLINE_SECONDS: float = float(os.environ.get("WORKLOAD_DEADLINE_SECONDS", "120"))
# What a training loop plants in FAULTY_RANK: "stall", "slow", "stop" or nothing.
FAULT: str = os.environ.get("WORKLOAD_FAULT", "")
FAULTY_RANK: int = 1
FAULTY_STEP: int = 3

# These are read when a framework or NCCL starts. The host id lets several ranks share one GPU.
os.environ.setdefault("NCCL_HOSTID", f"host{RANK}")
os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")
os.environ.setdefault("NCCL_IB_DISABLE", "1")
os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # repeatable matrix products
os.environ.setdefault("TORCH_FR_BUFFER_SIZE", "4096")
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A planted hang must last: PyTorch would otherwise end a rank whose peer has gone.
os.environ.setdefault("TORCH_NCCL_ASYNC_ERROR_HANDLING", "0")


def say(kind: str, **fields: object) -> None:
    """Prints one JSON line in one write, since ranks share the output and may be killed."""
    os.write(1, (json.dumps({"kind": kind, "rank": RANK, **fields}) + "\n").encode())


def say_loss(step: int, loss: float) -> None:
    say("loss", step=step, loss=loss, bits=loss.hex(), time=time.time())


def steps(default: int) -> int:
    return int(os.environ.get("WORKLOAD_STEPS", default))


def nccl_version() -> int:
    version = ctypes.c_int()
    ctypes.CDLL("libnccl.so.2").ncclGetVersion(ctypes.byref(version))
    return version.value


def exit_after(seconds: float, kind: str, status: int) -> None:
    """Leaves from a timer thread, skipping the clean-up that a hung GPU would block."""

    def leave() -> None:
        say(kind)
        os._exit(status)

    timer = threading.Timer(seconds, leave)
    timer.daemon = True
    timer.start()


def await_turn() -> None:
    """Follows the slow imports, so that they can overlap another job's turn on the GPU."""
    say("ready")
    while not os.path.exists(os.environ.get("WORKLOAD_AWAIT", ".")):
        time.sleep(0.02)
    exit_after(DEADLINE_SECONDS, "deadline", 3)


def say_done() -> None:
    say("done", nccl=nccl_version())


def plant_hang() -> None:
    """Every rank calls this just before the fault, so all of them leave at about the same time."""
    say("planted", time=time.time(), nccl=nccl_version())
    exit_after(HANG_SECONDS, "hang-ended", 0)


def wait_for_the_timer() -> NoReturn:
    while True:
        time.sleep(60)


def extra_gpu_seconds(step: int) -> float:
    """Plants FAULT before a step, and returns for how long this rank must now occupy its GPU."""
    if FAULT == "slow":
        return 0.08 if RANK == FAULTY_RANK else 0
    if not FAULT or step != FAULTY_STEP:
        return 0
    plant_hang()
    if RANK == FAULTY_RANK and FAULT == "stop":
        wait_for_the_timer()
    return 2 * HANG_SECONDS if RANK == FAULTY_RANK else 0
