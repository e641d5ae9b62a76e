"""What char_lstm.py and tiny_gpt.py share: options, reading the text, and a resumable loop."""

import argparse
import codecs
import contextlib
import functools
import io
import math
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

import dezero
import dezero.functions as F
from dezero.datasets import CharDataset
from dezero.optimizers import AdamW, ClipGrad, CosineSchedule, WarmupSchedule

Options = argparse.Namespace
Settings = dict[str, float]
Text = CharDataset

PAGE = 10_000  # a text of fewer characters is learned by heart
SAVE_EVERY = 100  # steps
TRAINING = ("steps", "batch", "rate", "window", "held_out")  # a resumed run must keep these
START_ANEW = "To start anew, add --restart, or name another file with --checkpoint."


def within(kind: type, low: float, high: float = math.inf) -> Callable[[str], Any]:
    """An option type for numbers from `low` to below `high`."""

    def number(text: str) -> Any:
        if not low <= kind(text) < high:
            limit = f" and below {high}" if high < math.inf else ""
            raise argparse.ArgumentTypeError(f"must be at least {low}{limit}")
        return kind(text)

    return number


def make_parser(description: str, sizes: dict[str, str], page: Settings) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description,
        epilog=f"A text under {PAGE:,} characters gets defaults for learning by heart: "
        f"{flags(page)}. If the checkpoint exists, training resumes from it with the settings "
        "that it holds. So a second run only writes, with any --prompt and --temperature.",
    )
    count, shown = within(int, 1), "(default: %(default)s)"
    option = parser.add_argument
    option("file", nargs="?", type=Path, help="a text to learn (default: the Zen of Python)")
    option("--encoding", help="of a file that is not UTF-8 and has no byte-order mark")
    option("--checkpoint", type=Path, help="(default: in out/, named after the file)")
    option("--restart", action="store_true", help="train anew, and overwrite the checkpoint")
    option("--seed", type=within(int, 0, 2**32), default=0, help=f"of all that is random {shown}")

    option = parser.add_argument_group("model and training").add_argument
    for name, meaning in sizes.items():
        option(f"--{name}", type=count, help=f"{meaning} {shown}")
    option("--window", type=count, help=f"characters in a training sample {shown}")
    option("--batch", type=count, help=f"samples in a step {shown}")
    option("--rate", type=within(float, 0), help=f"the highest learning rate {shown}")
    option("--steps", type=count, default=2000, help=f"updates of the weights {shown}")
    option("--held-out", type=within(float, 0, 1), default=0.1, help=f"the share to test {shown}")

    option = parser.add_argument_group("writing").add_argument
    option("--prompt", help="what to continue (default: the start of the text)")
    option("--length", type=within(int, 0), default=500, help=f"characters to write {shown}")
    option("--temperature", type=within(float, 0), default=0.7, help=f"0 is greedy {shown}")
    return parser


def parse_options(about: str, sizes: dict[str, str], usual: Settings, page: Settings) -> Options:
    """The command line, with what it leaves open taken from the checkpoint, or else the defaults.

    `sizes` describes the model's options. The defaults are `usual`, and `page` for a short text.
    """
    page = {**page, "held_out": 0, "temperature": 0}
    parser = make_parser(about, sizes, page)
    parser.set_defaults(**usual, sizes=list(sizes), saved=None)
    args = parser.parse_args()

    path = args.file or zen_of_python()
    whole = CharDataset(path, held_out=0, encoding=args.encoding)
    text = whole.decode(whole.ids)
    print(f"{path} has {len(text):,} characters, of {len(whole.vocabulary)} kinds.")
    checkpoint = args.checkpoint or Path(f"out/{Path(parser.prog).stem}_{path.stem}.ckpt")
    parser.set_defaults(file=path, checkpoint=checkpoint, prompt=text[:20])
    parser.set_defaults(checksum=zlib.crc32(text.encode()), **(page if len(text) < PAGE else {}))
    if checkpoint.exists() and not args.restart:
        saved = dezero.checkpoint.read_extra(checkpoint)
        if not (isinstance(saved, dict) and set(saved.get("settings", ())) == {*sizes, *TRAINING}):
            raise ValueError(f"{checkpoint} is a checkpoint of another architecture. {START_ANEW}")
        parser.set_defaults(**saved["settings"], saved=saved)

    args = parser.parse_args()
    if not len(whole.encode(args.prompt)):  # now, so that a bad prompt costs no training
        raise ValueError("The prompt is empty. Give --prompt at least one character.")
    if args.saved:
        check_same_run(args)
    return args


