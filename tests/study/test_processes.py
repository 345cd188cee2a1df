"""The pool of worker processes."""

import os

import pytest

from neural_td.errors import StudyError
from neural_td.study.processes import process_pool


def test_a_worker_has_one_thread_and_its_death_is_explained():
    with pytest.raises(StudyError, match="fewer --cores"), process_pool(1, lambda: None) as pool:
        assert pool.submit(os.getenv, "OMP_NUM_THREADS").result() == "1"
        pool.submit(os._exit, 1).result()
