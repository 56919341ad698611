"""Train the network on an encoded dataset, by the recursion (2.8) of Nguwi and Privault."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from twolayer._validate import Array, OptionError, count, positive, refuse_if_large
from twolayer.generalization.certificate._features import Features
from twolayer.generalization.certificate._scaling import LearningScaling, Scaling
from twolayer.generalization.settings import Settings
from twolayer.tables import Table

if TYPE_CHECKING:
    from twolayer.generalization.network import Network

MOST_TRAINING_ROWS = 100_000  # the longest training passes over so many only a few times
_LEARNING_BATCH = 64
_PLAIN_BATCH = 128  # without `learn`
# A weaker ridge lets a network learn more, and needs more steps to get there.
_STEPS_BY_RIDGE = {1e-2: 3000, 1e-3: 3000, 1e-4: 12_000}
_BLOCK_ROWS = 10_000  # rows encoded at once, to bound the memory


def learning_settings(
    *,
    width: int = 100,
    steps: int = 3000,
    rate: float = 0.5,
    ridge: float = 1e-3,
    activation: str = "relu",
) -> Settings:
    """Settings for ``certify(learn=True)``: both layers train, at a learning rate that falls to 0.

    Example:
        >>> from twolayer.generalization.certificate import learning_settings
        >>> learning_settings(steps=4, rate=1.0).rate_w
        (1.0, 0.75, 0.5, 0.25)
    """
    rates = np.linspace(positive("rate", rate), 0, count("steps", steps), endpoint=False)
    return Settings(
        width=width, steps=steps, rate_v=rates, rate_w=rates, ridge=ridge, kappa=0.1,
        activation=activation,
    )  # fmt: skip


@dataclass(frozen=True)
class Encoded:
    """A dataset as the network sees it. Each method takes the numbers of some rows."""

    table: Table
    features: Features
    scaling: Scaling

    @classmethod
    def plain(cls, table: Table, rows: Array, limits: tuple[float, float] | None) -> "Encoded":
        """The columns of numbers, scaled into the unit ball by these rows."""
        features = Features.plain(table)
        scaling = Scaling.fit(features.of_table(table, rows), table.y[rows], limits)
        _refuse_constant_target(table.target, table.y, scaling, "")
        return cls(table, features, scaling)

    @classmethod
    def for_learning(
        cls, table: Table, rows: Array, limits: tuple[float, float] | None
    ) -> "Encoded":
        """All usable columns, with the encodings and the scale that these rows give."""
        features = Features.fit(table, rows)
        _, is_number = features.layout(table)
        refuse_if_large(
            f"learning from {len(rows):,} rows of {len(is_number):,} encoded features",
            32 * len(rows) * len(is_number),  # four copies in float64
            "leave out a column with many categories, or use a random sample of the rows",
        )
        x = features.of_table(table, rows)
        y = table.y[rows]
        scaling = Scaling.fit(x, y, limits)
        _refuse_constant_target(table.target, y, scaling, " on the training rows")
        return cls(table, features, LearningScaling.refit(scaling, x, y, is_number))

    def x(self, rows: Array) -> Array:
        """The encoded features, not yet scaled."""
        return self.features.of_table(self.table, rows)

    def y(self, rows: Array) -> Array:
        """The target, clipped to the limits."""
        return self.table.y[rows].clip(self.scaling.low, self.scaling.high)

    def sample(self, rows: Array) -> tuple[Array, Array]:
        """The scaled inputs and labels."""
        return self.scaling.inputs(self.x(rows)), self.scaling.labels(self.table.y[rows])

    def outputs(self, network: "Network", rows: Array) -> Array:
        """The network's outputs in the target's units, not yet clipped."""
        scaled = [network.predict(self.scaling.inputs(self.x(part))) for part in blocks(rows)]
        return self.scaling.centre + self.scaling.unit * np.vstack(scaled)[:, 0]

    def errors(self, predictions: Array | float, rows: Array) -> Array:
        """The absolute errors, with the predictions and the target clipped to the limits."""
        return np.abs(np.clip(predictions, self.scaling.low, self.scaling.high) - self.y(rows))

    def without(self, name: str) -> "Encoded":
        """The same dataset, scaled so that the inputs from this feature are always 0."""
        sources, _ = self.features.layout(self.table)
        spreads = np.where(sources == name, np.inf, self.scaling.spreads)
        return replace(self, scaling=replace(self.scaling, spreads=spreads))

    def sized(self, settings: Settings) -> Settings:
        """The settings, with the dimension and the scales of these data."""
        scaling = self.scaling
        if not isinstance(scaling, LearningScaling):
            return replace(settings, d_in=len(scaling.means))
        y_scale = np.abs(scaling.labels([scaling.low, scaling.high])).max()
        d_in = len(scaling.means) + 1  # with the constant feature
        return replace(settings, d_in=d_in, x_scale=scaling.RADIUS, y_scale=y_scale)

    def train(self, settings: Settings, rows: Array, rng: np.random.Generator) -> "Network":
        """Train a network with these `sized` settings."""
        from twolayer.generalization.training import train  # JAX is slow to import

        batch = _LEARNING_BATCH if isinstance(self.scaling, LearningScaling) else _PLAIN_BATCH
        return train(settings, sample=self.sample(rows), batch=min(batch, len(rows)), rng=rng)

    def best_settings(
        self, training: Array, validation: Array, rng: np.random.Generator
    ) -> Settings:
        """Choose the ridge and the steps that give the least error on the validation rows."""

        def validation_error(settings: Settings) -> float:
            network = self.train(self.sized(settings), training, rng)
            return network.losses(*self.sample(validation)).mean()

        choices = [learning_settings(ridge=r, steps=steps) for r, steps in _STEPS_BY_RIDGE.items()]
        return min(choices, key=validation_error)


def blocks(rows: Array) -> list[Array]:
    """These rows, in parts that are small enough to encode at once."""
    return np.array_split(rows, math.ceil(len(rows) / _BLOCK_ROWS))


def _refuse_constant_target(name: str, y: Array, scaling: Scaling, where: str) -> None:
    if np.ptp(scaling.labels(y)) == 0:
        raise OptionError(
            f"the target {name!r} is constant{where} once clipped to [{scaling.low:g}, "
            f"{scaling.high:g}], so there is nothing to predict",
            {"target": "name another column", "limits": "widen the range"},
        )
