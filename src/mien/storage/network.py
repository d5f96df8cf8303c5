"""An ONNX network that takes one picture."""

from typing import Any

import numpy as np

from mien.errors import ModelError, needing


class Network:
    """Runs on the calling thread, so that a batch's threads can share it."""

    def __init__(self, weights: np.ndarray, what: str) -> None:
        with needing("neural"):
            import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        onnxruntime.disable_telemetry_events()
        self._weights, self._what = weights, what
        try:
            self._session = onnxruntime.InferenceSession(
                weights.tobytes(), options, ["CPUExecutionProvider"]
            )
        except Exception as error:  # the runtime's errors share no base class
            raise ModelError(f"{what} is not an ONNX network that can be run: {error}") from None
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 4:
            raise ModelError(f"{what} must take one batch of pictures")
        self._input = inputs[0].name
        self.outputs: list[str] = [output.name for output in self._session.get_outputs()]
        # 0 where the network takes any length.
        self.shape = [side if isinstance(side, int) else 0 for side in inputs[0].shape[1:]]

    def __reduce__(self) -> tuple[Any, ...]:
        """For worker processes: a runtime's session cannot be pickled."""
        return type(self), (self._weights, self._what)

    def run(self, picture: np.ndarray, outputs: list[str]) -> Any:
        batch = np.ascontiguousarray(picture[None], np.float32)
        try:
            return self._session.run(outputs, {self._input: batch})
        except Exception as error:
            raise ModelError(f"{self._what} failed on the shape {batch.shape}: {error}") from None
