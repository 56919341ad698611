"""`upper` and `gain` cover the truth on known populations, and fail once a fault is planted."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from twolayer import claims
from twolayer.generalization import Settings, certify
from twolayer.generalization.certificate import (
    _after_training,
    _independence,
    _related,
    learning_settings,
)
from twolayer.generalization.certificate._groups import Groups
from twolayer.generalization.certificate._learn import Encoded

SHORT = {"learn": True, "settings": learning_settings(steps=600, ridge=1e-4)}
DAYS = pd.date_range("2020-01-01", periods=600)


def independent(rows, rng, signal=1.0):
    x = rng.normal(size=(rows, 8))
    return pd.DataFrame(x).assign(y=signal * x[:, 0] + rng.normal(size=rows))


def few_values(rows, rng):
    """Most examples repeat, and are noisy. The others are all different, and easy."""
    rare = rng.random(rows) < 0.25
    x = np.where(rare, rng.uniform(2, 3, rows), rng.integers(2, size=rows))
    return pd.DataFrame({"x": x, "y": np.where(rare, 4, rng.integers(3, size=rows))})


def subjects(count, rng, visits=20):
    """The features tell the subjects apart, and say nothing else about the target."""
    subject = np.repeat(np.arange(count), visits)
    values = rng.normal(size=(count, 9))[subject] + rng.normal(0, 0.1, (len(subject), 9))
    return pd.DataFrame(values, columns=[*range(8), "y"]).assign(subject=subject)


def unequal_subjects(rng):
    """Shuffled subjects whose numbers of visits vary, so that their counts reveal nothing."""
    frame = subjects(60, rng, visits=30)
    visits = rng.integers(1, 20, 60)
    return shuffled(frame[frame.index % 30 < visits[frame.subject]], rng)


def hourly(rows, rng):
    """The target jumps from one hour to the next, and the temperature follows the hour."""
    hour = rng.integers(24, size=rows)
    temperature = np.sin(hour * np.pi / 12) + rng.normal(0, 0.5, rows)
    y = 5 * np.isin(hour, [7, 8, 17, 18]) + temperature + rng.normal(0, 0.3, rows)
    return pd.DataFrame({"hour": hour, "temperature": temperature, "y": y})


def new_subjects(rng):
    return subjects(5000, rng, visits=1).assign(subject=rng.integers(30, size=5000))


def shuffled(frame, rng):
    return frame.sample(frac=1, random_state=rng)


def duplicates(rng, times=3):
    frame = pd.concat([independent(600 // times, rng, signal=0)] * times, ignore_index=True)
    return frame.assign(row_id=rng.permutation(600))


def noise(rng):
    return independent(5000, rng, signal=0)


def in_batches(rng):
    frame = duplicates(rng, 6).assign(batch=np.arange(600) // 100)
    return shuffled(frame, rng), noise(rng).assign(batch=rng.integers(6, size=5000))


def perturbed(rng):
    frame = duplicates(rng, 6)
    frame[list(range(8))] += rng.normal(0, 0.03, (600, 8))
    return shuffled(frame, rng), noise(rng)


def measured_twice(rng):
    frame = duplicates(rng, 2).drop(columns="row_id") + rng.normal(0, 0.03, (600, 9))
    return shuffled(frame, rng), noise(rng)


def drifting(rng):
    walk = rng.normal(0.1, 0.3, 900).cumsum() * rng.choice([-1, 1])
    frame = pd.DataFrame({"x": rng.normal(size=900), "y": walk})
    frame["day"] = pd.date_range("2020-01-01", periods=900)
    return shuffled(frame[:600], rng), frame[600:]


def turning(rng):
    """The target's mean stays at 0, while its slope falls, and changes sign in the future."""
    x, error = rng.normal(size=(2, 900))
    frame = pd.DataFrame({"x": x, "y": np.linspace(3, -1.5, 900) * x + error / 10})
    return frame[:600], frame[600:]


