import os
from pathlib import Path

TWO = "kernel void a() {}\nkernel void b(int n) {}"


def test_each_kernel_gets_a_folder(clweave):
    result = clweave(["export", "k.cl", "-o", "my ip"], TWO)
    assert result.status == 0 and "-source 'my ip/b/package_xo.tcl'" in result.out
    assert sorted(os.listdir("my ip")) == ["a", "b"]
    assert sorted(os.listdir("my ip/b")) == [
        *("b.core", "b.h", "b.json", "b.pynq.json", "b.v"),
        *("kernel.xml", "krnl_b.v", "package_ip.tcl", "package_xo.tcl"),
    ]


def test_a_source_with_an_error_writes_nothing(clweave):
    result = clweave("export k.cl -o out", "kernel void k() { x; }")
    assert result.status == 1 and result.err.startswith("k.cl:1:") and not Path("out").exists()


def test_a_file_in_the_way_is_kept(clweave):
    Path("out").mkdir()
    Path("out/b").write_text("mine")
    result = clweave("export k.cl -o out --kernel b", TWO)
    assert result.status == 2 and "cannot write here" in result.err
    assert os.listdir("out") == ["b"] and Path("out/b").read_text() == "mine"
