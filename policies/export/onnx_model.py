"""A trained network as an ONNX model."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from acres_env.checks import require_extra
from acres_env.envs.custom.task import TaskLike
from acres_env.io.atomic import new_file, require_new_file
from acres_env.policies.actors import PolicyLike, load_policy
from acres_env.policies.network import OBSTACLE_BELOW, Network, ground_columns
from acres_env.policies.task_setup import TaskSetup
from acres_env.typing import Array

if TYPE_CHECKING:
    import onnx

_OPSET = 13  # Old enough for the runtimes of embedded computers.


def export_onnx(
    task: TaskLike, policy: PolicyLike, path: str | os.PathLike[str], overwrite: bool = False
) -> None:
    """Write a network as an ONNX model from `observations` to its best `actions`.

    Args:
        task: The task that it was trained for.
        policy: "pretrained", a run folder or an .npz file.
        path: The file to write.
        overwrite: Replace the file if it exists.

    Raises:
        ValueError: The policy is no network of `acres train`, or the file exists and may not be replaced.
    """
    require_extra("onnx", "onnx")
    require_new_file(Path(path), overwrite)
    if Path(str(policy)).suffix.lower() == ".zip":  # Loading it would run its code, only to be refused.
        raise ValueError(
            f"{policy} is a Stable-Baselines3 model, which has its own preprocessing; "
            "export it with torch.onnx.export, as that library's manual shows"
        )
    loaded = load_policy(policy, TaskSetup(task).task)
    if loaded.network is None:
        raise ValueError(
            f"the policy {loaded.name} is not a network of `acres train`, so it has no ONNX form; "
            "give pretrained, a run folder or an .npz file"
        )
    with new_file(Path(path), overwrite) as draft:
        draft.write_bytes(_model(loaded.network).SerializeToString())


def _model(network: Network) -> "onnx.ModelProto":
    from onnx import NodeProto, TensorProto, helper, numpy_helper

    header, nodes, constants = network.header, list[NodeProto](), list[TensorProto]()

    def node(kind: str, *inputs: str | Array, output: str = "", **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                constants.append(numpy_helper.from_array(value, f"constant_{len(constants)}"))
            names.append(value if isinstance(value, str) else constants[-1].name)
        output = output or f"{kind.lower()}_{len(nodes)}"
        nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def columns(values: str, first: int, end: int) -> str:
        return node("Slice", values, *np.array([[first], [end], [1]], np.int64))

    readings = columns("observations", 0, len(header.readings))
    ground = node("Gather", readings, ground_columns(header.readings).astype(np.int64), axis=1)
    obstacles = node("Relu", node("Sub", np.array(OBSTACLE_BELOW, np.float32), ground))
    values = node("Concat", readings, obstacles, axis=1)
    for depth, layer in enumerate(network.layers):
        values = node("Gemm", node("Relu", values) if depth else values, layer[:-1], layer[-1])
    parts, first = [], 0
    for bins in header.action_bins:
        best = node("ArgMax", columns(values, first, first := first + len(bins)), axis=1, keepdims=1)
        parts.append(node("Gather", np.array(bins, np.float32), best))
    node("Concat", *parts, output="actions", axis=1)

    inputs = [helper.make_tensor_value_info("observations", TensorProto.FLOAT, ["rows", "readings"])]
    outputs = [helper.make_tensor_value_info("actions", TensorProto.FLOAT, ["rows", len(parts)])]
    graph = helper.make_graph(nodes, "policy", inputs, outputs, constants)
    opsets = [helper.make_opsetid("", _OPSET)]
    model = helper.make_model_gen_version(graph, opset_imports=opsets, producer_name="acres-env")
    helper.set_model_props(model, {"task": header.task, "readings": json.dumps(header.readings)})
    return model
