import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from sida.core.fit import Run
from sida.core.parallel import each
from sida.methods.runner import run_method
from synthetic import make_cells


@pytest.mark.parametrize("threads", [2, 8])
def test_threads_do_not_change_the_embedding(threads):
    alone, shared = (
        run_method("sida_plus", make_cells(), Run(threads=count)).embedding
        for count in (1, threads)
    )
    np.testing.assert_array_equal(alone, shared)


def test_a_worker_takes_one_thread_and_the_callers_limit_comes_back():
    def limits(_=None):
        return {pool["num_threads"] for pool in threadpool_info()}

    with threadpool_limits(2):
        before = limits()
        assert each(limits, range(3), 2) == [{1}] * 3
        assert limits() == before
