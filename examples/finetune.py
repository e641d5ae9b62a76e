"""Fine-tune a pretrained ResNet-18 on a folder of images, and export it to ONNX.

The folder has one subfolder for each class: photos/cat/*.jpg, photos/dog/*.jpg, and so on. A fifth
of each class is held out. First only a new head is trained, on the frozen network. Then the last
stage is trained too, more slowly. Each phase stops early, and keeps its best weights.
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import dezero
import dezero.functions as F
from dezero.datasets import ArrayDataset, ImageFolder
from dezero.models import ResNet18
from dezero.optimizers import Adam

SHOWN = 18  # held-out images in the picture


def split(photos: ImageFolder) -> tuple[NDArray, NDArray]:
    """The positions of the training images, and of the held-out ones."""
    counts = np.bincount(photos.label, minlength=len(photos.classes))
    if len(counts) < 2 or counts.min() < 2:
        raise ValueError(
            f"Give at least two classes with two images each. {photos.folder} has "
            f"{dict(zip(photos.classes, counts.tolist()))}."
        )
    by_class = [
        np.random.permutation(np.flatnonzero(photos.label == c)) for c in range(len(counts))
    ]
    held_out = np.concatenate([own[::5] for own in by_class])
    return np.setdiff1d(np.arange(len(photos)), held_out), np.random.permutation(held_out)


def fit(model: ResNet18, optimizer: Adam, loaders: list[dezero.DataLoader], epochs: int) -> float:
    """Train, and return the held-out loss of the best epoch."""
    trainer = dezero.Trainer(model, optimizer, F.softmax_cross_entropy, [F.accuracy])
    history = trainer.fit(loaders[0], epochs, loaders[1], patience=2)
    loss, accuracy = (history[name][history.best_epoch] for name in ("test_loss", "test_accuracy"))
    print(
        f"  epoch {history.best_epoch + 1} of {len(history['loss'])} is best: "
        f"held-out loss {loss:.3f}, accuracy {accuracy:.1%}",
        flush=True,
    )
    return loss


def fine_tune(model: ResNet18, loaders: list[dezero.DataLoader], epochs: int) -> None:
    print("Training the head", flush=True)
    model.freeze().fc.unfreeze()
    loss = fit(model, Adam(lr=0.003), loaders, epochs)
    head_only = model.state_dict()

    print("Training the head and the last stage", flush=True)
    for block in model.layer4:
        block.unfreeze()
    optimizer = Adam(lr=0.001).setup(model).set_lr_scale(model.layer4, 0.3)
    if fit(model, optimizer, loaders, epochs) > loss:
        print("  That did not help, so the weights of the first phase are kept.")
        model.load_state_dict(head_only)


def draw(photos: ImageFolder, shown: NDArray, p: NDArray, to_file: Path) -> None:
    """Some images with their predicted class, in red where it is wrong."""
    figure = Figure(figsize=(11, 6.2), layout="constrained")
    for i, (position, row) in enumerate(zip(shown, p)):
        axes, best = figure.add_subplot(3, SHOWN // 3, i + 1), row.argmax()
        axes.imshow(ResNet18.crop(photos.data[position]))
        color = "black" if best == photos.label[position] else "red"
        axes.set_title(f"{photos.classes[best]} {row[best]:.0%}", color=color, parse_math=False)
        axes.set_axis_off()
    figure.savefig(to_file, dpi=100)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    option = parser.add_argument
    option("folder", type=Path, help="a folder with one subfolder of images for each class")
    option("--epochs", type=int, default=10, help="the most for each phase (default: 10)")
    option("--size", type=int, default=224, help="of the network's square input (default: 224)")
    option("--weights", default="timm/resnet18.a1_in1k", help="a Hugging Face name, or a folder")
    args = parser.parse_args()
    if args.epochs < 1 or args.size < 32:
        parser.error("give at least 1 epoch, and a size of at least 32")
    return args


def main() -> None:
    args = parse_options()
    np.random.seed(0)
    out = Path("out").resolve()
    out.mkdir(exist_ok=True)
    try:
        photos = ImageFolder(args.folder, lambda image: ResNet18.preprocess(image, args.size))
        train, held_out = split(photos)
        print(f"{len(train)} training and {len(held_out)} held-out images of {photos.classes}")
        # Each sample is a position, so that the images stay on disk until a batch needs them.
        loaders = [
            dezero.DataLoader(ArrayDataset(part, photos.label[part], lambda i: photos[i][0]), 16)
            for part in (train, held_out)
        ]
        model = ResNet18.from_pretrained(args.weights, num_classes=len(photos.classes))
        fine_tune(model, loaders, args.epochs)

        model.save_weights(out / "finetuned.safetensors")
        (out / "finetuned.json").write_text(json.dumps(photos.classes), encoding="utf-8")
        x = np.stack([photos[i][0] for i in held_out[:SHOWN]])
        with dezero.test_mode(), dezero.no_grad():
            draw(photos, held_out, F.softmax(model(x)).data, out / "finetuned.png")
        print(f"The weights, the class names and some predictions are in {out / 'finetuned.*'}")
        dezero.export_onnx(model, out / "finetuned.onnx", x[:1])
    except (ImportError, OSError, ValueError) as error:
        sys.exit(str(error))
    print(f"{out / 'finetuned.onnx'} gives the logits of ResNet18.preprocess(image, {args.size})")


if __name__ == "__main__":
    main()
