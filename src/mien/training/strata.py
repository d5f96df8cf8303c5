"""The kinds of pairs for each of which a calibration must keep its promise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from mien.matching.scores import TemplateArrays, leeway_terms, scores, shift_terms
from mien.recognition.conditions import Limits
from mien.recognition.embedder import Encode
from mien.training.samples import Samples

AGE_BANDS = ((0, 2), (3, 6), (7, 12), (13, 19), (20, 150))
YEARS_APART = ((0, 4), (5, 10), (11, 20), (21, 150))
_MOST_FACES = 3000  # in a trial, all of whose pairs are scored
# Times the promised rate of false matches that is allowed in another database than the main one,
# and within an age band or a sex and ethnic group. Without identities, some of the pairs that count
# as false show one person.
_ELSEWHERE, _IN_GROUP, _IN_UNNAMED_GROUP = 1.4, 2, 3.5
# Times the promised share of true pairs that are called different, in any database but the main
# one, as some gather extremes of light or hold mislabelled pairs; among poor copies; and in a band
# of years apart, which few people show.
_TRUE_ELSEWHERE, _TRUE_IN_COPIES, _TRUE_OVER_YEARS = 4, 2, 0.5


@dataclass(frozen=True)
class Trial:
    """One database's faces that can be judged, from an encoder that has not seen them."""

    faces: TemplateArrays
    samples: Samples

    @classmethod
    def of(cls, encode: Encode, samples: Samples, limits: Limits) -> Self:
        """Of too many faces, first those of people with many photos go, then whole people."""
        rows = np.flatnonzero(samples.usable(limits))
        if len(rows) > _MOST_FACES:
            new_numbers = np.random.default_rng(0).permutation(samples.people.max() + 1)
            people = new_numbers[samples.people]
            rows = rows[np.argsort(people[rows], kind="stable")]
            nth_photo = np.arange(len(rows)) - np.searchsorted(people[rows], people[rows])
            photos_each = max(np.sort(nth_photo)[_MOST_FACES], 6)
            rows = rows[nth_photo < photos_each][:_MOST_FACES]
        some = samples.take(rows)
        faces = TemplateArrays.encoded(encode(some.descriptions, some.conditions), some.conditions)
        return cls(faces, replace(some, descriptions=some.descriptions[:, :0].copy()))


class Pairs(NamedTuple):
    """A row for each pair: its score, `shift_terms` and `leeway_terms`."""

    scores: np.ndarray
    shift_terms: np.ndarray
    leeway_terms: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def size(self) -> int:
        return len(self.scores)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(*(array[rows] for array in self))

    def drawn(self, most: int) -> Self:
        return self.take(np.random.default_rng(0).permutation(self.size)[:most])

    def margins(self, shift: np.ndarray) -> np.ndarray:
        return self.scores - self.shift_terms @ shift.astype(np.float32)


class Stratum(NamedTuple):
    """`allowance` times the promised share of its `false` pairs may be called the same, and
    `true_allowance` times that of its `true` pairs different."""

    name: str
    false: Pairs
    true: Pairs
    allowance: float = 1
    true_allowance: float = 1
    named: bool = True
    spans_decades: bool = False

    @property
    def has_both(self) -> bool:
        """Whether it holds false pairs and true ones."""
        return bool(self.false.size and self.true.size)


def strata(trials: Sequence[Trial], main: int) -> list[Stratum]:
    """The database `main` first. Then its poor copies, every other database, and the age bands,
    groups and years apart that their labels tell. The trials of one database are pooled."""
    found: dict[tuple[int, str], list[Stratum]] = {(main, ""): []}
    for trial in trials:
        for stratum in _strata_of(trial, main) if len(trial.samples) else ():
            found.setdefault((trial.samples.databases[0], stratum.name), []).append(stratum)
    return [
        parts[0]._replace(
            false=Pairs.joined([part.false for part in parts]),
            true=Pairs.joined([part.true for part in parts]),
        )
        for parts in found.values()
        if parts
    ]


def groups_of(ages: np.ndarray, kinds: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """The name and the members of each age band, and of each sex and ethnic group's grown-ups."""
    for youngest, oldest in AGE_BANDS:
        yield f"ages {_span(youngest, oldest)}", (youngest <= ages) & (ages <= oldest)
    for kind in sorted(set(kinds.tolist()) - {""}):
        yield kind, (kinds == kind) & (ages >= AGE_BANDS[-1][0])


def gaps_of(ages: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """The name of each band of years between two photos, and the matrix of the pairs in it."""
    apart = np.abs(ages[:, None] - ages)
    for least, most in YEARS_APART:
        yield f"{_span(least, most)} years apart", (least <= apart) & (apart <= most)


def _span(least: int, most: int) -> str:
    return f"{least}–{most}" if most < 100 else f"over {least - 1}"


def _strata_of(trial: Trial, main: int) -> Iterator[Stratum]:
    faces, samples = trial.faces, trial.samples
    shifts, leeways = (np.dstack(terms(faces, faces)) for terms in (shift_terms, leeway_terms))
    every = Pairs(scores(faces, faces), shifts, leeways)
    same = samples.people[:, None] == samples.people
    is_named, is_main = bool(samples.named[0]), samples.databases[0] == main

    def among(members: np.ndarray) -> np.ndarray:
        return np.triu(members[:, None] & members, 1)

    def stratum(name: str, pairs: np.ndarray, allowance: float = 1) -> Stratum:
        return Stratum(name, every.take(pairs & ~same), every.take(pairs & same), allowance)

    originals = among(~samples.copies)
    if is_named and is_main:
        yield stratum("", originals)
    elif is_named:
        yield stratum("", originals, _ELSEWHERE)._replace(true_allowance=_TRUE_ELSEWHERE)
    elif is_main:  # without a second photo of anyone, a photo and its poor copy must stand in
        yield stratum("", originals)._replace(true=every.take(np.triu(same, 1)), named=False)
    if is_main:
        yield stratum("poor copies", among(samples.copies))._replace(true_allowance=_TRUE_IN_COPIES)
    for name, members in groups_of(samples.ages, samples.kinds):
        if (within := originals & among(members)).any():
            yield stratum(name, within, _IN_GROUP if is_named else _IN_UNNAMED_GROUP)
    if is_named and np.isfinite(samples.ages).any():
        for (name, apart), (least, _) in zip(gaps_of(samples.ages), YEARS_APART, strict=True):
            band = stratum(name, originals & apart & same)
            yield band._replace(true_allowance=_TRUE_OVER_YEARS, spans_decades=least > 10)
