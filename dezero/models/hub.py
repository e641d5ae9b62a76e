"""Finding a pretrained model's files, in a folder or on the Hugging Face hub."""

import os
from pathlib import Path

from dezero.files import StrPath


def locate(source: StrPath, file_name: str) -> Path:
    """The path of one file of a model. `source` is a folder, or else a name on the hub."""
    if os.path.isdir(source) or not isinstance(source, str):
        path = Path(source, file_name)
        if not path.is_file():
            raise FileNotFoundError(
                f"There is no file {path}. Give the folder that holds the model's {file_name}."
            )
        return path
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        raise ImportError(
            f"{source!r} is not a folder, and fetching it from the Hugging Face hub needs the hub "
            'extra. Run `pip install ".[hub]"` in dezero\'s checkout, or give a folder.'
        ) from None
    try:
        return Path(hf_hub_download(source, file_name))
    except Exception as error:  # the client raises many exception types, with no common base
        raise OSError(
            f"{source!r} is not a folder, and its {file_name} could not be fetched from the "
            "Hugging Face hub. Check the name and the network, or give a folder that holds the "
            f"model's files. The cause: {error}"
        ) from error
