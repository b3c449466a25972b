from tests.launching import network_of


def test_lanes_that_overwrite_each_other_across_a_barrier_share_a_unit():
    source = """kernel void k(global int *a, global const int *p, int n) {
        for (int k = 0; k < n; k++) {
            a[p[(get_local_id(0) + k) & 15]] = k;
            barrier(CLK_GLOBAL_MEM_FENCE);
        }
    }"""
    units = network_of(source, "--lanes=2").design.memory.units
    storing = [unit for unit in units if any(port.kind == "store" for port in unit.ports)]
    assert [(unit.kind, len(unit.ports)) for unit in storing] == [("coherent", 2)]
