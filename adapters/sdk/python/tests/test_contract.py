from queue import SimpleQueue

import grpc
import pytest
import write_descriptor
from grpc_health.v1 import health_pb2, health_pb2_grpc

from leakmeter_adapter import contract

ECHO = "serve(lambda config: lambda text, lang: text)"


def test_the_committed_descriptor_is_that_of_the_proto_file():
    assert write_descriptor.compile_contract() == contract.FILE


def test_every_message_has_its_class():
    for message in contract.FILE.message_type:
        assert getattr(contract, message.name).DESCRIPTOR.name == message.name


def test_the_standard_health_client_is_answered(adapter):
    health = health_pb2_grpc.HealthStub(adapter(ECHO).channel)
    request, response = health_pb2.HealthCheckRequest, health_pb2.HealthCheckResponse
    assert health.Check(request()).status == response.SERVING
    assert health.Check(request(service=contract.SERVICE)).status == response.SERVING
    assert next(health.Watch(request())).status == response.SERVING
    assert next(health.Watch(request(service="other"))).status == response.SERVICE_UNKNOWN
    with pytest.raises(grpc.RpcError) as refusal:
        health.Check(request(service="other"))
    assert refusal.value.code() == grpc.StatusCode.NOT_FOUND


def test_headers_arrive_before_the_first_batch_is_sent(adapter):
    batches = SimpleQueue()
    call = adapter(ECHO).load().stream(iter(lambda: batches.get(timeout=20), None))
    call.initial_metadata()
    for name in "ab":
        batches.put(contract.Batch(documents=[contract.Document(id=name)]))
        assert [answer.id for answer in next(call).answers] == [name]
    batches.put(None)
    assert list(call) == []


def test_a_message_may_exceed_the_default_four_mebibytes(adapter):
    text = "é" * 5_000_000
    assert adapter(ECHO).load().answer(text)[0].text == text


def test_functions_in_the_description_wait_for_the_load(adapter):
    client = adapter("""
        state = {}
        def load(config):
            state.update(config)
            return lambda text, lang: []
        serve(load, version="1.2", model_version=lambda: state["model"],
              labels=lambda: state["labels"], tasks=["detect", "clean"])
    """)
    before = client.describe()
    assert (before.contract, before.tool_version, before.model_version) == (1, "1.2", "")
    assert list(before.tasks) == [1, 4]
    after = client.load({"model": "m7", "labels": ["B", "A"]}).describe()
    assert (after.model_version, list(after.labels)) == ("m7", ["A", "B"])


@pytest.mark.parametrize(
    ("source", "fields", "cause"),
    [
        ("serve(lambda config: config['weights'])", {}, "KeyError: 'weights'"),
        ("import sys; serve(lambda config: sys.exit('no model'))", {}, "no model"),
        ("import sys; serve(lambda config: sys.exit('é' * 99999))", {}, "ééé"),
        ("serve(lambda config: None)", {}, "load must return a function"),
        ("serve(lambda config: print, tasks=['clean'])", {}, "only these tasks: clean"),
        ("serve(lambda config: print, devices=['cpu'])", {"device": "cuda"}, "not on cuda"),
        ("serve(lambda config: settings().endpoint)", {}, "declare [endpoint]"),
    ],
)
def test_a_failed_load_gives_its_cause(adapter, source, fields, cause):
    with pytest.raises(grpc.RpcError) as failure:
        adapter(source).load(**fields)
    assert cause in failure.value.details()


def test_process_before_load_is_refused(adapter):
    with pytest.raises(grpc.RpcError, match="before Load"):
        adapter(ECHO).answer("a")


def test_a_tool_that_exits_ends_the_process(adapter):
    client = adapter("import sys; serve(lambda config: lambda text, lang: sys.exit(3))").load()
    with pytest.raises(grpc.RpcError):
        client.answer("a")
    assert client.process.wait(20) == 3
