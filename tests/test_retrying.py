import asyncio
import time
from email.utils import formatdate

import pytest

from unbraid.retrying import Transient, async_retrying, retry_after, retrying


def failing(*faults):
    faults = list(faults)

    def call():
        if faults:
            raise faults.pop(0)
        return "done"

    return call


def test_pauses_double_up_to_a_minute_unless_the_service_names_one():
    pauses = []
    call = failing(Transient("busy", wait=90), *[Transient("down")] * 2000)
    assert retrying(None, sleep=pauses.append)(call) == "done"
    assert [int(pause) for pause in pauses[:9]] == [90, 1, 2, 4, 8, 16, 32, 60, 60]
    assert max(pauses[1:]) < 61


@pytest.mark.parametrize(
    ("fault", "tries"),
    [(Transient("down"), 4), (Transient("slow", retries=1), 2), (Transient("quota", wait=9e4), 1)],
)
def test_the_last_fault_is_raised_with_the_number_of_tries(fault, tries):
    with pytest.raises(Transient) as end:
        retrying(3, sleep=lambda seconds: None)(failing(*[fault] * 9))
    assert end.value.tries == tries


def test_other_errors_are_not_retried():
    with pytest.raises(KeyError):
        retrying(3)(failing(KeyError()))


def test_a_coroutine_is_retried_too():
    call = failing(Transient("down", wait=0.001))

    async def attempt():
        return call()

    assert asyncio.run(async_retrying(1)(attempt)) == "done"


def test_retry_after_is_a_number_or_a_date():
    values = ["7", "1.5", formatdate(time.time() + 100, usegmt=True), "soon", "-3", "nan", ""]
    seconds = [retry_after({"Retry-After": value}) for value in values]
    assert seconds == [7, 1.5, pytest.approx(100, abs=30), None, None, None, None]
