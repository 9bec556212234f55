"""The process from which a local session forks its Python workers.

Spark's own daemon leaves each worker to import NumPy, Arrow and Numba, which takes about 2 s, and
again after every idle minute. This one does it once, before the first fork.
"""

import gc
import sys


def main() -> None:
    # Spark puts its zipped sources first, which are compiled on every import. The installed ones are not.
    sys.path.sort(key=lambda entry: entry.endswith((".zip", ".jar")))

    import numpy as np
    import pandas  # noqa: F401  Arrow imports it on first use
    from pyspark import daemon

    from hierarules_spark.fpgrowth import kernel

    kernel.sort_span(np.zeros(0, np.uint32), 0, 0)  # Numba initializes at its first call
    gc.freeze()  # a worker collects garbage after each task, and need not walk all these modules
    daemon.manager()


if __name__ == "__main__":
    main()
