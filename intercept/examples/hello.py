"""Annotations from Python. Put <megatrace>/lib/python on PYTHONPATH."""

import time

import megatrace


def main() -> None:
    for step in range(3):
        with megatrace.record("step", n=step):
            with megatrace.interval("dataloader", shard="train-0007"):
                time.sleep(0.002)
            megatrace.point("batch ready")
            time.sleep(0.005)
    print("hello: annotations are", "on" if megatrace.enabled() else "off")


if __name__ == "__main__":
    main()
