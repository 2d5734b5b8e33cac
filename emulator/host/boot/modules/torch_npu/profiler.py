"""torch_npu's profiler, which records nothing here. Tests wrap their calls in it."""

import enum
from typing import Any

ProfilerActivity = enum.Enum("ProfilerActivity", "CPU NPU")
ProfilerLevel = enum.Enum("ProfilerLevel", "Level0 Level1 Level2 Level_none")
ExportType = enum.Enum("ExportType", "Text Db")
AiCMetrics = enum.Enum(
    "AiCMetrics",
    "AiCoreNone PipeUtilization ArithmeticUtilization Memory MemoryL0 MemoryUB ResourceConflictRatio L2Cache",
)


def _nothing(*args: Any, **kwargs: Any) -> None:
    """Stands in for a setting of the profiler, or for a step of it."""


schedule = tensorboard_trace_handler = _ExperimentalConfig = _nothing


class profile:
    __init__ = __exit__ = start = stop = step = export_chrome_trace = _nothing

    def __enter__(self) -> "profile":
        return self
