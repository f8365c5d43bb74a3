"""The `tanklab exercise` commands."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from .options import Json, Out

exercise = typer.Typer()

Name = Annotated[str | None, Argument(metavar="[NAME]", help="Its name or number; by default the one started here.")]
OwnCourse = Annotated[
    Path | None,
    Option("--course", metavar="DIR", envvar="TANKLAB_COURSE", help="A folder of your own exercises, to add."),
]


@exercise.callback(invoke_without_command=True)
def _list(context: typer.Context, as_json: Json = False, course: OwnCourse = None) -> None:
    """List the course's exercises, or work on one."""
    if context.invoked_subcommand is None:
        from ..course import commands
        from ..course.exercise import load_course

        commands.list_exercises(load_course(course), as_json)
    else:
        # Options given before the command count as they would after it.
        context.default_map = {context.invoked_subcommand: {"course": course, "as_json": as_json}}


@exercise.command()
def start(
    name: Annotated[str, Argument(metavar="NAME", help="Its name or number.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where to make the exercise's folder.")] = Path(),
    course: OwnCourse = None,
) -> None:
    """Copy out the instructions and the starting file."""
    from ..course import commands
    from ..course.exercise import load_course

    commands.start(commands.current(load_course(course), name), out)


@exercise.command()
def hint(
    name: Name = None,
    number: Annotated[int | None, Argument(min=1, metavar="[N]", help="Which hint; by default the next.")] = None,
    course: OwnCourse = None,
) -> None:
    """Show the next hint."""
    from ..course import commands
    from ..course.exercise import load_course

    commands.hint(commands.current(load_course(course), name), number)


@exercise.command()
def solution(
    name: Name = None,
    file_only: Annotated[bool, Option("--file", help="Print only the file, without the reasoning.")] = False,
    course: OwnCourse = None,
) -> None:
    """Show a solution, and why it works."""
    from ..course import commands
    from ..course.exercise import load_course

    commands.solution(commands.current(load_course(course), name), file_only)


@exercise.command()
def check(
    files: Annotated[
        list[str] | None, Argument(metavar="[FILE|NAME]...", help="By default the exercise started here.")
    ] = None,
    name: Annotated[
        str | None, Option("--exercise", metavar="NAME", help="What the files answer, if their names do not say.")
    ] = None,
    draw: Annotated[int, Option(min=0, metavar="N", help="For marking: other seeds than the students had.")] = 1,
    limit: Annotated[float, Option(min=0.1, max=3600, metavar="S", help="Seconds that a file may run.")] = 30,
    out: Out = Path("runs"),
    as_json: Json = False,
    course: OwnCourse = None,
) -> None:
    """Judge a file by running it. Exits 0 if it passes, and 1 if not."""
    from ..course import commands
    from ..course.exercise import load_course

    exercises = load_course(course)
    if not commands.check(exercises, commands.answers(exercises, files or (), name), out, draw, limit, as_json):
        raise typer.Exit(1)
