"""How soon the language server answers an edit, against `nnmc check` of the same file."""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

from comparisons import Settings
from lsprotocol import types
from pygls.lsp.client import LanguageClient
from simulators import ROOT, RunError, output_of
from table import Row, Target

LINES = 500
EDITS = 30


def model_text() -> str:
    """Copy the library's neurons into one file, and fill it with a chain of plastic populations that uses them all."""
    sources = sorted((ROOT / "stdlib" / "neurons").glob("*.nnm"))
    lines = "\n".join(source.read_text() for source in sources).splitlines()
    for place in range(LINES):
        lines += [
            f"population cells_{place}: {sources[place % len(sources)].stem}[100] {{ i_dc = 1 pA }}",
            f"connect link_{place}: cells_{max(place - 1, 0)} -> cells_{place}.v {{",
            "  by probability(0.1); with Stdp(w_max = 1 mV); w = 0.1 mV",
            "}",
            f"report weight_{place} = mean(link_{place}.w)",
        ]
        if len(lines) >= LINES:
            break
    return "\n".join(lines) + "\n"


async def take_turns(nnmc: Path, file: Path) -> dict[str, list[float]]:
    """Time each edit until its diagnostics are back in the client, then a completion, then the command."""
    client = LanguageClient("bench", "1")
    published: asyncio.Queue[types.PublishDiagnosticsParams] = asyncio.Queue()
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: published.put_nowait(params))
    await client.start_io(str(nnmc), "lsp")
    await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
    uri, original = file.as_uri(), model_text()
    client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "nnm", 0, original)))
    await published.get()
    after_dot = types.Position(original.count("\n") - 1, original.splitlines()[-1].index(".") + 1)
    times: dict[str, list[float]] = {"an edit": [], "a completion": [], "check": []}
    for version in range(1, EDITS + 1):
        text = original.replace("i_dc = 1 pA", f"i_dc = {version} pA")
        file.write_text(text)
        document = types.VersionedTextDocumentIdentifier(version=version, uri=uri)
        marks = [time.perf_counter()]
        client.text_document_did_change(
            types.DidChangeTextDocumentParams(document, [types.TextDocumentContentChangeWholeDocument(text)])
        )
        errors = (await published.get()).diagnostics
        marks.append(time.perf_counter())
        names = await client.text_document_completion_async(
            types.CompletionParams(types.TextDocumentIdentifier(uri), after_dot)
        )
        marks.append(time.perf_counter())
        output_of([nnmc, "check", file])
        marks.append(time.perf_counter())
        if errors or not names:
            raise RunError("the language server found an error in the model, or nothing to complete")
        for place, samples in enumerate(times.values()):
            samples.append(marks[place + 1] - marks[place])
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return times


def compare_editor(settings: Settings) -> list[Row]:
    """Compare medians. The file has no error, so each edit goes through every stage."""
    with tempfile.TemporaryDirectory(prefix="nnm_editor_") as folder:
        times = asyncio.run(take_turns(settings.nnmc, Path(folder) / "model.nnm"))
    medians = {name: 1000 * statistics.median(samples) for name, samples in times.items()}
    check = medians.pop("check")
    return [
        Row("editor", f"{name} in {LINES} lines", f"{ms:.1f} ms", f"{check:.1f} ms", ms / check, "x", Target("<=", 2))
        for name, ms in medians.items()
    ]
