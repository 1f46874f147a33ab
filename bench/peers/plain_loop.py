"""Times a tool in a plain loop. Arguments: TOOL DOCUMENTS.jsonl WARM_UP [MODEL_FOLDER]"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path


def presidio(models: str) -> Callable[[str], object]:
    # Otherwise the first e-mail address starts a download.
    os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""
    import presidio_analyzer
    import yaml
    from presidio_analyzer.nlp_engine import NlpEngineProvider

    defaults = Path(presidio_analyzer.__file__).parent / "conf/default.yaml"
    nlp = yaml.safe_load(defaults.read_text(encoding="utf-8"))
    nlp["models"] = [{"lang_code": "en", "model_name": f"{models}/spacy"}]
    nlp_engine = NlpEngineProvider(nlp_configuration=nlp).create_engine()
    engine = presidio_analyzer.AnalyzerEngine(nlp_engine=nlp_engine)
    return lambda text: engine.analyze(text=text, language="en")


def datafog() -> Callable[[str], object]:
    os.environ["DATAFOG_NO_TELEMETRY"] = "1"
    from datafog import scan

    return lambda text: scan(text, engine="regex")


def main() -> None:
    tool, path, warm_up, *models = sys.argv[1:]
    detect = presidio(*models) if tool == "presidio" else datafog()
    with open(path, encoding="utf-8") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    for text in texts[: int(warm_up)]:
        detect(text)
    started = time.perf_counter()
    for text in texts[int(warm_up) :]:
        detect(text)
    print(json.dumps({"seconds": time.perf_counter() - started}))


if __name__ == "__main__":
    main()
