"""Time lifelines' Cox fit on a saved table. It needs an older pandas, so it runs by itself."""

import sys
import time

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter

data = np.load(sys.argv[1])
frame = pd.DataFrame(data["X"]).add_prefix("x").assign(time=data["time"], event=data["event"])
times = []
while len(times) < 3 and sum(times) < 5:
    start = time.perf_counter()
    CoxPHFitter().fit(frame, "time", "event")
    times.append(time.perf_counter() - start)
print(min(times))
