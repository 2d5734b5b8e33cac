import sys

import numpy as np

actual, expected = (np.fromfile(path, np.float32) for path in sys.argv[1:])
print("test pass" if np.isclose(actual, expected, rtol=1e-6, atol=1e-6).all() else "[ERROR] result error")
