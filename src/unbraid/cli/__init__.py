"""The `unbraid` command. Each subcommand is the `command` of the module with its name."""

import atexit
import gc
import logging
import os
import signal
import sys
from importlib import import_module
from keyword import iskeyword

import click

from unbraid.errors import UnbraidError
from unbraid.text.safe import printable

_COMMANDS = (
    "split",
    "triage",
    "ask",
    "faq",
    "draft",
    "import",
    "report",
    "watch",
    "serve",
    "mcp",
    "forget",
    "eval",
    "train",
    "mix",
    "finetune",
    "fit-threshold",
)


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(_module_of(cmd_name)).command
        return command

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(128 + signal.SIGINT)
        except BrokenPipeError:
            # Python flushes standard output as it exits, which would fail again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (UnbraidError, OSError) as error:
            raise click.ClickException(printable(str(error))) from error
        except MemoryError as error:
            raise click.ClickException("Out of memory. Try a part of the input.") from error


class _Notes(logging.Handler):
    """Prints what the library logs, which can quote chat."""

    def emit(self, record: logging.LogRecord) -> None:
        click.echo(printable(record.getMessage()), err=True)


def _module_of(command: str) -> str:
    return f"{__name__}.{command.replace('-', '_')}{'_' * iskeyword(command)}"


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="unbraid")
def main() -> None:
    """Split busy chat into its conversations, and find the ones that wait for an answer."""
    logger = logging.getLogger("unbraid")
    logger.handlers = [_Notes()]
    logger.propagate = False
    logger.setLevel(logging.INFO)


def start() -> None:
    """The entry point. Unlike `main`, it sets up signals, threads and garbage collection."""
    # Messages are made by the million and hold no cycles, so most collections would find nothing.
    gc.set_threshold(150_000)
    # The network's thread needs the interpreter's lock only briefly, and idles while it waits.
    sys.setswitchinterval(0.0002)
    # NumPy's products here are small, so more threads would only spin, on a laptop's battery.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # Skip the last collection, at exit.
    # So that a half-written output is cleared away, as it is on Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Closing the terminal does the same, unless `nohup` has said otherwise.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    # Dask notes a lost connection with a traceback, before we say what it means.
    logging.getLogger("distributed.batched").setLevel(logging.WARNING)
    main(prog_name="unbraid")
