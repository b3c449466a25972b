"""Kernels that apply one built-in function to arrays, and a way to run them."""

from functools import cache

import numpy as np

from clweave.hls.frontend import translate
from clweave.hls.interpreter import Check, Interpreter
from clweave.hls.launch import Geometry, Launch
from clweave.hls.options import BuildOptions
from clweave.hls.pipeline import synthesize

C_TYPES = {
    "float16": "half",
    "float32": "float",
    "float64": "double",
    "int32": "int",
    "uint16": "ushort",
    "uint32": "uint",
    "uint64": "ulong",
}


def kernel_source(name, inputs, outputs):
    """Outputs after the first are those that the function gives through pointers."""
    ins, outs = ([C_TYPES[np.dtype(t).name] for t in types] for types in (inputs, outputs))
    parameters = [f"global const {t} *in{k}" for k, t in enumerate(ins)]
    parameters += [f"global {t} *out{k}" for k, t in enumerate(outs)]
    operands = [f"in{k}[i]" for k in range(len(ins))]
    operands += [f"&out{k}[i]" for k in range(1, len(outs))]
    return f"""
        #pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void apply({", ".join(parameters)}) {{
            size_t i = get_global_id(0);
            out0[i] = {name}({", ".join(operands)});
        }}"""


@cache
def translated(source, options=""):
    return translate(source, "apply.cl", BuildOptions.parse(options)).kernels["apply"]


@cache
def network(source):
    return synthesize(translated(source), BuildOptions())


def optimized(source, options):
    """The kernel as the last pass leaves it, with every integer narrowed."""
    stages = []
    kernel = translated(source, options)
    synthesize(kernel, BuildOptions.parse(options), lambda _, stage: stages.append(stage))
    return stages[-1]


def apply(name, *args, outputs=None, options="", compiled=translated):
    """The function's results; a list of them if `outputs` gives their types."""
    results = [np.zeros(len(args[0]), t) for t in outputs or [args[0].dtype]]
    source = kernel_source(name, [a.dtype for a in args], [r.dtype for r in results])
    arrays = [*(a.copy() for a in args), *results]
    memory = {k + 1 << 26: array.view(np.uint8) for k, array in enumerate(arrays)}
    values = [address.to_bytes(8, "little") for address in memory]
    launch = Launch(Geometry((len(args[0]), 1, 1)), values, memory)
    Interpreter(compiled(source, options)).run(launch, Check.ALL)
    return results if outputs else results[0]
