"""A fit in words, as JSON, and as a picture."""

from collections.abc import Iterator
from pathlib import Path

from ...monitor.rules.classifier import Classifier
from ...monitor.rules.fitting import Fit
from ...monitor.wording import listed

_RULES_SHOWN = 3  # of each class
_FEATURES_DRAWN = 12


def rule_lines(classifier: Classifier, most: int | None = None) -> Iterator[str]:
    for place, label in enumerate(classifier.classes):
        rules = [rule for rule in (*classifier.sets, *classifier.coverings) if rule.label == place]
        rules.sort(key=lambda rule: (-rule.rows, -rule.others))
        some = f", the broadest {most} of them" if most and most < len(rules) else ""
        yield f"{label}: {len(rules):,} rule{'s' * (len(rules) != 1)}{some}"
        yield from (f"  {classifier.words(rule)}" for rule in rules[:most])


def _judged_on(fit: Fit) -> str:
    return (
        f"{fit.held_out:,} held-out rows" if fit.held_out else "the training rows, as they are too few to hold any out"
    )


def fit_lines(fit: Fit) -> Iterator[str]:
    classifier = fit.classifier
    yield from rule_lines(classifier, _RULES_SHOWN)
    yield f"\nOn {_judged_on(fit)}:\nfeatures   right   wrong  refused   rules"
    for trial in fit.curve:
        chosen = "  <- kept" * (trial.features == fit.settings.features)
        yield f"{trial.features:8}{trial.right:8.1%}{trial.wrong:8.1%}{trial.refused:9.1%}{trial.rules:8,}{chosen}"
    yield "\ninformativeness  grades  feature"
    for feature in classifier.features:
        yield f"{fit.informativeness[feature.name]:15.2f}{feature.size:8}  {feature.name}"
    if fit.smallest_test:
        yield f"\nThe fewest features that tell all the training rows apart: {listed(fit.smallest_test)}."


def fit_json(fit: Fit) -> dict[str, object]:
    classifier = fit.classifier
    return {
        "classes": classifier.classes,
        "features": [feature.name for feature in classifier.features],
        "rules": [classifier.words(rule) for rule in (*classifier.sets, *classifier.coverings)],
        "curve": [trial._asdict() for trial in fit.curve],
        "held_out": fit.held_out,
        "grades": fit.settings.grades,
        "purity": fit.settings.purity,
        "informativeness": fit.informativeness,
        "smallest_test": fit.smallest_test or None,
    }


def draw_fit(fit: Fit, path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    from ..pictures import INK, STYLE, save

    kept, sizes = fit.curve[fit.settings.features - 1], [trial.features for trial in fit.curve]
    used = [feature.name for feature in fit.classifier.features]
    ranked = sorted(fit.informativeness, key=lambda name: (name not in used, -fit.informativeness[name]))
    ranked = ranked[: max(_FEATURES_DRAWN, len(used))]
    with rc_context(STYLE):
        figure = Figure((11, 4.2), layout="constrained")
        curve, bars = figure.subplots(1, 2, width_ratios=(3, 2))
        for share, colour in (("right", INK), ("wrong", "#c62828"), ("refused", "#8a94a3")):
            curve.plot(sizes, [getattr(trial, share) for trial in fit.curve], "o-", color=colour, label=share)
        curve.axvline(kept.features, color="black", linestyle=":", label=f"kept: {kept.right:.1%} right")
        curve.set(xticks=sizes, xlabel="features", ylim=(-0.03, 1.03), title=f"On {_judged_on(fit)}")
        curve.yaxis.set_major_formatter(PercentFormatter(1))
        curve.grid(axis="y", alpha=0.25)
        curve.legend()
        colours = [INK if name in used else "#c9d0da" for name in ranked]
        bars.barh(range(len(ranked)), [fit.informativeness[name] for name in ranked], color=colours)
        bars.set_yticks(range(len(ranked)), [name[:40] for name in ranked])
        bars.set(xlim=(0, 1), ylim=(len(ranked) - 0.5, -0.5), title="Informativeness alone; those kept are dark")
        save(figure, path)
