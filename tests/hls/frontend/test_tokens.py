import codecs
import random

import pytest

from clweave.hls.diagnostics import CompileError
from clweave.hls.frontend.preprocessor import preprocess
from clweave.hls.options import BuildOptions

SOURCE = "// caf\xe9 \xb5s\n#define TWICE(a) \\\n  (2 * a)\nint x = TWICE(y); /* \xb1\n */ z\n"
SAVED_AS = {
    "UTF-8": SOURCE.encode(),
    "UTF-8 with a mark": SOURCE.encode("utf-8-sig"),
    "text with a mark": "\ufeff" + SOURCE,
    "UTF-16 LE": codecs.BOM_UTF16_LE + SOURCE.replace("\n", "\r\n").encode("utf-16-le"),
    "UTF-16 BE": codecs.BOM_UTF16_BE + SOURCE.encode("utf-16-be"),
    "UTF-16 LE without a mark": SOURCE.encode("utf-16-le"),
    "UTF-16 BE without a mark": SOURCE.encode("utf-16-be"),
    "UTF-32": SOURCE.encode("utf-32"),
    "Latin-1": SOURCE.encode("latin-1"),
    "Latin-1 read as escapes": SOURCE.encode("latin-1").decode("utf-8", "surrogateescape"),
    "CRLF": SOURCE.replace("\n", "\r\n"),
    "CR": SOURCE.replace("\n", "\r"),
    "no final newline": SOURCE.rstrip(),
    "a final NUL": SOURCE.encode() + b"\0",
    "blanks after a backslash": SOURCE.replace("\\", "\\ \t"),
    "no-break spaces": SOURCE.replace(" ", "\xa0"),
    "Latin-1 no-break spaces": SOURCE.replace(" ", "\xa0").encode("latin-1"),
}


def tokens(source):
    return preprocess(source, "k.cl", BuildOptions()).tokens


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_gives_the_same_tokens_however_it_was_saved(saved):
    assert "".join(each.text for each in tokens(saved)) == "intx=(2*y);z"
    assert tokens(saved) == tokens(SOURCE)


def test_kinds_and_longest_match():
    found = tokens("a+++b>>=1.5e-3f...0x1p+2 .5 v.s01 '\\'' \"\\\"//\" L'x'")
    assert [(each.kind[0], each.text) for each in found] == [
        *[("i", "a"), ("p", "++"), ("p", "+"), ("i", "b"), ("p", ">>="), ("n", "1.5e-3f...0x1p+2")],
        *[("n", ".5"), ("i", "v"), ("p", "."), ("i", "s01")],
        *[("c", "'\\''"), ("s", '"\\"//"'), ("c", "L'x'")],
    ]


def test_locations_count_physical_lines():
    found = tokens("a \\\n\\\n  b\\\nc /*\n\n*/ d\n\n\f\te")
    assert [(each.text, each.location.line, each.location.column) for each in found] == [
        ("a", 1, 1),
        ("bc", 3, 3),
        ("d", 6, 4),
        ("e", 8, 3),
    ]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("x \u2018a\u2019", "U+2018 (left single quotation mark) in the program; write ' instead"),
        (b"x \x93a\x94", 'U+201C (left double quotation mark) in the program; write " instead'),
        ("x \u2212 1", "write - instead"),
        ("x \uff1b", "write ; instead"),
        ("x \u200b", "zero width space"),
        ("x \u03b1", "names must be written in ASCII"),
        (b"x \0 and more", "not look like a text file"),
    ],
)
def test_a_foreign_character_is_named(source, cause):
    with pytest.raises(CompileError) as caught:
        tokens(source)
    assert str(caught.value).startswith("k.cl:1:3: error: stray")
    assert cause in str(caught.value)


def test_binary_files_are_refused_with_a_printable_error():
    rng = random.Random(0)
    for _ in range(300):
        mark = rng.choice([b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF32_BE])
        with pytest.raises(CompileError) as caught:
            tokens(mark + rng.randbytes(rng.randrange(100, 200)))
        assert str(caught.value).encode().startswith(b"k.cl:")
