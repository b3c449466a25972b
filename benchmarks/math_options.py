"""Prints what each math option saves, for docs/math.md: `python -m benchmarks.math_options`."""

from __future__ import annotations

from clweave.hls.frontend import translate
from clweave.hls.manifest import Area
from clweave.hls.options import BuildOptions
from clweave.hls.pipeline import synthesize

EXPRESSIONS = ("x * y + s", "x / y", "x / s + y", "x * 0.1 + y", "exp(x) * log(y)")
OPTIONS = (
    "",
    "-cl-denorms-are-zero",
    "-cl-finite-math-only",
    "-cl-mad-enable",
    "-cl-single-precision-constant",
    "-cl-fast-relaxed-math",
)
_ONLY_MOVING = "as_float(as_int(x) ^ as_int(y))"


def area(expression: str, flags: str) -> Area:
    source = f"""kernel void k(global float *a, global float *b, global float *out, float s) {{
        float x = a[get_global_id(0)], y = b[get_global_id(0)];
        out[get_global_id(0)] = {expression};
    }}"""
    options = BuildOptions.parse(flags)
    return synthesize(translate(source, "k.cl", options).kernels["k"], options).manifest.area


def main() -> None:
    bare = area(_ONLY_MOVING, "")
    print(f"| option | {' | '.join(f'`{each}`' for each in EXPRESSIONS)} |")
    print(f"|---|{'--:|' * len(EXPRESSIONS)}")
    for flags in OPTIONS:
        areas = (area(expression, flags) for expression in EXPRESSIONS)
        cells = (f"{each.luts - bare.luts:,} / {each.dsps - bare.dsps}" for each in areas)
        print(f"| {f'`{flags}`' if flags else 'none'} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
