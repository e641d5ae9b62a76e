import errno
import hashlib
import io
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from dezero.files import atomic_write, get_file, show_progress

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")


def write(path, content=b"new"):
    with atomic_write(path) as file:
        file.write(content)


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "weights"
    path.write_bytes(b"old")
    return path


def test_the_file_changes_only_when_the_block_ends(old):
    with atomic_write(str(old)) as file:
        file.write(b"new")
        file.flush()
        assert old.read_bytes() == b"old"
    assert old.read_bytes() == b"new"
    assert list(old.parent.iterdir()) == [old]


@pytest.mark.parametrize("failure", [RuntimeError, KeyboardInterrupt])
def test_a_failure_leaves_the_old_file_and_nothing_else(old, failure):
    with pytest.raises(failure), atomic_write(old) as file:
        file.write(b"ne")
        raise failure
    assert old.read_bytes() == b"old"
    assert list(old.parent.iterdir()) == [old]


def test_a_full_disk_names_the_file(old, monkeypatch):
    def fsync(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match=r"No space left.*weights"):
        write(old)
    assert old.read_bytes() == b"old"
    assert list(old.parent.iterdir()) == [old]


@posix_only
def test_permissions_are_those_that_open_would_give(old, tmp_path):
    write(tmp_path / "fresh")
    assert (tmp_path / "fresh").stat().st_mode == old.stat().st_mode
    old.chmod(0o640)
    write(old)
    assert stat.S_IMODE(old.stat().st_mode) == 0o640


@posix_only
def test_a_link_is_followed(old, tmp_path):
    link = tmp_path / "latest"
    link.symlink_to(old)
    write(link)
    assert link.is_symlink() and old.read_bytes() == b"new"


def test_a_read_only_file_is_not_replaced(old, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # chmod does not bind root
    with pytest.raises(PermissionError, match=r"read-only.*weights"):
        write(old)


def test_a_missing_folder_or_a_folder_as_target_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"no folder .*absent\. Create it"):
        write(tmp_path / "absent" / "weights")
    with pytest.raises(OSError, match="it is a folder"):
        write(tmp_path)


@pytest.mark.parametrize("announces_length", [True, False])
def test_a_file_is_downloaded_once_and_quietly(server, cache, capfd, announces_length):
    content = bytes(range(256)) * 1000
    server.files["a/b.bin"] = content
    server.announces_length = announces_length
    for _ in range(2):
        path = get_file(server.url + "a/b.bin", sha256=hashlib.sha256(content).hexdigest())
    assert path == str(cache / "b.bin")
    assert Path(path).read_bytes() == content
    assert server.requested == ["a/b.bin"]
    assert capfd.readouterr() == ("", "")


def test_a_terminal_gets_a_progress_bar(server, cache, monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    server.files["a"] = b"abc"
    assert get_file(server.url + "a", "sub/renamed") == str(cache / "sub" / "renamed")
    assert "renamed:   0%" in terminal.getvalue()


def test_a_wrong_checksum_discards_the_download(server, cache):
    server.files["a"] = b"abc"
    with pytest.raises(ValueError, match="checksum is ba7816bf"):
        get_file(server.url + "a", sha256="0" * 64)
    assert not list(cache.iterdir())


@pytest.mark.parametrize("name", ["cut", "absent"])
def test_a_failed_download_leaves_nothing(server, cache, name):
    server.files["cut"] = bytes(200_000)
    server.hangs_up_after = 100_000
    with pytest.raises(OSError, match=f"Could not download {name}"):
        get_file(server.url + name)
    assert not list(cache.iterdir())


def test_an_interrupted_download_leaves_nothing(cache, monkeypatch):
    def interrupt(url, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(requests, "get", interrupt)
    with pytest.raises(KeyboardInterrupt):
        get_file("https://example.invalid/a.bin")
    assert not list(cache.iterdir())


def test_with_no_network_the_error_says_where_to_put_the_file(cache):
    url = "https://example.invalid/a.bin"
    with pytest.raises(OSError) as caught:
        get_file(url)
    assert url in str(caught.value) and str(cache / "a.bin") in str(caught.value)
    (cache / "a.bin").write_bytes(b"by hand")
    assert get_file(url) == str(cache / "a.bin")


def test_a_url_without_a_file_name_is_refused():
    with pytest.raises(ValueError, match="Pass a file_name"):
        get_file("https://example.invalid/")


def test_importing_creates_no_cache(tmp_path):
    home = {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
    code = "import dezero.files; print(dezero.files.cache_dir)"
    printed = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | home, text=True
    )
    assert printed.strip() == str(tmp_path / ".dezero")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "line"),
    [
        ((1, 50, 100), "[" + "#" * 15 + "." * 15 + "] 50.00%"),
        ((3, 50, 100), "[" + "#" * 30 + "] 100.00%"),
        ((3, 500, -1), "1,500 bytes"),
    ],
)
def test_show_progress(capsys, arguments, line):
    show_progress(*arguments)
    assert capsys.readouterr().out == "\r" + line
