"""Run drills, and read their data: python run_a_drill.py"""

import numpy as np
import polars as pl

from tanklab import api

run = api.run("overflow")
print(run)  # the verdict, in words
print("Highest true level:", run.truth["L1"].max(), "mm")

frame = run.frame()
print(frame.group_by("label").agg(error=(pl.col("L1") - pl.col("true.L1")).mean()).sort("label"))

setup = api.Setup(detectors="cusum")
for bias in np.arange(2, 7, 2):
    drill = {"duration": "2min", "attack": [{"kind": "bias", "signal": "L1", "start": "1min", "value": bias}]}
    delays = [setup.run(drill, seed=seed).verdict.attacks[0].delay_s for seed in range(3)]
    print(f"{bias} mm is caught after", delays)
