"""The HTML templates, which escape all text that comes from users."""

import jinja2

from neural_td.analysis import wording
from neural_td.files import PACKAGE


def templates() -> jinja2.Environment:
    """The Jinja environment that loads the report's templates and the experiments' sections."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([PACKAGE / "report" / "templates", PACKAGE / "experiments"]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(wording.FILTERS)
    return environment
