"""The files that Telegram holds, in memory alone. The oldest go when there are too many."""

from collections import Counter, OrderedDict
from typing import Any

from sandbox.media import File, Media, uploaded_photo
from sandbox.protocol import ApiError, Json, Upload
from sandbox.switches import Switches

MAX_DOWNLOAD = 20 * 2**20


class FileStore:
    def __init__(
        self, switches: Switches, max_bytes: int = 512 * 2**20, max_files: int = 100_000
    ) -> None:
        self.max_bytes = max_bytes
        self.max_files = max_files
        self.held_bytes = 0
        self._switches = switches
        self._files: OrderedDict[str, File] = OrderedDict()
        self._sharers: Counter[bytes] = Counter()

    def get(self, file_id: str) -> File | None:
        return self._files.get(file_id)

    def publish(self, media: Media) -> Json:
        """Keeps the files, and returns the message's fields as the Bot API gives them."""
        return {name: self._described(value) for name, value in media.fields.items()}

    def locate(self, file_id: str) -> Json:
        """The answer to getFile."""
        file = self.get(file_id)
        if not file:
            if "-" not in file_id:
                raise ApiError(400, "invalid file_id")
            raise ApiError(400, "wrong file_id or the file is temporarily unavailable")
        if len(file.data) > MAX_DOWNLOAD:
            raise ApiError(400, "file is too big")
        return {**self._identity(file), "file_path": f"{file.kind}s/{file.id}"}

    def photo_to_send(self, source: Upload | str) -> Media:
        """An upload, or the id of a file that is a photo already. URLs are never fetched."""
        if isinstance(source, Upload):
            return uploaded_photo(source.data)
        if "://" in source:
            raise ApiError(400, "failed to get HTTP URL content")
        file = self.get(source)
        if not file:
            raise ApiError(400, "wrong file identifier/HTTP URL specified")
        if file.kind != "photo":
            raise ApiError(400, f"can't use file of type {file.kind.capitalize()} as Photo")
        return Media({"photo": [file]})

    def _described(self, value: Any) -> Any:  # noqa: ANN401
        if isinstance(value, list):
            return [self._described(item) for item in value]
        if isinstance(value, dict):
            return self.publish(Media(value))
        if not isinstance(value, File):
            return value
        self._keep(value)
        return {**self._identity(value), **self.publish(Media(value.details))}

    def _identity(self, file: File) -> Json:
        identity: Json = {"file_id": file.id, "file_unique_id": file.unique_id}
        if self._switches.file_sizes:
            identity["file_size"] = len(file.data)
        return identity

    def _keep(self, file: File) -> None:
        if file.id in self._files:
            self._files.move_to_end(file.id)
            return
        self._files[file.id] = file
        if not self._sharers[file.data]:
            self.held_bytes += len(file.data)
        self._sharers[file.data] += 1
        while self.held_bytes > self.max_bytes or len(self._files) > self.max_files:
            _, oldest = self._files.popitem(last=False)
            self._sharers[oldest.data] -= 1
            if not self._sharers[oldest.data]:
                del self._sharers[oldest.data]
                self.held_bytes -= len(oldest.data)
