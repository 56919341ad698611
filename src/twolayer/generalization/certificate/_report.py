"""The result of `certify`, as plain data. Stored certificates name these classes by this module."""

import json
from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from twolayer._validate import Array
from twolayer.generalization.certificate import _text
from twolayer.generalization.certificate._features import Category, Features
from twolayer.generalization.certificate._scaling import Scaling
from twolayer.generalization.settings import Settings

if TYPE_CHECKING:
    from twolayer.generalization.network import Network


@dataclass(frozen=True)
class Split:
    """How many examples, or groups, fix the scale, train the network, and are held out.

    With ``learn=True`` the training examples fix the scale, and `scaling` is 0.
    """

    scaling: int
    training: int
    held_out: int


@dataclass(frozen=True)
class Column:
    """A feature of numbers or of dates, over the whole dataset.

    Attributes:
        name: Its name.
        low: Its least value, where a code such as -999 shows; a date is ISO text.
        high: Its greatest value.
        gaps: The number of examples in which it is missing.
        unit: The unit or currency that its cells carry, if any.
        parts: For dates, which of the trend, hour, weekday and season are used.
    """

    name: str
    low: float | str
    high: float | str
    gaps: int
    unit: str
    parts: tuple[str, ...]


@dataclass(frozen=True)
class Bound:
    """A bound, known before training, on the distance between the true error and a measured one.

    Attributes:
        name: ``"paper"``, ``"ours"`` or ``"hoeffding"`` for the held-out error, and
            ``"ours_training"`` for the training error.
        value: The half-width of the confidence interval, in the target's units; ``None`` if it
            is too large for a float, or if the test of independence failed.
        vacuous: Whether it is at least the error of always predicting the median.
        rows_needed: A number of independent examples, or groups, at which it is not vacuous, for
            the same scale and baseline; ``None`` if `value` is, or if it is too large for a float.
    """

    name: str
    value: float | None
    vacuous: bool
    rows_needed: int | None


@dataclass(frozen=True)
class Measurement:
    """Mean absolute errors of the trained network, in the target's units.

    If there are groups, one example drawn at random stands for each held-out group.

    Attributes:
        training_error: On the training examples.
        held_out_error: On the held-out examples.
        clipped_error: On the held-out examples, with predictions clipped to the target's limits.
        median_error: That of always predicting the median, on the held-out examples.
    """

    training_error: float
    held_out_error: float
    clipped_error: float
    median_error: float

    @property
    def gap(self) -> float:
        """The held-out error minus the training error, which estimates the generalization gap."""
        return self.held_out_error - self.training_error


@dataclass(frozen=True)
class Learned:
    """The certificate after training: mean absolute errors for the clipped target, in its units.

    If there are groups, each error is the mean over the held-out groups of their mean errors.

    Attributes:
        error: The error of `Certificate.predict` on the held-out examples.
        upper: With the stated confidence, its true error is at most this. If the test of
            independence failed, this is the width of the limits, which no error can exceed.
        median_error: The held-out error of always predicting the training examples' median.
        linear_error: The held-out error of least squares on the same features.
        gain: A lower confidence bound on how much the network improves on always predicting the
            median. It is at most 0 if a feature gives the target away, or if the test failed.
        unseen_error: The error on held-out groups that training never saw. It equals `error`,
            except in certificates that an earlier release stored.
    """

    error: float
    upper: float
    median_error: float
    linear_error: float
    gain: float
    unseen_error: float | None = None

    @property
    def beats_median(self) -> bool:
        """Whether the network is certified to err less than the median does."""
        return self.gain > 0


@dataclass(frozen=True)
class SplitTest:
    """The error when examples are held out in another way than at random.

    Attributes:
        kind: What was held out: the ``"end"`` of the dataset, the latest ``"dates"``, whole sets
            of possible ``"duplicates"``, whole values of an ``"identifier"``, or whole sets of
            nearly equal examples, the ``"neighbours"``.
        column: The column of dates, or the identifier.
        error: The error on those examples, after fitting again without them.
        lower: A lower confidence bound on that error.
        upper: The upper bound from the random split, with which it is compared. For groups of
            unequal size, it may come from the same split of a shuffled file instead.
        failed: Whether the error is too large for independent examples.
    """

    kind: str
    column: str | None
    error: float
    lower: float
    upper: float
    failed: bool


