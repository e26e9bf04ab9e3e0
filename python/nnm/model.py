"""Compiled models."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from nnm import _native
from nnm.errors import UsageError
from nnm.values import DTYPES, Setting, to_settings

if TYPE_CHECKING:
    from nnm._native import RawItem

#: By the C interface's `nnm_kind`.
KINDS = ("parameter", "population", "connection", "variable", "procedure", "function", "output", "source")


class Item(NamedTuple):
    """Something that a model holds. `text` is a population's model, a procedure's signature or a source's text."""

    kind: str
    name: str
    text: str
    unit: str
    dtype: np.dtype[Any]
    rank: int
    is_writable: bool


def to_item(raw: RawItem) -> Item:
    kind, name, text, unit, dtype, rank, is_writable = raw
    return Item(KINDS[kind], name, text, unit, DTYPES[dtype], rank, is_writable)


class Model:
    """A compiled model, from which any number of simulations can be made, on any threads.

    Args:
        source: The model's text, or a `Path` to its file.
        settings: Values for the `param`s at the top level of the file.
        exposed: What to use beyond the defaults: variables to write ("cells.drive"), expressions to read
            ("mean(cells.v)"), and procedures with the units of their arguments ("trial(mV, 1[:])").
        only_exposed: Whether to drop the defaults, which are to read any variable, to write states, and to call
            procedures without arguments.
        functions: The signatures of Python functions that statements may call, such as "sense(ms) -> pA".
        precision: That of the neurons' and synapses' arithmetic.
        device: What takes the steps.
        compile_all: Whether to compile all code at the start, so that no later call pauses for it.
        checkpoint: A file from a model with other statements, which a simulation is going to restore.
    """

    def __init__(
        self,
        source: str | os.PathLike[str],
        settings: Mapping[str, Setting] | None = None,
        *,
        exposed: Sequence[str] = (),
        only_exposed: bool = False,
        functions: Sequence[str] = (),
        precision: Literal["f64", "f32"] = "f64",
        device: Literal["cpu", "cuda"] = "cpu",
        compile_all: bool = False,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> None:
        if precision not in ("f64", "f32"):
            raise UsageError(f"the precision is 'f64' or 'f32', not {precision!r}")
        if device not in ("cpu", "cuda"):
            raise UsageError(f"the device is 'cpu' or 'cuda', not {device!r}")
        if isinstance(exposed, str) or isinstance(functions, str):
            raise TypeError("`exposed` and `functions` are lists of strings")
        if isinstance(source, str) and source.endswith(".nnm") and len(source.splitlines()) == 1 and "#" not in source:
            raise UsageError(f"a string is the text of a model; for a file, pass Path({source!r})")
        if isinstance(source, str) and "\0" in source:
            raise UsageError("the text of a model cannot hold a null character")
        self._model = _native.compile(
            source if isinstance(source, str) else Path(source),
            to_settings(settings),
            list(exposed),
            only_exposed,
            list(functions),
            precision == "f32",
            compile_all,
            None if checkpoint is None else Path(checkpoint),
            device == "cuda",
        )

    @property
    def items(self) -> list[Item]:
        """Its parameters, populations, connections, variables, procedures, functions, outputs and sources."""
        return [to_item(raw) for raw in self._model.items()]
