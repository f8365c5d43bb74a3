"""How the commands' pictures look, and are saved."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ..core.files import replacing

INK = "#1f5f8b"
# Names come from users, and a dollar sign in one must not start a formula.
STYLE: Any = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}


def save(figure: Figure, path: Path) -> None:
    """In the format that the name ends in."""
    with replacing(path) as draft:
        figure.savefig(draft, format=path.suffix[1:].lower(), dpi=120)
