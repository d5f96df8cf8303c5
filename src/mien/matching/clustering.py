"""Average-linkage clustering of looks, on a sparse graph and with looks that must stay apart.

Unlike SciPy's and scikit-learn's, it needs no matrix of all pairs, can go on from an earlier
result, and averages over all pairs of two looks rather than over the graph's edges alone, where one
bad edge would be the average.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mien.batch import ALL_CORES, Batch
from mien.learning.embedding import unit
from mien.matching.calibration import DEFAULT_RATE, Calibration
from mien.matching.looks import Looks
from mien.matching.naming import STRANGER_RATE, UNSEEN
from mien.matching.neighbours import neighbour_graph

_NEIGHBOURS = 12  # the looks that each one is compared with
_HOPELESS = 0.1  # a link that this share of strangers reach is not computed again
_HUB = 4  # times the size of its guests, from which a look may take several at once
# Among more looks than this, the false-match rate falls in proportion, so that a face's chance
# of meeting a look-alike stays the same. Chosen on unreserved people, wild and studio.
_FEW_LOOKS = 20
# Joining a person's look gives a name. A few people take fewer strangers than all looks do, so the
# rate may be this much higher; but no more strangers are named than by `identify`.
_NAMING = 4
_FOR_RELATIVES = 3  # times the false-match rate


@dataclass(frozen=True)
class Bar:
    """The link that two looks need, at the false-match rate `fmr`, in a collection's `kinship`."""

    calibration: Calibration
    fmr: float
    kinship: float = 0.0

    def among(self, looks: int) -> float:
        return self.at(self.fmr * min(_FEW_LOOKS / looks, 1))

    def naming(self, looks: int, people: int) -> float:
        share = STRANGER_RATE / DEFAULT_RATE / (people + UNSEEN)
        return self.at(self.fmr * min(_NAMING * _FEW_LOOKS / looks, share))

    def at(self, rate: float) -> float:
        """Relatives score higher than other strangers, but are few, so they get no lower rate."""
        threshold = self.calibration.threshold
        return max(threshold(rate), threshold(max(rate, _FOR_RELATIVES * self.fmr)) + self.kinship)