# Each gives a dataset, and the new data for which its certificate is meant.
POPULATIONS = {
    "independent": lambda rng: (independent(600, rng), independent(5000, rng)),
    "few values": lambda rng: (few_values(600, rng), few_values(5000, rng)),
    "a numeric code": lambda rng: (hourly(600, rng), hourly(5000, rng)),
    "groups in turn": lambda rng: (subjects(30, rng).drop(columns="subject"), new_subjects(rng)),
    "groups shuffled": lambda rng: (shuffled(subjects(30, rng), rng), new_subjects(rng)),
    "unequal groups shuffled": lambda rng: (unequal_subjects(rng), new_subjects(rng)),
    "duplicates": lambda rng: (duplicates(rng), noise(rng)),
    "duplicates in batches": in_batches,
    "perturbed duplicates": perturbed,
    "measured twice": measured_twice,
    "drift along dates": drifting,
    "drift without dates": turning,
}
INDEPENDENT = ["independent", "few values", "a numeric code"]
DEPENDENT = [name for name in POPULATIONS if name not in INDEPENDENT]


def trials(population, datasets, **options):
    """For each dataset, whether `upper` and `gain` are false, and whether it was flagged."""
    rng, found = np.random.default_rng(0), []
    if population == "drift along dates":
        options["limits"] = (-130, 130)  # to hold the future too
    for _ in range(datasets):
        frame, new = POPULATIONS[population](rng)
        c = certify(frame, "y", rng=rng, **SHORT | options)
        y = new.y.clip(c.scaling.low, c.scaling.high)
        error, median = ((guess - y).abs().mean() for guess in (c.predict(new), c.scaling.centre))
        flagged = bool(c.dependence or c.groups)
        found.append((error > c.learned.upper, median - error < c.learned.gain, flagged))
    return pd.DataFrame(found, columns=["upper", "gain", "flagged"], dtype=float)


def outcomes(found):
    return [claims.covers(name, column, 0.5).outcome for name, column in found.items()]


@pytest.mark.slow
@pytest.mark.parametrize("population", INDEPENDENT)
def test_independent_examples_are_covered_and_seldom_flagged(population):
    assert outcomes(trials(population, 60)) == ["passed"] * 3


@pytest.mark.slow
@pytest.mark.parametrize("population", [name for name in DEPENDENT if name != "measured twice"])
def test_dependent_examples_are_covered(population):
    datasets = 60 if "duplicates" in population else 40  # a withdrawn bound cannot miss
    assert outcomes(trials(population, datasets))[:2] == ["passed"] * 2


@pytest.mark.slow
def test_examples_that_were_measured_twice_are_covered_under_the_default_settings():
    # Not under SHORT: it memorizes pairs only in part, and the test then misses most datasets.
    assert outcomes(trials("measured twice", 120, settings=None))[:2] == ["passed"] * 2


@pytest.mark.slow
def test_given_groups_are_covered():
    assert outcomes(trials("groups shuffled", 60, group="subject"))[:2] == ["passed"] * 2


@pytest.mark.parametrize("population", DEPENDENT)
def test_without_the_test_dependent_examples_are_not_covered(population):
    assert outcomes(trials(population, 12, independent=True))[0] == "failed"


@pytest.mark.slow
@pytest.mark.parametrize("population", INDEPENDENT)
def test_the_measured_error_in_place_of_a_bound_does_not_cover(population, monkeypatch):
    monkeypatch.setattr(_after_training, "upper_mean", lambda values, *_: values.mean())
    assert outcomes(trials(population, 30, independent=True))[0] == "failed"


def test_taking_every_repeat_for_a_duplicate_does_not_cover_few_values(monkeypatch):
    def equal_rows(fit):
        return Groups.by(fit.data.table.x[:, 0] + 10 * fit.data.table.y)

    monkeypatch.setattr(_related, "exact_duplicates", equal_rows)
    assert outcomes(trials("few values", 12))[0] == "failed"


def test_groups_that_are_split_do_not_cover(monkeypatch):
    def each_alone(table):
        return Groups(np.arange(len(table.y)))

    monkeypatch.setattr("twolayer.generalization.certificate._certify._given_groups", each_alone)
    assert outcomes(trials("groups shuffled", 6, group="subject", independent=True))[0] == "failed"


