import multiprocessing
import os
import signal
import time

import pytest

from tracekb._workers import Worker, in_workers


def slow_at_first(number):
    time.sleep(0.2 * (number == 0))
    return number, os.getpid()


def killed_at_three(number):
    if number == 3:
        os.kill(os.getpid(), signal.SIGKILL)
    return 12 // (6 - number)


def test_results_keep_the_tasks_order_and_come_from_several_processes():
    results = list(in_workers(slow_at_first, range(300), 2, str))
    assert [number for number, _ in results] == list(range(300))
    assert len({pid for _, pid in results} - {os.getpid()}) == 2
    assert not multiprocessing.active_children()


def test_a_killed_worker_costs_only_its_own_task():
    assert list(in_workers(killed_at_three, range(6), 2, lambda task: f"lost {task}")) == [2, 2, 3, "lost 3", 6, 12]


def test_a_tasks_error_reaches_the_caller_and_ends_the_workers():
    with pytest.raises(ZeroDivisionError):
        list(in_workers(killed_at_three, [5, 6], 2, str))
    assert not multiprocessing.active_children()


def test_a_result_that_is_late_raises_at_its_timeout():
    worker = Worker(time.sleep)
    worker.give(600)
    with pytest.raises(TimeoutError):
        worker.result(0.01)
    worker.kill()
