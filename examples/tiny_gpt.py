"""Train a small GPT on the characters of a text, reload its weights, and let it write."""

import characters
import numpy as np

from dezero import DataLoader
from dezero.models import GPT

SIZES = {
    "width": "numbers for each character",
    "heads": "attention heads, which must divide the width",
    "depth": "transformer blocks",
}
USUAL = {"width": 128, "heads": 4, "depth": 2, "window": 48, "batch": 16, "rate": 0.004}
FOR_A_PAGE = {"width": 64, "rate": 0.006, "steps": 1400}


def main() -> None:
    args = characters.parse_options(__doc__, SIZES, USUAL, FOR_A_PAGE)
    # A window at every offset, so that each character is met at every position.
    text, held_out = characters.read(args, stride=1)
    sizes = len(text.vocabulary), args.window, args.width, args.heads, args.depth

    np.random.seed(args.seed)
    characters.train(GPT(*sizes), DataLoader(text, args.batch), args)

    model = GPT(*sizes)
    characters.reload(model, args)
    if held_out:
        characters.report(model, DataLoader(held_out, args.batch, shuffle=False), "Held-out")
    else:
        windows = [text[i] for i in range(0, len(text), args.window)]
        characters.report(model, DataLoader(windows, args.batch, shuffle=False), "Training")
    ids = model.stream(text.encode(args.prompt), args.length, temperature=args.temperature)
    characters.write(text, args.prompt, ids)


if __name__ == "__main__":
    characters.run(main)