def test_a_failed_test_is_a_result_that_claims_nothing():
    frame = subjects(30, np.random.default_rng(0))
    c, stated = (certify(frame, "y", independent=i, rng=0, **SHORT) for i in (False, True))
    assert c.learned.upper == c.scaling.high - c.scaling.low
    assert not c.learned.beats_median
    assert all(bound.value is None and bound.vacuous for bound in c.bounds)
    assert (c.dependence.test.kind, c.dependence.column) == ("end", "subject")
    assert c.dependence.upper_if_independent == stated.learned.upper < 0.5
    np.testing.assert_array_equal(c.predict(frame), stated.predict(frame))
    opening = " ".join(str(c).split("\n\n")[0].split())
    assert opening.startswith("The examples do not look independent")
    for phrase in ("follows 'subject'", f"{stated.learned.upper:.4g}", "`independent", "`group`"):
        assert phrase in opening
    assert "beats" not in str(c)
    json.dumps(c.to_dict(), allow_nan=False)


def test_the_bound_for_groups_counts_each_group_once_and_never_splits_one():
    rng = np.random.default_rng(0)
    frame = shuffled(subjects(50, rng).sample(600, random_state=rng), rng)
    c = certify(frame, "y", group="Subject", rng=0, **SHORT)
    first_rows = frame.reset_index(drop=True).drop_duplicates("subject").subject
    order = [first_rows[i] for i in np.random.default_rng(0).permutation(600) if i in first_rows]
    held = frame[frame.subject.isin(order[30:])]
    errors = (c.predict(held) - held.y.clip(c.scaling.low, c.scaling.high)).abs()
    assert c.learned.error == pytest.approx(errors.groupby(held.subject).mean().mean())
    assert (c.groups.held_out, c.split.held_out) == (20, len(held))
    assert "subject" not in c.features
    assert "for a new group" in str(c).splitlines()[1]
    assert c.bounds[2].value == pytest.approx(
        (c.scaling.high - c.scaling.low) * np.sqrt(np.log(40) / 40)
    )


def test_groups_may_be_a_column_a_level_of_the_index_or_an_array():
    frame = subjects(30, np.random.default_rng(0))
    x = frame.drop(columns=["subject", "y"])
    by_column = certify(frame, "y", group="subject", rng=0)
    by_index = certify(frame.set_index("subject"), "y", group="subject", rng=0)
    by_array = certify((x.to_numpy(), frame.y.to_numpy()), group=frame.subject.tolist(), rng=0)
    assert by_column.bounds == by_index.bounds == by_array.bounds
    assert by_column.groups.held_out == 12


@pytest.mark.parametrize(
    ("change", "group", "message"),
    [
        (lambda t: t, "clinic", "'clinic' is not among the columns"),
        (lambda t: t, "y", "the target 'y' cannot"),
        (lambda t: t, [1, 2], "one value for each of the 600"),
        (lambda t: t.assign(subject=t.subject % 4), "subject", "groups in 'subject' is 4"),
        (lambda t: t.assign(subject=t.subject.where(t.index != 7)), "subject", "row 7.*a group"),
    ],
)
def test_bad_groups_are_refused(change, group, message):
    with pytest.raises(ValueError, match=message):
        certify(change(subjects(30, np.random.default_rng(0))), "y", group=group, rng=0)


@pytest.mark.parametrize(
    ("name", "evenly", "flagged"),
    [("town", False, False), ("patient_id", False, True), ("patient", True, True)],
)
def test_a_category_is_no_identifier_unless_its_name_or_its_counts_say_so(name, evenly, flagged):
    rng = np.random.default_rng(0)
    codes = rng.permutation(600) % 30 if evenly else rng.integers(30, size=600)
    y = rng.normal(size=30)[codes] + rng.normal(0, 0.1, 600)
    c = certify(pd.DataFrame({name: [f"x{code}" for code in codes], "y": y}), "y", rng=0, **SHORT)
    assert bool(c.dependence) == flagged
    assert repr(name) in str(c).split("\n\n")[0]


