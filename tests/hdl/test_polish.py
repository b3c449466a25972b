from clweave.hdl.polish import polish


def polished(text):
    return polish(f"/* Yosys */\nmodule m;\n  {text}\nendmodule")


def test_only_whole_names_are_respelled():
    text = "assign bool = \\this  & \\this.x  & \\a.bool  & bool_2 & wone$1;"
    assert "assign \\bool  = this$  & \\this.x  & \\a.bool  & bool_2 & wone$1;" in polished(text)


def test_a_wire_without_bits_goes_with_its_attributes():
    text = 'wire a;\n  (* src = "k.cl:1" *)\n  wire [-1:0] \\b$1 ;\n  wire c;'
    assert polished(text) == polished("wire a;\n  wire c;")
