"""Points SqueakyCleanText at the prepared models and at the granted threads.

Version 0.6.1 has a setting for neither: it takes models from the hub by name, and lets ONNX
Runtime start a thread for every core of the machine.
"""

from typing import Any

import onnxruntime
from sct.utils import onnx_pipeline

from leakmeter_adapter import Settings


def use_prepared(settings: Settings) -> None:
    default_options = onnxruntime.SessionOptions

    def prepared_file(repository: str, name: str) -> str:
        return str((settings.models / repository.rpartition("/")[2] / name).resolve(strict=True))

    def session_options() -> Any:
        options = default_options()
        options.intra_op_num_threads = settings.threads
        return options

    onnx_pipeline.hf_hub_download = prepared_file
    onnxruntime.SessionOptions = session_options
