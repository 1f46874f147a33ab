"""Where a model's files come from: one commit of a hub repository, or a local folder."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import (
    HfApi,
    constants,
    errors,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    scan_cache_dir,
    try_to_load_from_cache,
)

GIGABYTE = 1e9
WEIGHTS = (".safetensors", ".bin", ".onnx")


class PrepareError(Exception):
    """A failure whose message, one line, is all that the user needs."""


@dataclass(frozen=True)
class Source:
    name: str
    files: frozenset[str]
    commit: str | None = None
    folder: Path | None = None

    @property
    def origin(self) -> str:
        # A run records this line, so it never names the user's folder.
        return "a local folder" if self.folder else f"{self.name}@{self.commit}"

    def find(self, *candidates: str) -> str | None:
        return next((file for file in candidates if file in self.files), None)

    def get(self, file: str) -> Path:
        if file not in self.files:
            raise PrepareError(f"{self.name} has no {file}")
        if self.folder:
            return self.folder / file
        with _hub_errors(self.name, self.commit):
            self._announce(file)
            return Path(hf_hub_download(self.name, file, revision=self.commit))

    def json(self, file: str) -> dict[str, Any]:
        try:
            table = json.loads(self.get(file).read_bytes())
        except ValueError as error:
            raise PrepareError(f"{file} of {self.name} is not JSON: {error}") from error
        if not isinstance(table, dict):
            raise PrepareError(f"{file} of {self.name} is not a JSON object")
        return table

    def _announce(self, file: str) -> None:
        is_weights = any(ending in file for ending in WEIGHTS)
        if not is_weights or try_to_load_from_cache(self.name, file, revision=self.commit):
            return
        size = get_hf_file_metadata(hf_hub_url(self.name, file, revision=self.commit)).size or 0
        if size > GIGABYTE:
            print(
                f"leakmeter: Downloading {file} of {self.name}: {size / GIGABYTE:.1f} GB.",
                flush=True,
            )


def from_environment() -> Source:
    if local := os.environ.get("LEAKMETER_MODEL_FOLDER"):
        folder = Path(local)
        if not folder.is_dir():
            raise PrepareError(f"the model folder {folder} does not exist")
        walk = os.walk(folder, followlinks=True)
        paths = (Path(parent, name) for parent, _, names in walk for name in names)
        files = (path.relative_to(folder) for path in paths if path.is_file())
        return Source(local, frozenset(file.as_posix() for file in files), folder=folder)

    name = os.environ.get("LEAKMETER_MODEL_NAME")
    if not name:
        raise PrepareError("neither LEAKMETER_MODEL_NAME nor LEAKMETER_MODEL_FOLDER is set")
    revision = os.environ.get("LEAKMETER_MODEL_REVISION") or None
    if constants.HF_HUB_OFFLINE:
        return _from_cache(name, revision)
    with _hub_errors(name, revision):
        info = HfApi().model_info(name, revision=revision, timeout=30)
    return Source(name, frozenset(file.rfilename for file in info.siblings or ()), info.sha)


def _from_cache(name: str, revision: str | None) -> Source:
    """The cached commit that the revision names. Without a revision: main, or else the latest."""
    repos = scan_cache_dir().repos if Path(constants.HF_HUB_CACHE).is_dir() else frozenset()
    commits = [
        commit
        for repo in repos
        if (repo.repo_type, repo.repo_id) == ("model", name)
        for commit in repo.revisions
        if not revision or revision in commit.refs or commit.commit_hash.startswith(revision)
    ]
    if not commits:
        raise PrepareError(
            f"cannot fetch {name}: HF_HUB_OFFLINE is set, and the cache lacks it; "
            "unset that, or use a local copy with --model ENTRY=DIR"
        )
    commit = max(commits, key=lambda commit: ("main" in commit.refs, commit.last_modified))
    files = (file.file_path.relative_to(commit.snapshot_path) for file in commit.files)
    return Source(name, frozenset(file.as_posix() for file in files), commit.commit_hash)


@contextmanager
def _hub_errors(name: str, revision: str | None) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub's HTTP library, and so its errors, varies by version.
        raise PrepareError(f"cannot fetch {name}: {_cause(error, name, revision)}") from error


def _cause(error: Exception, name: str, revision: str | None) -> str:
    local = "or use a local copy with --model ENTRY=DIR"
    status = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, errors.GatedRepoError):
        return f"it is gated; accept its terms at huggingface.co/{name} and set HF_TOKEN"
    if isinstance(error, errors.RevisionNotFoundError):
        return f"it has no revision {revision}; correct [model].revision"
    if isinstance(error, errors.HFValidationError):
        return "that is not a repository's name; write OWNER/MODEL, or ./FOLDER for a local model"
    if isinstance(error, errors.RepositoryNotFoundError) or status == 404:
        return f"the hub does not show it; check name and revision, set HF_TOKEN, {local}"
    if status in (401, 403):
        return f"the hub refused access (HTTP {status}); set HF_TOKEN, {local}"
    if status:
        return f"the hub answered HTTP {status}; try again later, {local}"
    if isinstance(error, ImportError) and "socks" in str(error).lower():
        return f"the hub's client cannot use a SOCKS proxy; name an HTTP one, {local}"
    if isinstance(error, OSError) and error.errno:
        return f"{error.strerror}; check the disk and the network, {local}"
    return f"the hub cannot be reached ({type(error).__name__}); check the network, {local}"
