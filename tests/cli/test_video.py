import csv
import shutil

import av
import numpy as np
import pytest

import mien

SPANS = [(0, 2), (2, 5), (3, 5)]


def spans(faces):
    return [pytest.approx((face["start"], face["end"]), abs=0.15) for face in faces]


@pytest.fixture
def gallery(cli, tmp_path, photos):
    option = "--gallery", tmp_path / "people.db"
    cli("enroll", "--name", "Eileen", photos / "collins.jpg", *option)
    return option


@pytest.fixture
def cut_off(tmp_path, party):
    (path := tmp_path / "cut.mp4").write_bytes(party.read_bytes()[: party.stat().st_size * 3 // 4])
    return path


def test_each_command_gives_an_entry_for_each_track(cli, party, gallery, photos, tmp_path):
    assert spans(cli("detect", party, "--json").records[0]["faces"]) == SPANS
    assert "3 tracks\n  0:00.0–0:02.0" in cli("detect", party).out
    (record,) = cli("identify", party, *gallery, "--json", "--xmp").records
    assert spans(record["faces"]) == SPANS
    assert [face["name"] for face in record["faces"]] == ["Eileen", None, "Eileen"]
    assert list(party.parent.iterdir()) == [party]
    rows = csv.DictReader(cli("identify", party, *gallery, "--csv").out.splitlines())
    assert [float(row["end"]) for row in rows] == [2, 5, 5]
    for _ in range(2):  # it may replace its own file
        assert cli("embed", photos / "hopper.jpg", party, "-o", tmp_path / "t.npz").status == 0
    table = np.load(tmp_path / "t.npz")
    np.testing.assert_allclose(table["end"], [np.nan, 2, 5, 5])
    assert (table["templates"][1:] @ table["templates"][0]).argmax() == 1


def test_python_takes_a_video_too(party, cut_off, hopper):
    assert spans(map(mien.Track.to_json, mien.detect(party.read_bytes()))) == SPANS
    assert mien.verify(party, hopper).verdict == "same"
    with pytest.raises(mien.VideoError, match="cut off") as caught:
        mien.detect(cut_off)
    assert caught.value.tracks[0].end == 2


def test_a_drawn_copy_keeps_the_frames_and_sound_and_is_as_private(cli, party, gallery, tmp_path):
    source, out = shutil.copy(party, tmp_path), tmp_path / "drawn"
    (tmp_path / "party.mp4").chmod(0o600)
    for command in (["detect"], ["identify", *gallery]):
        assert cli(*command, source, "--draw", out).status == 0
    (drawn,) = out.iterdir()
    assert (drawn.name, drawn.stat().st_mode & 0o777) == ("party.faces.mp4", 0o600)
    with av.open(drawn) as file:
        assert len(file.streams.audio) == 1
        frames = [frame.to_ndarray(format="rgb24").astype(int) for frame in file.decode(video=0)]
    columns = np.nonzero(frames[10][..., 1] - frames[10][..., 0] > 70)[1]
    assert len(frames) == 50 and columns.min() == pytest.approx(90, abs=10)


def test_a_cut_off_file_gives_its_tracks_so_far_with_an_error(cli, cut_off, gallery, tmp_path):
    for command in (
        ["detect", "--draw", tmp_path / "drawn"],
        ["identify", *gallery],
        ["embed", "-o", tmp_path / "t.npz"],
        ["enroll", "--name", "Eileen", *gallery],
        ["scan", *gallery],
        ["scan", *gallery],
    ):
        run = cli(*command, cut_off, "--json")
        assert run.status == 3 and "cut off" in run.records[0]["error"]
        assert spans(run.records[0]["faces"])[0] == SPANS[0]


def test_enrolling_takes_one_persons_tracks_and_never_guesses_whose(cli, party, gallery):
    (refused,) = cli("enroll", "--name", "Grace", party, *gallery, "--json").records
    assert "shows 2" in refused["error"]
    (record,) = cli("enroll", "--name", "Eileen", party, *gallery, "--json").records
    assert spans(record["faces"])[0] == SPANS[0] and record["added"]
    assert "already enrolled" in cli("enroll", "--name", "Eileen", party, *gallery).out
    faces = cli("scan", party, *gallery, "--json").records[0]["faces"]
    assert [face["confirmed"] for face in faces] == [True, False, True]


def test_scan_takes_videos_and_find_gives_their_times(cli, party, gallery, photos):
    video = shutil.copy(party, photos)
    assert "in 4 photos and 1 video" in cli("scan", photos, *gallery).out
    run = cli("find", "eileen", "--since", "2019", *gallery)
    assert run.out == f"{video}\n" and "Eileen: 0:00.0–0:02.0, 0:03.0–0:05.0" in run.err
    (record,) = cli(
        "find", "--like", photos / "hopper.jpg", "--until", "2019", *gallery, "--json"
    ).records
    assert record["taken"] == "2019-07-14T16:05:00" and spans(record["faces"]) == SPANS
    assert cli("gallery", "xmp", *gallery).status == 0
    assert not list(photos.glob("party*.xmp"))


def test_decisions_on_tracks_outlast_a_move_a_new_search_and_new_tags(party, tmp_path, collins):
    video = tmp_path / "a.mp4"
    video.write_bytes(party.read_bytes())
    with mien.Gallery(tmp_path / "g.db") as gallery:
        first, other, second = gallery.scan(video)[0].faces
        assert first.group == second.group != other.group
        gallery.assign("Eileen", first.id)
        gallery.erase(other.id)
        video = video.rename(tmp_path / "b.mp4")
        video.write_bytes(video.read_bytes().replace(b"2019-07-14", b"2018-01-01"))
        for again in (False, True):
            (known,) = gallery.scan(video, again=again)
            assert [(face.id, face.group) for face in known.faces] == [
                (first.id, "Eileen"),
                (second.id, "Eileen"),
            ]
        assert known.taken.startswith("2018") and not gallery.check().flaws
