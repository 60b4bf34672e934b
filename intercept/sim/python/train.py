"""A job of four ranks in which rank 2's data loader never delivers the 100th sample."""

import multiprocessing
import time

import stand_in


def read_sample(rank: int, step: int) -> int:
    time.sleep(3600 if (rank, step) == (2, 100) else 0.02)
    return step


def main() -> None:
    world = stand_in.launch(4)
    with multiprocessing.get_context("fork").Pool(1, stand_in.end_with_parent) as loader:
        for step in range(1000):
            loader.apply(read_sample, (world.rank, step))
            world.all_reduce()


if __name__ == "__main__":
    main()
