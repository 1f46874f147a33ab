"""Runs the real pipeline against a scripted endpoint that plays the detector and every LLM."""

import json
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from leakmeter_adapter.testing import Client

# The reply to each prompt, by the title of the schema that the prompt asks for.
REPLIES = {
    "RawValidationDecisionsSchema": {"decisions": []},
    "AugmentedEntitiesSchema": {"entities": []},
    "LatentEntitiesSchema": {"latent_entities": []},
    "EntityReplacementMapSchema": {
        "replacements": [{"original": "Ida", "label": "first_name", "synthetic": "Eva"}]
    },
    "DomainClassificationSchema": {"domain": "OTHER", "domain_confidence": 1},
    "SensitivityDispositionSchema": {
        "sensitivity_disposition": [
            {
                "id": 1,
                "source": "tagged",
                "category": "direct_identifier",
                "sensitivity": "high",
                "entity_label": "first_name",
                "entity_value": "Ida",
                "protection_reason": "It names a person.",
                "protection_method_suggestion": "replace",
                "combined_risk_level": "high",
            }
        ]
    },
    "MeaningUnitsSchema": {
        "units": [{"id": 1, "aspect": "event", "unit": "A call", "importance": "critical"}]
    },
    "QualityQAPairsSchema": {
        "items": [
            {
                "id": 1,
                "aspect": "event",
                "importance": "critical",
                "question": "What is asked for?",
                "reference_answer": "A call",
            }
        ]
    },
    "RewriteOutputSchema": {"rewritten_text": "Phone a friend."},
    "QualityAnswersSchema": {"answers": [{"id": 1, "answer": "A call"}]},
    "PrivacyAnswersSchema": {
        "answers": [{"id": 1, "answer": "no", "confidence": 0, "reason": "No name is left."}]
    },
    "QACompareResultsSchema": {"per_item": [{"id": 1, "score": 1}]},
}


class Scripted(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.models.add(request["model"])
        prompt = request["messages"][-1]["content"]
        prompt = prompt if isinstance(prompt, str) else prompt[0]["text"]
        if request["model"] == "detector":
            entities = [
                {"text": "Ida", "label": "first_name", "start": hit.start(), "end": hit.end()}
                for hit in re.finditer("Ida", prompt)
            ]
            content = json.dumps({"entities": entities})
        else:
            reply = next((REPLIES[title] for title in REPLIES if f'"{title}"' in prompt), {})
            content = f"```json\n{json.dumps(reply)}\n```"
        choice = {"message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
        self.send_response(400 if prompt == "Refuse this." else 200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())


@contextmanager
def serving(mode):
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.models = set()
        Thread(target=server.serve_forever, daemon=True).start()
        variables = {
            "LEAKMETER_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "NEMO_TELEMETRY_ENABLED": "false",
        }
        config = {"mode": mode, "threshold": 0.3, "model": "llm", "detector_model": "detector"}
        with Client(Path(__file__).resolve().parents[1] / "adapter.py", variables) as client:
            yield client.load(config, "rewrite")
        server.shutdown()
    assert server.models == {"llm", "detector"}


def test_redaction_keeps_each_answer_with_its_document_when_one_fails():
    with serving("redact") as client:
        answers = client.answer("Call Ida.", "", "Refuse this.", "Nobody here.", "Ida left.")
    assert [answer.HasField("error") for answer in answers] == [False, False, True, False, False]
    assert [answer.text for answer in answers] == [
        "Call [REDACTED_FIRST_NAME].",
        "",
        "",
        "Nobody here.",
        "[REDACTED_FIRST_NAME] left.",
    ]


def test_substitution_uses_the_models_replacement():
    with serving("substitute") as client:
        assert client.answer("Call Ida.")[0].text == "Call Eva."


def test_the_rewrite_mode_returns_the_rewrite_and_leaves_a_clean_record_alone():
    with serving("rewrite") as client:
        answers = client.answer("Nobody here.", "Call Ida.")
    assert [answer.text for answer in answers] == ["Nobody here.", "Phone a friend."]
