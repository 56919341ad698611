"""`certify`: read a dataset, bound the network's error, and test that the bound applies."""

import inspect
from dataclasses import replace
from typing import Any

import numpy as np

from twolayer._validate import Array, Seed, confidence_level, generator
from twolayer.generalization.bounds import ours
from twolayer.generalization.certificate import _describe, _independence, _input, _related
from twolayer.generalization.certificate._after_training import bound_after_training, upper_error
from twolayer.generalization.certificate._before_training import (
    baseline,
    bounds_before_training,
    measure,
)
from twolayer.generalization.certificate._fit import (
    FEWEST_GROUPS,
    Fit,
    fit_to_learn,
    fit_under_assumption_1,
)
from twolayer.generalization.certificate._groups import Groups
from twolayer.generalization.certificate._leak import leaking_features
from twolayer.generalization.certificate._report import (
    Bound,
    Certificate,
    Dependence,
    Split,
    SplitTest,
)
from twolayer.generalization.certificate._scaling import checked_limits
from twolayer.generalization.settings import Settings
from twolayer.tables import Table, read_table

_READING_OPTIONS = inspect.signature(read_table).parameters.keys() - {"keep_text", "interpret"}


def certify(
    data: Any,
    target: Any = None,
    *,
    settings: Settings | None = None,
    confidence: float = 0.95,
    limits: tuple[float, float] | None = None,
    train: bool = False,
    learn: bool = False,
    independent: bool = False,
    group: Any = None,
    rng: Seed,
    **reading: Any,
) -> Certificate:
    """Bound a two-layer network's mean absolute error on new data, in the target's units.

    With `learn`, three fifths of the examples train a network, which also uses categories, dates,
    units and incomplete columns. The other examples are held out, and give an upper confidence
    bound on its error, as in `certify_model`.

    Without `learn`, the result holds only the bounds that are known before training, on the
    distance between the true error and a measured one: Proposition 4.2 of Nguwi and Privault,
    `ours.error_radius`, and Hoeffding's bound for clipped predictions. A fifth of the examples
    fixes the scale, two fifths are for training, and two fifths are held out.

    Every bound assumes that the examples, or their groups, are independent draws from one
    distribution. That is tested, by holding examples out in other ways than at random. Duplicates
    that are found become groups. If the test fails otherwise, the certificate claims no bound,
    and its ``.dependence`` says why.

    Args:
        data: A delimited file, a DataFrame, or a pair ``(X, y)``.
        target: The name of the column to predict. ``certify(X, y)`` works too.
        settings: The network and its training; the dataset sets ``d_in``. By default those of
            the paper's section 6, or with `learn` the best of three `learning_settings`.
        confidence: The probability with which each bound holds.
        limits: The range to which the target is clipped; by default its range on the examples
            that fix the scale.
        train: Also train the network, and measure its errors.
        learn: Train a network that learns, and bound its error after training, in ``.learned``.
        independent: State that the examples, or the groups, are independent: skip the test.
        group: The name of a column, or an array, that gives each example's group, such as its
            patient. Whole groups are held out, and the bounds are for a new group.
        rng: A seed or a generator, for the split and the training.
        **reading: Options of :func:`twolayer.tables.read_table`, such as ``drop_missing=True``.

    Returns:
        A certificate; print it for the report, or call ``.to_dict()``.

    Example:
        >>> import numpy as np
        >>> from twolayer.generalization import certify
        >>> x = np.random.default_rng(0).uniform(-1, 1, 5000)
        >>> certificate = certify((x, x**3), rng=0)
        >>> [(bound.name, bound.vacuous) for bound in certificate.bounds[:3]]
        [('paper', True), ('ours', False), ('hoeffding', False)]
    """
    for name in reading.keys() - _READING_OPTIONS:
        raise TypeError(
            f"certify() got an unexpected keyword argument {name!r}; it takes groups as group=, "
            "and trains a network that settings= describes. For your own model, use certify_model"
        )
    confidence = confidence_level(confidence)
    rng = generator(rng)
    if settings is not None:
        _check_settings(settings)
    table = _input.read(data, target, group, learn, reading)
    groups = _given_groups(table)
    if limits is not None:
        limits = checked_limits(limits, table.y)
    shuffled_rows = rng.permutation(len(table.y))
    numbered = reading.get("header") is False
    from_array = _input.is_array(data, target)

    def fit_and_bound(groups: Groups, order: Array) -> tuple[Fit, Certificate]:
        """The fit that holds out the last groups, and the certificate if they are independent."""
        if learn:
            fit = fit_to_learn(table, groups, order, settings, limits, rng)
        else:
            plain = settings or Settings()
            fit = fit_under_assumption_1(table, groups, order, plain, limits, rng, train)
        found = _certificate(fit, confidence, learn, rng)
        features = replace(fit.data.features, numbered=numbered, from_array=from_array)
        return fit, replace(found, _features=features)

    def bound_to_test(fit: Fit, found: Certificate) -> float:
        return found.learned.upper if found.learned else upper_error(fit, 1 - confidence, rng)

    fit, untested = fit_and_bound(groups, groups.shuffled(shuffled_rows))
    if independent:
        return untested

    certificate = untested
    upper = bound_to_test(fit, certificate)
    tests: tuple[SplitTest, ...] = ()
    if group is None:
        duplicates, tests = _independence.find_duplicates(fit, upper, rng)
        if duplicates:
            # New data may well repeat a dominant set, so it goes first and is not held out.
            order = duplicates.shuffled(shuffled_rows)
            dominant_first = np.argsort(~duplicates.is_dominant[order], kind="stable")
            fit, certificate = fit_and_bound(duplicates, order[dominant_first])
            upper = bound_to_test(fit, certificate)
    tests += tuple(_independence.run_splits(fit, upper, 1 - confidence, rng))
    return _tested(certificate, fit, tests, untested)


