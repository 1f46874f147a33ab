import pytest

from leakmeter_adapter.contract import Error, Repair

# Each document is the expression that the tool returns for it.
EVALUATE = """
    def fail(error):
        raise error
    class Scalar:
        # Like NumPy's scalars, a number that is no subclass of int or float.
        def __init__(self, value): self.value = value
        def __index__(self): return self.value
        def __float__(self): return self.value
    serve(lambda config: lambda text, lang: eval(text))
"""


def places(answer):
    assert answer.WhichOneof("result") == "detection"
    return [(span.start, span.end) for span in answer.detection.spans]


def kind(answer):
    assert answer.WhichOneof("result") == "error"
    return answer.error.kind


def test_spans_keep_their_optional_fields(adapter):
    [answer] = adapter(EVALUATE).load().answer("[Span(0, 2, 'A'), Span(1, 3, 'B', 0.0, 'Sp')]")
    bare, full = answer.detection.spans
    assert (bare.label, bare.HasField("score"), bare.HasField("text")) == ("A", False, False)
    assert (full.start, full.end, full.HasField("score"), full.text) == (1, 3, True, "Sp")
    assert answer.seconds > 0


def test_finding_nothing_is_a_detection(adapter):
    answers = adapter(EVALUATE).load().answer("[]", "()", "iter([])", "Result([])")
    assert [places(answer) for answer in answers] == [[]] * 4


def test_array_scalars_are_accepted(adapter):
    [answer] = adapter(EVALUATE).load().answer("[Span(Scalar(1), Scalar(2), 'A', Scalar(0.5))]")
    assert (places(answer), answer.detection.spans[0].score) == ([(1, 2)], 0.5)


def test_a_result_carries_spans_output_and_truncation(adapter):
    both, text = (
        adapter(EVALUATE).load().answer("Result([Span(0, 1, 'A')], '<A>', True)", "Result(text='')")
    )
    assert (places(both), both.detection.redacted, both.truncated) == ([(0, 1)], "<A>", True)
    assert (text.WhichOneof("result"), text.truncated) == ("text", False)


@pytest.mark.parametrize(
    ("task", "field"),
    [("detect", "text"), ("rewrite", "text"), ("clean", "text"), ("language", "language")],
)
def test_a_string_means_what_the_task_asks_for(adapter, task, field):
    [answer] = adapter(EVALUATE).load(task=task).answer("'nl'")
    assert getattr(answer, field) == "nl"


def test_none_declines_to_name_a_language(adapter):
    [answer] = adapter(EVALUATE).load(task="language").answer("None")
    assert (answer.WhichOneof("result"), answer.language) == ("language", "")


def test_spans_are_no_rewrite(adapter):
    assert kind(adapter(EVALUATE).load(task="rewrite").answer("[]")[0]) == Error.KIND_TOOL_ERROR


def test_the_language_is_none_without_a_hint(adapter):
    client = adapter(EVALUATE).load()
    assert client.answer("repr(lang)")[0].text == "None"
    assert client.answer("lang", lang="th")[0].text == "th"


def test_each_failure_has_its_kind_and_spares_the_next_document(adapter, capfd):
    expected = {
        "1 / 0": Error.KIND_TOOL_ERROR,
        "None": Error.KIND_TOOL_ERROR,
        "fail(BaseException('a panic'))": Error.KIND_TOOL_ERROR,
        "fail(ValueError(chr(0xD800)))": Error.KIND_TOOL_ERROR,
        "fail(MemoryError())": Error.KIND_MEMORY,
        "fail(RuntimeError('CUDA out of memory. Tried to allocate'))": Error.KIND_GPU_MEMORY,
        "[Span(0, 1, 'A'), Span(-1, 2, 'A')]": Error.KIND_BAD_SPAN,
        "[Span(0, len(text) + 1, 'A')]": Error.KIND_BAD_SPAN,
        "[Span(2, 1, 'A')]": Error.KIND_BAD_SPAN,
        "[Span(0.5, 1, 'A')]": Error.KIND_BAD_SPAN,
        "[Span(0, 1, 'A', float('nan'))]": Error.KIND_BAD_SPAN,
    }
    *failed, last = adapter(EVALUATE).load().answer(*expected, "[]")
    assert [kind(answer) for answer in failed] == list(expected.values())
    assert places(last) == []
    assert "ZeroDivisionError" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("unit", "name", "refused"),
    [("codepoints", (3, 6), [7, -1]), ("utf16", (4, 7), [1, 8, -1]), ("utf8", (7, 10), [5, 11])],
)
def test_offsets_become_code_points(adapter, unit, name, refused):
    client = adapter(f"""
        serve(lambda config: lambda text, lang: [Span(*eval(lang), 'A')], unit={unit!r})
    """).load()
    assert places(client.answer("😀é Ida", lang=str(name))[0]) == [(3, 6)]
    for offset in refused:
        assert kind(client.answer("😀é Ida", lang=str((0, offset)))[0]) == Error.KIND_BAD_SPAN


BATCHED = """
    def answer(texts, langs):
        if "bad" in texts:
            raise ValueError
        return [f"{text} {lang} {len(texts)}" for text, lang in zip(texts, langs) if text != "lost"]
    serve(lambda config: answer, batched=True)
"""


def test_a_batched_tool_gets_the_whole_batch(adapter):
    answers = adapter(BATCHED).load().answer("a", "b", lang="en")
    assert [(answer.id, answer.text) for answer in answers] == [("0", "a en 2"), ("1", "b en 2")]


@pytest.mark.parametrize("culprit", ["bad", "lost"])
def test_a_failed_batch_is_retried_singly(adapter, culprit):
    first, failed, last = adapter(BATCHED).load().answer("a", culprit, "c")
    assert (first.text, kind(failed), last.text) == ("a None 1", Error.KIND_TOOL_ERROR, "c None 1")


def test_the_whole_document_brings_draw_and_repair(adapter):
    client = adapter("serve(lambda config: repr, documents=True)").load(task="rewrite")
    assert client.answer("a")[0].text == "Document(text='a', lang=None, draw=0, repair=None)"
    [answer] = client.answer("a", draw=2, repair=Repair(previous="p", leaked=["x"]))
    assert answer.text.endswith("draw=2, repair=Repair(previous='p', leaked=('x',)))")


def test_an_exception_in_a_batch_fails_its_document_without_a_retry(adapter):
    source = "serve(lambda config: lambda texts, langs: [MemoryError(), 'kept'], batched=True)"
    failed, kept = adapter(source).load().answer("a", "b")
    assert (kind(failed), kept.text) == (Error.KIND_MEMORY, "kept")
