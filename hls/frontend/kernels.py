"""Checks a kernel's signature, and lowers it with everything that it calls."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

from pycparser import c_ast

from clweave.hls.frontend import (
    declarators,
    expressions,
    functions,
    images,
    loop_hints,
    packing,
    pipes,
)
from clweave.hls.frontend.c_types import (
    BOOL,
    EVENT,
    SAMPLER,
    Arithmetic,
    Array,
    CType,
    ImageOf,
    Operand,
    PipeOf,
    PointerTo,
    Void,
    holds_pointer,
)
from clweave.hls.frontend.context import Context, Unit
from clweave.hls.frontend.symbols import Attribute, Function, Node, Parameter
from clweave.hls.ir.nodes import Argument, Const, Kernel
from clweave.hls.ir.types import I32, Space
from clweave.hls.limits import given_capacity
from clweave.hls.options import MAX_COMPUTE_UNITS, MAX_LANES

_HOST_SIZED = frozenset(("size_t", "ptrdiff_t", "intptr_t", "uintptr_t"))
MOST_AUTORUN_COPIES = 1024


def describe(cx: Context, function: Function) -> Kernel:
    """The kernel without its body."""
    cx.locate(function.location)
    if not isinstance(function.result, Void):
        cx.fail(f"a kernel must return void, not '{function.result}'")
    if "overloadable" in function.attributes:
        cx.fail("a kernel cannot be overloadable")
    arguments = []
    for position, parameter in enumerate(function.parameters):
        with cx.recovering():
            arguments.append(_argument(cx, function.name, parameter, position))
    arguments += images.measure_arguments(tuple(arguments))
    required, largest = None, None
    if attribute := function.attributes.get("reqd_work_group_size"):
        x, y, z = declarators.attribute_numbers(cx, attribute, 3)
        required = (x, y, z)
    attributes = function.attributes
    limit = cx.heed(attributes, "xcl_max_work_group_size")
    if attribute := attributes.get("max_work_group_size") or limit:
        largest = math.prod(declarators.attribute_numbers(cx, attribute, 1, 3))
        if required and math.prod(required) > largest:
            cx.fail("reqd_work_group_size is larger than max_work_group_size", attribute)
    kernel = Kernel(function.name, tuple(arguments), (), function.location, required, largest)
    if attribute := cx.heed(attributes, "max_global_work_dim"):
        kernel = _limit_dimensions(cx, kernel, attribute)
    if attribute := cx.heed(attributes, "num_simd_work_items"):
        kernel = replace(kernel, lanes=_lanes(cx, kernel, attribute))
    if attribute := cx.heed(attributes, "autorun"):
        return _autorun(cx, function, kernel, attribute)
    if attribute := cx.heed(attributes, "num_compute_units"):
        count = math.prod(declarators.attribute_numbers(cx, attribute, 1, 2, 3))
        if count > MAX_COMPUTE_UNITS:
            message = f"{count} compute units are lowered to the limit of {MAX_COMPUTE_UNITS}"
            cx.remark("warning", message, attribute)
        kernel = replace(kernel, compute_units=min(count, MAX_COMPUTE_UNITS))
    return kernel


def _autorun(cx: Context, function: Function, kernel: Kernel, attribute: Attribute) -> Kernel:
    """It is one work-group of its required size, or else one work-item."""
    if function.parameters:
        cx.fail("an autorun kernel cannot have arguments: the host never launches it", attribute)
    if math.prod(_copies(cx, function)) > MOST_AUTORUN_COPIES:
        cx.fail(f"an autorun kernel may have at most {MOST_AUTORUN_COPIES:,} copies", attribute)
    if kernel.reqd_work_group_size is None:
        kernel = replace(kernel, max_global_work_dim=0, reqd_work_group_size=(1, 1, 1))
    return replace(kernel, autorun=True)


def _copies(cx: Context, function: Function) -> list[int]:
    attribute = cx.heed(function.attributes, "num_compute_units")
    counts = declarators.attribute_numbers(cx, attribute, 1, 2, 3) if attribute else []
    return counts if math.prod(counts) > 1 else []


def _limit_dimensions(cx: Context, kernel: Kernel, attribute: Attribute) -> Kernel:
    what = "the argument of 'max_global_work_dim'"
    counts = [expressions.integer_constant(cx, node, what) for node in attribute.arguments]
    if len(counts) != 1 or not 0 <= counts[0] <= 3:
        cx.fail("'max_global_work_dim' takes one number from 0 to 3", attribute)
    (count,), required = counts, kernel.reqd_work_group_size
    if required and math.prod(required[count:]) > 1:
        cx.fail(f"a work-group of {required} needs more than {count} dimensions", attribute)
    required = required if count else (1, 1, 1)
    return replace(kernel, max_global_work_dim=count, reqd_work_group_size=required)


def _lanes(cx: Context, kernel: Kernel, attribute: Attribute) -> int:
    (asked,) = declarators.attribute_numbers(cx, attribute, 1)
    lanes = min(1 << asked.bit_length() - 1, MAX_LANES)
    reason = f"lanes come in powers of two up to {MAX_LANES}"
    if kernel.reqd_work_group_size and (width := kernel.reqd_work_group_size[0]) % lanes:
        lanes, reason = math.gcd(lanes, width), f"they must divide the group's width of {width}"
    if lanes != asked:
        cx.remark("warning", f"{asked} lanes are lowered to {lanes}: {reason}", attribute)
    return lanes


def lower(unit: Unit, function: Function, kernel: Kernel) -> Iterator[Kernel]:
    """Each copy of an autorun kernel is a kernel of its own, named as an array's element is."""
    assert function.scope is not None
    counts = _copies(Context(unit, function.scope), function) if kernel.autorun else []
    for ids in itertools.product(*map(range, counts)):
        copy = replace(kernel, name=kernel.name + "".join(f"[{each}]" for each in ids))
        yield _lower_copy(unit, function, copy, ids)