def products(rng):
    """Each product has an effect of its own on the target, and a typical weight."""
    code = rng.integers(100, size=2000)
    weight = code / 30 + rng.normal(0, 0.5, 2000)
    y = rng.normal(size=100)[code] + rng.normal(0, 0.1, 2000)
    return pd.DataFrame({"product": [f"p{c}" for c in code], "weight": weight, "y": y})


def test_a_feature_whose_unseen_values_are_merely_hard_to_predict_keeps_the_bound():
    c = certify(products(np.random.default_rng(0)), "y", rng=0, **SHORT)
    (test,) = (test for test in c.tests if test.kind == "identifier")
    assert test.lower > c.learned.upper
    assert c.dependence is None
    opening = " ".join(str(c).split("\n\n")[0].split())
    assert "If new data will have new values of 'product', use `group`" in opening


def test_without_the_control_that_feature_is_mistaken_for_an_identifier(monkeypatch):
    monkeypatch.setattr(_independence, "_fails_without", lambda *_: True)
    c = certify(products(np.random.default_rng(0)), "y", rng=0, **SHORT)
    assert c.dependence.column == "product"


@pytest.mark.parametrize("spell", [int, "s{}".format], ids=["numbers", "text"])
def test_subjects_that_other_features_reveal_are_found_whatever_their_counts(spell):
    frame = unequal_subjects(np.random.default_rng(0))
    c = certify(frame.assign(subject=frame.subject.map(spell)), "y", rng=0, **SHORT)
    assert (c.dependence.test.kind, c.dependence.column) == ("identifier", "subject")


def working_hours(rows, rng, idle_share, wages):
    """Many people do not work, so their rows are identical, and easy to predict."""
    works = rng.random(rows) > idle_share
    wage = works * rng.integers(1, wages, rows) / wages
    hours = works * (30 + 20 * wage + rng.normal(0, 4, rows))
    return pd.DataFrame({"wage": wage, "works": works, "y": hours})


@pytest.mark.parametrize("idle_share", [0.25, 0.45])
def test_a_common_and_easy_example_does_not_make_the_others_look_dependent(idle_share):
    for seed in range(4):  # the split may or may not hold that example out
        frame = working_hours(600, np.random.default_rng(seed), idle_share, wages=100)
        c = certify(frame, "y", rng=seed, **SHORT)
        assert (c.dependence, c.groups) == (None, None)


def test_a_dominant_set_of_exact_duplicates_is_always_learned():
    for seed in range(8):  # a random split would hold it out two times in five
        frame = working_hours(600, np.random.default_rng(seed), 0.45, wages=10**9)
        c = certify(frame, "y", rng=seed, **SHORT)
        assert c.records == frame.works.sum() + 1
        assert c.split.held_out == c.groups.held_out
        assert np.abs(c.predict(frame[~frame.works])).max() < c.learned.upper


def test_a_column_with_one_dominant_value_is_not_tested_as_an_identifier():
    frame = subjects(30, np.random.default_rng(0))
    frame = shuffled(frame.assign(subject=frame.subject.clip(lower=14)), np.random.default_rng(0))
    c = certify(frame, "y", rng=0, **SHORT)
    assert "identifier" not in [test.kind for test in c.tests]


def oversampled(rng):
    """A rare class whose examples are repeated until the classes are about balanced."""
    frame = independent(600, rng, signal=0).assign(y=rng.random(600) < 0.15)
    return pd.concat([frame, *[frame[frame.y]] * 5], ignore_index=True)


@pytest.mark.parametrize(
    "arrange", [shuffled, lambda frame, _: frame], ids=["shuffled", "appended"]
)
def test_an_oversampled_class_becomes_groups_and_keeps_a_bound(arrange):
    rng = np.random.default_rng(0)
    c = certify(arrange(oversampled(rng), rng), "y", rng=0, **SHORT)
    assert (c.records, c.dependence) == (600, None)


