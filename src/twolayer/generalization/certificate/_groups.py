"""Groups of examples: the units that are assumed to be independent, and are never split."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from twolayer._validate import Array

# Fewer rows than this share of the dataset usually have little effect on a mean error.
NEGLIGIBLE_SHARE = 1 / 20


@dataclass(frozen=True, eq=False)
class Groups:
    """A partition of the rows. Independent examples are groups of one.

    Attributes:
        of_row: The number of each row's group, from 0 in the order of first appearance.
    """

    of_row: Array

    @classmethod
    def by(cls, labels: Array) -> "Groups":
        """Rows with equal labels form a group. A row whose label is missing stays alone."""
        numbers, _ = pd.factorize(labels)
        if numbers.min() >= 0:
            return cls(numbers)
        own_numbers = -1 - np.arange(len(numbers))
        return cls(pd.factorize(np.where(numbers < 0, own_numbers, numbers))[0])

    @cached_property
    def sizes(self) -> Array:
        """The number of rows in each group."""
        return np.bincount(self.of_row)

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def effective_count(self) -> float:
        """The number of equally large groups that would give a mean over the rows as precisely."""
        return len(self.of_row) ** 2 / float(np.square(self.sizes).sum())

    @property
    def is_dominant(self) -> Array:
        """Whether each group's size exceeds the median by over `NEGLIGIBLE_SHARE` of all rows."""
        return self.sizes - np.median(self.sizes) > NEGLIGIBLE_SHARE * len(self.of_row)

    @cached_property
    def _rows_by_group(self) -> Array:
        return np.argsort(self.of_row, kind="stable")

    @cached_property
    def _starts(self) -> Array:
        return self.sizes.cumsum() - self.sizes

    @cached_property
    def first_rows(self) -> Array:
        """The first row of each group."""
        highest_so_far = np.maximum.accumulate(self.of_row)
        return np.flatnonzero(np.diff(highest_so_far, prepend=-1))

    @property
    def pairs(self) -> tuple[Array, Array]:
        """Each row that is not the last of its group, and the next row of that group."""
        rows = self._rows_by_group
        in_same_group = np.diff(self.of_row[rows]) == 0
        return rows[:-1][in_same_group], rows[1:][in_same_group]

    def rows_of(self, groups: Array) -> Array:
        """All the rows of these groups, one group after another."""
        sizes = self.sizes[groups]
        offsets = self._starts[groups] - (sizes.cumsum() - sizes)
        return self._rows_by_group[np.repeat(offsets, sizes) + np.arange(sizes.sum())]

    def one_row_of(self, groups: Array, rng: np.random.Generator) -> Array:
        """A row drawn at random from each of these groups."""
        return self._rows_by_group[self._starts[groups] + rng.integers(self.sizes[groups])]

    def means(self, values: Array, groups: Array) -> Array:
        """The mean in each of these groups, of values that are given for ``rows_of(groups)``."""
        sizes = self.sizes[groups]
        return np.add.reduceat(values, sizes.cumsum() - sizes) / sizes

    def shuffled(self, shuffled_rows: Array) -> Array:
        """The groups in the order in which their first rows occur among these shuffled rows.

        That order is uniformly random. Two partitions that are nearly the same get nearly the
        same order, so that their results differ little by chance.
        """
        is_first = np.zeros(len(self.of_row), bool)
        is_first[self.first_rows] = True
        return self.of_row[shuffled_rows[is_first[shuffled_rows]]]
