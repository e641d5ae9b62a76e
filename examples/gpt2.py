"""Continue a prompt with a pretrained GPT-2, and print the words as they come.

This needs the hub extra: pip install ".[hub]". The first run downloads the model's checkpoint.
"""

import argparse
import itertools
import math
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from tqdm import tqdm

from dezero.models import GPT
from dezero.models.hub import locate


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    option, shown = parser.add_argument, "(default: %(default)s)"
    option("prompt", nargs="?", default="The best way to learn is", help=shown)
    option("--model", default="openai-community/gpt2", help=f"a hub name or a folder {shown}")
    option("--tokens", type=int, default=100, help=f"the most to write {shown}")
    option("--temperature", type=float, default=0.8, help=f"0 is greedy {shown}")
    option("--top-k", type=int, default=40, help=f"draw among so many tokens {shown}")
    option("--seed", type=int, help="for the same text each time (default: none)")
    args = parser.parse_args()
    if not args.prompt:
        parser.error("the prompt is empty: give some text to continue")
    if args.tokens < 1 or args.top_k < 1:
        parser.error("--tokens and --top-k must be at least 1")
    if not 0 <= args.temperature < math.inf:
        parser.error("--temperature must be 0 or a positive number")
    if args.seed is not None and not 0 <= args.seed < 2**32:
        parser.error("--seed must be from 0 to 2**32 - 1")
    return args


def load_tokenizer(source: str) -> Any:
    try:
        from tokenizers import Tokenizer
    except ImportError:
        sys.exit('This needs the tokenizers library. Run `pip install ".[hub]"` in the checkout.')
    path = locate(source, "tokenizer.json")
    try:
        return Tokenizer.from_file(str(path))
    except Exception as error:  # the library raises no narrower kind
        sys.exit(f"Cannot load {path}: {error}. Replace it with an undamaged copy.")


def pieces(tokenizer: Any, ids: Iterable[int]) -> Iterator[str]:
    """The text of the ids, in whole characters: a token can hold just some bytes of one."""
    waiting = []
    for i in ids:
        waiting.append(int(i))
        text = tokenizer.decode(waiting)
        if not text.endswith("\N{REPLACEMENT CHARACTER}"):
            yield text
            waiting = []
    yield tokenizer.decode(waiting)


def main() -> None:
    args = parse_options()
    sys.stdout.reconfigure(errors="replace")  # a console may lack some characters
    try:
        tokenizer = load_tokenizer(args.model)
        model = GPT.from_pretrained(args.model)
        prompt = tokenizer.encode(args.prompt).ids
        ids = model.stream(prompt, args.tokens, temperature=args.temperature, top_k=args.top_k)
    except (OSError, ValueError, ImportError) as error:
        sys.exit(str(error))
    if len(prompt) > model.context:
        sys.exit(
            f"The prompt has {len(prompt)} tokens, which is longer than the model's context of "
            f"{model.context}. Shorten it."
        )

    np.random.seed(args.seed)
    end = tokenizer.token_to_id("<|endoftext|>")
    # On a terminal the words show the progress. When they go to a file, a bar does.
    with tqdm(ids, total=args.tokens, unit="token", disable=sys.stdout.isatty() or None) as bar:
        print(args.prompt, end="", flush=True)
        for piece in pieces(tokenizer, itertools.takewhile(lambda i: i != end, bar)):
            print(piece, end="", flush=True)
    print()


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("\nStopped.")
