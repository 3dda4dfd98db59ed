"""A measure yields rows of (what, measured, goal, whether it was met or None)."""

import statistics
from typing import NamedTuple


class Spread(NamedTuple):
    median: float
    low: float
    high: float

    def __format__(self, unit_and_form):
        unit, _, form = unit_and_form.partition("|")
        return f"{self.median:{form}}{unit} ({self.low:{form}} to {self.high:{form}})"


def spread(values):
    """The median and the quartiles."""
    low, median, high = statistics.quantiles(values, n=4, method="inclusive")
    return Spread(median, low, high)


def added(values, baselines):
    return spread([value - base for value, base in zip(values, baselines)])


def percent_added(values, baselines):
    return spread([100 * (value / base - 1) for value, base in zip(values, baselines)])


def alternate(contenders, rounds):
    """Calls each in every round, in an order that reverses. Returns their results by name."""
    results = {name: [] for name in contenders}
    for index in range(rounds):
        for name in list(contenders)[:: -1 if index % 2 else 1]:
            results[name].append(contenders[name]())
    return results


def megabytes(status_output):
    """From the lines that the workload's `status` step prints."""
    return [int(line.split()[1]) * 1024 / 1e6 for line in status_output.splitlines()]
