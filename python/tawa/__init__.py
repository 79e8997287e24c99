"""Plain C loops as H100 kernels, called on PyTorch tensors or anything else with DLPack."""

from tawa._native import LaunchError
from tawa.compiler import CompileError, compile
from tawa.kernel import Kernel
from tawa.library import Library, LoadError, load

__all__ = ["CompileError", "Kernel", "LaunchError", "Library", "LoadError", "compile", "load"]
