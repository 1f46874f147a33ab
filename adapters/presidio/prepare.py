"""Put the spaCy pipeline in $LEAKMETER_MODELS/spacy, and say in origin.txt where it came from."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

MODELS = Path(os.environ["LEAKMETER_MODELS"])
NAME = os.environ.get("LEAKMETER_MODEL_NAME") or "en_core_web_lg"
REVISION = os.environ.get("LEAKMETER_MODEL_REVISION") or "3.8.0"
RELEASES = "https://github.com/explosion/spacy-models/releases/download"
# The longest silence, not the length of the download: a blocked network should cost little.
SILENCE_SECONDS = 10


def find_pipeline(folder: Path) -> Path:
    """The pipeline in a folder that is one, or that holds its installed or unpacked package."""
    places = [folder, *folder.glob(f"{NAME}-{REVISION}"), *folder.glob(f"**/{NAME}-{REVISION}")]
    for place in places:
        if (place / "config.cfg").is_file() and (place / "meta.json").is_file():
            meta = json.loads((place / "meta.json").read_text(encoding="utf-8"))
            found = f"{meta.get('lang')}_{meta.get('name')} {meta.get('version')}"
            if found != f"{NAME} {REVISION}":
                raise ValueError(f"it holds {found}, but the entry declares {NAME} {REVISION}")
            return place
    raise ValueError(f"it holds no {NAME} {REVISION} (a folder with config.cfg and meta.json)")


def from_release(scratch: Path) -> Path:
    url = f"{RELEASES}/{NAME}-{REVISION}/{NAME}-{REVISION}-py3-none-any.whl"
    wheel = scratch / "model.whl"
    with urlopen(url, timeout=SILENCE_SECONDS) as response, wheel.open("wb") as file:
        shutil.copyfileobj(response, file)
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(scratch / "wheel")
    return find_pipeline(scratch / "wheel")


def from_conda_forge(scratch: Path) -> Path:
    micromamba = shutil.which("micromamba")
    if micromamba is None:
        raise OSError("micromamba is not on PATH")
    prefix = scratch / "conda"
    options = ["--yes", "--quiet", "--no-deps", "--override-channels", "--channel", "conda-forge"]
    done = subprocess.run(
        [micromamba, "create", *options, "--prefix", prefix, f"spacy-model-{NAME}={REVISION}"],
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        print(done.stdout, done.stderr, file=sys.stderr)
        raise OSError(f"micromamba exited with status {done.returncode}")
    return find_pipeline(prefix)


def keep(pipeline: Path, origin: str) -> None:
    shutil.copytree(pipeline, MODELS / "spacy", dirs_exist_ok=True)
    (MODELS / "origin.txt").write_text(f"{NAME} {REVISION} from {origin}\n", encoding="utf-8")


def main() -> None:
    if folder := os.environ.get("LEAKMETER_MODEL_FOLDER"):
        try:
            keep(find_pipeline(Path(folder)), "a folder given with --model")
        except (OSError, ValueError) as error:
            sys.exit(f"cannot use {folder}: {error}")
        return

    causes = []
    for origin, fetch in (("spaCy's release", from_release), ("conda-forge", from_conda_forge)):
        with TemporaryDirectory() as scratch:
            try:
                pipeline = fetch(Path(scratch))
            except (OSError, ValueError, HTTPException, zipfile.BadZipFile) as error:
                causes.append(f"{origin}: {error}")
            else:
                keep(pipeline, origin)
                return
    sys.exit(
        f"cannot fetch {NAME} {REVISION} ({'; '.join(causes)}). "
        "Download and unpack it elsewhere, then pass --model ENTRY=DIR"
    )


if __name__ == "__main__":
    main()
