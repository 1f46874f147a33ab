"""Save the model in $LEAKMETER_MODELS/gliner, in a form that loads offline.

A GLiNER repository may leave its tokenizer and its encoder's configuration to the repository of
its backbone. Loading the model once fetches those, and saving it writes them beside the weights.
"""

import os
import sys
from pathlib import Path

from huggingface_hub import snapshot_download

FILES = ["*.json", "*.model", "*.txt", "pytorch_model.bin", "model.safetensors"]


def main() -> None:
    models = Path(os.environ["LEAKMETER_MODELS"])
    name = os.environ["LEAKMETER_MODEL_NAME"]
    revision = os.environ.get("LEAKMETER_MODEL_REVISION") or None
    if folder := os.environ.get("LEAKMETER_MODEL_FOLDER"):
        if not Path(folder, "gliner_config.json").is_file():
            sys.exit(f"{folder} is not a GLiNER model: it has no gliner_config.json")
        origin = "a folder given with --model"
    else:
        try:
            folder = snapshot_download(name, revision=revision, allow_patterns=FILES)
        except Exception as error:  # The hub client raises its HTTP library's errors as they are.
            print(error, file=sys.stderr)
            sys.exit(f"cannot fetch {name}. Download it elsewhere, then pass --model ENTRY=DIR")
        origin = f"huggingface.co at {Path(folder).name}"

    from gliner import GLiNER

    GLiNER.from_pretrained(folder).save_pretrained(models / "gliner")
    (models / "origin.txt").write_text(f"{name} from {origin}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
