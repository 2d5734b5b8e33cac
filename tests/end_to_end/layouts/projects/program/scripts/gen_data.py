import sys

import numpy as np

x = np.random.uniform(-4, 4, (int(sys.argv[1]), 128)).astype(np.float32)
x.tofile("input/x.bin")
(x + np.float32(1.5)).tofile("output/golden.bin")