@dataclass(frozen=True)
class Dependence:
    """Why a certificate claims no bound, and what it would claim with ``independent=True``.

    Attributes:
        test: The split that failed.
        column: The column that this split, or the order of the rows, follows; if there is one.
        upper_if_independent: The value that ``learned.upper`` would have.
        bounds_if_independent: The value that ``bounds`` would have.
    """

    test: SplitTest
    column: str | None
    upper_if_independent: float | None
    bounds_if_independent: tuple[Bound, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """The bounds for one dataset, with everything that they rest on. It prints as a report.

    Attributes:
        target: The column to predict.
        rows: The number of examples read, without those dropped.
        features: The columns used as inputs.
        left_out: The reason why each other column is not used, by name.
        dropped: The number of incomplete rows dropped on request.
        repeated: The number of rows that equal an earlier one.
        split: The number of examples in each of the three parts.
        scaling: The map into the balls of Assumption 1.
        clipped: The number of examples whose target lies outside the limits.
        settings: The network and its training.
        confidence: The probability with which each bound holds.
        baseline: The mean absolute error of always predicting the median.
        bounds: The bounds before training: the paper's, ours and Hoeffding's; then ours for the
            training error, if it applies.
        measured: The trained network's errors, if it was trained.
        network: That network. It maps ``scaling.inputs(x)`` to ``scaling.labels(y)``.
        target_range: The target's least and greatest values, where a code such as -200 shows.
        learned: The bound after training, with ``learn=True``.
        leak: The features of which the target is an exact linear or monotone function, if any.
        independent: Whether independence was stated, and so was not tested.
        records: If it was tested, the number of groups, or else of examples.
        unseen: The number of those that were held out.
        later_errors: For each column of dates that was tested, the error on the latest examples
            after a fit to the earlier ones.
        columns: The range of each feature that is not a category.
        outlier: The line and the value of a target that lies far from the rest, if one does.
        group: The column that names the groups, if one was given.
        groups: The number of groups in each part, if groups were given or duplicates were found.
        tests: The splits on which independence was tested.
        dependence: Why no bound is claimed, if that test failed.
    """

    target: str
    rows: int
    features: tuple[str, ...]
    left_out: dict[str, str]
    dropped: int
    repeated: int
    split: Split
    scaling: Scaling
    clipped: int
    settings: Settings
    confidence: float
    baseline: float
    bounds: tuple[Bound, ...]
    measured: Measurement | None
    network: "Network | None"
    target_range: tuple[float, float] | None = None
    learned: Learned | None = None
    leak: tuple[str, ...] = ()
    independent: bool = True
    records: int | None = None
    unseen: int | None = None
    later_errors: dict[str, float] | None = None
    columns: tuple[Column, ...] = ()
    outlier: tuple[str, float] | None = None
    group: str | None = None
    groups: Split | None = None
    tests: tuple[SplitTest, ...] = ()
    dependence: Dependence | None = None
    _features: Features | None = None

    @property
    def categories(self) -> dict[str, tuple[str, ...]]:
        """For each column of text, the categories with an indicator; the others share one more."""
        encodings = self._features.columns if self._features else {}
        return {name: e.levels for name, e in encodings.items() if isinstance(e, Category)}

    def predict(self, frame: pd.DataFrame | Array) -> Array:
        """The network's prediction for each row, in the target's units and within its limits.

        Columns are found by name, and read as the dataset's were. A category that training did
        not see counts as a rare one. If the dataset was an array, `frame` may be one too.

        Raises:
            ValueError: If a column is absent or cannot be read, or if nothing was trained.
        """
        if self.network is None or self._features is None:
            raise ValueError("no network was trained; call certify with learn=True")
        x = self._features.of_frame(frame)
        if not len(x):
            return np.empty(0)
        outputs = self.network.predict(self.scaling.inputs(x))[:, 0]
        return self.scaling.predictions(outputs)

    @property
    def assumptions(self) -> list[str]:
        """What the bounds assume, a sentence each."""
        return [*_text.premises(self), *_text.training(self), *_text.caveats(self)]

    def to_dict(self) -> dict[str, Any]:
        """The certificate as plain data: what ``twolayer certify --json`` prints."""
        measured = self.measured and asdict(self.measured) | {"gap": self.measured.gap}
        shown = ("width", "steps", "rate_v", "rate_w", "ridge", "kappa", "w_norm")
        settings = {name: getattr(self.settings, name) for name in shown}
        if self._has_linear_schedule:
            first = float(self.settings.rates_v[0])
            settings |= {"rate_v": first, "rate_w": first, "schedule": "linear"}
        learned = self.learned and asdict(self.learned) | {
            "beats_median": self.learned.beats_median
        }
        own = [f.name for f in fields(self) if f.name not in ("scaling", "network", "_features")]
        data = {
            "format": 1,
            **{name: getattr(self, name) for name in own},
            "later_errors": self.later_errors or {},
            "categories": self.categories,
            "left_out": list(self.left_out),
            "left_out_reasons": self.left_out,
            "limits": [self.scaling.low, self.scaling.high],
            "settings": settings | {"activation": self._activation},
            "measured": measured,
            "learned": learned,
            "assumptions": self.assumptions,
        }
        return json.loads(json.dumps(data, default=asdict))  # dataclasses to dicts, tuples to lists

    def __repr__(self) -> str:
        return _text.report(self)

    @property
    def _activation(self) -> str:
        return self.settings.activation if isinstance(self.settings.activation, str) else "custom"

    @property
    def _has_linear_schedule(self) -> bool:
        """Whether both learning rates fall linearly to 0, as `learning_settings` makes them."""
        s = self.settings
        line = np.linspace(s.rates_v.max(initial=0), 0, s.steps, endpoint=False)
        return bool(self.learned and s.steps > 1) and s.rate_v == s.rate_w == tuple(line)
