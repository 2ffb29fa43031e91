"""inlay-llm: from a Hugging Face language model to a 4-bit binary, and from that to text."""

import argparse
import logging
import os
import signal
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from .._errors import Error, InvalidArgument
from . import Conversation, Model, compile, export


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="inlay-llm", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)

    def add(name: str, text: str, argument: str, meaning: str) -> Any:
        command = commands.add_parser(
            name, help=text, description=text, argument_default=argparse.SUPPRESS
        )
        command.add_argument(argument, help=meaning)
        return command.add_argument

    hub = ("model", "a name on the hub, or a folder")
    flag = add("compile", "write a folder with the binary and the tokenizer", *hub)
    flag("-o", "--output", required=True, metavar="FOLDER")
    flag("--context", type=int, metavar="N", help="the most tokens of a conversation (4096)")
    flag("--weights", choices=["f32", "f16", "bf16", "int8", "int4"], help="default: int4")
    flag("--activations", choices=["f32", "int16", "int8"], help="default: int8")
    flag("--cache", choices=["f32", "f16"], help="default: f16")
    flag("--lora", action="append", metavar="GLOB", help="add adapter slots: '*.q_proj'")
    flag("--lora-rank", type=int, metavar="R", help="the highest rank that slots take")
    flag("--updatable", action="append", metavar="GLOB", help="let sections replace these weights")
    flag("--target", metavar="LEVEL[,LEVEL...]", help="default: this CPU's")

    flag = add("export", "write one step of the model as ONNX, for inlay-compile", *hub)
    flag("-o", "--output", required=True, metavar="FILE")

    for name, text in (
        ("chat", "answer a message, or each line of the standard input"),
        ("complete", "continue a text, or the standard input"),
    ):
        flag = add(name, text, "folder", "what `compile` has written")
        flag("text", nargs="?", default=None)
        if name == "chat":
            flag("--system", metavar="TEXT", help="the system message")
        flag("--adapter", metavar="PATH", help="a section, or a folder that PEFT has saved")
        flag("--max-tokens", type=int, metavar="N")
        flag("--temperature", type=float, metavar="T", help="0 takes the most likely token")
        flag("--top-k", type=int, metavar="K")
        flag("--top-p", type=float, metavar="P")
        flag("--seed", type=int, metavar="N")
        flag("--stop", action="append", metavar="TEXT", help="end before this text; repeatable")
        flag("--threads", type=int, metavar="N", help="default: every core")
    return parser


def _show(conversation: Conversation, pieces: Iterator[str]) -> None:
    for piece in pieces:
        print(piece, end="", flush=True)
    print(flush=True)
    if conversation.finish_reason == "context":
        raise Error("the text is cut short by the context; compile with a larger --context")


def _generate(command: str, folder: str, text: str | None, **options: Any) -> None:
    model = Model(folder, threads=options.pop("threads", 0))
    conversation = model.start(
        adapter=options.pop("adapter", None), system=options.pop("system", None)
    )
    sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace", newline=None)  # type: ignore[union-attr]
    if command == "complete":
        text = sys.stdin.read() if text is None else text
        return _show(conversation, conversation.complete(text, **options))
    for message in filter(None, map(str.strip, sys.stdin)) if text is None else [text]:
        _show(conversation, conversation.chat(message, **options))


def main() -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # The libraries warn of their own deprecations, and of packages that this has no use for.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    logging.getLogger("torch.onnx._internal.exporter._registration").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module=r"(torch|transformers)\.")
    options = vars(_make_parser().parse_args())
    command = options.pop("command")
    try:
        if command == "compile":
            print(compile(**options), end="")
        elif command == "export":
            export(**options)
        else:
            _generate(command, **options)
    except Error as error:
        print(f"inlay-llm: error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InvalidArgument) else 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


if __name__ == "__main__":
    sys.exit(main())
