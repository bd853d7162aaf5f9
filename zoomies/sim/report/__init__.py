"""A replay as one HTML page that needs nothing else: no script, font or request."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from actors.model.units import format_duration
from zoomies.sim.outcome import Outcome
from zoomies.sim.report.charts import charts_of, short


def render(outcome: Outcome, title: str) -> str:
    pages = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"span": short, "exactly": format_duration, "grouped": "{:,}".format}
    page = pages.get_template("page.html")
    return page.render(outcome.summary(), title=title, charts=charts_of(outcome))
