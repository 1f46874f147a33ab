"""Run by the Python of an environment that has the wheel installed."""

import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy
import pandas
import pytest

import leakmeter

GOLD = [
    {"id": "a", "text": "😀 Ida wrote.", "spans": [{"start": 2, "end": 5, "label": "PERSON"}]},
    {"id": "b", "text": "Ask\u2028Ove.", "spans": [{"start": 4, "end": 7, "label": "PERSON"}]},
]
FOUND = [
    {"id": "a", "spans": [{"start": 2, "end": 5, "label": "PERSON"}]},
    {"id": "b", "spans": []},
]
COMMAND = Path(sys.executable).with_name("leakmeter")


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pattern_entry(name, label, pattern):
    Path(name).mkdir()
    Path(name, "entry.toml").write_text(
        f"name = '{name}'\n[run]\npatterns = {{ {label} = '{pattern}' }}\n"
    )
    return Path(name).resolve()


def notes(count):
    spans = [{"start": 0, "end": 3, "label": "PERSON"}, {"start": 7, "end": 11, "label": "NUMBER"}]
    return [{"text": f"Ida is {at:04} in line.", "spans": spans} for at in range(count)]


def test_the_module_is_the_installed_one_and_is_typed():
    folder = Path(leakmeter.__file__).parent
    assert folder.is_relative_to(sys.prefix)
    assert (folder / "py.typed").exists()


def test_two_lists_of_records_give_tables_that_pandas_reads():
    result = leakmeter.score(GOLD, FOUND)
    table = pandas.DataFrame(result)
    assert table[["entry", "missed", "values", "miss_rate"]].values.tolist() == [
        ["predictions", 1, 2, 0.5]
    ]
    assert pandas.DataFrame(result.documents)["missed"].tolist() == [0, 1]
    assert "Ove" not in repr([result.scores, result.documents, result.spans])

    spans = pandas.DataFrame(leakmeter.score(GOLD, FOUND, text=True).spans)
    assert spans.query("outcome == 'missed'")["text"].tolist() == ["Ove"]


def test_frames_paths_and_bare_lists_of_spans_score_alike():
    pandas.DataFrame(FOUND).to_json("found.jsonl", orient="records", lines=True)
    bare = [[{"start": numpy.int64(2), "end": numpy.int64(5), "label": "PERSON"}], []]
    indexed = pandas.DataFrame(FOUND[::-1]).set_index("id")
    sets = {"frame": indexed, "path": Path("found.jsonl"), "bare": bare}
    result = leakmeter.score(pandas.DataFrame(GOLD), sets, resamples=0)
    assert {row["entry"]: row["miss_rate"] for row in result} == dict.fromkeys(sets, 0.5)


def test_bad_input_raises_with_the_cause():
    with pytest.raises(leakmeter.LeakmeterError, match=r"missing\.jsonl"):
        leakmeter.score("missing.jsonl", FOUND)
    with pytest.raises(leakmeter.LeakmeterError, match="--no-such-flag"):
        leakmeter.score(GOLD, FOUND, no_such_flag=1)


def test_records_are_run_and_a_union_is_recommended():
    entries = [pattern_entry("names", "PERSON", "Ida"), pattern_entry("digits", "NUMBER", r"\d+")]
    result = leakmeter.run(notes(200), entries, part="dev", types=["NUMBER"])
    assert {row["entry"]: row["miss_rate"] for row in result} == {"digits": 0, "names": 1}
    assert {row["dataset"] for row in result.documents} == {"records"}

    summary = leakmeter.run(notes(200), entries, part="dev", policy="identifiers").summary
    assert (summary["policy"]["name"], summary["verdict"]["advised"]) == ("identifiers", None)

    choice = leakmeter.recommend(notes(200), entries, max_miss=[0.1, {"PERSON": 0.1}])["choice"]
    assert (choice["members"], choice["meets"]) == (["digits", "names"], "yes")


def test_a_series_is_matched_by_its_index():
    gold = pandas.DataFrame({"text": [f"{'a' * at} Ida {at}" for at in range(1, 31)]})
    spans = [[{"start": at + 1, "end": at + 4, "label": "PERSON"}] for at in range(1, 31)]
    gold["spans"] = spans
    found = pandas.Series(spans[:20] + [[]] * 10).sample(frac=1, random_state=1)
    named = gold.assign(id=[f"d{at}" for at in gold.index])
    cases = [
        (gold, found),
        (named, found),
        (gold.to_dict("records"), found),
        (gold.sample(frac=1, random_state=2), found),
        (named, found.rename(lambda at: f"d{at}")),
        (gold, found.to_frame("spans")),
        (gold.assign(id=gold.index[::-1]), found.rename(lambda at: 29 - at).rename_axis("id")),
        (gold.set_axis(range(100, 130)), found.sort_index()),
    ]
    assert [leakmeter.score(*case, resamples=0)[0]["missed"] for case in cases] == [10] * len(cases)
    assert leakmeter.score(gold[:25], found, resamples=0)[0]["missed"] == 5
    with pytest.raises(leakmeter.LeakmeterError, match="lack 1 of gold's index"):
        leakmeter.score(gold.assign(id=range(1, 31)), gold["spans"][1:])


