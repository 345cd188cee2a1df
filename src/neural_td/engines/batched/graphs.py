"""CUDA graphs of a batch's steps. A step is dozens of small GPU kernels, and each costs less than its launch."""

from collections.abc import Callable

import torch

from neural_td.engines.batched.batch import Batch

_GRAPH_LENGTHS = (10, 1)


def stepper(batch: Batch) -> Callable[[int], None]:
    """Return a function that takes a given number of steps: by replaying CUDA graphs on a GPU, and else directly.

    Call this before the batch has taken a step, since capturing the graphs resets it.
    """

    def eagerly(count: int) -> None:
        for _ in range(count):
            batch.step()

    if not batch.cursor.is_cuda:
        return eagerly

    # cuBLAS sets itself up on first use, which must not happen during capture.
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        eagerly(3)
    torch.cuda.current_stream().wait_stream(side)
    graphs = {length: torch.cuda.CUDAGraph() for length in _GRAPH_LENGTHS}
    for length, graph in graphs.items():
        with torch.cuda.graph(graph, stream=side):
            eagerly(length)
    batch.reset()

    def replay(count: int) -> None:
        for length, graph in graphs.items():
            times, count = divmod(count, length)
            for _ in range(times):
                graph.replay()

    return replay
