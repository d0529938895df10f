"""Numba's disk cache, made so that a damaged file or a full disk costs only a compilation."""

import contextlib
import pickle
import zlib
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.serialize import dumps


class _CheckedFiles(IndexDataCacheFile):
    """Stores a checksum and the key with the machine code, which would crash if it were the wrong one."""

    def save(self, key: Any, data: Any) -> None:
        payload = dumps((key, data))
        IndexDataCacheFile.save(self, key, (zlib.crc32(payload), payload))

    def load(self, key: Any) -> Any:
        with contextlib.suppress(Exception):  # Unpickling a damaged file can raise anything.
            checksum, payload = IndexDataCacheFile.load(self, key)
            if zlib.crc32(payload) == checksum:
                own_key, data = pickle.loads(payload)
                return data if own_key == key else None
        return None

    def _load_index(self) -> Any:
        with contextlib.suppress(Exception):
            return IndexDataCacheFile._load_index(self)
        return {}


class DiskCache(FunctionCache):
    def __init__(self, function: Any) -> None:
        FunctionCache.__init__(self, function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)  # type: ignore[no-untyped-call]

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError):
            FunctionCache.save_overload(self, signature, result)
