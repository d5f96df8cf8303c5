"""Time `mien.group` on synthetic templates, and report its peak memory.

OMP_NUM_THREADS=1 python benchmarks/grouping.py [TEMPLATES]
"""

import resource
import sys
import time

import numpy as np
import skimage.data

import mien
from mien.cli.output import say_table
from mien.evaluation.verdicts.group import b_cubed

ALIKE = 0.55  # the mean cosine between two templates of one person


def collection(size: int) -> tuple[list[mien.Template], list[int]]:
    """Shuffled templates and their people, most of whom are seen once and a few very often."""
    real = mien.Engine("classic").embed(skimage.data.astronaut())  # its templates are the longer
    rng = np.random.default_rng(0)
    counts = np.minimum(rng.zipf(2, size), max(size // 50, 1))
    people = rng.permutation(np.repeat(np.arange(size), counts)[:size]).tolist()
    centres = rng.standard_normal((max(people) + 1, len(real.vector)), np.float32)
    templates = []
    for person in people:
        vector = centres[person] + (1 / ALIKE - 1) ** 0.5 * rng.standard_normal(len(real.vector))
        vector = (vector / np.linalg.norm(vector)).astype(np.float16)
        setting = rng.normal(0, 0.3, len(real.setting)).astype(np.float32)
        templates.append(mien.Template(vector, real.level, setting, real.conditions, real.model))
    return templates, people


def main() -> None:
    templates, people = collection(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
    mien.group(templates[:100])  # compiles
    start, cpu = time.perf_counter(), time.process_time()
    grouping = mien.group(templates)
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    precision, recall = b_cubed([photo.faces[0].group for photo in grouping.photos], people)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux counts in KB
    figures = {
        "templates": f"{len(templates):,}",
        "people": f"{len(set(people)):,}",
        "groups": f"{len(grouping.groups):,}",
        "seconds": f"{seconds:.0f}",
        "CPU seconds": f"{cpu:.0f}",
        "peak GB": f"{peak:.2f}",
        "precision": f"{precision:.1f}",
        "recall": f"{recall:.1f}",
    }
    say_table(list(figures), [list(figures.values())])


if __name__ == "__main__":
    main()
