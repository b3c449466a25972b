import re

import pytest

from tests.launching import network_of


def network(statement, options=""):
    text = f"""kernel void k(global float *a, global double *d, int n) {{
        int i = get_global_id(0); float x = a[i], y = a[i + n];
        {statement}
    }}"""
    return network_of(text, options)


@pytest.mark.parametrize(
    "statement",
    [
        "a[i] = x * 0.1;",
        "a[i] = 0.5 * x + 0.25 * y;",
        "a[i] = i * 0.1;",
        "a[i] = exp(-0.5 * x);",
        "a[i] = pow(x, 2.5);",
        "a[i] = x * M_PI > y;",
        "for (int j = 0; j < n; j++) x += 0.1 * y; a[i] = x;",
    ],
)
@pytest.mark.sampled
def test_a_dragged_expression_is_reported_once_with_its_cost(statement):
    wide, narrow = network(statement), network(statement, "-cl-single-precision-constant")
    (warning,) = wide.warnings
    assert not narrow.warnings
    assert warning.location.line == 3 and "suffix f" in warning.message
    luts = int(re.search(r"([\d,]+) LUT4", warning.message)[1].replace(",", ""))
    assert (wide.manifest.area.luts - narrow.manifest.area.luts) * 0.7 < luts
    assert luts < wide.manifest.area.luts


@pytest.mark.parametrize(
    "statement",
    [
        "a[i] = x * 0.5;",
        "a[i] = x > 0.1 ? x : 0.0;",
        "a[i] = x * (float)(2.0 * M_PI);",
        "float unused = x * 0.1; a[i] = y;",
        "for (int j = 0; j < 4; j++) x += (float)(j * 0.1); a[i] = x;",
        "a[i] = (double)x * 0.1;",
        "d[i] = x * 0.1;",
        "a[i] = x * 0.1 + d[i];",
        "a[i] = x * 0.5; d[i] = x;",
        "double sum = 0; for (int j = 0; j < n; j++) sum += a[j] * 0.1; a[i] = sum;",
    ],
)
def test_no_warning_where_double_is_meant_or_costs_nothing(statement):
    assert not network(statement).warnings
