"""One test of independence: every way of holding examples out must give about the same error.

The predictor is fitted again without the examples that a split holds out, and its error on them
is bounded from below. If that lower bound exceeds the upper bound from the random split, the
examples are not independent draws. The test is a heuristic: passing it proves nothing.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from twolayer._validate import Array
from twolayer.generalization.certificate import _related
from twolayer.generalization.certificate._after_training import upper_error
from twolayer.generalization.certificate._fit import FEWEST_GROUPS, Fit, at_most, held_out_count
from twolayer.generalization.certificate._groups import Groups
from twolayer.generalization.certificate._report import SplitTest

# Of each lower bound. A dataset has about four splits, and false alarms should be rarer than 5%.
_LEVEL = 0.01
_MOST_TESTED_GROUPS = 50_000  # they measure a mean error to about 0.5%, and more would be slow


class _Split(NamedTuple):
    """A way to hold groups out: the last two fifths of some sets of groups, in some order.

    `sets` partitions the groups, so what its methods call rows are numbers of groups.
    """

    kind: str
    column: str | None
    sets: Groups
    order: Array

    @property
    def training_sets(self) -> Array:
        return self.order[: -held_out_count(len(self.order))]

    @property
    def held_out_sets(self) -> Array:
        return self.order[-held_out_count(len(self.order)) :]


def find_duplicates(
    fit: Fit, upper: float, rng: np.random.Generator
) -> tuple[Groups | None, tuple[SplitTest, ...]]:
    """The groups of duplicates among single examples, if any, and the test that was run."""
    if exact := _related.exact_duplicates(fit):
        return exact, ()
    sets = _related.possible_duplicates(fit) if _may_memorize(fit) else None
    if sets is None:
        return None, ()
    # Duplicates only become groups, and the run keeps a bound. So less evidence is enough.
    test = _run(fit, _random_split("duplicates", None, sets, fit), upper, rng, strict=False)
    return _related.with_dominant_rows_joined(sets, fit) if test.failed else None, (test,)


def run_splits(
    fit: Fit, upper: float, failure: float, rng: np.random.Generator
) -> Iterator[SplitTest]:
    """Test the splits by date, by position, by identifier and by distance, until one fails."""
    tried: list[Array] = []
    for split in _splits(fit):
        held_out = np.sort(split.sets.rows_of(split.held_out_sets))
        if any(np.array_equal(held_out, earlier) for earlier in tried):
            continue
        tried.append(held_out)
        test = _run(fit, split, upper, rng)
        if test.failed and (feature := _ordinary_feature(fit, split)):
            test = replace(test, failed=_fails_without(feature, fit, split, failure, rng))
        if test.failed and split.kind in ("dates", "end") and np.ptp(fit.groups.sizes) > 0:
            allowed = max(upper, _upper_error_by_first_appearance(fit, failure, rng))
            test = replace(test, upper=allowed, failed=test.lower > allowed)
        yield test
        if test.failed:
            return


def _splits(fit: Fit) -> Iterator[_Split]:
    in_file_order = np.arange(len(fit.groups))
    each_alone = Groups(in_file_order)
    for name, times in fit.data.table.times.items():
        start = pd.Series(times).groupby(fit.groups.of_row).min().to_numpy()  # of each group
        dated = np.flatnonzero(~np.isnan(start))
        if len(dated) >= FEWEST_GROUPS and np.ptp(start[dated]) > 0:
            yield _Split("dates", name, each_alone, dated[np.argsort(start[dated], kind="stable")])
    yield _Split("end", None, each_alone, in_file_order)
    if not _may_memorize(fit):
        return
    if identifier := _related.possible_identifier(fit):
        yield _random_split("identifier", *identifier, fit)
    if neighbours := _related.close_neighbours(fit):
        yield _random_split("neighbours", None, neighbours, fit)


def _upper_error_by_first_appearance(fit: Fit, failure: float, rng: np.random.Generator) -> float:
    """The control for groups of unequal size: the bound from the split "end" of a shuffled file.

    Large groups tend to appear early even in a shuffled file, so the last groups are small ones.
    Their error may differ from the others' although nothing changes along the file.
    """
    order = pd.unique(rng.permutation(fit.groups.of_row))
    training, held_out = np.split(order, [-held_out_count(len(order))])
    control = fit.refit(training, at_most(_MOST_TESTED_GROUPS, held_out, rng), rng)
    return upper_error(control, failure, rng)


def _ordinary_feature(fit: Fit, split: _Split) -> str | None:
    """The feature whose values this split holds out, unless it is evidently an identifier."""
    name = split.column
    if split.kind != "identifier" or name not in fit.data.features.columns:
        return None
    return None if _related.is_evident_identifier(name, split.sets) else name


def _fails_without(
    feature: str, fit: Fit, split: _Split, failure: float, rng: np.random.Generator
) -> bool:
    """The control: whether the two splits still disagree if the network cannot see this feature.

    An unseen value of a feature, such as the hour, is hard to predict even from independent
    examples. But a subject can be recognized by its other features too.
    """
    control = fit.without(feature, rng)
    return _run(control, split, upper_error(control, failure, rng), rng, strict=False).failed


def _may_memorize(fit: Fit) -> bool:
    """Whether related examples in training could lower the error. For the median they cannot."""
    return fit.network is not None


def _random_split(kind: str, column: str | None, sets: Groups, fit: Fit) -> _Split:
    shuffled_groups = np.hstack([fit.scaling, fit.training, fit.held_out])
    return _Split(kind, column, sets, sets.shuffled(shuffled_groups))


def _run(
    fit: Fit, split: _Split, upper: float, rng: np.random.Generator, strict: bool = True
) -> SplitTest:
    """Compare a split with the random one, whose error has the bound `upper`.

    A `strict` test fails if the split's error is significantly above that bound. Otherwise it is
    enough that the error is above that bound, and significantly above the random split's error.
    Both thresholds are raised if the new fit is worse than that even on its training examples.
    """
    sets = split.sets
    held_out = at_most(_MOST_TESTED_GROUPS, sets.rows_of(split.held_out_sets), rng)
    refit = fit.refit(sets.rows_of(split.training_sets), held_out, rng)
    error = float(refit.held_out_errors.mean())
    lower = _lower_mean(refit.held_out_errors, Groups.by(sets.of_row[held_out]))

    random_error = fit.held_out_errors.mean()
    # A training run that merely went badly has a large error on its own examples too.
    expected = max(random_error, refit.errors_on(refit.training_rows).mean())
    largest_plausible = expected + (upper - random_error)
    failed = error > largest_plausible and lower > (largest_plausible if strict else expected)
    return SplitTest(split.kind, split.column, error, lower, upper, bool(failed))


def _lower_mean(errors: Array, sets: Groups) -> float:
    """A lower confidence bound on the mean error, by Student's t with clustered standard errors.

    Errors are positive and skewed, so the bound is computed for the logarithm of their mean.
    """
    from scipy.special import stdtrit  # slow to import

    # A few large sets carry as little information as a few sets, whatever else is held out.
    count = sets.effective_count
    mean = float(errors.mean())
    if count < 2 or mean == 0:
        return 0.0
    contributions = np.bincount(sets.of_row, errors - mean) / len(errors)
    variance = np.square(contributions).sum() / (1 - 1 / count)
    quantile = stdtrit(count - 1, 1 - _LEVEL)
    return mean * math.exp(-quantile * math.sqrt(variance) / mean)
