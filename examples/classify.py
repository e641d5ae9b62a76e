"""Name what a photo shows with a pretrained ResNet, and draw which pixels sway the answer."""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageFilter, ImageOps

import dezero
import dezero.functions as F
from dezero.models import ResNet18, ResNet50, TimmResNet
from dezero.transforms import Convert

MODELS = {"resnet18": ResNet18, "resnet50": ResNet50}


def read_photo(path: Path) -> Image.Image:
    """The photo as a viewer shows it: upright, in RGB, and on white where it is transparent."""
    try:
        with Image.open(path) as stored:
            image = ImageOps.exif_transpose(stored)
    except FileNotFoundError:
        sys.exit(f"There is no file {path}. Give the path of a photo.")
    except Exception as error:  # Pillow's decoders report damage in many ways
        sys.exit(f"Cannot read {path} as an image: {error}. Give a sound JPEG or PNG file.")
    if image.mode in ("I", "F"):
        sys.exit(f"{path} has 32-bit pixels, whose range is unknown. Save it as JPEG or PNG.")
    white = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(white, Convert("RGBA")(image)).convert("RGB")


def class_names(path: Path | None, count: int) -> list[str]:
    """The lines of a file, or else ImageNet's names if they fit and can be had, or else numbers."""
    if path is not None:
        names = path.read_text(encoding="utf-8-sig").strip().splitlines()
        if len(names) != count:
            raise ValueError(
                f"{path} has {len(names)} lines. Give one for each of {count} classes."
            )
        return names
    if count == 1000:
        try:
            from huggingface_hub import hf_hub_download

            # timm's files name no classes. These are the same ones, in the same order.
            config = Path(hf_hub_download("microsoft/resnet-50", "config.json"))
            names = json.loads(config.read_text(encoding="utf-8"))["id2label"]
            return [names[str(i)].split(",")[0] for i in range(count)]
        except Exception as error:  # the client has a dozen kinds, with no common base
            print(f"The class names could not be fetched ({type(error).__name__}). See --names.")
    return [f"class {i}" for i in range(count)]


def classify(model: TimmResNet, photo: Image.Image) -> tuple[np.ndarray, np.ndarray]:
    """Each class's probability, and the saliency: how fast each pixel moves the best score."""
    x = dezero.Variable(model.preprocess(photo)[np.newaxis])
    with dezero.test_mode():  # or batch norm would use the statistics of this one photo
        scores = model(x)
    (gx,) = dezero.grad(scores[0, int(scores.data.argmax())], [x])
    return F.softmax(scores).data[0], np.abs(gx.data[0]).max(axis=0)


def draw(seen: Image.Image, saliency: np.ndarray, title: str, path: Path) -> None:
    # A few pixels have huge gradients. Clip those, and blur the rest to show where they gather.
    levels = np.clip(saliency / (np.percentile(saliency, 99) or 1), 0, 1)
    blurred = Image.fromarray((255 * levels).astype(np.uint8)).filter(ImageFilter.GaussianBlur(4))
    figure = Figure(figsize=(10, 3.7), layout="constrained")
    photo, raw, overlay = figure.subplots(1, 3)
    photo.imshow(seen)
    raw.imshow(levels, cmap="inferno")
    overlay.imshow(seen.convert("L"), cmap="gray")
    overlay.imshow(np.asarray(blurred), cmap="inferno", alpha=0.65)
    for axes, text in ((photo, title), (raw, "saliency"), (overlay, "blurred, over the photo")):
        axes.set_title(text, parse_math=False)
        axes.set_axis_off()
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=120)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("photo", type=Path, help="an image file, such as a JPEG or a PNG")
    option("--model", choices=MODELS, default="resnet50", help="(default: resnet50)")
    option("--weights", help="a folder or a Hugging Face name (default: timm/<model>.a1_in1k)")
    option("--names", type=Path, help="a file with a class name on each line (default: ImageNet's)")
    return parser.parse_args()


def main() -> None:
    args = parse_options()
    photo = read_photo(args.photo)
    try:
        model = MODELS[args.model].from_pretrained(args.weights or f"timm/{args.model}.a1_in1k")
        names = class_names(args.names, model.fc.out_size)
    except (ImportError, OSError, ValueError) as error:
        sys.exit(str(error))

    probabilities, saliency = classify(model, photo)
    best = np.argsort(-probabilities)[:5]
    for i in best:
        print(f"{probabilities[i]:7.2%}  {names[i]}")
    picture = Path("out", f"{args.photo.stem}_saliency.png")
    draw(model.crop(photo), saliency, f"{names[best[0]]}: {probabilities[best[0]]:.0%}", picture)
    print(f"The saliency map is drawn in {picture.resolve()}")


if __name__ == "__main__":
    main()
