"""Stand-ins for installed programs."""

import shlex


def write_program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def write_verilator(folder, version, *, companions=("c++", "make")):
    for name in companions:
        write_program(folder / name, "")
    return write_program(folder / "verilator", f"echo Verilator {shlex.quote(version)} 2023-01-22")