@pytest.mark.parametrize("dated", [False, True])
def test_shuffled_groups_keep_a_bound_although_their_sizes_go_with_the_target(dated):
    rng = np.random.default_rng(0)
    visits = rng.integers(1, 10, 600)
    patient = np.repeat(np.arange(600), visits)
    x, error = rng.normal(size=(2, len(patient)))
    frame = pd.DataFrame({"patient": patient, "x": x, "y": visits[patient] + error})
    if dated:
        frame["day"] = DAYS[rng.integers(600, size=len(frame))]
    assert certify(shuffled(frame, rng), "y", group="patient", rng=0, **SHORT).dependence is None


@pytest.mark.parametrize("group", [None, "subject"], ids=["appended duplicates", "given groups"])
def test_a_shift_along_the_file_is_found_among_groups(group):
    rng = np.random.default_rng(0)
    frame, _ = turning(rng)
    if group:
        frame = frame.assign(subject=np.sort(rng.integers(600, size=600)))  # about 380 groups
    else:
        frame = pd.concat([frame] * 3, ignore_index=True)
    c = certify(frame, "y", group=group, rng=0, **SHORT)
    assert c.groups
    assert c.dependence.test.kind == "end"


def test_a_shift_is_found_if_only_the_shifted_examples_are_duplicated():
    for seed in range(4):
        x, error = np.random.default_rng(seed).normal(size=(2, 600))
        frame = pd.DataFrame({"x": x, "y": error + 5 * (np.arange(600) >= 360)})
        c = certify(pd.concat([frame, frame[360:]], ignore_index=True), "y", rng=seed)
        assert (c.records, c.dependence.test.kind) == (600, "end")


def test_a_dominant_row_among_near_duplicates_counts_once():
    rng = np.random.default_rng(0)
    frame, new = (part.assign(y=part.y + 5) for part in perturbed(rng))
    frame = frame.drop(columns="row_id")
    conflicting = frame[:1].assign(y=0.5)  # so that the zeros are not taken for exact duplicates
    frame = shuffled(pd.concat([frame, conflicting, 0 * frame[:500]], ignore_index=True), rng)
    c = certify(frame, "y", rng=0, **SHORT)
    assert c.records < 120
    assert (
        np.abs(c.predict(new) - new.y.clip(c.scaling.low, c.scaling.high)).mean() < c.learned.upper
    )


def test_the_ridge_is_validated_on_a_quarter_of_the_groups_whatever_their_sizes(monkeypatch):
    validated = []

    def record(data, training, validation, rng):
        validated.extend(len(np.unique(data.table.y[rows])) for rows in (training, validation))
        return SHORT["settings"]

    monkeypatch.setattr(Encoded, "best_settings", record)
    once = independent(200, np.random.default_rng(0))
    certify(pd.concat([once, once.iloc[[0] * 1000]], ignore_index=True), "y", learn=True, rng=0)
    assert validated[-2:] == [90, 30]


def test_ties_in_a_rounded_target_are_not_tested_as_duplicates():
    frame = independent(600, np.random.default_rng(0)).round({"y": 2})
    assert [test.kind for test in certify(frame, "y", rng=0, **SHORT).tests] == ["end"]


def test_a_sample_of_a_large_split_is_enough_to_find_a_shift(monkeypatch):
    monkeypatch.setattr(_independence, "_MOST_TESTED_GROUPS", 100)
    frame, _ = turning(np.random.default_rng(0))
    assert certify(frame, "y", rng=0, **SHORT).dependence.test.kind == "end"


@pytest.mark.parametrize(
    "tag",
    [
        {"order_id": np.arange(600) * 7},
        {"ref": np.random.default_rng(0).integers(10**5, size=600)},
        {"name": [f"copy {n}" for n in range(600)]},
        {"saved": DAYS[np.random.default_rng(0).integers(8, size=600)]},
    ],
    ids=lambda tag: next(iter(tag)),
)
@pytest.mark.parametrize("classes", [False, True], ids=["numbers", "classes"])
def test_duplicates_become_groups_whatever_they_differ_in(tag, classes):
    frame = duplicates(np.random.default_rng(0), 8).drop(columns="row_id").assign(**tag)
    c = certify(frame.assign(y=frame.y > 0) if classes else frame, "y", rng=0, **SHORT)
    assert (c.records, c.dependence) == (75, None)


