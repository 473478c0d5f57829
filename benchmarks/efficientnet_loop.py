"""Prints the EfficientNet baseline's photos a second: `FOLDER THREADS`. It imports none of ours."""

import io
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image

MEAN, STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


def main(folder: Path, threads: int) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(str(folder / "model.onnx"), options)
    [name] = (each.name for each in session.get_inputs())

    def classify(photo: bytes) -> None:
        image = Image.open(io.BytesIO(photo)).convert("RGB").resize((224, 224))
        pixels = (np.asarray(image, np.float32) / 255 - MEAN) / STD
        session.run(None, {name: pixels.transpose(2, 0, 1)[None]})

    photos = [path.read_bytes() for path in sorted(folder.glob("*.jpg"))]
    classify(photos[0])
    start = time.perf_counter()
    for photo in photos:
        classify(photo)
    print(len(photos) / (time.perf_counter() - start))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