def test_lists_of_tags_are_gold():
    gold = [["B-PER", "I-PER", "O", "O"], ["O", "B-LOC"], [], ["O", "B-LOC"]]
    found = [["B-PER", "O", "O", "B-LOC"], ["O", "B-LOC"], [], ["O", "B-LOC"]]
    (row,) = leakmeter.score(gold, found, resamples=0)
    assert (row["missed"], row["values"], row["overmask_rate"]) == (1, 3, 0.25)
    with pytest.raises(leakmeter.LeakmeterError, match="one tag for each"):
        leakmeter.score(gold, found[1:])


def names(text):
    return re.finditer("(?P<PERSON>Ida)", text)


def test_a_function_is_compared_with_entries_and_is_said_not_to_be_confined():
    digits = pattern_entry("digits", "NUMBER", r"\d+")
    starred = lambda text: re.sub(r"Ida|\d", "*", text)  # noqa: E731
    result = leakmeter.run(notes(60), [names, starred, digits], part="all")
    rows = {row["entry"]: (row["miss_rate"], row["confined"]) for row in result}
    assert rows == {"names": (0.5, False), "lambda": (0, False), "digits": (0.5, True)}
    assert "<td>names</td><td>50.0%</td>" in result._repr_html_()
    with pytest.raises(leakmeter.LeakmeterError, match="not confined"):
        leakmeter.run(notes(60), names, strict=True)


def test_a_function_is_asked_afresh_and_its_error_fails_only_that_text():
    def mine(text):
        return [(0, 3, "PERSON")] if text.startswith(word) else [1 / ("0007" not in text)][:0]

    word = "Ida is"
    assert leakmeter.run(notes(20), {"own": mine}, part="dev")[0]["miss_rate"] == 0.5
    word = "Ove is"
    with pytest.warns(UserWarning, match=r"ZeroDivisionError in mine, line \d+$"):
        (row,) = leakmeter.run(notes(20), {"own": mine}, part="all")
    assert (row["miss_rate"], row["completion_rate"]) == (1, 0.95)


def test_a_choice_that_needs_a_function_is_returned_but_not_written():
    digits = pattern_entry("digits", "NUMBER", r"\d+")
    found = leakmeter.recommend(notes(200), [names, digits], out="choice", no_patterns=True)
    assert (found["choice"]["members"], found["path"]) == (["digits", "names"], None)
    assert "<td>digits + names</td>" in found._repr_html_()
    assert not Path("choice").exists()


def test_a_redactor_has_the_masks_that_were_scored():
    def record(at):
        text = f"😀 Ida og så videre i en lang række ord a@b.org QX-{1000 + at * 37}"
        values = {"Ida": "PERSON", "a@b.org": "EMAIL", text.split()[-1]: "MRN"}
        places = ((text.index(value), len(value), label) for value, label in values.items())
        return {"text": text, "spans": [[at, at + size, label] for at, size, label in places]}

    records = {"forms": [record(at) for at in range(150)]}
    noisy = pattern_entry("mail", "PERSON = 'videre', EMAIL", r"\S+@\S+")
    found = leakmeter.recommend(records, [pattern_entry("names", "PERSON", "Ida"), noisy], out="c")
    assert [step["step"] for step in found["choice"]["steps"]] == ["give_type", "pattern"]

    scored = leakmeter.run(records, "./c", text=True)
    with leakmeter.Redactor("./c") as redactor:
        for document in scored.documents:
            own = [span for span in scored.spans if span["id"] == document["id"]]
            wanted = [(s["start"], s["end"], s["type"]) for s in own if s["source"] == "predicted"]
            masks = redactor.spans(document["text"])
            assert [(own["start"], own["end"], own["label"]) for own in masks] == wanted
        assert redactor("Ida: a@b.org") == "<PERSON>: <EMAIL>"
    assert len(scored.documents) > 100


def test_a_redactor_takes_lists_and_series_and_raises_on_a_failure():
    redactor = leakmeter.Redactor(pattern_entry("names", "PERSON", "Ida|Ove"), replace="numbered")
    assert redactor(["Ove\nIda, Ove \ud83d", ""]) == [
        "<PERSON_1>\n<PERSON_2>, <PERSON_1> \ufffd",
        "",
    ]
    column = redactor(pandas.Series(["Ida", None], index=[7, 3]))
    assert (column[7], column.isna().tolist()) == ("<PERSON_1>", [False, True])
    with pytest.raises(TypeError):
        redactor({"name": "Ida"})
    with pytest.raises(leakmeter.LeakmeterError, match="nowhere"):
        leakmeter.Redactor("./nowhere")

    Path("picky").mkdir()
    Path("picky/entry.toml").write_text("name = 'picky'\n[run]\nfilter = ['grep', '-v', 'secret']")
    with pytest.raises(leakmeter.LeakmeterError, match="text 2 of 2 is not redacted"):
        leakmeter.Redactor("./picky")(["fine", "a secret"])


def test_the_default_run_works_from_python_and_as_a_command():
    table = pandas.DataFrame(leakmeter.run())
    assert len(table) == 4
    assert (table["completion_rate"] == 1).all()
    assert table["miss_rate"].between(0.01, 0.99).all()
    printed = subprocess.run([COMMAND, "run"], capture_output=True, text=True, check=True).stdout
    assert all(entry in printed for entry in table["entry"])


def test_the_example_of_the_readme_runs(capsys):
    readme = metadata.metadata("leakmeter").json["description"]
    exec(re.findall(r"```python\n(.*?)```", readme, re.DOTALL)[0])
    assert re.search(r"mine +0.5", capsys.readouterr().out)
