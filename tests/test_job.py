import re
from types import SimpleNamespace

import numba
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from sida.core.errors import InputError
from sida.pipeline.job import job


@pytest.fixture
def rule(tmp_path):
    resources = SimpleNamespace(runtime=12, mem_mb=3000)
    return SimpleNamespace(log=[tmp_path / "log"], threads=1, resources=resources)


def test_every_pool_keeps_to_the_rules_threads(rule):
    numba.set_num_threads(numba.config.NUMBA_NUM_THREADS)
    with threadpool_limits(2), job(rule):
        assert numba.get_num_threads() == 1
        assert {pool["num_threads"] for pool in threadpool_info()} == {1}


def test_the_log_ends_with_what_was_used_and_asked_for(rule):
    with job(rule):
        print("working", np.ones(2**25).sum())
    first, *_, last = rule.log[0].read_text().splitlines()
    assert first.startswith("working")
    assert int(re.search(r"(\d+) MiB", last)[1]) > 256
    assert last.endswith("Asked for 12 min, 1 thread(s) and 3000 MB.")


def test_a_refusal_reaches_the_log_and_the_terminal(rule, capsys):
    with pytest.raises(SystemExit, match="1"), job(rule):
        raise InputError("a.csv is empty.")
    assert rule.log[0].read_text() == capsys.readouterr().err == "sida: a.csv is empty.\n"
