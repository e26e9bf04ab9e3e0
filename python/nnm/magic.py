"""The `%%nnm` cell magic."""

import shlex

from IPython.core import magic
from IPython.core.error import UsageError
from IPython.core.magic_arguments import argument, magic_arguments

from nnm.model import Model
from nnm.simulation import Simulation


@magic.magics_class
class Magics(magic.Magics):
    @magic_arguments()
    @argument("name", nargs="?", help="a Python variable to keep the simulation in")
    @argument("--set", action="append", default=[], metavar="NAME=VALUE", help="give a parameter another value")
    @argument("--expose", action="append", default=[], metavar="PATH", help="as `exposed` of `nnm.Model`")
    @argument("--seed", type=int)
    @argument("--threads", type=int, default=0)
    @argument("--precision", choices=["f64", "f32"], default="f64")
    @argument("--out", metavar="FOLDER", help="where to write recordings")
    @magic.cell_magic
    def nnm(self, line: str, cell: str) -> None:
        """Compile the cell as a model, run its statements, and print its reports."""
        options = self.nnm.parser.parse_args(shlex.split(line))
        if options.name is not None and not options.name.isidentifier():
            raise UsageError(f"{options.name!r} cannot name a Python variable")
        if any("=" not in setting for setting in options.set):
            raise UsageError("write `--set name=value`")
        settings = dict(setting.split("=", 1) for setting in options.set)
        # The line of the magic itself keeps the numbers in messages as the cell shows them.
        model = Model("\n" + cell, settings, exposed=options.expose, precision=options.precision)
        simulation = Simulation(model, seed=options.seed, threads=options.threads, out=options.out, on_report=print)
        if options.name is not None and self.shell is not None:
            self.shell.user_ns[options.name] = simulation
        simulation.execute()
        if options.name is None or options.out is not None:
            simulation.finish()
