"""Files for other programs: an episode for a GIS, and a network for any ONNX runtime."""

from acres_env.policies.export.episode import export_episode
from acres_env.policies.export.onnx_model import export_onnx

__all__ = ["export_episode", "export_onnx"]
