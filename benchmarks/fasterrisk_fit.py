"""Time FasterRisk on 0/1 columns. It pins old libraries, so this runs in an environment of its own.

Usage: python fasterrisk_fit.py DATA.npz
"""

import sys
import time

import numpy as np
from fasterrisk.fasterrisk import RiskScoreOptimizer

data = np.load(sys.argv[1])
X, y = data["X"].astype(float), np.where(data["y"], 1.0, -1.0)
start = time.perf_counter()
RiskScoreOptimizer(X=X, y=y, k=10).optimize()
print(time.perf_counter() - start)
