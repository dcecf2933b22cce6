"""The `examples` stage: game files, archives and their failures."""

import io
import shutil
import sqlite3
import tarfile
import zipfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

from miai.errors import InputError
from miai.go.coordinates import BoardSize
from miai.go.sgf import to_sgf
from miai.training.data import game_database
from support.boards import create_random_game
from support.runs import read_metrics, train_small_run, write_random_games

MEMBER_COUNT = 20
TAR_MEMBER_BYTES = 1024  # one header block and one data block


def import_games(tmp_path, *paths, recipe=None):
    return train_small_run(tmp_path / "run", ["examples"], recipe, games=list(paths)).dataset


def write_archive(path):
    members = {f"{seed}.sgf": to_sgf(create_random_game(9, seed, 20)) for seed in range(MEMBER_COUNT)}
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in members.items():
                archive.writestr(name, data)
    else:
        with tarfile.open(path, "w:gz" if path.suffix == ".gz" else "w") as archive:
            for name, data in members.items():
                header = tarfile.TarInfo(name)
                header.size = len(data)
                archive.addfile(header, io.BytesIO(data))
    return path


def corrupt_byte(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x55
    path.write_bytes(data)


def test_games_in_files_directories_and_archives_are_imported_once_each(tmp_path, capsys):
    games = [create_random_game(9, seed, 30) for seed in range(3)]
    (directory := tmp_path / "games" / "inner").mkdir(parents=True)
    (directory / "a.SGF").write_bytes(to_sgf(games[0], {"RE": "W+2.5"}))
    (directory / "bad.sgf").write_text("(;SZ[9];B[zz])")
    rotation = bytes.maketrans(b"abcdfghi", b"ihgfdcba")
    (directory / "rotated.sgf").write_bytes(b"(;SZ[9];" + to_sgf(games[0]).split(b";", 2)[2].translate(rotation))
    (directory / "broken.zip").write_text("no")
    with zipfile.ZipFile(directory / "b.zip", "w") as archive:
        archive.writestr("b.sgf", to_sgf(games[1], {"RE": "B+T"}))
        archive.writestr("nested.zip", "")
    (tmp_path / "c.sgf").write_bytes(to_sgf(games[2]))
    with tarfile.open(tmp_path / "c.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "c.sgf")

    dataset, output = import_games(tmp_path, tmp_path / "games", tmp_path / "c.tar.gz"), capsys.readouterr().out
    expected = {"stage": "examples", "games": 3, "positions": 90, "duplicates": 1, "skipped": 3}
    assert read_metrics(tmp_path / "run", "examples") == [expected]
    assert all(f"skipped {directory / name}" in output for name in ("bad.sgf", "broken.zip", "b.zip"))
    assert dataset.headers["margin"][0] == -2.5 and np.isnan(dataset.headers["outcome"][1:]).all()
    for game, position, point in zip(games, *dataset.get_positions(np.arange(3), np.full(3, 20)), strict=True):
        assert point == game.moves[20].point
        assert position.board.hash == game.after(20).position.board.hash


@pytest.mark.parametrize("index", [0, 7, MEMBER_COUNT - 1])
def test_a_damaged_tar_header_loses_only_its_member(tmp_path, capsys, index):
    corrupt_byte(path := write_archive(tmp_path / "games.tar"), index * TAR_MEMBER_BYTES + 2)
    assert len(import_games(tmp_path, path).headers) == MEMBER_COUNT - 1
    assert f"games.tar: the member at byte {index * TAR_MEMBER_BYTES} " in capsys.readouterr().out
    assert read_metrics(tmp_path / "run", "examples")[0]["skipped"] == 1


@pytest.mark.parametrize("offset", [0, 60], ids=["header", "data"])
def test_a_damaged_zip_member_loses_only_itself(tmp_path, capsys, offset):
    with zipfile.ZipFile(path := write_archive(tmp_path / "games.zip")) as archive:
        header_offset = archive.getinfo("3.sgf").header_offset
    corrupt_byte(path, header_offset + offset)
    assert len(import_games(tmp_path, path).headers) == MEMBER_COUNT - 1
    assert "games.zip/3.sgf: " in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "length"),
    [("games.tar", 5 * TAR_MEMBER_BYTES + 100), ("games.tar", 5 * TAR_MEMBER_BYTES + 520), ("games.tar.gz", -300)],
)
def test_a_truncated_archive_is_an_error_until_it_is_replaced(tmp_path, name, length):
    path = write_archive(tmp_path / name)
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match=f"{name} is truncated"):
        import_games(tmp_path, path)
    assert len(import_games(tmp_path, write_archive(path)).headers) == MEMBER_COUNT


def test_a_tar_without_its_end_marker_is_reported(tmp_path, capsys):
    path = write_archive(tmp_path / "games.tar")
    path.write_bytes(path.read_bytes()[: 5 * TAR_MEMBER_BYTES])
    assert len(import_games(tmp_path, path).headers) == 5
    assert "may be truncated" in capsys.readouterr().out


def test_a_full_disk_is_an_os_error_and_the_import_resumes(tmp_path):
    def connect_with_page_limit(path, connect=sqlite3.connect):
        connection = connect(path)
        connection.execute("PRAGMA max_page_count = 8")
        return connection

    path = write_random_games(tmp_path / "games.sgf", range(200))
    with patch("sqlite3.connect", connect_with_page_limit), pytest.raises(OSError, match=r"run: .*disk is full"):
        import_games(tmp_path, path)
    assert len(import_games(tmp_path, path).headers) == 200


def test_extra_games_are_added_to_the_records(tmp_path):
    path = write_random_games(tmp_path / "game.sgf", [0], side=9)
    dataset = import_games(tmp_path, path, recipe={"examples": {"extra": {"7": 3}}})
    assert sorted(dataset.headers["width"]) == [7, 7, 7, 9]


def test_a_size_whose_games_are_all_held_out_can_be_trained_on(tmp_path, monkeypatch):
    monkeypatch.setattr(game_database, "HELD_OUT_INTERVAL", 1)
    dataset = import_games(tmp_path, write_random_games(tmp_path / "games.sgf", range(2)))
    assert dataset.headers["held_out"].all()
    assert set(dataset.sample_turns(np.random.default_rng(0), 20, BoardSize(5, 5))[0]) == {0, 1}


@pytest.mark.parametrize("archived", [False, True])
def test_server_formats_are_imported(tmp_path, archived):
    files = {
        "a.gib": "\\HS\n\\HE\n\\GS\nSTO 0 2 1 3 3\n\\GE\n",
        "b.NGF": "Game\n19\nWhite 1D\nBlack 2D\nserver\n0\n0\n6\n20260101\n5\nWhite wins by resign\n2\n"
        "PMABBEEEE\nPMACWQQQQ\n",
        "c.ugf": "[Header]\nSize=9\n[Data]\nCC,B1,1,0\nGG,W1,2,0\nCG,B1,3,0\n",
        "d.ugi": "[Header]\nSize=13\n[Data]\nCC,B1,1,0\n",
    }
    (path := tmp_path / "games").mkdir()
    for name, text in files.items():
        (path / name).write_text(text)
    if archived:
        path = Path(shutil.make_archive(path, "tar", path))
    assert import_games(tmp_path, path).headers[["width", "length"]].tolist() == [(19, 1), (19, 2), (9, 3), (13, 1)]
