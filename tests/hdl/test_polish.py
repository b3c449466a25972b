from clweave.hdl.polish import polish


def memory(*values):
    rows = "".join(f"    \\m$1 [{row}] = 8'h{value:02x};\n" for row, value in enumerate(values))
    return f"initial begin\n{rows}  end"


def polished(text):
    return polish(f"/* Yosys */\nmodule m;\n  {text}\nendmodule")


def test_equal_rows_become_a_loop():
    assert polished(memory(5, 5, 5)).splitlines()[1:-1] == [
        "  integer row$of$0;",
        "  initial for (row$of$0 = 0; row$of$0 < 3; row$of$0 = row$of$0 + 1)",
        "    \\m$1 [row$of$0] = 8'h05;",
    ]


def test_a_table_keeps_its_rows():
    for table in (memory(5, 5, 6), memory(6, 5, 5), memory(5)):
        assert table in polished(table)


def test_only_whole_names_are_respelled():
    text = "assign bool = \\this  & \\this.x  & \\a.bool  & bool_2 & wone$1;"
    assert "assign \\bool  = this$  & \\this.x  & \\a.bool  & bool_2 & wone$1;" in polished(text)


def test_a_wire_without_bits_goes_with_its_attributes():
    text = 'wire a;\n  (* src = "k.cl:1" *)\n  wire [-1:0] \\b$1 ;\n  wire c;'
    assert polished(text) == polished("wire a;\n  wire c;")