def _check_settings(settings: Settings) -> None:
    """Refuse bad settings before a large file is read."""
    if not isinstance(settings, Settings):
        kind = type(settings).__name__
        raise ValueError(f"settings must be a generalization.Settings, not {kind}")
    for name, value in {"loss": "l1", "d_out": 1, "x_scale": 1, "y_scale": 1}.items():
        if getattr(settings, name) != value:
            raise ValueError(
                f"settings has {name}={getattr(settings, name)!r}, but certify scales the data "
                f"itself and bounds the absolute error of one target; use {name}={value!r}"
            )
    ours.arguments(settings)


def _given_groups(table: Table) -> Groups:
    """The user's groups, or else a group for each example."""
    groups = Groups(np.arange(len(table.y)) if table.groups is None else table.groups)
    if len(groups) < FEWEST_GROUPS:
        counted = "complete rows" if table.groups is None else f"groups in {table.group!r}"
        raise ValueError(
            f"the number of {counted} is {len(groups)}; at least {FEWEST_GROUPS} are needed, to "
            "scale, to train and to hold out"
        )
    return groups


def _certificate(fit: Fit, confidence: float, learn: bool, rng: np.random.Generator) -> Certificate:
    """The certificate that holds if the groups of this fit are independent."""
    data, groups = fit.data, fit.groups
    table, scaling = data.table, data.scaling
    parts = (fit.scaling, fit.training, fit.held_out)
    leak = leaking_features(data, groups.first_rows[np.hstack(parts)])
    learned = bound_after_training(fit, 1 - confidence, rng) if learn else None
    if learned and leak:
        learned = replace(learned, gain=min(learned.gain, 0.0))
    has_groups = table.groups is not None or len(groups) < len(table.y)
    return Certificate(
        target=table.target,
        rows=len(table.y),
        features=tuple(data.features.columns),
        left_out=data.features.left_out,
        dropped=table.dropped,
        repeated=table.repeated,
        split=Split(*(int(groups.sizes[part].sum()) for part in parts)),
        scaling=scaling,
        clipped=int(np.sum((table.y < scaling.low) | (table.y > scaling.high))),
        settings=fit.settings,
        confidence=confidence,
        baseline=baseline(fit),
        bounds=bounds_before_training(fit, 1 - confidence),
        measured=measure(fit, rng),
        network=fit.network,
        target_range=(float(table.y.min()), float(table.y.max())),
        learned=learned,
        leak=leak,
        columns=tuple(_describe.columns(data)),
        outlier=_describe.outlier(data),
        group=table.group,
        groups=Split(*map(len, parts)) if has_groups else None,
    )


def _tested(
    certificate: Certificate, fit: Fit, tests: tuple[SplitTest, ...], untested: Certificate
) -> Certificate:
    """Add the tests of independence to a certificate, and withdraw its bounds if one failed."""
    certificate = replace(
        certificate,
        independent=False,
        records=len(fit.groups),
        unseen=len(fit.held_out),
        later_errors={str(test.column): test.error for test in tests if test.kind == "dates"},
        tests=tests,
    )
    last = tests[-1]
    if not last.failed:
        return certificate
    learned = certificate.learned
    if learned:
        largest_error = certificate.scaling.high - certificate.scaling.low
        learned = replace(learned, upper=largest_error, gain=-largest_error)
    dependence = Dependence(
        test=last,
        column=_related.column_of_order(fit) if last.kind == "end" else last.column,
        upper_if_independent=untested.learned.upper if untested.learned else None,
        bounds_if_independent=untested.bounds,
    )
    withdrawn = tuple(Bound(bound.name, None, True, None) for bound in certificate.bounds)
    return replace(certificate, learned=learned, bounds=withdrawn, dependence=dependence)
