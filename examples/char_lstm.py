"""Train an LSTM on the characters of a text, reload its weights, and let it write."""

from collections.abc import Iterator

import characters
import numpy as np
from numpy.typing import NDArray

import dezero
import dezero.layers as L

SIZES = {"width": "numbers for each character", "hidden": "numbers in the LSTM's state"}
USUAL = {"width": 32, "hidden": 256, "window": 32, "batch": 32, "rate": 0.01}
FOR_A_PAGE = {"steps": 500}


class CharLSTM(dezero.Model):
    """From ids (batch, length) to the logits of each next id. A call continues the last one."""

    def __init__(self, vocab_size: int, width: int, hidden: int) -> None:
        self.embed = L.EmbedID(vocab_size, width, dtype=np.float32)
        self.lstm = L.LSTM(hidden, in_size=width)
        self.head = L.Linear(vocab_size, in_size=hidden)

    def forward(self, ids: NDArray) -> dezero.Variable:
        return self.head(self.lstm.sequence(self.embed(ids)))

    def stream(self, ids: NDArray, count: int, temperature: float) -> Iterator[int]:
        self.reset_state()
        for _ in range(count):
            with dezero.no_grad():
                logits = self(ids[None]).data[0, -1]
            # With Gumbel noise, the top score is a draw from softmax(logits / temperature).
            new = np.argmax(logits + temperature * np.random.gumbel(size=logits.shape))
            yield new
            ids = np.array([new])  # the state remembers the rest


def rows(text: characters.Text, batch: int) -> dezero.SeqDataLoader:
    """Batches whose rows continue those of the last, for at least a few windows each."""
    return dezero.SeqDataLoader(text, min(batch, max(len(text) // 4, 1)))


def main() -> None:
    args = characters.parse_options(__doc__, SIZES, USUAL, FOR_A_PAGE)
    text, held_out = characters.read(args)
    sizes = len(text.vocabulary), args.width, args.hidden

    np.random.seed(args.seed)
    characters.train(CharLSTM(*sizes), rows(text, args.batch), args)

    model = CharLSTM(*sizes)
    characters.reload(model, args)
    part = "Held-out" if held_out else "Training"
    characters.report(model, rows(held_out or text, args.batch), part)
    ids = model.stream(text.encode(args.prompt), args.length, args.temperature)
    characters.write(text, args.prompt, ids)


if __name__ == "__main__":
    characters.run(main)
