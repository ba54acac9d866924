"""Makes the weights: python -m training

Stopped and started again with the same options, it goes on from its checkpoint.
"""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from cleanplate.compute import thread_count

_SHIPPED = Path(__file__).parents[1] / "src/cleanplate/subtract/network/weights.npz"


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument(
        "--output", type=Path, default=_SHIPPED, help="the weights, written at each checkpoint"
    )
    parser.add_argument(
        "--folder", type=Path, default=Path("out/training"), help="for the checkpoint and the scenes"
    )
    parser.add_argument(
        "--seed", type=int, default=0, help="of the scenes, the batches and the first weights"
    )
    parser.add_argument("--scenes", type=int, default=8_400, help="generated in all")
    parser.add_argument("--pool", type=int, default=3_600, help="scenes held at a time, at 4 MB each")
    parser.add_argument("--steps", type=int, default=48_000, help="of the optimiser")
    parser.add_argument("--batch", type=int, default=8, help="frames in a step")
    parser.add_argument("--crop", type=int, default=176, help="cells along the side of each")
    parser.add_argument("--every", type=int, default=500, help="steps from one checkpoint to the next")
    parser.add_argument("--device", default="cpu", help="for PyTorch")
    return parser.parse_args()


def main() -> None:
    # Not at the top, which each worker process runs too.
    from training.fit import fit

    options = parse()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # For the workers, which have a core each.
    with ProcessPoolExecutor(
        max(1, thread_count(None) - (options.device != "cpu")), get_context("spawn")
    ) as workers:
        try:
            fit(options, workers)
        finally:
            workers.shutdown(cancel_futures=True)


if __name__ == "__main__":
    main()
