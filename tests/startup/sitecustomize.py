"""Run by conftest.py, and by every Python that the tests start, since it is on their PYTHONPATH.

Those processes are many and brief, and collecting garbage while torch is imported, and again at
exit, is much of their time.
"""

import atexit
import gc

gc.set_threshold(100_000, 50, 100)
atexit.register(gc.freeze)
