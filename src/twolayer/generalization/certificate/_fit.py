"""Split the groups at random, encode the dataset, and train the network if that was asked for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from twolayer._validate import Array
from twolayer.generalization.certificate._groups import Groups
from twolayer.generalization.certificate._learn import MOST_TRAINING_ROWS, Encoded
from twolayer.generalization.settings import Settings
from twolayer.tables import Table

if TYPE_CHECKING:
    from twolayer.generalization.network import Network

FEWEST_GROUPS = 5  # two to fix the scale, one to train and two to hold out


def held_out_count(groups: int) -> int:
    """How many of so many groups are held out: two fifths."""
    return 2 * groups // 5


@dataclass(frozen=True, eq=False)
class Fit:
    """A split of the groups, and the predictor that was fitted without the held-out ones.

    Attributes:
        groups: The partition of the rows.
        scaling: The groups that only fix the scale; none with ``learn=True``.
        training: The groups that train the network.
        held_out: The groups that measure its error.
        training_rows: The rows that were trained on.
        data: The dataset, encoded and scaled.
        settings: The network and its training.
        network: The trained network. If there is none, the predictor is the training median.
    """

    groups: Groups
    scaling: Array
    training: Array
    held_out: Array
    training_rows: Array
    data: Encoded
    settings: Settings
    network: "Network | None"

    def errors_on(self, rows: Array) -> Array:
        """The predictor's absolute error on each of these rows."""
        if self.network is None:
            return self.data.errors(float(np.median(self.data.y(self.training_rows))), rows)
        return self.data.errors(self.data.outputs(self.network, rows), rows)

    @cached_property
    def held_out_errors(self) -> Array:
        """The predictor's mean error in each held-out group."""
        errors = self.errors_on(self.groups.rows_of(self.held_out))
        return self.groups.means(errors, self.held_out)

    def refit(self, training: Array, held_out: Array, rng: np.random.Generator) -> "Fit":
        """Fit again on other groups, with the same settings, features and limits."""
        rows = at_most(MOST_TRAINING_ROWS, self.groups.rows_of(training), rng)
        features = self.data.features.with_dates_of(self.data.table, rows)
        data = replace(self.data, features=features)
        network = self.network and data.train(self.settings, rows, rng)
        return replace(
            self, training=training, held_out=held_out, training_rows=rows, data=data,
            network=network,
        )  # fmt: skip

    def without(self, name: str, rng: np.random.Generator) -> "Fit":
        """Train again on the same rows, without this feature."""
        data = self.data.without(name)
        return replace(self, data=data, network=data.train(self.settings, self.training_rows, rng))


def fit_to_learn(
    table: Table,
    groups: Groups,
    order: Array,
    settings: Settings | None,
    limits: tuple[float, float] | None,
    rng: np.random.Generator,
) -> Fit:
    """The first three fifths of the groups in this order fix the encoding, and train."""
    training_count = min(len(order) - held_out_count(len(order)), MOST_TRAINING_ROWS)
    training, held_out = np.split(order, [training_count])
    rows = at_most(MOST_TRAINING_ROWS, groups.rows_of(training), rng)
    data = Encoded.for_learning(table, rows, limits)
    if settings is None:  # validate on the last quarter of the training groups
        parts = np.split(training, [3 * len(training) // 4])
        fitted, validation = (at_most(MOST_TRAINING_ROWS, groups.rows_of(p), rng) for p in parts)
        settings = data.best_settings(fitted, validation, rng)
    settings = data.sized(settings)
    network = data.train(settings, rows, rng)
    return Fit(groups, order[:0], training, held_out, rows, data, settings, network)


def fit_under_assumption_1(
    table: Table,
    groups: Groups,
    order: Array,
    settings: Settings,
    limits: tuple[float, float] | None,
    rng: np.random.Generator,
    train: bool,
) -> Fit:
    """A fifth of the groups fixes the scale, so that the scaled examples stay independent.

    For the same reason, one example stands for each group.
    """
    scaling_count = max(2, len(order) // 5)
    training_end = len(order) - held_out_count(len(order))
    scaling, training, held_out = np.split(order, [scaling_count, training_end])
    data = Encoded.plain(table, groups.one_row_of(scaling, rng), limits)
    settings = data.sized(settings)
    rows = groups.one_row_of(training, rng)
    network = data.train(settings, rows, rng) if train else None
    return Fit(groups, scaling, training, held_out, rows, data, settings, network)


def at_most(count: int, numbers: Array, rng: np.random.Generator) -> Array:
    """These numbers, or a random sample of so many of them, in the same order."""
    if len(numbers) <= count:
        return numbers
    return numbers[np.sort(rng.choice(len(numbers), count, replace=False))]
