"""Records what the reference libraries answer on model-written inputs, into values.json.

uv run --with sacrebleu --with rouge-score --with scipy --with statsmodels record.py
"""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import sacrebleu
from rouge_score.rouge_scorer import RougeScorer
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

LIBRARIES = ["sacrebleu", "rouge-score", "scipy", "statsmodels"]

PAIRS = [
    ("Ida Brandt moved to Leeds in May.", "Ida Brandt moved to Leeds in May."),
    ("Ida Brandt moved to Leeds in May.", "[PERSON] moved to [LOCATION] in May."),
    ("Ida Brandt moved to Leeds in May.", "ida brandt MOVED to leeds in may."),
    ("The nurse called the patient on Monday", "On Monday the patient called the nurse"),
    ('Wait... what?! (No, really; it\'s "fine".)', "Wait, what? No: it's fine!"),
    ("She paid $1,250.75 on 2021-03-04, at 9.30.", "She paid $1,300.00 on 2021-03-05, at 9."),
    ("Pages 10-12, well-known a.b,c and .5 or 5.", "Pages 10 - 12 , well - known a . b , c or 5"),
    ("Ash &amp; Oak &lt;Ltd&gt; said &quot;no&quot;", 'Ash & Oak <Ltd> said "no"'),
    ("Mail ida_b@example.org or see https://example.org/a?b=1", "Mail <EMAIL> or see <URL>"),
    ("A hyphen-\nated word <skipped> and\na new line\n", "A hyphenated word and a new line"),
    ("  tabs\tand\u00a0odd   spaces here ", "tabs and odd spaces here"),
    ("Nothing is left of this.", ""),
    ("", "Something from nothing."),
    ("", ""),
    ("Leeds", "Leeds"),
    ("Leeds", "York"),
    ("Call Ida", "Call Eva"),
    ("She lives in Leeds with two cats and a dog", "She lives in"),
    ("She lives here", "She lives here with two cats and a dog"),
    ("red green blue yellow", "one two three four"),
    ("the cat sat on the mat", "the the the the the the the"),
    ("no no no yes no no no yes", "no yes no yes no no"),
    ("?! ... --", "?! ... --"),
    ("Zoë Müller besucht das Café in Köln.", "Zoe Muller besucht ein Café in Köln."),
    ("Анна живёт в Казани с 2019 года.", "Она живёт в городе с 2019 года."),
    ("王小明住在北京，电话是 5550142。", "某人住在北京，电话是 5550142。"),
    ("تسكن ليلى في عمّان منذ سنتين", "تسكن امرأة في مدينة منذ سنتين"),
    ("Thanks 🙂 Ida, see you “soon” — bye", "Thanks 🙂 friend, see you “soon” — bye"),
]

SERIES: list[tuple[list[float], list[float]]] = [
    ([1, 2, 3, 4, 5], [2, 4, 6, 8, 10]),
    ([1, 2, 3, 4, 5], [25, 16, 9, 4, 1]),
    ([0.1, 0.7], [3, 1]),
    ([0.31, -1.2, 0.05, 2.4, 0.9, -0.4, 1.1], [0.2, -0.3, 0.6, 1.9, -0.1, -0.8, 0.7]),
    ([1, 1, 2, 2, 3, 3, 5], [0.1, 0.4, 0.3, 0.8, 0.7, 0.9, 0.6]),
    ([1, 2, 2, 3, 3, 3, 4, 5, 5, 1], [2, 1, 1, 3, 3, 4, 4, 5, 2, 2]),
    ([0, 0, 1, 1], [0, 1, 0, 1]),
    ([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 1]),
    ([1000000.1, 1000000.2, 1000000.4, 1000000.3], [1, 2, 3, 4]),
    ([3, 3, 3, 3], [1, 2, 3, 4]),
    ([1, 2, 3], [0.1, 0.1, 0.1]),
]

DISCORDANT = [(0, 0), (1, 0), (0, 6), (5, 5), (4, 5), (3, 12), (25, 10), (0, 60), (4900, 5100)]

FAMILIES = [
    [0.03],
    [0.01, 0.04, 0.03, 0.005],
    [0.02, 0.02, 0.02],
    [0.6, 0.9, 0.4],
    [0.0, 1.0, 1e-12, 0.011, 0.012, 0.2],
]


def text_row(original: str, rewritten: str) -> dict[str, Any]:
    rouge = RougeScorer(["rouge1", "rouge2", "rougeL"]).score(original, rewritten)
    return {
        "original": original,
        "rewritten": rewritten,
        "bleu": sacrebleu.sentence_bleu(rewritten, [original]).score / 100,
        **{name: float(score.fmeasure) for name, score in rouge.items()},
        "chrf": sacrebleu.corpus_chrf([rewritten], [[original]]).score / 100,
    }


def correlation_row(x: list[float], y: list[float]) -> dict[str, Any]:
    defined = len(set(x)) > 1 and len(set(y)) > 1
    tests = {"kendall": stats.kendalltau, "pearson": stats.pearsonr, "spearman": stats.spearmanr}
    found = {name: float(test(x, y).statistic) if defined else None for name, test in tests.items()}
    return {"x": x, "y": y, **found}


def main() -> None:
    tables: dict[str, list[dict[str, Any]]] = {
        "text": [text_row(*pair) for pair in PAIRS],
        "correlation": [correlation_row(*pair) for pair in SERIES],
        "mcnemar": [
            {"only_a": a, "only_b": b, "p": float(mcnemar([[0, a], [b, 0]], exact=True).pvalue)}
            for a, b in DISCORDANT
        ],
        "holm": [
            {"p": p, "adjusted": multipletests(p, method="holm")[1].tolist()} for p in FAMILIES
        ],
    }
    # One case a line, so that a new version of a library shows as a readable diff.
    parts = ['"versions": ' + json.dumps({name: version(name) for name in LIBRARIES})]
    for name, rows in tables.items():
        lines = (json.dumps(row, ensure_ascii=False, allow_nan=False) for row in rows)
        parts.append(f'"{name}": [\n' + ",\n".join(lines) + "\n]")
    Path(__file__).with_name("values.json").write_text("{\n" + ",\n".join(parts) + "\n}\n", "utf-8")


if __name__ == "__main__":
    main()
