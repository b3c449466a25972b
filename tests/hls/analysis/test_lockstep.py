import pytest

from tests.launching import network_of

BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"


def warnings_of(body):
    return network_of(f"""kernel void k(global int *a, volatile local int *s) {{
        int t = get_local_id(0);
        s[t] = a[t]; {BARRIER}
        {body}
        a[t] = s[t];
    }}""").warnings


@pytest.mark.parametrize(
    "body",
    [
        "if (t < 16) { s[t] += s[t + 16]; s[t] += s[t + 8]; }",
        "for (int k = a[0]; k; k /= 2) if (t < k) s[t] += s[t + k];",
    ],
)
def test_warp_synchronous_code_gets_one_warning(body):
    (warning,) = warnings_of(body)
    assert warning.location.line == 4 and "'s' on line 4" in warning.message


@pytest.mark.parametrize(
    "body",
    [
        f"for (int k = a[0]; k; k /= 2) {{ if (t < k) s[t] += s[t + k]; {BARRIER} }}",
        f"if (t < 16) s[t] += s[t + 16]; {BARRIER} if (t < 8) s[t] += s[t + 8];",
        f"s[2 * t] = 1; s[2 * t] += s[2 * t + 1]; {BARRIER}",
    ],
)
def test_code_with_barriers_gets_none(body):
    assert not warnings_of(body)