def flags(settings: Settings) -> str:
    return " ".join(f"--{name.replace('_', '-')} {value}" for name, value in settings.items())


def read(args: Options, stride: int | None = None) -> tuple[Text, Text | None]:
    """The training part of the text, and the held-out part if there is one."""
    part = functools.partial(
        CharDataset, args.file, args.window, held_out=args.held_out, encoding=args.encoding
    )
    return part(stride=stride), part(train=False) if args.held_out else None


def zen_of_python() -> Path:
    with contextlib.redirect_stdout(io.StringIO()):  # the module prints it
        import this
    path = Path("out/zen.txt")
    path.parent.mkdir(exist_ok=True)
    path.write_text(codecs.decode(this.s, "rot13") + "\n", encoding="utf-8")
    return path


def check_same_run(args: Options) -> None:
    if args.saved["checksum"] != args.checksum:
        raise ValueError(f"{args.checkpoint} was trained on another text. {START_ANEW}")
    for name, saved in args.saved["settings"].items():
        if saved != getattr(args, name):
            raise ValueError(
                f"{args.checkpoint} is a checkpoint of another "
                f"{'architecture' if name in args.sizes else 'run'}: it has "
                f"{flags({name: saved})}, not {getattr(args, name)}. {START_ANEW}"
            )


def train(model: dezero.Model, loader: dezero.DataLoader, args: Options) -> None:
    """Take the steps that the checkpoint has not taken yet, and save to it on the way."""
    optimizer = AdamW(args.rate, beta2=0.99, weight_decay=0.1, exempt=lambda p: p.ndim < 2)
    optimizer.add_hook(ClipGrad(1.0))
    warmup = args.steps // 10 + 1
    decay = CosineSchedule(max(args.steps - warmup, 1), floor=0.02)
    optimizer.set_schedule(WarmupSchedule(warmup, then=decay))
    trainer = dezero.Trainer(model, optimizer)
    settings = {name: getattr(args, name) for name in (*args.sizes, *TRAINING)}

    def save(step: int) -> None:
        extra = {"step": step, "settings": settings, "checksum": args.checksum}
        dezero.save_checkpoint(args.checkpoint, model, optimizer, loader, extra=extra)

    if args.saved:
        done = dezero.load_checkpoint(args.checkpoint, model, optimizer, loader)["step"]
        print(f"{args.checkpoint} has done {done} of {args.steps} steps.", flush=True)
    else:
        args.checkpoint.parent.mkdir(parents=True, exist_ok=True)
        save(done := 0)  # which shows early that we can
        print(f"Training {sum(p.size for p in model.params()):,} parameters.", flush=True)

    batches = endless(loader, model)
    with tqdm(total=args.steps, initial=done, unit="step", disable=None) as bar:
        for step in range(done + 1, args.steps + 1):
            x, t = next(batches)
            loss = F.softmax_cross_entropy(model(x), t)
            bar.set_postfix(loss=f"{trainer.step(loss):.3f}", refresh=False)
            bar.update()
            loss.unchain_backward()  # a recurrent state keeps its value, and forgets its past
            if step % SAVE_EVERY == 0 or step == args.steps:
                save(step)


def endless(loader: dezero.DataLoader, model: dezero.Model) -> Iterator[Any]:
    while True:
        yield from loader
        model.reset_state()


def reload(model: dezero.Model, args: Options) -> None:
    """Give a new model the checkpoint's weights."""
    dezero.load_checkpoint(args.checkpoint, model)
    np.random.seed(args.seed)  # after loading, which restores the random state of the training
    print(f"Loaded the weights of {args.checkpoint}.")


def report(model: dezero.Model, loader: dezero.DataLoader, part: str) -> None:
    """Print how well the model predicts each next character."""
    scores = dezero.Trainer(model, AdamW(), F.softmax_cross_entropy, [F.accuracy]).evaluate(loader)
    print(f"{part} loss: {scores['loss']:.3f} nats a character, accuracy {scores['accuracy']:.1%}")


def write(text: Text, prompt: str, ids: Iterable[int]) -> None:
    print(f"\n{prompt}", end="")
    for i in ids:
        print(text.decode(i), end="", flush=True)
    print()


def run(main: Callable[[], None]) -> None:
    """Call `main`, and turn what a user can mend into a plain message."""
    sys.stdout.reconfigure(errors="replace")  # a console may lack some of the text's characters
    try:
        main()
    except (OSError, ValueError, FloatingPointError) as error:
        sys.exit(str(error).replace("encoding=", "--encoding="))
    except KeyboardInterrupt:
        sys.exit("\nStopped. Run it again, without --restart, to resume from the last save.")
