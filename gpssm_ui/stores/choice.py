"""Which stores this server uses. `GPSSM_REDIS_URL` decides."""

import os
from functools import cache

from gpssm_ui.blobs import Blobs, FolderBlobs
from gpssm_ui.home import cache_folder, data_folder
from gpssm_ui.stores.base import Cache, Record
from gpssm_ui.stores.disk import DiskCache, DiskRecord

CACHE_LIMIT = 512 * 2**20


def redis_url() -> str | None:
    return os.environ.get("GPSSM_REDIS_URL") or None


@cache
def cache_store() -> Cache:
    if url := redis_url():
        # Redis's client is an optional dependency.
        from gpssm_ui.stores.on_redis import RedisCache

        return RedisCache(url, CACHE_LIMIT)
    return DiskCache(lambda: cache_folder() / "results", CACHE_LIMIT)


def record_store(name: str) -> Record:
    if url := redis_url():
        from gpssm_ui.stores.on_redis import RedisRecord

        return RedisRecord(url, name)
    return DiskRecord(lambda: cache_folder() / "jobs", name)


def upload_blobs() -> Blobs:
    if url := redis_url():
        from gpssm_ui.stores.redis_blobs import RedisBlobs

        return RedisBlobs(url)
    return FolderBlobs(data_folder())
