"""The TextMate grammar, under the engine of the editor babi."""

import json
import re
from pathlib import Path

import pytest
from babi.highlight import Grammars, highlight_line

ROOT = Path(__file__).parents[2]
EXTENSION = ROOT / "editors/vscode"
COMPILER = Grammars(str(EXTENSION / "syntaxes")).compiler_for_scope("source.nnm")


def marked(line, *kinds):
    """The pieces of a line whose innermost scope is of one of these kinds."""
    _, regions = highlight_line(COMPILER, COMPILER.root_state, line + "\n", True)
    return [line[each.start : each.end] for each in regions if each.scope[-1].startswith(kinds)]


def keywords(line):
    return " ".join(marked(line, "keyword.control", "storage")).split()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("spike when v crosses 0 mV { hold v for 5 ms; rate = 1 }", "spike when crosses hold for"),
        ("spike at rate rate", "spike at rate"),
        ("report rate = input.rate * step / current", "report"),
        ("step = 1; current' = 2; run[0] += 1; input.r = 1", ""),
        ("} else if a and not b { run .5 s until done }", "else if and not run until"),
        ("connect input -> cells.v { by all; w = if a then 1 else 2 }", "connect by if then else"),
        ('print "run # {if a then 1 else 2}" # run', "print if then else"),
    ],
)
def test_a_word_is_a_keyword_only_where_the_compiler_takes_it_for_one(line, expected):
    assert keywords(line) == expected.split()


def test_every_keyword_of_the_lexer_is_known():
    lexer = (ROOT / "grammar/NnmLexer.g4").read_text().partition("mode Keywords;")[2]
    words = re.findall(r": '(\w+)'", lexer)
    assert len(words) > 60
    uses = ("{} x", "x {} y", "spike {} x", "spike at {} x")
    assert [word for word in words if not any(word in keywords(use.format(word)) for use in uses)] == []


def test_numbers_units_text_and_comments():
    line = "x1 = 120 mS/cm^2 + 1e-3µA/tau + 2/ms + 3 mV*m[0] + 0..5 + 1 kΩ + 2 sigma"
    assert marked(line, "keyword.other.unit") == ["mS/cm^2", "µA", "mV", "kΩ"]
    assert marked(line, "constant.numeric") == ["120", "1e-3", "2", "3", "0", "0", "5", "1", "2"]
    assert marked(r'print "a {{ \" {x[1:]:.3f}" # b', "constant.character", "comment") == ["{{", r"\"", "# b"]
    assert marked("## Doc.", "comment.line.documentation") == ["## Doc."]


def test_no_line_of_the_library_or_the_examples_leaves_a_string_open():
    for path in [*ROOT.glob("stdlib/*/*.nnm"), *ROOT.glob("examples/*/*.nnm")]:
        for line in path.read_text().splitlines(keepends=True):
            assert highlight_line(COMPILER, COMPILER.root_state, line, False)[0] == COMPILER.root_state, line


def test_the_manifest_names_files_that_exist():
    manifest = json.loads((EXTENSION / "package.json").read_text())
    (language,), (grammar,) = manifest["contributes"]["languages"], manifest["contributes"]["grammars"]
    assert (EXTENSION / manifest["main"]).is_file()
    assert json.loads((EXTENSION / language["configuration"]).read_text())["comments"]["lineComment"] == "#"
    assert json.loads((EXTENSION / grammar["path"]).read_text())["scopeName"] == grammar["scopeName"]
