import pytest

import mien
from mien.gallery import index, schema
from mien.matching import search


@pytest.fixture(autouse=True)
def _small_limits(monkeypatch):
    for module in (schema, index):
        monkeypatch.setattr(module, "BLOCK", 16)
    monkeypatch.setattr(index, "WHOLE", 20)
    monkeypatch.setattr(search, "_NEAREST", 60)


def fill(gallery, made_up, people):
    for person in people:
        gallery.enroll(str(person), [made_up(person), made_up(person)])


def test_a_shortlist_gives_what_scoring_everyone_does(gallery, made_up, tmp_path, monkeypatch):
    fill(gallery, made_up, range(40))
    probes = [made_up(person) for person in range(30, 50)]
    quick = gallery.identify(probes)
    monkeypatch.setattr(index, "WHOLE", 1000)
    with mien.Gallery(tmp_path / "people.db") as whole:
        for ours, exact in zip(quick, whole.identify(probes), strict=True):
            assert (ours.name, ours.score) == (exact.name, pytest.approx(exact.score, abs=1e-5))
            assert ours.threshold == pytest.approx(exact.threshold, abs=0.01)
    assert [answer.name for answer in quick] == [*map(str, range(30, 40)), *[None] * 10]


def test_an_open_gallery_follows_anothers_changes(gallery, made_up, tmp_path):
    def name(person):
        return gallery.identify(made_up(person))[0].name

    with mien.Gallery(tmp_path / "people.db") as other:
        for start in (0, 8, 16):
            fill(other, made_up, range(start, start + 8))
            assert (name(0), name(start + 7)) == ("0", str(start + 7))
        other.rename("3", "three")
        for person in range(7, 16):  # a whole block
            other.remove(str(person))
        assert (name(3), name(9), name(20)) == ("three", None, "20")
        assert not other.check().damage


def test_a_removed_person_leaves_no_bytes_even_in_the_index(gallery, made_up, tmp_path):
    fill(gallery, made_up, range(10))
    gallery.enroll("Secret Name", secret := made_up(99))
    fill(gallery, made_up, range(10, 30))
    coarse = search.Quantised.of(secret.vector[None].astype("f4")).values.tobytes()
    traces = [data[n : n + 16] for data in (secret.vector.tobytes(), coarse) for n in (0, 100)]
    path = tmp_path / "people.db"
    assert all(trace in path.read_bytes() for trace in (b"Secret", *traces))
    gallery.remove("Secret Name")
    assert [trace for trace in (b"Secret", *traces) if trace in path.read_bytes()] == []
    assert list(tmp_path.iterdir()) == [path]
