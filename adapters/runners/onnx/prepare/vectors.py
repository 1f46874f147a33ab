"""Writes the whole-word rows of a BERT embedding matrix to vectors.txt, in GloVe's text format."""

import re
from pathlib import Path

import script
from safetensors import safe_open
from source import PrepareError, Source

NOT_A_WORD = re.compile(r"##.+|\[\w+\]")


def write_vectors(source: Source, out: Path) -> str:
    # Not splitlines: some tokens hold characters that it takes for line ends.
    tokens = source.get("vocab.txt").read_text(encoding="utf-8").removesuffix("\n").split("\n")
    with safe_open(source.get("model.safetensors"), framework="numpy") as weights:
        names = weights.keys()
        name = next((name for name in names if name.endswith("word_embeddings.weight")), None)
        if name is None:
            raise PrepareError(f"{source.name} has no word embedding matrix; name a BERT model")
        matrix = weights.get_tensor(name)
    if len(matrix) < len(tokens):
        raise PrepareError(f"{source.name} has {len(tokens)} tokens but {len(matrix)} vectors")

    # Six digits are far finer than any noise added to them, and keep the file small.
    row_format = " ".join(["%.6g"] * matrix.shape[1])
    words = 0
    with (out / "vectors.txt").open("w", encoding="utf-8") as file:
        for token, row in zip(tokens, matrix, strict=False):
            if token.split() == [token] and not NOT_A_WORD.fullmatch(token):
                file.write(f"{token} {row_format % tuple(row.tolist())}\n")
                words += 1
    return f"{words} whole-word vectors"


if __name__ == "__main__":
    script.run(write_vectors)
