"""A loaded tool: calls the adapter's function and writes what it returns as answers."""

import math
import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from . import contract, failures
from .launch import Task
from .offsets import BadSpanError, Unit, converter
from .values import Document, Repair, Result, Span


@dataclass(frozen=True)
class Tool:
    """The function that `load` returned, and how it is to be called."""

    function: Callable[..., Any]
    task: Task
    unit: Unit
    batched: bool
    documents: bool

    def process(self, batch: Any) -> Any:
        """Answer each document of a `Batch`, in order."""
        reply = contract.Answers()
        documents = list(batch.documents)
        if self.batched and len(documents) > 1:
            started = perf_counter()
            try:
                outputs = self._call_batched(documents)
            except (KeyboardInterrupt, SystemExit):
                raise
            except BaseException:
                # The calls below find the document at fault.
                traceback.print_exc()
            else:
                share = (perf_counter() - started) / len(documents)
                for document, output in zip(documents, outputs, strict=True):
                    self._answer(reply, document, _given(output), share)
                return reply
        for document in documents:
            self._answer(reply, document, self._call, 0.0)
        return reply

    def _answer(self, reply: Any, document: Any, call: Callable[[Any], Any], spent: float) -> None:
        answer = reply.answers.add(id=document.id)
        started = perf_counter()
        try:
            output = call(document)
            if isinstance(output, Exception):
                raise output
            answer.seconds = spent + perf_counter() - started
            self._write(answer, document, output)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # A panic in a Rust extension is no Exception.
            traceback.print_exc()
            answer.seconds = spent + perf_counter() - started
            answer.error.kind = failures.kind(error)
            answer.error.message = failures.message(error)

    def _call(self, document: Any) -> Any:
        if self.batched:
            return self._call_batched([document])[0]
        if self.documents:
            return _finished(self.function(_whole(document)))
        return _finished(self.function(document.text, document.lang or None))

    def _call_batched(self, documents: Sequence[Any]) -> list[Any]:
        if self.documents:
            returned = self.function([_whole(document) for document in documents])
        else:
            returned = self.function(
                [document.text for document in documents],
                [document.lang or None for document in documents],
            )
        outputs = [_finished(output) for output in returned]
        if len(outputs) != len(documents):
            raise ValueError(f"{len(outputs)} answers came back for {len(documents)} documents")
        return outputs

    def _write(self, answer: Any, document: Any, output: Any) -> None:
        if isinstance(output, list):
            spans, text = output, None
        elif isinstance(output, Result):
            spans, text, answer.truncated = output  # type: ignore[assignment]
        else:
            spans, text = None, output

        if self.task == "detect" and spans is not None:
            answer.detection.SetInParent()
            if spans:
                self._write_spans(answer.detection.spans, document.text, spans)
            if text is not None:
                answer.detection.redacted = text
        elif self.task == "language" and spans is None and isinstance(text, str | None):
            answer.language = text or ""
        elif self.task != "language" and isinstance(text, str):
            answer.text = text
        else:
            wanted = "a list of spans or a string" if self.task == "detect" else "a string"
            raise TypeError(f"the {self.task} task needs {wanted}, not {type(output).__name__}")

    def _write_spans(self, written: Any, text: str, spans: Iterable[Span]) -> None:
        convert = converter(text, self.unit)
        for span in spans:
            start, end = convert(span.start), convert(span.end)
            if end < start:
                raise BadSpanError(f"a span ends at {end}, before its start at {start}")
            score = None if span.score is None else float(span.score)
            if score is not None and not math.isfinite(score):
                raise BadSpanError(f"a span has the score {score}")
            written.add(start=start, end=end, label=span.label, score=score, text=span.text)


def _given(output: Any) -> Callable[[Any], Any]:
    return lambda _document: output


def _finished(output: Any) -> Any:
    """Run a generator to its end, so that its work is timed as the tool's."""
    if isinstance(output, (list, str)):
        return output
    if isinstance(output, Result):
        return output if output.spans is None else output._replace(spans=list(output.spans))
    return list(output) if isinstance(output, Iterable) else output


def _whole(document: Any) -> Document:
    repair = None
    if document.HasField("repair"):
        repair = Repair(document.repair.previous, tuple(document.repair.leaked))
    return Document(document.text, document.lang or None, document.draw, repair)
