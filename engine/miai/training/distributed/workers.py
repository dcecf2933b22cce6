"""Executors for game generation and labelling: local threads, or a Ray cluster."""

import pickle
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any

import numpy as np

from miai.errors import InputError

MAX_RETRIES = 10  # of a task whose machine was lost
JOB_CACHE_SIZE = 4


class Workers:
    def __init__(self, threads: int) -> None:
        self._threads = threads

    @property
    def count(self) -> int:
        return self._threads

    def map[Result](self, job: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
        with ThreadPoolExecutor(self._threads) as pool:
            return list(pool.map(job, *arguments))

    def split_work[Result](self, job: Callable[..., Result], total: int, rng: np.random.Generator) -> list[Result]:
        """Call `job(count, rng)` on each worker, with counts that add up to at least `total`."""
        count = -(-total // self.count)
        rngs = rng.spawn(-(-total // count))
        return self.map(job, [count] * len(rngs), rngs)


class Cluster(Workers):
    """Runs one task per core. Each job, with its networks, is sent to each node once."""

    def __init__(self, address: str, device: str) -> None:
        try:
            import ray
        except ModuleNotFoundError:
            raise InputError("--ray needs Ray: run `pip install '.[cluster]'` in miai's directory") from None
        ray.init(address, log_to_driver=False)
        resources = ray.cluster_resources()
        if device != "cpu" and "GPU" not in resources:
            raise InputError("the Ray cluster has no GPU: use --device cpu")
        gpus = 0 if device == "cpu" else min(resources["GPU"] / resources["CPU"], 1)
        self._ray, self._task = ray, ray.remote(num_gpus=gpus, max_retries=MAX_RETRIES)(_run_job)
        self._store_job = lru_cache(JOB_CACHE_SIZE)(lambda job: ray.put(pickle.dumps(job)))

    @property
    def count(self) -> int:
        return max(int(self._ray.cluster_resources().get("CPU", 0)), 1)

    def map[Result](self, job: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
        # Ray's own encoding would make every array read-only, and kernels write to their arguments.
        tasks = [self._task.remote([self._store_job(job)], pickle.dumps(row)) for row in zip(*arguments, strict=True)]
        return list(map(pickle.loads, self._ray.get(tasks)))


@lru_cache(JOB_CACHE_SIZE)
def _load_job(reference: Any) -> Any:
    import ray

    return pickle.loads(ray.get(reference))


def _run_job(references: list[Any], arguments: bytes) -> bytes:
    return pickle.dumps(_load_job(*references)(*pickle.loads(arguments)))
