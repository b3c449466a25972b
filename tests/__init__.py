"""A regular package, since Pyverilog installs one of this name that would otherwise win."""
