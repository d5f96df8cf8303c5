"""For a researcher: put a method of your own beside mien's, on the same faces and folds.

cd examples
mien bench verify DATA/lfw --method compare_a_method:matcher
mien bench identify DATA/orl --method compare_a_method:matcher --method compare_a_method:classifier
"""

from sklearn.pipeline import make_pipeline

from mien.features import LBPHistograms, ZernikeHistograms
from mien.learning import PCA, NearestNeighbour

# From aligned crops to vectors, which both benchmarks compare by their cosine.
matcher = make_pipeline(ZernikeHistograms(layers=1, grid=6), PCA(200, whiten=0.5))

# From crops to names.
classifier = make_pipeline(LBPHistograms(), NearestNeighbour())
