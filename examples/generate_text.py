"""Continues prompts with inlay-example-generate, and turns text into token ids and back."""

import argparse
import subprocess
import sys
from pathlib import Path

from tokenizers import Tokenizer

PROGRAM = Path(__file__).resolve().parents[1] / "build/bin/inlay-example-generate"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="a decoder that was compiled with --state")
    parser.add_argument("tokenizer", help="the model's tokenizer.json")
    parser.add_argument(
        "--prompt",
        nargs=2,
        action="append",
        required=True,
        metavar=("ADAPTER", "TEXT"),
        help="a section, or - for the base, and the text to continue; repeatable",
    )
    parser.add_argument("--tokens", type=int, default=32, help="the most to generate for each")
    parser.add_argument("--stop", metavar="TOKEN", help="ends a text, such as '<|im_end|>'")
    args = parser.parse_args()

    try:
        tokenizer = Tokenizer.from_file(args.tokenizer)
    except Exception as error:  # The library has no class of its own for errors.
        sys.exit(f"cannot read {args.tokenizer}: {error}")
    stop = tokenizer.token_to_id(args.stop) if args.stop else -1
    if stop is None:
        parser.error(f"the tokenizer has no token {args.stop!r}")
    command = [str(PROGRAM), args.binary, str(args.tokens), str(stop)]
    for adapter, text in args.prompt:
        command += [adapter, ",".join(map(str, tokenizer.encode(text).ids))]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    for (adapter, text), line in zip(args.prompt, result.stdout.splitlines(), strict=False):
        print(f"[{adapter}] {text}{tokenizer.decode([int(token) for token in line.split(',')])}")
    sys.exit(result.returncode)


if __name__ == "__main__":
    main()
