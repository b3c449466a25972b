"""Host code that must do the same on every runtime with PyOpenCL's names."""

from tests.host.scripts import kernels, memory, queues
from tests.host.scripts.mistakes import MISTAKES, refusal
from tests.host.scripts.runtime import SCRIPTS, start

__all__ = ["MISTAKES", "SCRIPTS", "kernels", "memory", "queues", "refusal", "start"]
