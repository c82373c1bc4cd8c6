"""Compressing the bulky columns: runs' bodies, scorers' scores and diagnoses. All are JSON."""

import threading
from contextlib import suppress

import zstandard

from rl_reward_pipeline.core.errors import StoreError

# The keys that every value has, as a dictionary: they would be a third of a short run's frame.
# It is part of the store's format, so it never changes. A trained one could keep a forgotten
# run's words.
_SKELETON = (
    b'{"value":null,"scaled":0.5,"reason":"","blame":null,"blame_reason":"","try_again":false},'
    b'{"trajectory_id":"","task_id":"","step":0,"confidence":0.1,"candidates":[{"step":0,'
    b'"chance":0.1},{"step":1,"chance":0.1}],"sure":false,"kind":"wrong_result","cause":"Step 0 ",'
    b'"evidence":"","fix":"Compare step 0 with the attempt , which passed.","by":"signals",'
    b'"agent":null,"target":null,"mistake":null,"note":null}'
    b'{"id":"","task_id":"","steps":[{"text":"","reasoning":"","calls":[],"replies":[{"role":'
    b'"user","content":"","name":null}],"kind":"message","target":null,"agent":null,"status":'
    b'"unknown","refusal":false,"warnings":[],"landed_earlier":"no","prompt_ids":[],'
    b'"generation_ids":null,"generated_tokens":null},{"text":"","reasoning":"","calls":[{"name":'
    b'"bash","arguments":"{\\"command\\": \\"\\"}","result":"","failed":null}],"replies":[],"kind":'
    b'"tool_call","target":"","agent":"","status":"ok","refusal":false,"warnings":[],'
    b'"landed_earlier":"no","prompt_ids":[],"generation_ids":null,"generated_tokens":null}],'
    b'"context":[{"role":"system","content":"","name":null},{"role":"user","content":"","name":'
    b'null}],"outcome":0.0,"shaped_outcome":null,"label":"failure","label_reason":"the outcome is '
    b'below 1","error":null,"agent_at_fault":true,"names_task":true,"parent_family":null,"agent":'
    b'null,"finished_at":null,"format":"native","tools":[],"findings":[],"rollout":null,'
    b'"queue_attempt":null}'
)


class _Codec(threading.local):
    """One for each thread. Setting one up takes longer than a short run's frame, and the standard
    library's decompressor cannot be used twice."""

    def __init__(self) -> None:
        keys = zstandard.ZstdCompressionDict(_SKELETON, zstandard.DICT_TYPE_RAWCONTENT)
        # With no checksum, damage could be read as other text.
        self.compressor = zstandard.ZstdCompressor(dict_data=keys, write_checksum=True)
        self.decompressor = zstandard.ZstdDecompressor(dict_data=keys)


_codec = _Codec()


def packed(text: bytes) -> bytes:
    """One Zstandard frame."""
    return _codec.compressor.compress(text)


def unpacked(frame: bytes) -> bytes:
    """A damaged header may state any size. One of zero is not checked, but no JSON is empty."""
    with suppress(zstandard.ZstdError, MemoryError, OverflowError):
        if text := _codec.decompressor.decompress(frame):
            return text
    raise StoreError("The store is damaged. Restore it from a backup, or delete it and run again.")
