"""`nnmc lsp`, as the client of pygls sees it. In the samples, `|` marks the cursor."""

import asyncio
import json
import os
import random
import subprocess
from pathlib import Path

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcInvalidParams, JsonRpcMethodNotFound
from pygls.lsp.client import LanguageClient
from pygls.uris import to_fs_path

NNMC = os.environ["NNMC"]
ROOT = Path(__file__).parents[2]
CELL = """## A leaky cell.
neuron Cell {
  param tau = 20 ms  # of the membrane
  state v = -65 mV
  state g = 0
  v' = (g - v) / tau
}
population cells: Cell[3]
"""
BRANCHED = """neuron Ball {
  compartment soma = sphere(diameter = 10 um)
  insert Leak
}
population balls: Ball[1]
"""
MECHANISM = """NEURON { SUFFIX drain NONSPECIFIC_CURRENT i RANGE gbar }
PARAMETER { gbar = 0.001 (S/cm2) }
ASSIGNED { v (mV) i (mA/cm2) }
BREAKPOINT { i = gbar * v }
"""


class Editor:
    """Drives the client one request at a time."""

    def __init__(self, folder):
        self.folder, self.version = folder, 0
        self.loop = asyncio.new_event_loop()
        self.client = LanguageClient("test", "1")
        self.published = asyncio.Queue()
        self.opened = set()
        self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: self.published.put_nowait(params))
        self.wait(self.client.start_io(NNMC, "lsp", env={"XDG_CACHE_HOME": str(folder / "cache")}))
        self.wait(self.client.initialize_async(types.InitializeParams(types.ClientCapabilities())))
        self.client.initialized(types.InitializedParams())

    def wait(self, work):
        return self.loop.run_until_complete(asyncio.wait_for(work, 60))

    def close(self):
        self.wait(self.client.shutdown_async(None))
        self.client.exit(None)
        self.wait(self.client.stop())
        self.loop.close()

    def uri(self, name="model.nnm"):
        return (self.folder / name).as_uri()

    def edit(self, text, name="model.nnm"):
        self.version += 1
        uri = self.uri(name)
        if uri in self.opened:
            document = types.VersionedTextDocumentIdentifier(version=self.version, uri=uri)
            change = types.TextDocumentContentChangeWholeDocument(text)
            self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
        else:
            self.opened.add(uri)
            item = types.TextDocumentItem(uri, "nnm", self.version, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def diagnostics(self, name="model.nnm", version=None):
        while True:
            params = self.wait(self.published.get())
            if params.uri == self.uri(name) and version in (None, params.version):
                return list(params.diagnostics)

    def check(self, text, name="model.nnm"):
        self.edit(text, name)
        return self.diagnostics(name, self.version)

    def place(self, marked):
        before, after = marked.split("|")
        self.edit(before + after)
        column = len(before.rpartition("\n")[2].encode("utf-16-le")) // 2
        return {"text_document": self.document(), "position": types.Position(before.count("\n"), column)}

    def document(self):
        return types.TextDocumentIdentifier(self.uri())

    def hover(self, marked):
        answer = self.wait(self.client.text_document_hover_async(types.HoverParams(**self.place(marked))))
        return answer and answer.contents.value

    def definition(self, marked):
        return self.wait(self.client.text_document_definition_async(types.DefinitionParams(**self.place(marked))))

    def complete(self, marked, trigger=None):
        context = trigger and types.CompletionContext(types.CompletionTriggerKind.TriggerCharacter, trigger)
        params = types.CompletionParams(**self.place(marked), context=context)
        return {item.label: item for item in self.wait(self.client.text_document_completion_async(params))}

    def format(self, text):
        self.edit(text)
        params = types.DocumentFormattingParams(self.document(), types.FormattingOptions(8, False))
        return list(self.wait(self.client.text_document_formatting_async(params)))


@pytest.fixture
def editor(tmp_path):
    folder = tmp_path / "my modèls #1"
    folder.mkdir()
    editor = Editor(folder)
    yield editor
    editor.close()


def test_errors_come_and_go_with_edits(editor):
    (error,) = editor.check(CELL.replace(" / tau", ""))
    assert (error.code, str(error.range)) == ("unit-mismatch", "5:7-5:14")
    assert "help: " in error.message
    assert str(error.related_information[0].location.range) == "3:8-3:9"
    assert editor.check(CELL) == []
    assert [error.code for error in editor.check("let x = (1")] == ["unclosed-bracket"]
    editor.client.text_document_did_close(types.DidCloseTextDocumentParams(editor.document()))
    assert editor.diagnostics() == []


def test_the_errors_are_those_of_nnmc_check_and_no_statement_runs(editor):
    wiring = "population a: Lif[2]\nconnect a -> a.v { by indegree(5); w = 1 mV }\n"
    for text in (wiring, "print a\nprint b", 'import "absent.nnm"', 'assert false\nwrite "file", [1]'):
        (editor.folder / "model.nnm").write_text(text)
        checked = subprocess.run([NNMC, "check", "--json", editor.folder / "model.nnm"], capture_output=True)
        expected = [(error["kind"], error["line"] - 1) for error in json.loads(checked.stdout)["errors"]]
        assert [(error.code, error.range.start.line) for error in editor.check(text)] == expected
    assert expected == []


def test_columns_count_utf16_and_lines_may_end_in_crlf(editor):
    (error,) = editor.check('let τ = 1\r\nprint "𝛼é{nowhere}"\r\n')
    assert str(error.range) == "1:11-1:18"
    assert "Unit: `ms`" in editor.hover('let τ = 1 ms\r\nprint "𝛼𝛼𝛼{|τ}"')


def test_an_import_is_read_from_the_editor_and_its_edits_reach_the_model(editor):
    (editor.folder / "parts.nnm").write_text("let gain = 1\n")
    assert editor.check('let unused = 0\nimport "parts.nnm"\nprint gain + 1') == []
    editor.edit("let gain = 1 mV\n", "parts.nnm")
    assert [error.code for error in editor.diagnostics()] == ["unit-mismatch"]
    editor.edit("\nlet gain = (\n", "parts.nnm")
    (error,) = editor.diagnostics()
    assert error.message.startswith("parts.nnm:2: ")
    assert str(error.range) == "1:8-1:17"
    assert error.related_information[0].location.uri == editor.uri("parts.nnm")


def test_an_error_inside_the_library_is_shown_at_its_use(editor):
    (error,) = editor.check("print 1\nprint logistic(1 mV)")
    assert error.range.start.line == 1
    assert error.message.startswith("logistic.nnm:2: ")


@pytest.mark.parametrize(
    ("marked", "parts"),
    [
        (CELL + "print cells.t|au", ["param tau = 20 ms", "Unit: `ms`", "of the membrane"]),
        (CELL.replace("state g", "state |g"), ["state g = 0", "Unit: `mV`"]),
        (CELL.replace(": Cell", ": Ce|ll"), ["neuron Cell\n", "A leaky cell.", "| `param tau = 20 ms` | of the"]),
        (CELL.replace("/ tau", "/ tau|") + "print (", ["Unit: `ms`"]),
        (CELL + "print cells.last_s|pike", ["Unit: `ms`"]),
        ("let current = 2 nS * 3 mV\nprint c|urrent", ["Unit: `pA`"]),
        ("fn twice(x) = 2 * |x\nprint twice(1 mV)\nprint twice(1)", ["Unit: none or `mV`"]),
        ("population a: L|if[1]", ["Lapicque", "`param tau_m = 10 ms`"]),
        ("population a: Lif[1] { tau|_m = 5 ms }", ["membrane time constant", "Unit: `ms`"]),
        ("population a: Lif[1] { with MembraneNoise(sig|ma = 1 mV) }", ["param sigma", "Unit: `mV`"]),
        ("print cl|ip(1, 2, 3)", ["clip(x, low, high)"]),
        ("synapse Unused {\n  ## Why.\n  param u = 1\n  on pre { send |u }\n}", ["param u = 1", "Why."]),
        ("## <b>*x*</b> [a](b) in `a*b`\nlet |x = 1", [r"\<b>\*x\*\</b> \[a](b) in `a*b`"]),
    ],
)
def test_hover(editor, marked, parts):
    text = editor.hover(marked)
    assert [part for part in parts if part not in text] == []


@pytest.mark.parametrize(
    "marked", ["let x = 1 # |x", 'let x = 1\nprint "|x"', "let m = 1\nprint 2 |m", "pr|int a", "|"]
)
def test_hover_is_silent_away_from_names(editor, marked):
    assert editor.hover(marked) is None


def test_definition_follows_scopes_imports_and_the_library(editor):
    assert str(editor.definition("let tau = 1\n" + CELL + "print cells.|tau").range) == "3:8-3:11"
    assert str(editor.definition("let tau = 1\n" + CELL + "print |tau").range) == "0:4-0:7"
    assert str(editor.definition("let k = 1\nproc f(n) { for k in 0..n { print |k } }\nf(2)").range) == "1:16-1:17"
    (editor.folder / "parts.nnm").write_text("\nfn gain(x) = x\n")
    found = editor.definition('import "parts.nnm"\nprint |gain(1)')
    assert (found.uri, str(found.range)) == (editor.uri("parts.nnm"), "1:3-1:7")
    for _ in range(2):
        found = editor.definition("population a: Lif[1]\nprint a.|v_th")
        source = Path(to_fs_path(found.uri)).read_text()
        assert source == (ROOT / "stdlib/neurons/Lif.nnm").read_text()
        assert source.splitlines()[found.range.start.line].startswith("  param v_th")


def test_an_nmodl_mechanism_is_seen_through_its_translation(editor):
    (editor.folder / "drain.mod").write_text(MECHANISM)
    model = 'import "drain.mod"\n' + BRANCHED.replace("Leak", "drain")
    assert editor.check(model) == []
    assert "gbar" in editor.complete(model.replace("insert drain", "insert drain(|"))
    found = editor.definition(model.replace("insert drain", "insert dr|ain"))
    assert "channel drain" in Path(to_fs_path(found.uri)).read_text().splitlines()[found.range.start.line]
    (editor.folder / "drain.mod").write_text(MECHANISM + "VERBATIM\nENDVERBATIM\nWHAT {")
    assert str(editor.check(model)[0].range) == "0:8-0:17"


def test_a_network_that_would_take_hours_to_build_does_not_stop_the_server(editor):
    text = "population a: Lif[500000]\nconnect a -> a.v { where pre.index == post.index + 1; w = 1 mV }\n"
    assert editor.check(text) == []


@pytest.mark.parametrize(
    ("marked", "present", "absent"),
    [
        (CELL + "print cells.|", "tau v g spike_count spikes", "cells exp print"),
        (CELL + "print mean(cells[0].t|", "tau", "cells"),
        (CELL + "cells.|", "v", "cells"),
        (CELL + "connect cells -> cells.|", "v g", "cells"),
        (CELL + 'print "{cells.spikes.|}"', "times indices", "v"),
        (CELL + "if cells[0].|", "v", "cells"),
        (CELL + "print |", "cells exp Lif correlation t", "tau"),
        (CELL + "population more: |", "Cell Lif", "tau"),
        (CELL + "population more: Cell[2] { | }", "tau v", "exp"),
        (CELL + "connect cells -> cells.v { with Stdp(|", "w_max tau_plus", "tau"),
        (CELL + "connect link: cells -> cells.v { with Stdp(w_max = 1 mV); w = 0 }\nprint link.|", "w delay x", "v"),
        (CELL.replace("/ tau", "/ |"), "tau v g exp", "w_max"),
        (CELL + "run 10 m|", "ms mV", "cells"),
        (BRANCHED + "print balls.soma.|", "v Leak", "balls"),
        (BRANCHED + "print balls.soma.Leak.|", "g_max", "balls"),
        ("synapse Unused {\n  param u = 1\n  on pre { send |", "u exp Lif", "tau"),
        ("pop|", "population", "tau"),
    ],
)
def test_completion(editor, marked, present, absent):
    names = editor.complete(marked)
    assert [name for name in present.split() if name not in names] == []
    assert [name for name in absent.split() if name in names] == []
    assert [name for name in names if " " in name or name.startswith("_")] == []


def test_completion_has_docs_and_keeps_out_of_comments_text_and_numbers(editor):
    names = editor.complete(CELL + "print |")
    assert names["Cell"].detail == "neuron Cell"
    assert "Lapicque" in names["Lif"].documentation.value
    for marked in (CELL + "# cells.|", CELL + 'print "cells.|"', "print 0.|", "for k in 0..|"):
        assert editor.complete(marked, trigger=".") == {}


def test_formatting_replaces_the_text_unless_it_is_tidy_or_broken(editor):
    (edit,) = editor.format("let x=1\r\nlet 𝛼=2")
    assert (str(edit.range), edit.new_text) == ("0:0-1:8", "let x = 1\r\nlet 𝛼 = 2\r\n")
    assert editor.format(CELL) == editor.format("let x=(") == []


def test_the_outline_nests_members(editor):
    editor.edit(CELL)
    symbols = editor.wait(
        editor.client.text_document_document_symbol_async(types.DocumentSymbolParams(editor.document()))
    )
    assert [(each.name, [member.name for member in each.children]) for each in symbols] == [
        ("Cell", ["tau", "v", "g"]),
        ("cells", []),
    ]


def test_a_bad_request_is_refused_and_the_server_goes_on(editor):
    start = types.Position(0, 0)
    with pytest.raises(JsonRpcInvalidParams, match="not open"):
        editor.wait(editor.client.text_document_hover_async(types.HoverParams(editor.document(), start)))
    with pytest.raises(JsonRpcMethodNotFound):
        editor.wait(editor.client.text_document_rename_async(types.RenameParams(editor.document(), start, "new")))
    editor.edit("let x = 1 ms\nprint x")
    far = types.HoverParams(editor.document(), types.Position(99, 99))
    assert "`ms`" in editor.wait(editor.client.text_document_hover_async(far)).contents.value


def test_every_question_gets_an_answer_anywhere_in_half_typed_models(editor):
    chance = random.Random(1)
    models = sorted((ROOT / "examples").rglob("*.nnm"))
    answers = 0
    for _ in range(int(os.environ.get("NNM_SEEDS", 40))):
        text = chance.choice(models).read_text().replace("|", "")
        begin = chance.randrange(len(text))
        marked = text[:begin] + "|" + text[begin + chance.choice([0, 0, 1, 5, 40, len(text)]) :]
        answers += bool(editor.hover(marked)) + bool(editor.definition(marked)) + bool(editor.complete(marked))
        assert "internal" not in [error.code for error in editor.diagnostics(version=editor.version)], marked
    assert answers > 10


def test_a_broken_stream_ends_the_server_and_broken_json_does_not():
    def serve(*messages, tail=b""):
        stream = b"".join(b"Content-Length: %d\r\n\r\n%s" % (len(each), each) for each in messages) + tail
        return subprocess.run([NNMC, "lsp"], input=stream, capture_output=True)

    start, stop = (b'{"id": 1, "method": "%s"}' % method for method in (b"initialize", b"shutdown"))
    served = serve(b"{", b"[]", stop, start, b'{"id": 2, "method": "textDocument/hover"}', stop)
    replies = [json.loads(part.partition(b"\r\n\r\n")[2]) for part in served.stdout.split(b"Content-Length")[1:]]
    assert [reply.get("error", {}).get("code") for reply in replies] == [-32700, -32600, -32002, None, -32602, None]
    assert served.returncode == 0
    assert serve(start, b'{"method": "exit"}').returncode == 1
    for tail in (b"hello\n\n", b"Content-Length: 99999999999\r\n\r\n"):
        served = serve(tail=tail)
        assert served.returncode == 2
        assert b"[bad-message]" in served.stderr
