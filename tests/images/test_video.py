import socket
import sys
from fractions import Fraction

import numpy as np
import pytest

from mien.errors import PictureError
from mien.images.decoding import is_video
from mien.images.folders import LeftOut, search
from mien.images.video import open_video, picture_at


def shown(path):
    with open_video(path) as video:
        return list(video.frames())


def differs(picture, pixels):
    return np.abs(picture.colour().pixels.astype(int) - pixels).mean()


@pytest.fixture(scope="module")
def frames(stage):
    return [stage(("c", 10 * n)) for n in range(30)]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.mp4", {}),
        ("a.mov", {"codec": "libx265"}),
        ("a.mov", {"codec": "libx265", "pix_fmt": "yuv420p10le"}),
        ("a.mkv", {"pix_fmt": "yuv444p"}),
        ("a.avi", {"codec": "mpeg4"}),
        ("a.mts", {}),
    ],
)
def test_every_format_gives_the_frames_and_their_times(tmp_path, film, frames, name, settings):
    path = film(tmp_path / name, frames[:8], **settings).rename(tmp_path / "no extension")
    found = shown(path)
    assert is_video(path) or name == "a.mts"
    assert [frame.time for frame in found] == pytest.approx(np.arange(8) / 10, abs=1e-3)
    assert differs(found[5].picture, frames[5]) < 7
    assert np.abs(found[5].picture.view(0).pixels - frames[5] @ [0.299, 0.587, 0.114]).mean() < 5
    assert differs(picture_at(path, 0.55), frames[5]) < 7


@pytest.mark.parametrize(
    ("matrix", "stored"),
    [
        ((0, 1, -1, 0), np.rot90),  # a phone that is held upright
        ((0, -1, 1, 0), lambda pixels: np.rot90(pixels, -1)),
        ((-1, 0, 0, -1), lambda pixels: np.rot90(pixels, 2)),
        ((-1, 0, 0, 1), np.fliplr),
    ],
)
def test_frames_are_turned_as_the_tag_says(tmp_path, film, frames, matrix, stored):
    path = film(tmp_path / "a.mp4", [stored(frames[0])] * 3, matrix=matrix)
    assert differs(shown(path)[2].picture, frames[0]) < 7


def test_oblong_pixels_are_stretched(tmp_path, film, frames):
    path = film(tmp_path / "a.mp4", [frames[0][:, ::2]] * 2, sample_aspect_ratio=Fraction(2))
    assert shown(path)[0].picture.size == (480, 270)


def test_a_variable_rate_keeps_its_times(tmp_path, film, frames):
    times = [0, 0.03, 0.07, 0.5, 2, 2.02, 2.3]
    path = film(tmp_path / "a.mp4", frames[:7], times=times)
    assert [frame.time for frame in shown(path)] == pytest.approx(times)
    assert differs(picture_at(path, 1.5), frames[3]) < 7


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_file_that_is_cut_off_gives_what_it_has_and_then_says_so(tmp_path, film, frames, name):
    path, times = film(tmp_path / name, frames, codec="mpeg4"), []
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(PictureError, match="cut off"), open_video(path) as video:
        times.extend(frame.time for frame in video.frames())
    assert 0.5 < times[-1] < 2.6


def test_a_playlist_in_disguise_opens_neither_a_file_nor_an_address(tmp_path, film, frames):
    film(tmp_path / "secret.ts", frames[:5])
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        for target in ("secret.ts", f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"):
            for text in (
                f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{target}\n#EXT-X-ENDLIST\n",
                f"ffconcat version 1.0\nfile {target}\n",
            ):
                for name in ("list.mp4", "list.m3u8"):
                    (tmp_path / name).write_text(text)
                    with pytest.raises(PictureError, match="no video"):
                        shown(tmp_path / name)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_without_the_extra_it_is_named(party, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(PictureError, match=r"\[video\]"):
        shown(party)
    assert search([party.parent], videos=True).left_out == [(str(party), LeftOut.NO_EXTRA)]


def test_a_live_photo_counts_once_and_a_namesake_does_not_hide_a_film(
    tmp_path, film, frames, collins
):
    for stem, seconds in (("IMG_1", 3), ("IMG_2", 20)):
        collins.save(tmp_path / f"{stem}.JPG")
        film(tmp_path / f"{stem}.mov", frames[:3], times=[0, 1, seconds])
    for given in ([tmp_path], sorted(tmp_path.iterdir())):
        found = search(given, videos=True)
        assert found.left_out == [(str(tmp_path / "IMG_1.mov"), LeftOut.LIVE)]
        assert len(found.pictures) == 3
