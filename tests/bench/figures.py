"""A measure yields rows of (what, measured, goal, whether it was met or None)."""

import math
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


class Change(NamedTuple):
    percent: float
    error: float
    usual_s: float

    def __str__(self):
        return f"{self.percent:+.2f}% +/- {self.error:.2f}, to {1e6 * self.usual_s:,.1f} us"


def mean_change(on, off):
    """A mean with its 95% error, since the cost falls on few rounds. The 1% of pairs at each end
    count as the next."""
    changes = sorted(a - b for a, b in zip(on, off))
    cut, usual = len(changes) // 100, statistics.mean(off)
    changes = [100 * min(max(each, changes[cut]), changes[-cut - 1]) / usual for each in changes]
    error = 1.96 * statistics.stdev(changes) / math.sqrt(len(changes))
    return Change(statistics.mean(changes), error, usual)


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
