"""Uses the Python module in the way that its argument names. AnnotationsIT checks the records."""

import os
import signal
import sys

import megatrace


def keys() -> None:
    with megatrace.Tracer("test") as tracer:
        with tracer.record("step", least=-(2**63)) as step:
            step.begin_interval("put", 1, 5, via="ib")
            step.begin_interval("put", seq_num=2, peer=6)
            step.end_interval("put", 1)
            step.end_interval("put", 1)
            step.end_interval("get", 2)
            megatrace.point("done", 7)
        step.end()
        step.point("too late")
    print("on" if megatrace.enabled() else "off")


def scopes() -> None:
    with megatrace.record("outer", name="a\0b\udcff"):
        try:
            with megatrace.record("inner"), megatrace.interval("\u20ac" * 100_000):
                raise KeyError
        except KeyError:
            megatrace.point("caught")
    with megatrace.interval("alone"):
        os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    {"keys": keys, "scopes": scopes}[sys.argv[1]]()
