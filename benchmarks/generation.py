"""GPT-2's tokens a second beside `transformers`: `python -m benchmarks.generation [model ...]`.

Both sides continue one prompt greedily, in float32 and with a key-value cache. Each runs in a
process of its own, and they take turns. The times include reading the prompt.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from importlib.metadata import version

from benchmarks.mkl import full_speed_mkl
from benchmarks.timing import machine, new_worker

MODELS = ["distilbert/distilgpt2", "openai-community/gpt2"]
PROMPT = [464, 1266, 835, 284, 2193, 318]  # "The best way to learn is"

Generate = Callable[[int], list[int]]  # the prompt, followed by so many new tokens

_generate = None  # the model of this worker process


def with_dezero(name: str) -> Generate:
    from dezero.models import GPT

    model = GPT.from_pretrained(name)
    return lambda count: model.generate(PROMPT, count, temperature=0).tolist()


def with_transformers(name: str) -> Generate:
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = transformers.GPT2LMHeadModel.from_pretrained(name, dtype=torch.float32).eval()
    model.generation_config.eos_token_id = None  # ours does not stop at the end of a text either
    prompt = torch.tensor([PROMPT])

    @torch.inference_mode()
    def generate(count: int) -> list[int]:
        return model.generate(prompt, max_new_tokens=count, do_sample=False)[0].tolist()

    return generate


SIDES = (with_dezero, with_transformers)


def build(side: Callable[[str], Generate], name: str, count: int) -> list[int]:
    """Load a model in this process, and return the tokens of a first run, which warms it up."""
    global _generate
    _generate = side(name)
    return _generate(count)


def tokens_a_second(count: int) -> float:
    start = time.perf_counter()
    _generate(count)
    return count / (time.perf_counter() - start)


def measure(name: str, count: int, rounds: int) -> list[float]:
    """Each side's median rate."""
    with full_speed_mkl(), ExitStack() as stack:
        workers = [stack.enter_context(new_worker()) for _ in SIDES]
        ours, theirs = (w.submit(build, s, name, count).result() for w, s in zip(workers, SIDES))
        if ours != theirs:
            sys.exit(f"{name}: the tokens differ.\ndezero:       {ours}\ntransformers: {theirs}")

        rates: list[list[float]] = [[] for _ in SIDES]
        for _ in range(rounds):
            for worker, results in zip(workers, rates):
                time.sleep(0.2)  # the other side's threads spin for a while before they sleep
                results.append(worker.submit(tokens_a_second, count).result())
    return [statistics.median(results) for results in rates]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help="hub names or folders")
    parser.add_argument("--tokens", type=int, default=50, help="new tokens in a turn")
    parser.add_argument("--rounds", type=int, default=7, help="turns that each side takes")
    args = parser.parse_args()
    if args.rounds < 1 or not 1 <= args.tokens <= 1024 - len(PROMPT):
        parser.error("give at least one round, and a number of tokens that fits a context of 1024")

    print(f"{machine()}, transformers {version('transformers')}", end="\n\n")
    print("| Model | dezero, tokens/s | transformers, tokens/s | Ratio |\n|---|---|---|---|")
    for name in args.models:
        ours, theirs = measure(name, args.tokens, args.rounds)
        print(f"| `{name}` | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
