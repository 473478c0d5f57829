"""Compiles one backbone for this processor. Standard input has a `Request`, as JSON.

If it fails, its last line on standard output names the cause.
"""

import io
import sys
import textwrap
from pathlib import Path

from pydantic import BaseModel

from core.settings import Settings
from inference.model_files.backbones import Backbone
from inference.model_files.checkpoints import Checkpoint
from inference.runtimes.openvino_quiet import core
from inference.runtimes.template import fill, ranges_of
lazy from inference.runtimes.export import export

Options = dict[str, bool | int | str]


class Request(BaseModel, frozen=True):
    backbone: Backbone
    folder: Path
    """The backbone's own, which its JSON leaves out."""
    backbones_dir: Path | None
    cache_dir: Path
    int8: bool
    template: Path
    """It is exported first if it is not there, which needs torch."""
    options: Options
    target: Path


def compile_graph(request: Request) -> None:
    backbone = request.backbone.model_copy(update={"folder": request.folder})
    settings = Settings.model_construct(
        backbones_dir=request.backbones_dir, cache_dir=request.cache_dir
    )
    if not request.template.exists():
        export(backbone, settings, request.template, int8=request.int8)
    ranges = ranges_of(backbone, int8=request.int8)
    graph = fill(request.template, Checkpoint(backbone, settings), ranges)
    compiled = core().compile_model(graph, "CPU", request.options)
    del graph
    exported = io.BytesIO()
    compiled.export_model(exported)
    request.target.write_bytes(exported.getbuffer())


def root_cause(error: BaseException) -> str:
    """The first error of a chain, on one line. The libraries wrap it in general advice."""
    while earlier := error.__cause__ or (None if error.__suppress_context__ else error.__context__):
        if str(earlier).startswith("lazy import of"):  # Python gives that as the cause
            break
        error = earlier
    return textwrap.shorten(f"{type(error).__name__}: {error}", 400)


if __name__ == "__main__":
    try:
        compile_graph(Request.model_validate_json(sys.stdin.buffer.read()))
    except Exception as error:
        print(f"\n{root_cause(error)}")
        raise
