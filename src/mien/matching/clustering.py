"""Average-linkage clustering on a sparse graph, with items that must stay together or apart.

Unlike SciPy's and scikit-learn's, it needs no matrix of all pairs, and averages over all pairs of
two clusters rather than over the graph's edges alone, where one bad edge would be the average.
"""

import heapq
from collections.abc import Callable, Hashable, Sequence, Set
from dataclasses import dataclass, field

import numpy as np

from mien.batch import ALL_CORES, Batch
from mien.jit import kernel

_NEIGHBOURS = 12  # the clusters that each one is compared with
_SAMPLE = 16  # the members that stand for a larger cluster
_MOST_GAIN = 1.25  # without a limit, a cluster of unlike items attracts ever more
_BLOCK = 1024  # vectors that are multiplied at once
_SEED = object()  # the tag that all seeds share

Evidence = Callable[[np.ndarray, np.ndarray], np.ndarray]


def agglomerate(
    vectors: np.ndarray,
    evidence: Evidence,
    needed: Callable[[int, bool], float],
    tags: Sequence[Set[Hashable]],
    seeds: Sequence[Sequence[int]] = (),
    batch: Batch = ALL_CORES,
) -> list[list[int]]:
    """Clusters of row numbers. The two with the strongest link merge, while it is strong enough.

    A link is the mean evidence between two clusters. For unrelated ones it varies less, the more
    their members differ among themselves, so it is divided by the root of both mean vectors'
    lengths. Copies of one item thus count as one.

    Parameters
    ----------
    vectors : `(n, d)`, of unit length; their dot products choose what is compared
    evidence : the matrix for two arrays of row numbers; around 0 for unrelated items
    needed : the least link, given the number of clusters and whether one of the two has a seed
    tags : for each row; rows that share a tag are never merged
    seeds : clusters to start from, which can grow but never merge with each other
    """
    forest = _Forest(vectors, evidence, needed)
    for seed in seeds:
        forest.add(list(seed), {_SEED}.union(*(tags[row] for row in seed)))
    for row in sorted(set(range(len(vectors))).difference(*seeds)):
        forest.add([row], set(tags[row]))

    # Near copies fill each other's lists of neighbours, so what has merged looks around again.
    searching, first_new = list(forest.clusters), 0
    while first_new < len(forest.parents):
        forest.connect(searching, batch)
        changed = [key for key in forest.clusters if max([key, *forest.near(key)]) >= first_new]
        first_new = len(forest.parents)
        forest.merge_all(changed, batch)
        searching = [key for key, cluster in forest.clusters.items() if len(cluster.rows) > 1]
    return [sorted(cluster.rows) for cluster in forest.clusters.values()]


@dataclass(slots=True)
class _Cluster:
    rows: list[int]
    tags: set[Hashable]
    sample: np.ndarray
    gain: float
    near: list[int] = field(default_factory=list)


