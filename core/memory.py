"""Making work on many short-lived arrays cheaper."""

import numpy as np

_LARGEST_REUSED_BYTES = 30 * 2**20


def reuse_freed_arrays() -> None:
    """Linux's allocator returns any large block to the system, which must clear it for the next.

    "Large" means larger than any block freed so far, so freeing one untouched block ends that.
    """
    np.empty(_LARGEST_REUSED_BYTES, np.uint8)