@pytest.mark.parametrize("decimals", [0, 1])
def test_perturbed_duplicates_become_groups_even_if_the_target_is_rounded(decimals):
    frame, _ = perturbed(np.random.default_rng(0))
    c = certify(frame.round({"y": decimals}), "y", rng=0, **SHORT)
    assert c.dependence is None
    assert 100 <= c.records <= 105  # between two close examples, a row may stay alone


def test_near_duplicates_whose_targets_differ_too_withdraw_the_bound():
    frame, new = measured_twice(np.random.default_rng(0))
    c = certify(frame, "y", learn=True, settings=learning_settings(ridge=1e-4), rng=0)
    true_error = np.abs(c.predict(new) - new.y.clip(c.scaling.low, c.scaling.high)).mean()
    assert c.dependence.upper_if_independent < true_error
    assert (c.dependence.test.kind, c.dependence.column) == ("neighbours", None)
    assert "repeated measurements" in str(c)


def test_neighbours_that_are_close_by_chance_pass():
    x = np.random.default_rng(0).uniform(-3, 3, 600)
    c = certify((x, np.sin(x)), rng=0, **SHORT)
    assert (c.tests[-1].kind, c.dependence) == ("neighbours", None)


def test_a_split_whose_error_is_above_the_bound_is_not_said_to_pass():
    c = certify(independent(600, np.random.default_rng(0)), "y", rng=0, **SHORT)
    assert "Caution" not in str(c)
    report = str(replace(c, tests=(replace(c.tests[-1], error=2 * c.learned.upper),)))
    assert "Caution: after holding out the last two fifths" in report.split("\n\n")[0]
    assert "inconclusive" in report
    assert "passed" not in report


def test_a_column_that_is_nearly_constant_does_not_explain_the_order():
    frame = subjects(30, np.random.default_rng(0)).drop(columns="subject")
    c = certify(frame.assign(pixel=frame.index == 100), "y", rng=0, **SHORT)
    assert (c.dependence.test.kind, c.dependence.column) == ("end", None)


def test_exact_duplicates_become_groups_without_any_training():
    frame = duplicates(np.random.default_rng(0), 8)
    c = certify(frame, "y", limits=(-3, 3), rng=0)
    assert c.bounds[2].value == pytest.approx(6 * np.sqrt(np.log(40) / (2 * 30)))


def test_independent_examples_with_few_values_keep_a_tight_bound():
    rng = np.random.default_rng(0)
    x = rng.integers(100, size=5000)
    c = certify((x, np.round(x / 10 + rng.normal(size=5000))), rng=0, **SHORT)
    assert c.learned.upper < 1.1 * c.learned.error < 1


@pytest.mark.slow
def test_the_bounds_before_training_hold_around_a_memorized_error():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 200))
    frame = pd.concat([pd.DataFrame(x).assign(y=rng.choice([-1, 1], 600))] * 3)
    options = {"settings": Settings(width=100, steps=500, rate_v=4, ridge=1e-4), "train": True}
    new = pd.DataFrame(rng.normal(size=(4000, 200)))
    covered = []
    for stated in (False, True):
        c = certify(frame, "y", independent=stated, rng=0, **options)
        truth = np.abs(c.predict(new) - rng.choice([-1, 1], 4000)).mean()
        covered.append(abs(truth - c.measured.clipped_error) <= c.bounds[2].value)
    assert covered == [True, False]


def test_one_example_that_is_duplicated_many_times_does_not_move_the_measured_error():
    rng = np.random.default_rng(0)
    once = pd.DataFrame(rng.uniform(-1, 1, (20_000, 2)), columns=["x", "y"])
    frame = pd.concat([once, once.iloc[[0] * 20_000]])
    options = {"settings": Settings(width=8, steps=10, w_norm=0.1), "limits": (-1, 1), "rng": 0}
    c = certify(frame, "y", train=True, **options)
    truth, m = np.abs(c.predict(once) - once.y).mean(), c.measured
    errors = [m.held_out_error, m.held_out_error, m.clipped_error, m.training_error]
    for error, bound in zip(errors, c.bounds, strict=True):
        assert abs(truth - error) <= bound.value < 0.1


