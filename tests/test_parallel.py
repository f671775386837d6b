import itertools
import os
import time

import pytest

from rambutan_cool.parallel import task_map, usable_cores


@pytest.mark.parametrize("nproc", [1, 3])
def test_results_come_in_order_without_reading_far_ahead(nproc):
    def slow_then_quick(number):
        time.sleep(0.01 * (number % 3 == 0))
        return -number

    tasks = itertools.count()
    with task_map(nproc) as map_tasks:
        results = list(itertools.islice(map_tasks(slow_then_quick, tasks), 10))
    assert results == [-number for number in range(10)]
    assert next(tasks) <= 10 + 2 * nproc


def test_a_failed_task_fails_the_map():
    with task_map(2) as map_tasks, pytest.raises(ZeroDivisionError):
        list(map_tasks(lambda number: 1 / number, range(-5, 5)))


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="no CPU affinity")
def test_the_default_follows_the_cores_a_scheduler_gave():
    allowed = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, [min(allowed)])
        assert usable_cores() == 1
    finally:
        os.sched_setaffinity(0, allowed)
