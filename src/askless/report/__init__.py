"""A result as a page for people: one self-contained HTML file, or a cell in a notebook."""

import functools
import math

import jinja2

from askless import __version__
from askless.job.result import Result
from askless.report import figures
from askless.report.methods import methods
from askless.report.summary import summarise
from askless.shares import counted, percent


def render(result: Result, name: str) -> str:
    """Return the report on the data called `name`. It has no scripts, and fetches nothing."""
    return _fill("page.html", result, name)


def render_fragment(result: Result) -> str:
    """Return the same report as one element, whose styles reach nothing outside it."""
    return _fill("report.html", result, "")


def _fill(template: str, result: Result, name: str) -> str:
    summary = summarise(result)
    return (
        _environment()
        .get_template(template)
        .render(
            name=name,
            job=summary,
            methods=methods(summary),
            chart=figures.chart(summary),
            map=figures.pool_map(result, summary),
        )
    )


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["version"] = __version__
    environment.filters.update(
        counted=counted,
        number="{:,}".format,
        percent=percent,
        roughly=lambda share: f"{share:.1%}" if share >= 0.01 else f"{share:.2%}",
        percent_down=functools.partial(percent, rounding=math.floor),
    )
    return environment
