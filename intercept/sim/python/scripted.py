"""Runs the scripted job in Python processes: scripted.py scripted-job.so [OPTION...] -n N SCRIPT"""

import ctypes
import os
import sys

import stand_in


def run_script(library: str, arguments: list[str]) -> int:
    words = [os.fsencode(word) for word in (library, *arguments)]
    argv = (ctypes.c_char_p * (len(words) + 1))(*words, None)
    return int(ctypes.CDLL(library, ctypes.RTLD_GLOBAL).main(len(words), argv))


def wait_for_rank() -> int:
    """Its status, as a shell gives it."""
    status = os.waitstatus_to_exitcode(os.wait()[1])
    return status if status >= 0 else 128 - status


def main() -> int:
    library, *options, _, size, script = sys.argv[1:]
    for rank in range(int(size)):
        if os.fork() == 0:
            stand_in.end_with_parent()
            os.environ.update(RANK=str(rank), WORLD_SIZE=size)
            return run_script(library, [*options, script])
    return max(wait_for_rank() for _ in range(int(size)))


if __name__ == "__main__":
    sys.exit(main())