def _lower_copy(unit: Unit, function: Function, kernel: Kernel, ids: tuple[int, ...]) -> Kernel:
    assert function.scope is not None
    cx = Context(unit, function.scope, kernel)
    cx.compute_id = ids
    lowered = _lower_body(cx, function, kernel)
    fitted = images.with_fitting_formats(kernel, unit.options, cx.image_uses)
    if fitted.arguments == kernel.arguments:
        return lowered
    return _lower_body(Context(unit, function.scope, fitted), function, fitted)


def _lower_body(cx: Context, function: Function, kernel: Kernel) -> Kernel:
    arguments = []
    for position, parameter in enumerate(function.parameters):
        cx.locate(parameter.node.coord)
        if isinstance(parameter.type, PipeOf):
            arguments.append(pipes.handle(cx, parameter.node, parameter.type, position))
            continue
        if (argument := kernel.arguments[position]).image or argument.sampler:
            bits = argument.sampler.bits if argument.sampler else position
            arguments.append(Operand(parameter.type, (Const(I32, bits),)))
            continue
        values = []
        for offset, type in parameter.type.leaves:
            stored, name = packing.stored_type(type), kernel.arguments[position].name
            value = cx.builder.source("argument", stored, (position, offset), name)
            values.append(packing.from_stored(cx.builder, value, type))
        arguments.append(Operand(parameter.type, tuple(values)))
    cx.locate(function.location)
    functions.call(cx, arguments, function)
    literals = frozenset(cx.unit.double_literals)
    kernel = replace(kernel, body=cx.builder.finish(), double_literals=literals)
    loop_hints.withdraw_ambiguous_promises(cx, kernel)
    return kernel


def _argument(cx: Context, kernel: str, parameter: Parameter, position: int) -> Argument:
    type, node = parameter.type, parameter.node
    name = parameter.name or f"argument{position}"
    cx.locate(node.coord)
    if isinstance(type, ImageOf):
        return images.image_argument(cx, kernel, name, type)
    if type is SAMPLER:
        return images.sampler_argument(cx, kernel, name)
    if isinstance(type, PipeOf):
        if type.noun != "pipe" or type.shape:
            cx.fail(f"a kernel's argument cannot be a '{type}'; declare it at program scope")
        packet = type.packet
        pipe = Argument(name, str(packet), None, packet.size, _dtype(packet), location=node.coord)
        return replace(pipe, pipe="read" if type.access == "read_only" else "write")
    if not isinstance(type, PointerTo):
        if type in (BOOL, EVENT) or _spelling(node) in _HOST_SIZED:
            cx.fail(f"a kernel's argument cannot be '{_spelling(node)}'; use a type such as 'uint'")
        if holds_pointer(type):
            cx.fail(f"a kernel's argument cannot hold a pointer, as '{type}' does")
        const = parameter.qualifiers.const
        return Argument(name, str(type), None, type.size, _dtype(type), const, location=node.coord)
    if type.space in (Space.PRIVATE, Space.GENERIC):
        cx.fail(f"the kernel's argument '{name}' must point to global, constant or local memory")
    if isinstance(type.target, PointerTo) and not cx.has_opencl_2:
        cx.fail("a kernel's argument cannot be a pointer to a pointer")
    capacity = given_capacity(cx.unit.options.target) if type.space is Space.LOCAL else None
    if attribute := declarators.attributes_of(node).get("local_mem_size"):
        if type.space is not Space.LOCAL:
            cx.fail("'local_mem_size' applies only to local pointers", attribute)
        (capacity,) = declarators.attribute_numbers(cx, attribute, 1)
    return Argument(
        name,
        f"{type.target}*",
        type.space,
        type.target.size or 1,
        _dtype(type.target),
        const=type.qualifiers.const or type.space is Space.CONSTANT,
        restrict=parameter.qualifiers.restrict,
        volatile=type.qualifiers.volatile,
        local_mem_size=capacity,
        location=node.coord,
    )


def _spelling(node: Node) -> str:
    return (
        " ".join(node.type.type.names) if isinstance(node.type.type, c_ast.IdentifierType) else ""
    )


def _dtype(type: CType) -> str | None:
    while isinstance(type, Array):
        type = type.element
    if not isinstance(type, Arithmetic):
        return None
    kind = "float" if type.floating else "int" if type.element.signed else "uint"
    return "bool" if type is BOOL else f"{kind}{8 * type.element.size}"
