from itertools import count
from pathlib import Path

import numpy as np

from inference.model_files.folder import Label, Manifest, read_model
from training.record import Record, read_record
from training.saving import TrainedModel, save_model


def model(name):
    return TrainedModel(
        Manifest(recipe=name, breeds=[Label(id=name, name=name)]),
        {"name": np.frombuffer(name.encode(), np.uint8)},
        Record(recipe=name, seed=0, photos_per_breed={}, seen=""),
    )


def test_a_folder_holds_one_whole_model_wherever_a_save_is_cut_off(tmp_path, monkeypatch):
    def interrupted(folder, steps):
        left = iter(range(steps))

        def counted(method):
            def call(*arguments):
                if next(left, None) is None:
                    raise KeyboardInterrupt
                return method(*arguments)

            return call

        with monkeypatch.context() as patch:
            for name in "write_bytes", "rename", "replace":
                patch.setattr(Path, name, counted(getattr(Path, name)))
            try:
                save_model(folder, model("new"))
            except KeyboardInterrupt:
                return True
        return False

    found = []
    for steps in count():
        save_model(folder := tmp_path / str(steps), model("old"))
        (folder / "notes.txt").write_text("mine")
        if not interrupted(folder, steps):
            break
        found.append(read_model(folder).manifest.recipe)
        assert read_record(folder).recipe == found[-1]
        save_model(folder, model("next"))
        assert read_model(folder).manifest.recipe == "next"
        names = {path.name for path in folder.iterdir()}
        assert names == {"model.json", "weights.safetensors", "training.json", "notes.txt"}

    assert found == sorted(found, reverse=True)
    assert set(found) == {"old", "new"}
