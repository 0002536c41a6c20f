"""The bounded store that threads and processes share: stage results, leases and progress."""

from functools import cache

import diskcache

from gpssm_ui.home import cache_folder

SIZE_LIMIT = 512 * 2**20


@cache
def shared_cache() -> diskcache.Cache:
    return diskcache.Cache(str(cache_folder()), size_limit=SIZE_LIMIT, tag_index=True)
