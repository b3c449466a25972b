"""The script that the shim runs. It comes before any import of clweave, which it has to find.

Its arguments are the extra folders to import from, the shim's fingerprint and its handles.
"""

import gc
import os
import sys

CONTROL_SOCKET = 3

if __name__ == "__main__":
    # Holding the program's files open would keep its pipes from closing.
    os.closerange(CONTROL_SOCKET + 1, os.sysconf("SC_OPEN_MAX"))
    try:
        os.dup2(2, 1)
    except OSError:
        for stream in 1, 2:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)

    # Starting NumPy's threads, and collecting garbage among imports, only cost time.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    gc.disable()
    *folders, fingerprint, handles = sys.argv[1:]
    sys.path[:0] = folders
    try:
        from clweave.host.driver.server import main
    except ImportError as error:
        sys.exit(f"clweave: error: {sys.executable} cannot run the OpenCL server: {error}")
    gc.freeze()
    gc.enable()
    sys.exit(main(CONTROL_SOCKET, fingerprint, handles))
