"""What the monitor knows of causes: graded examples, and the rules that follow from them."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from ...core.description import Lab
from ...core.errors import LabError
from ...core.files import MEGABYTE, read_text
from ...core.schema import Table, errors_of, format_version
from ..rules.classifier import Answer, Classifier
from ..rules.fitting import MOST_CLASSES, Settings, learn_rules
from ..rules.grading import Columns, grade_all
from .symptoms import FEATURES, Symptoms

SHIPPED = Path(__file__).parent
_LARGEST = 20 * MEGABYTE
_SETTINGS = Settings(vote="cautious", depth=3, purity=0.95, missed=1.0)
_LEAST_SHARE = 0.2
# An example is one character a feature: its grade, or this for an unknown value.
_UNKNOWN = "-"

PLANT_FAULT, DRIFT_OR_PLANT_FAULT = "plant fault", "drift or plant fault"
_FAULTS = (PLANT_FAULT, DRIFT_OR_PLANT_FAULT)
# This is no diagnosis. It is learned so as not to be taken for one, and only `rules` mention it.
OPEN_OVERRIDE = "an open override"
_NO_ALL_CLEAR = "This does not rule out an attack: to the PLC, an overridden command can look just like a fault."


def _row(symptoms: Symptoms) -> Columns:
    return {name: np.array([value]) for name, value in symptoms.items()}


def _spelled(symptoms: Symptoms) -> str:
    return "".join(_UNKNOWN if grade < 0 else str(grade) for grade in grade_all(FEATURES, _row(symptoms))[:, 0])


class Knowledge(Table):
    format: Annotated[int, format_version(1)] = 1
    plant: str
    scan_s: PositiveFloat
    rules: Classifier
    examples: dict[str, dict[Annotated[str, Field(pattern=r"^[-0-9]+$")], PositiveInt]]  # by cause, and how often

    @model_validator(mode="after")
    def _check(self) -> Self:
        def graded(example: str) -> bool:
            pairs = zip(example, FEATURES, strict=False)
            return len(example) == len(FEATURES) and all(c == _UNKNOWN or int(c) < each.size for c, each in pairs)

        if self.rules.features != FEATURES or not all(all(map(graded, each)) for each in self.examples.values()):
            raise ValueError("these rules rest on other symptoms than this tanklab's; learn them again")
        return self

    def fits(self, lab: Lab) -> bool:
        return (self.plant, self.scan_s) == (lab.plant, lab.timing.scan)

    def classify(self, symptoms: Symptoms) -> Answer:
        return self.rules.explain(_row(symptoms))

    def diagnose(self, symptoms: Symptoms) -> Answer:
        cause, reasons = self.classify(symptoms)
        if cause == OPEN_OVERRIDE:
            return Answer(None, ["It looks like a command that is overridden on its way to the node.", *reasons])
        return Answer(cause, [*reasons, _NO_ALL_CLEAR] if cause in _FAULTS else reasons)


def _telling(examples: dict[str, Counter[str]]) -> dict[str, Counter[str]]:
    """Without the odd example that looks just like many of another cause. One would otherwise void their rules.

    So would an override that holds an actuator where it is, for that is just what a fault does.
    """
    faults = {example for cause in _FAULTS for example in examples.get(cause, ())}
    overrides = examples.get(OPEN_OVERRIDE, Counter())
    examples = {**examples, OPEN_OVERRIDE: Counter({each: n for each, n in overrides.items() if each not in faults})}
    everyone = sum(examples.values(), Counter[str]())
    kept = {
        cause: Counter({example: count for example, count in own.items() if count >= _LEAST_SHARE * everyone[example]})
        for cause, own in examples.items()
    }
    return {cause: own for cause, own in kept.items() if own}


def learn(lab: Lab, cases: Iterable[tuple[str, Symptoms]], known: Knowledge | None = None) -> Knowledge:
    """From labelled symptoms, beside the examples of `known`."""
    examples = {cause: Counter(each) for cause, each in (known.examples if known else {}).items()}
    for cause, symptoms in cases:
        spelling = next((each for each in examples if each.casefold() == cause.casefold()), cause)
        examples.setdefault(spelling, Counter())[_spelled(symptoms)] += 1
    if not 2 <= len(telling := _telling(examples)) <= MOST_CLASSES:
        raise LabError(f"rules need from 2 to {MOST_CLASSES} causes, and these runs show {len(telling)}; name others")
    classes = {cause: telling[cause].total() for cause in sorted(telling)}
    spelled = [example for cause in classes for example in telling[cause].elements()]
    codes = np.array([[-1 if grade == _UNKNOWN else int(grade) for grade in example] for example in spelled]).T
    labels = np.repeat(np.arange(len(classes)), list(classes.values()))
    return Knowledge(
        plant=lab.plant,
        scan_s=lab.timing.scan,
        rules=learn_rules(FEATURES, codes, labels, classes, _SETTINGS),
        examples={cause: dict(sorted(examples[cause].items())) for cause in sorted(examples)},
    )


def _read(path: Path) -> Knowledge:
    with errors_of(f"{path}: not rules that `tanklab rules learn` wrote"):
        return Knowledge.model_validate_json(read_text(path, _LARGEST))


def load_knowledge(path: Path, lab: Lab) -> Knowledge:
    if not (knowledge := _read(path)).fits(lab):
        raise LabError(f"{path}: these rules were learned on another plant or scan period; learn them again")
    return knowledge


@cache
def _shipped(plant: str) -> Knowledge | None:
    return next((_read(path) for path in SHIPPED.glob("*.json") if path.stem == plant), None)


def shipped_knowledge(lab: Lab) -> Knowledge | None:
    knowledge = _shipped(lab.plant)
    return knowledge if knowledge and knowledge.fits(lab) else None


def knowledge_for(lab: Lab) -> Knowledge | None:
    """The rules that the lab file names, or else the shipped ones if they fit it."""
    return load_knowledge(lab.monitor.rules, lab) if lab.monitor.rules else shipped_knowledge(lab)
