"""Put each default NER model in a folder of its name under $LEAKMETER_MODELS."""

import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

REQUIRED = ["config.json", "tokenizer.json", "model.onnx"]
OPTIONAL = ["model.onnx_data", "tokenizer_config.json"]


def fetch(repository: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(repository, allow_patterns=REQUIRED + OPTIONAL))
    except Exception as error:  # The hub client raises its HTTP library's errors as they are.
        print(error, file=sys.stderr)
        sys.exit(
            f"cannot fetch {repository}. Download the tool's five NER models elsewhere, each "
            "into a folder of its name, then pass their parent as --model squeakycleantext=DIR"
        )


def main() -> None:
    if find_spec("sct") is None:
        sys.exit("SqueakyCleanText is not installed: it needs Python 3.11 or later")
    from sct.config import DEFAULT_NER_MODELS

    models = Path(os.environ["LEAKMETER_MODELS"])
    given = os.environ.get("LEAKMETER_MODEL_FOLDER")
    commits = []
    for repository in dict.fromkeys(DEFAULT_NER_MODELS.values()):
        name = repository.rpartition("/")[2]
        source = Path(given, name) if given else fetch(repository)
        (models / name).mkdir()
        for file in REQUIRED + OPTIONAL:
            if (source / file).is_file():
                shutil.copyfile(source / file, models / name / file)
            elif file in REQUIRED:
                sys.exit(f"{source} lacks the file {file} of {repository}")
        commits.append(f"{repository}@{source.name}")
    origin = "a folder given with --model" if given else f"huggingface.co: {', '.join(commits)}"
    (models / "origin.txt").write_text(f"NER models from {origin}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