@dataclass
class Ties:
    """What keeps looks apart: a photo that both are in, two owners, or one's refusing the other's.

    Attributes
    ----------
    labels, photos : each face's look and photo
    owners : for each look, the person whom the user has seen in it, or 0
    refused : for some looks, the people whom the user has said a face of it is not
    """

    labels: np.ndarray
    photos: Sequence[Hashable]
    owners: np.ndarray
    refused: Mapping[int, set[int]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._order = np.argsort(self.labels, kind="stable")
        self._starts = np.searchsorted(self.labels[self._order], np.arange(len(self.owners) + 1))
        self._known: dict[int, tuple[set[Hashable], set[int]]] = {}

    def faces_of(self, look: int) -> np.ndarray:
        """As they were before any join."""
        return self._order[self._starts[look] : self._starts[look + 1]]

    def allow(self, a: int, b: int) -> bool:
        (photos, refused), (others, other_refused) = self._of(a), self._of(b)
        owner, other_owner = self.owners[a], self.owners[b]
        if owner != other_owner and owner and other_owner:
            return False
        is_refused = owner in other_refused or other_owner in refused
        return not is_refused and photos.isdisjoint(others)

    def join(self, host: int, guest: int) -> None:
        for ours, theirs in zip(self._of(host), self._known.pop(guest), strict=True):
            ours.update(theirs)  # type: ignore[attr-defined]
        self.owners[host] = self.owners[host] or self.owners[guest]

    def _of(self, look: int) -> tuple[set[Hashable], set[int]]:
        if look not in self._known:
            photos = {self.photos[face] for face in self.faces_of(look).tolist()}
            self._known[look] = photos, set(self.refused.get(look, ()))
        return self._known[look]


def agglomerate(
    looks: Looks, ties: Ties, bar: Bar, fresh: np.ndarray, batch: Batch = ALL_CORES
) -> np.ndarray:
    """For each look, the one that it has become part of. Looks that are each other's strongest
    link join, round after round, while that link passes the `bar`. Only the `fresh` ones, and
    those that grow, look for partners."""
    hosts, edges = np.arange(len(looks)), np.empty((0, 2), np.int64)
    while len(fresh):
        before = hosts.copy()
        living = np.flatnonzero(hosts == np.arange(len(hosts)))
        edges = np.r_[edges, nearest_pairs(looks, fresh, living, batch)]
        edges = _join_along(edges, hosts, looks, ties, bar)
        # Near copies fill each other's lists of neighbours, so what has grown looks around again.
        fresh = np.unique(hosts[hosts != before])
    return hosts


def nearest_pairs(
    looks: Looks, asking: np.ndarray, among: np.ndarray, batch: Batch = ALL_CORES
) -> np.ndarray:
    """Rows of one of the `asking` looks and a near one `among` some, which include them."""
    order = np.r_[asking, np.setdiff1d(among, asking)]
    near = neighbour_graph(unit(looks.vectors[order]), _NEIGHBOURS, len(asking), batch)
    return np.c_[asking.repeat(near.shape[1]), order[near.ravel()]]


def _join_along(
    edges: np.ndarray, hosts: np.ndarray, looks: Looks, ties: Ties, bar: Bar
) -> np.ndarray:
    """Change `hosts` until no edge passes, and return those that may yet."""
    count = int((hosts == np.arange(len(hosts))).sum())  # of the looks that are left
    links = np.full(len(edges), np.nan, np.float32)  # NaN: yet to be computed
    people = len(np.unique(ties.owners[ties.owners > 0]))
    while True:
        edges = np.sort(hosts[edges], axis=1)
        rows = np.unique(edges @ (len(hosts), 1), return_index=True)[1]
        rows = rows[edges[rows, 0] != edges[rows, 1]]
        edges, links = edges[rows], links[rows]
        stale = np.isnan(links)
        links[stale] = looks.links(*edges[stale].T)
        hopeful = links > bar.at(_HOPELESS)
        edges, links = edges[hopeful], links[hopeful]
        gives_name = ties.owners[edges].any(axis=1)
        slack = links - np.where(gives_name, bar.naming(count, people), bar.among(count))
        if not (slack >= 0).any():
            return edges
        joined, forbidden = _round(edges, slack, looks.sizes, ties)
        links[forbidden] = -1
        if len(joined):
            looks.absorb(*joined.T)
            steps = np.arange(len(hosts))
            steps[joined[:, 1]] = joined[:, 0]
            hosts[:], count = steps[hosts], count - len(joined)
            links[np.isin(edges, joined).any(axis=1)] = np.nan


def _round(
    edges: np.ndarray, slack: np.ndarray, sizes: np.ndarray, ties: Ties
) -> tuple[np.ndarray, list[int]]:
    """Rows of a host and the guest that joins it, and the edges that the `ties` forbid."""
    passing = np.flatnonzero(slack >= 0)
    passing = passing[np.argsort(-slack[passing], kind="stable")]
    ends, firsts = np.unique(edges[passing], return_index=True)
    best = dict(zip(ends.tolist(), passing[firsts // 2].tolist(), strict=True))
    joined, forbidden, guests, taken = [], [], set(), dict[int, float]()
    for edge in passing[np.unique(firsts // 2)].tolist():
        guest, host = sorted(edges[edge].tolist(), key=sizes.__getitem__)
        if best[guest] != edge or guest in taken or host in guests:
            continue
        # A large look is everyone's best link, and a few guests hardly change its mean.
        has_room = _HUB * (taken.get(host, 0) + sizes[guest]) <= sizes[host]
        if best[host] != edge and not has_room:
            continue
        if ties.allow(host, guest):
            ties.join(host, guest)
            joined.append((host, guest))
            guests.add(guest)
            taken[host] = taken.get(host, 0) + sizes[guest]
        else:
            forbidden.append(edge)
    return np.array(joined, np.int64).reshape(-1, 2), forbidden
