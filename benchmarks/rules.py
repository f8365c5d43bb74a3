"""The logical classifier on NSL-KDD, through its commands, beside scikit-learn's decision tree."""

import csv
import json
import os
import subprocess
import tempfile
from pathlib import Path

from common import TANKLAB, Figure

FEATURES, LABEL = 41, "label"
GROUPS = {
    "DoS": "back land neptune pod smurf teardrop",
    "Probe": "ipsweep nmap portsweep satan",
    "R2L": "ftp_write guess_passwd imap multihop phf spy warezclient warezmaster",
    "U2R": "buffer_overflow loadmodule perl rootkit",
    "normal": "normal",
}
CLASSES = {kind: group for group, kinds in GROUPS.items() for kind in kinds.split()}


def rules(*arguments: object) -> dict:
    command = [TANKLAB, "rules", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def tree(train: Path, test: Path, features: list[str] | None) -> str:
    import pandas as pd
    from sklearn.tree import DecisionTreeClassifier

    known, fresh = pd.read_csv(train), pd.read_csv(test)
    inputs = pd.get_dummies(known[features] if features else known.drop(columns=LABEL))
    fitted = DecisionTreeClassifier(random_state=0).fit(inputs, known[LABEL])
    right = fitted.score(pd.get_dummies(fresh).reindex(columns=inputs.columns, fill_value=False), fresh[LABEL])
    used = {name.partition("_")[0] for name in inputs.columns[fitted.feature_importances_ > 0]}
    nodes = fitted.tree_
    mean_length = (nodes.compute_node_depths()[nodes.children_left < 0] - 1).mean()
    return f"{right:.2%} with {len(used)} features, in {fitted.get_n_leaves()} rules of {mean_length:.1f} tests"


def measure() -> list[Figure]:
    source = Path(os.environ.get("TANKLAB_DATA", "")) / "nsl-kdd" / "KDDTrain+_20Percent.txt"
    if not source.exists():
        return [Figure("NSL-KDD", "", "not run: set TANKLAB_DATA")]
    with source.open(newline="") as file:
        rows = [[*row[:FEATURES], CLASSES[row[FEATURES]]] for row in csv.reader(file)]
    with tempfile.TemporaryDirectory() as folder:
        train, test, model = (Path(folder) / name for name in ("train.csv", "test.csv", "rules.json"))
        for path, trains in ((train, True), (test, False)):
            with path.open("w", newline="") as file:
                header = [*(f"f{n}" for n in range(1, FEATURES + 1)), LABEL]
                csv.writer(file).writerows([header, *(row for n, row in enumerate(rows) if (n % 10 < 7) == trains)])
        began = os.times().children_user
        fit = rules("fit", train, "--label", LABEL, "--out", model)
        took = os.times().children_user - began
        marks = rules("apply", test, "--model", model, "--out", Path(folder) / "out.csv")["labelled"]
        mean_length = sum(len(conditions) for conditions, *_ in json.loads(model.read_text())["sets"]) / len(
            fit["rules"]
        )
        ours = (
            f"{marks['right']:.2%} with {len(fit['features'])} features, in {len(fit['rules'])} rules of "
            f"{mean_length:.1f} conditions ({marks['wrong']:.2%} wrong, {marks['refused']:.2%} refused)"
        )
        met = marks["right"] >= 0.985 and len(fit["features"]) <= 9
        return [
            Figure("NSL-KDD, five classes: `rules fit`", "98.5% with at most 9 features", ours, met),
            Figure("NSL-KDD: CPU time to fit, with start-up and picture", "under 30 s", f"{took:.1f} s", took < 30),
            Figure("NSL-KDD: a decision tree", "", tree(train, test, None)),
            Figure("NSL-KDD: a decision tree, given our features", "", tree(train, test, fit["features"])),
        ]
