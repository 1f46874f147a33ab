"""NeMo Anonymizer, with every one of its models behind the relayed endpoint."""

import sys
from collections.abc import Callable
from importlib.metadata import version
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NoReturn

from leakmeter_adapter import serve, settings

PROVIDER = "relay"
DETECTOR = "gliner-pii-detector"


def model_pool(config: dict[str, Any]) -> str:
    """The tool's own pool and inference settings, under the names that the endpoint knows."""
    import yaml

    bundled = files("anonymizer") / "config" / "default_model_configs" / "models.yaml"
    pool = yaml.safe_load(bundled.read_text(encoding="utf-8"))
    for model in pool["model_configs"]:
        key = "detector_model" if model["alias"] == DETECTOR else "model"
        model.update(provider=PROVIDER, model=config.get(key) or model["model"])
    return yaml.safe_dump(pool)


def no_tokenizer() -> NoReturn:
    """Replaces a download made for token statistics alone, which the tool goes on without."""
    raise LookupError("token statistics are off")


def load(config: dict[str, Any]) -> Callable[[list[str], list[str | None]], list[str | Exception]]:
    if find_spec("anonymizer") is None:
        raise RuntimeError("NeMo Anonymizer is not installed: it needs Python 3.11 or later")
    import anonymizer as nemo
    import pandas
    from data_designer.config import ModelProvider, RunConfig
    from data_designer.engine.utils import token_counting

    token_counting.get_cl100k_base_tokenizer = no_tokenizer
    modes = {
        "redact": {"replace": nemo.Redact()},
        "substitute": {"replace": nemo.Substitute()},
        "hash": {"replace": nemo.Hash()},
        "rewrite": {"rewrite": nemo.Rewrite(risk_tolerance=config.get("risk_tolerance", "low"))},
    }
    if config["mode"] not in modes:
        raise ValueError(f"`mode` is {config['mode']!r}; the choices are {list(modes)}")
    detect = nemo.Detect(gliner_threshold=config["threshold"])
    options = nemo.AnonymizerConfig(detect=detect, emit_telemetry=False, **modes[config["mode"]])
    column = "text_rewritten" if config["mode"] == "rewrite" else "text_replaced"
    provider = ModelProvider(name=PROVIDER, endpoint=settings().endpoint, api_key="EMPTY")
    pool = model_pool(config)

    def run(records: dict[int, str]) -> dict[int, object]:
        # The tool reads and writes files. They hold the documents, so they last for one batch.
        with TemporaryDirectory() as scratch:
            source = Path(scratch, "batch.parquet")
            frame = {"position": list(records), "text": list(records.values())}
            pandas.DataFrame(frame).to_parquet(source)
            result = nemo.Anonymizer(
                model_configs=pool,
                model_providers=[provider],
                artifact_path=Path(scratch, "artifacts"),
                data_designer_run_config=RunConfig(otel_metrics_port=None),
            ).run(config=options, data=nemo.AnonymizerInput(source=str(source)))
        for failure in result.failed_records:
            print(f"a record failed in {failure.step}: {failure.reason}", file=sys.stderr)
        rows = result.trace_dataframe
        return dict(zip(rows["position"], rows[column], strict=True)) if len(rows) else {}

    def rewrite(texts: list[str], langs: list[str | None]) -> list[str | Exception]:
        records = {position: text for position, text in enumerate(texts) if text.strip()}
        outputs = run(records) if records else {}
        return [
            checked(outputs.get(position)) if position in records else text
            for position, text in enumerate(texts)
        ]

    return rewrite


def checked(output: object) -> str | Exception:
    """The tool leaves a record that failed out of its table, or leaves its text blank."""
    if isinstance(output, str) and output.strip():
        return output
    return RuntimeError("NeMo Anonymizer returned no text for this record")


serve(load, batched=True, version=lambda: version("nemo-anonymizer"), tasks=["rewrite"])