@pytest.mark.parametrize("options", [SHORT, {}], ids=["learn", "before"])
def test_a_test_that_passes_changes_no_bound(options):
    frame = independent(600, np.random.default_rng(0)).assign(day=DAYS)
    one, other = (certify(frame, "y", independent=i, rng=0, **options) for i in (False, True))
    assert (one.learned, one.bounds) == (other.learned, other.bounds)
    assert [test.kind for test in one.tests] == ["dates"]  # the end of the file is the same split


def test_two_large_sets_give_a_weak_lower_bound_however_many_small_ones_there_are():
    sets = Groups(np.repeat(np.arange(52), [200, 200, *[1] * 50]))
    errors = (sets.of_row < 2).astype(float)
    if_independent = _independence._lower_mean(errors, Groups(np.arange(450)))
    assert _independence._lower_mean(errors, sets) < if_independent / 2


def test_the_lower_bound_is_students_on_a_logarithmic_scale_for_single_examples():
    errors = np.random.default_rng(0).exponential(size=40)
    student = stats.ttest_1samp(errors, 0, alternative="greater").confidence_interval(0.99).low
    expected = errors.mean() * np.exp(student / errors.mean() - 1)
    assert _independence._lower_mean(errors, Groups(np.arange(40))) == pytest.approx(expected)


@pytest.mark.parametrize("count", [5, 12, 100])
def test_the_lower_bound_seldom_exceeds_the_mean_of_errors_that_come_in_sets(count):
    rng = np.random.default_rng(0)
    sets = Groups(np.repeat(np.arange(count), rng.integers(5, 20, count)))
    samples = rng.exponential(size=(2000, count))[:, sets.of_row]
    too_high = sum(_independence._lower_mean(errors, sets) > 1 for errors in samples)
    assert stats.binomtest(too_high, 2000, 0.01, alternative="greater").pvalue > 0.001


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda t: t.assign(day=t.day.dt.strftime("%d/%m/%Y")), SHORT),
        (lambda t: t.assign(day=t.day.dt.strftime("%Y%m%d").astype(int)), SHORT),
        (lambda t: t.set_index("day").rename_axis(None), SHORT),
        (lambda t: t.assign(shop="a").set_index(["shop", "day"]), SHORT),
        (lambda t: t.assign(day=t.day.dt.strftime("%G-W%V")), {}),
        (lambda t: t.assign(day=t.day.dt.strftime("%YM%m")), {}),
        (lambda t: t, SHORT | {"ignore": "day"}),
        (lambda t: t, {}),
    ],
    ids=["day first", "numbers", "index", "panel", "weeks", "months", "ignored", "before training"],
)
def test_a_shift_along_dates_withdraws_the_bounds(change, options):
    frame = change(drifting(np.random.default_rng(0))[0])
    c = certify(frame, "y", rng=0, **options)
    assert c.dependence.test.kind == "dates"
    assert f"shift along {c.dependence.column!r}" in str(c)
    stated = certify(frame, "y", independent=True, rng=0, **options)
    assert (stated.later_errors, stated.bounds) == (None, c.dependence.bounds_if_independent)


def test_a_group_is_dated_by_its_earliest_example_wherever_that_stands():
    rng = np.random.default_rng(0)
    patient = np.tile(np.arange(200), 2)
    day = np.append(rng.integers(300, 600, 200), np.arange(200))  # the earlier visits come last
    frame = pd.DataFrame({"patient": patient, "day": DAYS[day], "x": rng.normal(size=400)})
    frame["y"] = patient + rng.normal(size=400)
    c = certify(frame, "y", group="patient", limits=(-5, 205), rng=0)
    assert (c.dependence.test.kind, c.dependence.column) == ("dates", "day")


def test_a_series_with_its_year_and_month_in_two_columns_is_flagged():
    i = np.arange(300)
    y = 10 * np.sin(i / 40) + np.random.default_rng(0).normal(0, 0.3, 300)
    frame = pd.DataFrame({"month": i % 12 + 1, "year": 1990 + i // 12, "y": y})
    assert certify(frame, "y", rng=0, **SHORT).dependence.column == "year"
