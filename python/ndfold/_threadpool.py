"""Lets threadpoolctl see and set the number of threads."""

import threadpoolctl

from ndfold._ndfold_core import __version__, num_threads, set_num_threads

_MOST_THREADS = 1024

# Releases before 3.2 take no other libraries.
if hasattr(threadpoolctl, "register"):

    class _Controller(threadpoolctl.LibController):
        user_api = internal_api = "ndfold"
        filename_prefixes = ("_ndfold_core",)

        def get_num_threads(self) -> int:
            return num_threads()

        def set_num_threads(self, num_threads: int) -> None:
            # A limit goes to every library at once, and the others take any integer.
            if num_threads > 0:
                set_num_threads(min(num_threads, _MOST_THREADS))

        def get_version(self) -> str:
            return __version__

    threadpoolctl.register(_Controller)
