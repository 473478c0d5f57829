"""A result as it is stored. There is one for every photo of the last month, so it is deflated."""

import json
import zlib

from bot.storage.records import SavedResult

# What most records have in common. Stored results cannot be read without it, so it never changes.
_DICTIONARY = (
    b'"thread_id":"concealed":true"not_a_dog":"cat""kind":"human""sure":false densenet-'
    b'-mastiff"-sheepdog"-hound"-bulldog"-spaniel"-shepherd"-retriever"-terrier"american-english-'
    b' Mastiff" Sheepdog" Hound" Bulldog" Spaniel" Shepherd" Retriever" Terrier"American English '
    b'{"chat_id":-100,"picture":{"file_id":"AgACAgIAAxkBAA","file_unique_id":"AQAD","file_size":'
    b',"poster":,"message_id":,"is_photo":true},"verdict":{"model":"default-","subjects":[{"kind"'
    b':"dog","box":[0.0,0.0,1.0,1.0],"sure":true,"breeds":[{"id":"","name":"","probability":0.00'
    b'},{"id":"}]}]}}'
)
_RAW_DEFLATE = -15


def pack(result: SavedResult) -> bytes:
    """The asker and the poster in the clear, for history.lua, and then the rest."""
    record = result.model_dump_json(exclude={"id", "asker"}, exclude_defaults=True).encode()
    deflater = zlib.compressobj(9, wbits=_RAW_DEFLATE, zdict=_DICTIONARY)
    packed = deflater.compress(record) + deflater.flush()
    return b"%d %d %b" % (result.asker, result.picture.poster, packed)


def unpack(result_id: str, stored: bytes) -> SavedResult:
    asker, _, packed = stored.split(b" ", 2)
    record = json.loads(zlib.decompressobj(_RAW_DEFLATE, _DICTIONARY).decompress(packed))
    return SavedResult(id=result_id, asker=int(asker), **record)
