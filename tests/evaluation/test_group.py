import pytest

from mien.evaluation.verdicts.group import b_cubed


def test_b_cubed_gives_the_worked_example():
    # Precision: (2/3 + 2/3 + 1/3 + 1) / 4. Recall: (1 + 1 + 1/2 + 1/2) / 4.
    assert b_cubed([0, 0, 0, 1], "aabb") == pytest.approx((200 / 3, 75))


def test_a_studios_reserved_people_are_grouped_purely(cli, data):
    row = cli("bench", "group", data / "orl", "--json").records[0]
    assert (row["protocol"], row["photos"]) == ("reserved", 60)
    assert row["precision"] > 98
    assert row["recall"] > 80