class _Forest:
    """The clusters by key. A merged cluster gets a new key, the parent of both old ones."""

    def __init__(
        self, vectors: np.ndarray, evidence: Evidence, needed: Callable[[int, bool], float]
    ) -> None:
        self._vectors, self._evidence, self._needed = vectors, evidence, needed
        self.clusters: dict[int, _Cluster] = {}
        self.parents: list[int] = []

    def add(self, rows: list[int], tags: set[Hashable]) -> int:
        count, key = min(len(rows), _SAMPLE), len(self.parents)
        sample = np.array([rows[i * len(rows) // count] for i in range(count)])
        length = float(np.linalg.norm(self._vectors[sample].sum(0))) / count if count > 1 else 1
        self.clusters[key] = _Cluster(rows, tags, sample, max(length, _MOST_GAIN**-2) ** -0.5)
        self.parents.append(key)
        return key

    def connect(self, keys: list[int], batch: Batch) -> None:
        """Give each of these clusters the nearest of them as neighbours."""
        centres = np.empty((len(keys), self._vectors.shape[1]), np.float32)
        for centre, key in zip(centres, keys, strict=True):
            centre[:] = self._vectors[self.clusters[key].sample].sum(axis=0)
            centre /= np.linalg.norm(centre) + 1e-9
        for key, others in zip(keys, neighbour_graph(centres, _NEIGHBOURS, batch), strict=True):
            self.clusters[key].near += [keys[other] for other in others.tolist()]

    def near(self, key: int) -> list[int]:
        """The present clusters that this one's neighbours have become."""
        found = set()
        for other in self.clusters[key].near:
            while (parent := self.parents[other]) != other:
                self.parents[other], other = self.parents[parent], parent
            found.add(other)
        return sorted(found - {key})

    def merge_all(self, keys: list[int], batch: Batch) -> None:
        """Follow the strongest links first, beginning with those of `keys`."""
        heap = [link for key in batch.steps(keys, "Linking") if (link := self._best_link(key))]
        heapq.heapify(heap)
        while heap and -heap[0][0] >= self._needed(len(self.clusters), False):
            _, key, other = heapq.heappop(heap)
            if key in self.clusters:
                if other in self.clusters:
                    key = self._merge(key, other)
                if link := self._best_link(key):
                    heapq.heappush(heap, link)

    def _merge(self, *keys: int) -> int:
        small, large = sorted(map(self.clusters.pop, keys), key=lambda cluster: len(cluster.rows))
        large.rows += small.rows
        large.tags |= small.tags
        merged = self.add(large.rows, large.tags)
        self.clusters[merged].near = large.near + small.near
        for key in keys:
            self.parents[key] = merged
        return merged

    def _best_link(self, key: int) -> tuple[float, int, int] | None:
        """The negated link and both keys, for a heap. Hopeless neighbours are forgotten."""
        own = self.clusters[key]
        keys = [other for other in self.near(key) if own.tags.isdisjoint(self.clusters[other].tags)]
        if not keys:
            return None
        others = [self.clusters[other] for other in keys]
        sizes = np.array([len(other.sample) for other in others])
        pairs = self._evidence(own.sample, np.concatenate([other.sample for other in others]))
        sums = np.add.reduceat(pairs.sum(axis=0), sizes.cumsum() - sizes)
        links = sums / sizes * [own.gain * other.gain / len(own.sample) for other in others]
        needed = self._needed(len(self.clusters), False)
        if any(seeded := [_SEED in own.tags or _SEED in other.tags for other in others]):
            links[seeded] -= self._needed(len(self.clusters), True) - needed
        order = np.argsort(-links)[:_NEIGHBOURS].tolist()
        own.near = [keys[index] for index in order if links[index] > needed / 2]
        return -float(links[order[0]]), key, keys[order[0]]


def neighbour_graph(vectors: np.ndarray, count: int, batch: Batch = ALL_CORES) -> np.ndarray:
    """For each of `(n, d)` unit vectors, the `min(count, n - 1)` others with the largest dot
    product, best first. Each product is computed once and serves both of its vectors."""
    shape = len(vectors), max(min(count, len(vectors) - 1), 0)
    products, others = np.full(shape, -2, np.float32), np.zeros(shape, np.int64)
    lowest = np.full(len(vectors), -2, np.float32)
    starts = range(0, len(vectors), _BLOCK) if shape[1] else ()
    blocks = [(top, left) for top in starts for left in starts if left >= top]
    for top, left in batch.steps(blocks, "Comparing"):
        block = vectors[top : top + _BLOCK] @ vectors[left : left + _BLOCK].T
        _keep_best(block, top, left, lowest, products, others)
    return others


@kernel
def _keep_best(
    block: np.ndarray,
    top: int,
    left: int,
    lowest: np.ndarray,
    products: np.ndarray,
    others: np.ndarray,
) -> None:
    """Insert into the sorted rows of `products` and `others`; `lowest` is their last column."""
    for y in range(block.shape[0]):
        for x in range(y + 1 if top == left else 0, block.shape[1]):
            value = block[y, x]
            if value <= min(lowest[top + y], lowest[left + x]):
                continue
            for row, other in ((top + y, left + x), (left + x, top + y)):
                if value > lowest[row]:
                    place = products.shape[1] - 1
                    while place and products[row, place - 1] < value:
                        products[row, place] = products[row, place - 1]
                        others[row, place] = others[row, place - 1]
                        place -= 1
                    products[row, place], others[row, place] = value, other
                    lowest[row] = products[row, -1]
