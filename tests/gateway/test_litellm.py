"""LiteLLM's own guardrail, set up as the manual says, before a stand-in for a model."""

import asyncio
import json
import os
import re
import subprocess
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml

# LiteLLM would fetch its price list.
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"

import litellm
from litellm.proxy._types import UserAPIKeyAuth
from litellm.proxy.guardrails.guardrail_initializers import initialize_presidio
from litellm.types.guardrails import LitellmParams

litellm.telemetry = False
MANUAL = Path(__file__).parents[2] / "docs/deploying.md"
KEY = "sk-made-up-0123456789abcdef0123456789abcdef"
TOKEN = "made-up-token-0123456789"
PICKY = "name = 'picky'\n[run]\nfilter = ['grep', '-v', 'UNREADABLE']"


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.prompts.append(request["messages"][-1]["content"])
        choice = {"index": 0, "message": {"role": "assistant", "content": "Done."}}
        body = json.dumps({"id": "1", "model": "m", "choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gateway")
    (folder / "picky").mkdir()
    (folder / "picky/entry.toml").write_text(PICKY)
    with ExitStack() as stack:
        model = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Model))
        model.prompts = []
        threading.Thread(target=model.serve_forever, daemon=True).start()
        serve = [os.environ["LEAKMETER_BINARY"], "serve", "--entry", "presidio+./picky"]
        environment = os.environ | {"LEAKMETER_TOKEN": TOKEN}
        server = subprocess.Popen(
            serve, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
        )
        stack.callback(lambda: (server.terminate(), server.wait()))
        address = server.stdout.readline().strip().replace("//", f"//any:{TOKEN}@")
        settings = re.search(r"```yaml\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
        (given,) = yaml.safe_load(settings.replace("http://127.0.0.1:5002", address))["guardrails"]

        async def chat(prompt):
            guardrail = initialize_presidio(LitellmParams(**given["litellm_params"]), given)[0]
            request = {"model": "openai/m", "messages": [{"role": "user", "content": prompt}]}
            request = await guardrail.async_pre_call_hook(
                UserAPIKeyAuth(), litellm.DualCache(), request, "completion"
            )
            behind = f"http://127.0.0.1:{model.server_port}/v1"
            litellm.completion(request["model"], request["messages"], base_url=behind, api_key=KEY)
            return model.prompts.pop()

        yield lambda prompt: asyncio.run(chat(prompt))


def test_a_prompt_is_masked_on_its_way_to_the_model(gateway):
    prompt = "😀 Margaret Thompson paid with 4111 1111 1111 1111. Write to m@example.org please."
    masked = "😀 <PERSON> paid with <CREDIT_CARD>. Write to <EMAIL_ADDRESS> please."
    assert gateway(prompt) == masked


def test_a_prompt_on_which_a_tool_fails_never_reaches_the_model(gateway):
    with pytest.raises(litellm.exceptions.GuardrailRaisedException, match="HTTP 500"):
        gateway("Margaret Thompson is UNREADABLE")
