"""Run folders: one writer at a time, nothing half-written, and nothing of the user's deleted.

A run works in `.fpinn-work/` inside its folder. Finished files move out of it, and `summary.json` is the last to move.
The summary lists the run's files with their checksums, so a reader can tell damage and a writer knows what is ours.
"""

import hashlib
import json
import math
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from fpinn.core.errors import InputError

FORMAT_VERSION = 1
SUMMARY = "summary.json"
WORK = ".fpinn-work"
RESUMABLE = ("time_limit", "interrupted", "callback")


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    draft = path.with_name(path.name + ".part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(job: object) -> str:
    """Identify a job by everything that decides its result."""
    return hashlib.sha256(json.dumps(job, sort_keys=True, default=repr).encode()).hexdigest()


def read_summary(folder: Path, needed: tuple[str, ...] = ()) -> dict[str, Any]:
    """The summary of a run, after verifying its files whose names end in one of `needed`."""
    path = folder / SUMMARY
    if not path.is_file():
        advice = "It did not finish: repeat its command with --resume." if (folder / WORK).is_dir() else ""
        raise InputError(f"{folder}: no {SUMMARY} here, so this is not a finished run folder. {advice}".strip())
    try:
        summary = json.loads(path.read_bytes())
        if summary["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder}: written by a newer fpinn (format {summary['format_version']}). Upgrade fpinn.")
        files = dict(summary["files"])
        if not {"kind", "status", "job"} <= summary.keys() or any(Path(name).name != name for name in files):
            raise KeyError
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: damaged, or not written by fpinn. Run again into a new folder.") from error
    for name, expected in files.items():
        if name.endswith(needed) and not ((folder / name).is_file() and checksum(folder / name) == expected):
            raise InputError(f"{folder / name}: missing, damaged or edited. Restore it, or run again with --overwrite.")
    return summary


class RunFolder:
    """Claim a folder for one job. Use it as a context manager, write into `draft`, then `publish`."""

    def __init__(self, path: str | Path, job: object, overwrite: bool = False, resume: bool = False) -> None:
        if overwrite and resume:
            raise InputError("Give --overwrite to start again or --resume to continue, not both.")
        self.path, self.job = Path(path), fingerprint(job)
        self.overwrite, self.resume = overwrite, resume
        self.work = self.path / WORK
        self.draft, self.checkpoints = self.work / "draft", self.work / "checkpoints"
        self.finished = False
        """Whether the folder already holds this job's final result."""
        self._previous: dict[str, Any] = {}
        self._lock = FileLock(self.work / "lock", blocking=False)

    def require_usable(self) -> None:
        """The refusals that need neither the lock nor the job."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Give a new folder as --out.")
        if self.path.exists() and any(self.path.iterdir()) and not self.work.is_dir():
            if not (self.path / SUMMARY).exists():
                raise InputError(f"{self.path} holds other files and is not a run folder. Give a new folder as --out.")
            read_summary(self.path)
            self._require_permission()

    def _require_permission(self) -> None:
        if not (self.overwrite or self.resume):
            raise InputError(f"{self.path} already holds a run. Add --overwrite or --resume, or give another --out.")

    def __enter__(self) -> "RunFolder":
        self.require_usable()
        self._created = not self.path.exists()
        self.work.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(
                f"Another command is writing to {self.path}. Wait for it, or give another --out."
            ) from None
        try:
            self._prepare()
        except BaseException:
            self._lock.release()
            if not (self.work / "job").exists() and not self.checkpoints.exists():
                shutil.rmtree(self.work, ignore_errors=True)
            raise
        return self

    def _inspect(self) -> None:
        self._previous = read_summary(self.path) if (self.path / SUMMARY).exists() else {}
        marker = self.work / "job"
        earlier = marker.read_text() if marker.exists() else self._previous.get("job")
        if earlier is None or self.overwrite:
            return
        self._require_permission()
        if earlier != self.job:
            raise InputError(f"{self.path} was started with another case or other settings, so it cannot be resumed.")
        self.finished = not marker.exists() and self._previous["status"] not in RESUMABLE

    def _prepare(self) -> None:
        self._inspect()
        for stale in (self.draft, self.checkpoints) if self.overwrite else (self.draft,):
            shutil.rmtree(stale, ignore_errors=True)
        self.draft.mkdir()
        self.checkpoints.mkdir(exist_ok=True)
        if not self.finished:
            with atomic_write(self.work / "job") as file:
                file.write(self.job.encode())
        self._keep_work = False
        self._published = self.finished

    @property
    def resumes_a_result(self) -> bool:
        return self.resume and self._previous.get("job") == self.job

    def keep_claim(self) -> None:
        """For a job that stores finished parts in the folder: it stays marked as ours even if the job fails."""
        (self.checkpoints / "parts").touch()

    def publish(self, summary: dict[str, Any]) -> None:
        """Replace the previous run's files with those in `draft`."""
        files = {path.name: checksum(path) for path in sorted(self.draft.iterdir())}
        versions = {name: version(name) for name in ("fpinn", "numpy", "scipy", "tensorflow", "keras")}
        record = {"format_version": FORMAT_VERSION, **summary, "versions": {"python": python_version(), **versions}}
        text = json.dumps(_plain({**record, "job": self.job, "files": files}), indent=2, ensure_ascii=False)
        with atomic_write(self.draft / SUMMARY) as file:
            file.write(text.encode() + b"\n")
        # From here on files only move, which needs no free space. A user's file with one of our names moves aside.
        for name in files.keys() - self._previous.get("files", {}).keys():
            if (self.path / name).exists() and self._previous:
                (self.path / name).replace(self.path / f"{name}.{checksum(self.path / name)[:8]}.kept")
        (self.path / SUMMARY).unlink(missing_ok=True)
        for name in self._previous.get("files", {}):
            (self.path / name).unlink(missing_ok=True)
        for name in [*files, SUMMARY]:
            (self.draft / name).replace(self.path / name)
        (self.work / "job").unlink(missing_ok=True)
        self._published, self._keep_work = True, summary["status"] in RESUMABLE

    def __exit__(self, *exception: object) -> None:
        shutil.rmtree(self.draft, ignore_errors=True)
        keep = self._keep_work if self._published else any(self.checkpoints.iterdir())
        if not keep:
            shutil.rmtree(self.checkpoints, ignore_errors=True)
            (self.work / "job").unlink(missing_ok=True)
        self._lock.release()
        if not keep:
            shutil.rmtree(self.work, ignore_errors=True)
        if self._created:
            with suppress(OSError):
                self.path.rmdir()


def _plain(value: Any) -> Any:
    """JSON has no NaN or infinity; they become null."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
