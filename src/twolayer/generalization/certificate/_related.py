"""Find sets of examples that may belong together, for the test of independence to hold out whole.

Of several partitions, the one whose members resemble each other most is proposed. Sets are sets of
groups, and each group is represented by its first row.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from twolayer._validate import Array
from twolayer.generalization.certificate._fit import FEWEST_GROUPS, Fit
from twolayer.generalization.certificate._groups import NEGLIGIBLE_SHARE, Groups
from twolayer.generalization.certificate._learn import MOST_TRAINING_ROWS, blocks
from twolayer.generalization.certificate._linear import least_squares
from twolayer.generalization.certificate._scaling import LARGEST
from twolayer.tables._column import IDENTIFIER_NAME
from twolayer.tables.table import row_hashes

_FEWEST_SETS = 10  # with fewer, too few are held out to estimate a standard error
_RARE_SHARE = 1 / 50  # a more common value of the target is a class or a rounded measurement
_COMPARED_PAIRS = 1000  # they measure a correlation to about 0.03
# Examples whose correlation is lower are more different than alike.
_LEAST_CORRELATION = 1 / 2
# Near-duplicates are looked for among so many neighbours, in the space of so many columns: a
# search tree is slow in more dimensions.
_NEIGHBOURS = 16
_SEARCHED_COLUMNS = 6
# In d dimensions, independent examples show such a jump in distance with probability about 2⁻ᵈ.
_DISTANCE_JUMP = 2
_SCREENED_ROWS = 200  # they show whether the search of all rows is worth its time
_SAMPLED_ROWS = 50_000  # if 1 row in 20 of ten million is a repeat, they hold about 12 repeats
_EVEN_SIZES_LEVEL = 0.001  # the probability that independent draws give sizes that look even


def exact_duplicates(fit: Fit) -> Groups | None:
    """The sets of identical examples, if examples never share their features by chance.

    Independent examples that happen to share their features would sometimes differ in the target.
    Exact duplicates need no test: even where the network does not memorize them, counting each
    one would overstate the sample size.
    """
    sets = Groups.by(_feature_hashes(fit))
    first, second = sets.pairs
    y = fit.data.table.y[fit.groups.first_rows]
    are_common = len(first) > NEGLIGIBLE_SHARE * len(y)
    always_agree = (y[first] == y[second]).all()
    return sets if are_common and always_agree and len(sets) >= FEWEST_GROUPS else None


def possible_duplicates(fit: Fit) -> Groups | None:
    """Sets with one target that is rare, or that also share features exactly or nearly."""
    table, rows = fit.data.table, fit.groups.first_rows
    y = table.y[rows]
    by_target = Groups.by(y)
    candidates = [_keeping(by_target, by_target.sizes <= _RARE_SHARE * len(y))]
    columns = [column[rows] for column in table.x.T if _has_repeats(fit, column)]
    for key in [_feature_hashes(fit), *columns]:
        sets = Groups.by(key)
        differs = y != y[sets.first_rows][sets.of_row]
        sets = _keeping(sets, np.bincount(sets.of_row, differs) == 0)
        # The random split counts the rows of a dominant set. If they are easy, a split that holds
        # out none of them has a larger error for that reason alone. So such a set is dissolved.
        candidates.append(_keeping(sets, ~sets.is_dominant))
    values = _standardized(np.column_stack([table.x[rows], y]))
    candidates.append(_close_sets(values[:, :-1], y))
    correlations = {
        sets: _correlation(sets, values)
        for sets in candidates
        if _FEWEST_SETS <= len(sets) < (1 - NEGLIGIBLE_SHARE) * len(y)
    }
    alike = [sets for sets in correlations if correlations[sets] > _LEAST_CORRELATION]
    # The number of pairs times their correlation estimates how many of them are duplicates.
    return max(alike, key=lambda sets: (len(y) - len(sets)) * correlations[sets], default=None)


def with_dominant_rows_joined(sets: Groups, fit: Fit) -> Groups:
    """These sets, except that a dominant set of identical examples is one set of its own."""
    identical = Groups.by(row_hashes([_feature_hashes(fit), fit.data.table.y]))
    is_dominant = identical.is_dominant[identical.of_row]
    return Groups.by(np.where(is_dominant, len(sets) + identical.of_row, sets.of_row))


def possible_identifier(fit: Fit) -> tuple[str, Groups] | None:
    """A column whose repeated values go with similar errors of least squares, and its sets."""
    table, rows = fit.data.table, fit.groups.first_rows
    candidates = [
        (name, sets)
        for name, sets in _repeating_columns(fit)
        if is_evident_identifier(name, sets) or _determines_other_features(fit, name, sets)
    ]
    if not candidates:
        return None
    x = _standardized(table.x[rows])
    y = fit.data.y(rows)
    training = fit.training[:MOST_TRAINING_ROWS]
    slopes, intercept = least_squares(x[training], y[training])
    residuals = _standardized((y - x @ slopes - intercept)[:, None])
    correlations = {name: _correlation(sets, residuals) for name, sets in candidates}
    name, sets = max(candidates, key=lambda candidate: correlations[candidate[0]])
    standard_error = min(len(y) - len(sets), _COMPARED_PAIRS) ** -0.5
    return (name, sets) if correlations[name] > 3 * standard_error else None


def is_evident_identifier(name: str, sets: Groups) -> bool:
    """Whether a column is named as an identifier, or its values occur too evenly for chance."""
    from scipy.special import chdtr  # slow to import

    chi_square = len(sets) * sets.sizes.var() / sets.sizes.mean()
    are_even = chdtr(len(sets) - 1, chi_square) < _EVEN_SIZES_LEVEL
    return bool(IDENTIFIER_NAME.fullmatch(name) or are_even)


def close_neighbours(fit: Fit) -> Groups | None:
    """Sets whose features and targets are nearly equal, as repeated measurements are."""
    table, rows = fit.data.table, fit.groups.first_rows
    if len(rows) > MOST_TRAINING_ROWS:  # too many to memorize, and slow to search
        return None
    sets = _close_sets(_standardized(np.column_stack([table.x[rows], table.y[rows]])))
    return sets if _FEWEST_SETS <= len(sets) < len(rows) else None


def column_of_order(fit: Fit) -> str | None:
    """The column by which the rows seem to be sorted, or stored in blocks, if there is one."""
    table = fit.data.table
    columns = table.unused | table.columns | table.times | {table.target: table.y}
    found = []
    for name, values in columns.items():
        cells = pd.Series(np.asarray(values)).dropna()
        distinct = cells.nunique()
        runs = (cells != cells.shift()).sum()
        changes_if_shuffled = len(cells) * (1 - np.square(cells.value_counts(normalize=True)).sum())
        # Two blocks for each value leave room for a second sorting key, or a few stray rows.
        in_blocks = distinct > 1 and runs <= min(2 * distinct, changes_if_shuffled / 2)
        is_measured = name in table.times or name not in table.unused
        is_sorted = cells.is_monotonic_increasing or cells.is_monotonic_decreasing
        if in_blocks or (is_sorted and is_measured and distinct > 1):
            found.append((name not in table.times, not in_blocks, runs / distinct, name))
    # Dates explain an order best, and blocks better than a column that merely increases.
    return min(found, key=lambda entry: entry[:-1])[-1] if found else None


def _close_sets(x: Array, y: Array | None = None) -> Groups:
    """Sets whose members are far closer to each other in x than to any other example.

    If y is given, they must agree in it. If not, they must not all be equal in x: independent
    examples with few distinct values often are.
    """
    from scipy.spatial import KDTree  # slow to import

    every_row = np.arange(len(x))
    distinct_counts = [len(pd.unique(column[:_SCREENED_ROWS])) for column in x.T]
    x = x[:, np.argsort(distinct_counts)[-_SEARCHED_COLUMNS:]]
    if len(x) <= _NEIGHBOURS or not x.size:
        return Groups(every_row)
    tree = KDTree(x, balanced_tree=False)

    def members(rows: Array) -> Array:
        """For each row, its neighbours; the row itself stands in for those outside its set."""
        distances, neighbours = tree.query(x[rows], _NEIGHBOURS)  # the nearest is the row itself
        if y is None:
            may_end = distances > 0
        else:
            may_end = np.logical_and.accumulate(y[neighbours] == y[rows, None], axis=1)
        ends_a_set = may_end[:, :-1] & (distances[:, 1:] > _DISTANCE_JUMP * distances[:, :-1])
        is_inside = np.logical_or.accumulate(ends_a_set[:, ::-1], axis=1)[:, ::-1]
        return np.where(is_inside, neighbours[:, :-1], rows[:, None])

    screened = every_row[:: 1 + len(x) // _SCREENED_ROWS]
    has_duplicate = (members(screened) != screened[:, None]).any(axis=1)
    if has_duplicate.mean() < 1 / 2:
        return Groups(every_row)
    return Groups.by(np.hstack([members(part).min(axis=1) for part in blocks(every_row)]))


def _repeating_columns(fit: Fit) -> Iterator[tuple[str, Groups]]:
    """The columns, other than dates, with many values that most examples share with another."""
    table, rows = fit.data.table, fit.groups.first_rows
    for name, values in (table.unused | table.columns).items():
        if name not in table.times and _has_repeats(fit, np.asarray(values)):
            sets = Groups.by(np.asarray(values)[rows])
            repeating = sets.sizes[sets.sizes > 1].sum()
            if sets.effective_count >= _FEWEST_SETS and repeating > len(rows) / 2:
                yield name, sets


def _has_repeats(fit: Fit, column: Array) -> bool:
    """Whether a value repeats in a random sample: a quick way to pass over most measurements."""
    sample = fit.groups.first_rows[fit.training[:_SAMPLED_ROWS]]
    return len(pd.unique(column[sample])) < len(sample)


def _determines_other_features(fit: Fit, name: str, sets: Groups) -> bool:
    """Whether examples with the same value in this column resemble each other in other features.

    If they do not, the network has no other way to recognize a subject than this column.
    """
    first, second = _compared_pairs(sets)
    sources, _ = fit.data.features.layout(fit.data.table)
    x = fit.data.x(fit.groups.first_rows[np.append(first, second)])[:, sources != name]
    of_first, of_second = np.split(_standardized(x), 2)
    correlations = (of_first * of_second).mean(axis=0)
    # A sum, since several weak correlations identify a subject as well as one strong one does.
    return correlations.sum() > _LEAST_CORRELATION


def _feature_hashes(fit: Fit) -> Array:
    columns = fit.data.table.columns
    return row_hashes(columns[name][fit.groups.first_rows] for name in fit.data.features.columns)


def _keeping(sets: Groups, keep: Array) -> Groups:
    """The sets that are marked, with each member of the other sets alone."""
    is_new_set = ~keep[sets.of_row]
    is_new_set[sets.first_rows] = True
    new_numbers = is_new_set.cumsum() - 1
    return Groups(np.where(is_new_set, new_numbers, new_numbers[sets.first_rows][sets.of_row]))


def _standardized(values: Array) -> Array:
    """Columns with mean 0 and variance 1. A missing value, or a constant column, gives 0."""
    standardized = np.zeros(values.shape, order="F")
    for column, result in zip(values.T, standardized.T, strict=True):
        known = ~np.isnan(column)
        numbers = column[known].clip(-LARGEST, LARGEST)
        if len(numbers) and np.ptp(numbers) > 0:
            result[known] = (numbers - numbers.mean()) / (numbers.std() or 1)
    return standardized


def _correlation(sets: Groups, standardized: Array) -> float:
    """The correlation between two members of a set, averaged over the columns."""
    first, second = _compared_pairs(sets)
    return 1 - float(np.square(standardized[first] - standardized[second]).mean()) / 2


def _compared_pairs(sets: Groups) -> tuple[Array, Array]:
    """Pairs of members of one set, spread evenly over all such pairs."""
    first, second = sets.pairs
    compared = np.linspace(0, len(first) - 1, min(len(first), _COMPARED_PAIRS)).astype(int)
    return first[compared], second[compared]
