"""`tanklab rules`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..core.errors import LabError
from .options import Json, LabFile, Scheduler, Workers, listed_names

rules = typer.Typer(
    help="Name the class of a table's rows, or the cause of an alarm, by rules in plain words.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
TableFile = Annotated[Path, Argument(metavar="CSV", help="A table, one row an example.")]


class Vote(StrEnum):
    SETS = "sets"
    COVERINGS = "coverings"
    CAUTIOUS = "cautious"


@rules.command()
def fit(
    table: TableFile,
    label: Annotated[str, Option(metavar="COLUMN", help="The column of classes; without a header, its number.")],
    out: Annotated[Path, Option(metavar="MODEL", help="The file to write. Its picture is MODEL.png.")],
    ignore: Annotated[list[str] | None, Option(metavar="A,B", help="Columns that are no features.")] = None,
    categorical: Annotated[list[str] | None, Option(metavar="A,B", help="Columns whose numbers are codes.")] = None,
    max_features: Annotated[int, Option(min=1, max=24, metavar="N", help="Find the fewest, up to this many.")] = 9,
    features: Annotated[int | None, Option(min=1, max=24, metavar="N", help="Use just this many.")] = None,
    accuracy: Annotated[float | None, Option(min=0.01, max=1, metavar="X", help="The share that is enough.")] = None,
    grades: Annotated[int | None, Option(min=2, max=200, metavar="N", help="At most this many for a number.")] = None,
    normal: Annotated[str | None, Option(metavar="CLASS", help="Grade numbers by this class's tolerances.")] = None,
    purity: Annotated[float | None, Option(min=0.51, max=1, metavar="X", help="1 allows no exception.")] = None,
    length: Annotated[int, Option(min=1, max=4, metavar="N", help="The most features in one rule.")] = 4,
    vote: Annotated[Vote, Option(case_sensitive=False, help="cautious refuses what is unlike its class.")] = Vote.SETS,
    all_rules: Annotated[bool, Option("--all-rules", help="Keep every irredundant set, not a few wide ones.")] = False,
    as_json: Json = False,
) -> None:
    """Learn rules from a labelled table, on as few features as will do."""
    from ..core.files import replace_text
    from ..monitor.rules.fitting import Settings
    from .outputs import check_model_output, check_output
    from .rules.display import draw_fit, fit_json, fit_lines
    from .rules.tables import fit_table
    from .terminal import notice

    picture = Path(f"{out}.png")
    check_model_output(out, [table])
    check_output(picture, [table])
    settings = Settings(
        features=features or max_features,
        fewer=features is None,
        accuracy=accuracy,
        grades=grades,
        purity=purity,
        normal=normal,
        longest=length,
        vote=vote.value,
        depth=None if all_rules else 1,
    )
    fitted, left_out, unlabelled = fit_table(table, label, settings, listed_names(ignore), listed_names(categorical))
    if left_out:
        notice(f"Left out, as names, serial numbers or constants: {', '.join(left_out)}.")
    if unlabelled:
        notice(f"Rows left out, as their label is empty or a word such as NA: {unlabelled:,}.")
    replace_text(out, fitted.classifier.model_dump_json())
    draw_fit(fitted, picture)
    if as_json:
        print(json.dumps({**fit_json(fitted), "model": str(out), "picture": str(picture)}))
    else:
        print(*fit_lines(fitted), f"\nWrote {out} and {picture}. All its rules: tanklab rules show {out}", sep="\n")


@rules.command()
def apply(
    table: TableFile,
    model: Annotated[Path, Option("--model", metavar="MODEL", help="What `rules fit` wrote.")],
    out: Annotated[Path, Option(metavar="CSV", help="For each row its class, empty for a refusal, and the rule.")],
    as_json: Json = False,
) -> None:
    """Name the class of each row, or refuse to."""
    from .outputs import check_csv_output
    from .rules.tables import apply_table, load_rules

    check_csv_output(out, [table, model])
    given, marks = apply_table(table, load_rules(model), out)
    rows, refused = given.total(), given.pop("", 0)
    shares = {mark: marks[mark] / marks.total() for mark in ("right", "wrong", "refused") if marks}
    if as_json:
        print(json.dumps({"rows": rows, "refused": refused, "classes": given, "labelled": shares or None}))
        return
    counts = "".join(f"{count:,} as {label}, " for label, count in given.most_common())
    print(f"Wrote {rows:,} rows to {out}: {counts}{refused:,} refused.")
    if shares:
        print(f"Against its own labels: {', '.join(f'{share:.2%} {mark}' for mark, share in shares.items())}.")


@rules.command()
def learn(
    sources: Annotated[list[Path], Argument(metavar="RUN|CAMPAIGN...", help="Runs' folders, or campaign files.")],
    out: Annotated[Path, Option(metavar="RULES", help="The file to write, or to add to.")],
    cause: Annotated[
        str | None, Option("--as", metavar="CAUSE", help="Of every alarm; by default, what its drill did.")
    ] = None,
    afresh: Annotated[bool, Option("--afresh", help="Forget what is known, and learn from these alone.")] = False,
    table: Annotated[Path | None, Option(metavar="CSV", help="Also write the symptoms, for `rules fit`.")] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    lab: LabFile = None,
) -> None:
    """Add labelled alarms to what the monitor diagnoses by."""
    from ..core.files import replace_text
    from ..monitor.diagnosis import knowledge
    from .campaign.runner import Runner
    from .commands import workspace_at
    from .outputs import check_csv_output, check_model_output
    from .rules.learning import cases_in, known_so_far, write_cases

    workspace = workspace_at(lab)
    check_model_output(out, [*sources, workspace.lab_file])
    if table:
        check_csv_output(table, [*sources, workspace.lab_file, workspace.lab.monitor.rules])
    if table and table.resolve() == out.resolve():
        raise LabError(f"{out}: --out and --table name one file; give each its own")
    known = None if afresh else known_so_far(workspace, out)
    cases = cases_in(sources, workspace, cause, Runner(workers, scheduler))
    learned = knowledge.learn(workspace.lab, cases, known)
    replace_text(out, learned.model_dump_json())
    if table:
        write_cases(cases, table)
    right = sum((learned.classify(symptoms).label or "").casefold() == each.casefold() for each, symptoms in cases)
    if as_json:
        print(json.dumps({"added": len(cases), "named": right, "examples": learned.rules.classes, "rules": str(out)}))
        return
    print(*(f"{count:6,}  {name}" for name, count in learned.rules.classes.items()), sep="\n")
    print(f"Wrote {out}. It names {right:,} of the {len(cases):,} new alarms as they are labelled.")
    if right < len(cases):
        print("The symptoms of the rest are also those of another cause.")
    if not (workspace.lab.monitor.rules and workspace.lab.monitor.rules.resolve() == out.resolve()):
        print(f'To diagnose by it, put rules = "{out.resolve().as_posix()}" under [monitor] in the lab file.')


@rules.command()
def show(
    model: Annotated[Path | None, Argument(metavar="[MODEL]", help="By default, what the lab diagnoses by.")] = None,
    lab: LabFile = None,
) -> None:
    """Print every rule."""
    from .rules.display import rule_lines

    if model:
        from .rules.tables import load_rules

        classifier = load_rules(model)
    else:
        from ..monitor.diagnosis.knowledge import knowledge_for
        from .commands import workspace_at

        if not (known := knowledge_for(workspace_at(lab).lab)):
            raise LabError("no rules fit this lab, so its alarms get no diagnosis; make some with tanklab rules learn")
        classifier = known.rules
    print(*rule_lines(classifier), sep="\n")
