"""What gpu detail costs at first use, and what other probes tell of a job that has gone quiet."""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import pynvml

from runner import DEFAULT_TREE, Run, wait_until

# Each planted hang, and the rank at fault.
HANGS: dict[str, int] = {"missing-call": 2, "gpu-stall": 1}
SAMPLE_SECONDS: float = 2


def first_use(tree: Path, directory: Path, detail: str) -> None:
    with Run(tree, directory, 2) as run:
        run.start("workloads.py", "first-use", MEGATRACE_DETAIL=detail, NCCL_RUNTIME_CONNECT="0")
        run.finish()
        for kind in ("first-call", "second-call"):
            times = sorted(said["ms"] for said in run.said(kind))
            print(
                f"{detail:6}{kind:12} median {statistics.median(times):7.3f} ms,"
                f" {times[0]:.3f} to {times[-1]:.3f}, of {len(times)}"
            )


def main_thread_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/task/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def ask_proc(pids: list[int]) -> None:
    before = [main_thread_seconds(pid) for pid in pids]
    time.sleep(SAMPLE_SECONDS)
    cores = [(main_thread_seconds(pid) - old) / SAMPLE_SECONDS for pid, old in zip(pids, before)]
    print("  /proc, the main thread's cores by rank:", *(f"{each:.2f}" for each in cores))


def ask_nvml(pids: list[int]) -> None:
    gpu = pynvml.nvmlDeviceGetHandleByIndex(0)
    began = time.perf_counter()
    since = int((time.time() - SAMPLE_SECONDS) * 1e6)
    use = {each.pid: each.smUtil for each in pynvml.nvmlDeviceGetProcessUtilization(gpu, since)}
    ms = (time.perf_counter() - began) * 1e3
    print(f"  NVML in {ms:.1f} ms, % of the GPU by rank:", *(use.get(pid, 0) for pid in pids))


def ask_debugger(who: str, pid: int) -> None:
    began = time.monotonic()
    command = ["cuda-gdb", "-batch", "-p", str(pid), "-ex", "info cuda kernels"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    kernels = [line for line in result.stdout.splitlines() if "Active" in line or "No CUDA" in line]
    print(f"  cuda-gdb on {who} in {time.monotonic() - began:.0f} s:")
    for line in kernels or result.stderr.splitlines()[-3:]:
        print("   ", " ".join(line.split())[:200])


def probe(tree: Path, directory: Path, workload: str, culprit: int) -> None:
    print(f"{workload}, with rank {culprit} at fault")
    with Run(tree, directory) as run:
        run.start("workloads.py", workload, WORKLOAD_HANG_SECONDS="100")
        wait_until("the fault", lambda: len(run.said("planted")) == run.ranks)
        time.sleep(SAMPLE_SECONDS)
        pids = [process.pid for process in run.processes]
        ask_proc(pids)
        ask_nvml(pids)
        ask_debugger("the culprit", pids[culprit])
        ask_debugger("a victim", pids[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tree", type=Path, default=DEFAULT_TREE)
    tree = parser.parse_args().tree.resolve()
    if not shutil.which("cuda-gdb"):
        parser.error("cuda-gdb is not on the PATH")
    pynvml.nvmlInit()
    with tempfile.TemporaryDirectory() as scratch:
        for detail in ("calls", "gpu"):
            first_use(tree, Path(scratch) / detail, detail)
        for workload, culprit in HANGS.items():
            probe(tree, Path(scratch) / workload, workload, culprit)


if __name__ == "__main__":
    main()
