import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.model.pool import PoolSpec
from actors.model.schema import nest, validate
from zoomies.api.views.history import Point
from zoomies.web.charts import chart
from zoomies.web.forms import Form
from zoomies.web.templating import sentence, span, yaml_list

WORDS = st.text("abcXYZ019-_. ", min_size=1, max_size=8).map(str.strip).filter(bool)
POOLS = st.fixed_dictionaries(
    {"name": WORDS},
    optional={
        "labels": st.lists(WORDS, max_size=3),
        "host_selector": st.dictionaries(WORDS, WORDS | st.just("a=b"), max_size=3),
        "priority": st.integers(-(10**9), 10**9),
        "provision_timeout": st.sampled_from(["0", "90s", "1h30m"]),
        "rerun_lost_jobs": st.booleans(),
        "resources": st.fixed_dictionaries(
            {"cpus": st.integers(25, 9999).map(lambda it: it / 100)}
        ),
        "cache": st.just({"source": "/cache", "size_limit": 5 << 29}),
    },
)


@given(POOLS)
def test_a_pool_comes_back_unchanged_from_the_text_of_its_form(fields):
    pool = validate(PoolSpec, fields)
    form = Form(PoolSpec, pool.model_dump(mode="json"), {})
    assert validate(PoolSpec, form.filled()) == pool
    assert Form(PoolSpec, pool.model_dump(mode="json"), form.texts).patch() == nest({})


@given(st.text())
def test_a_sentence_has_no_markup_but_its_code(text):
    assert "<" not in str(sentence(f"`{text}` <b>")).replace("<code>", "").replace("</code>", "")


@pytest.mark.parametrize(
    ("labels", "line"),
    [(["ci"], "ci"), (["a", "b-2"], "[a, b-2]"), (["no", "1.0", "a: b"], '["no", "1.0", "a: b"]')],
)
def test_a_runs_on_line_quotes_what_yaml_would_misread(labels, line):
    assert yaml_list(labels) == line


def test_a_span_is_coarser_as_it_grows():
    spans = [span(it) for it in (0.123, 4.56, 59.6, 3725, 200_000)]
    assert spans == ["0.12s", "4.6s", "1m", "1h 2m", "2.3d"]


def test_a_chart_breaks_its_line_where_the_controller_was_down():
    points = [
        Point.model_construct(at=at, queued=queued) for at, queued in ((0, 0), (10, 7), (100, 4))
    ]
    drawn = chart(points, [("queued", "Queued", "info")], now=100, window=100, step=10)
    assert drawn.up == ["8", "4", "0"]
    assert drawn.lines[0].stroke == "M0.0,100.0 60.0,12.5h0M600.0,50.0h0"
