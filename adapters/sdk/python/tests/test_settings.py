import grpc
import pytest

from leakmeter_adapter import Settings

# Records what the SDK asks of PyTorch, on a card of 8,000 bytes.
TORCH = """
    from types import SimpleNamespace
    calls = []
    set_num_threads = lambda count: calls.append(("threads", count))
    cuda = SimpleNamespace(
        is_available=lambda: True,
        device_count=lambda: 1,
        get_device_properties=lambda gpu: SimpleNamespace(total_memory=8000),
        set_per_process_memory_fraction=lambda share, gpu: calls.append(("cap", share)),
    )
"""
USES_TORCH = """
    def load(config):
        import torch
        torch.calls.append("load")
        return lambda text, lang: repr(torch.calls)
    serve(load)
"""


def test_load_sees_what_the_host_granted(adapter):
    client = adapter(
        """
        def load(config):
            given = settings()
            seen = f"{given.task} {given.threads} {given.device} {given.models} {given.endpoint}"
            return lambda text, lang: seen
        serve(load)
        """,
        {"LEAKMETER_MODELS": "weights", "LEAKMETER_ENDPOINT": "http://127.0.0.1:1/"},
    )
    [answer] = client.load(task="clean", threads=3).answer("")
    assert answer.text == "clean 3 cpu weights http://127.0.0.1:1"


def test_load_and_the_tool_run_on_the_main_thread(adapter):
    client = adapter("""
        from threading import current_thread
        def load(config):
            loader = current_thread().name
            return lambda text, lang: f"{loader} {current_thread().name}"
        serve(load)
    """)
    assert client.load().answer("")[0].text == "MainThread MainThread"


def test_the_gpu_cap_is_set_before_the_tool_loads(adapter):
    client = adapter(USES_TORCH, torch=TORCH).load(device="cuda", gpu_memory_bytes=2000, threads=2)
    assert client.answer("")[0].text == "[('cap', 0.25), 'load', ('threads', 2)]"


def test_cuda_without_a_gpu_fails_the_load(adapter):
    with pytest.raises(grpc.RpcError, match="no usable GPU"):
        adapter(USES_TORCH, torch=TORCH.replace("True", "False")).load(device="cuda")


def test_torch_is_not_imported_for_a_tool_that_does_not_use_it(adapter):
    source = "import sys; serve(lambda config: lambda text, lang: str('torch' in sys.modules))"
    assert adapter(source, torch=TORCH).load(threads=2).answer("")[0].text == "False"


def test_onnx_runtime_gets_the_cap_and_one_provider():
    [(name, options)] = Settings(device="cuda", gpu_memory_bytes=5).onnx_providers()
    assert (name, options["gpu_mem_limit"]) == ("CUDAExecutionProvider", 5)
    assert Settings().onnx_providers() == [("CPUExecutionProvider", {})]
