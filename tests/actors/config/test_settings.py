import pytest

from actors.config import settings
from actors.model.errors import Invalid
from tests.actors.config.drafts import fleet


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("github.webhook_path", "/api/v1/settings"),
        ("github.webhook_path", "/healthz"),
        ("github.runner_image", ""),
        ("github.api_base_url", "api.github.com"),
        ("agent.dind_image", "a b"),
        ("server.bind", "nonsense"),
    ],
)
def test_a_setting_that_would_break_the_controller_is_refused(key, value):
    with pytest.raises(Invalid, match=key):
        settings.change(fleet(), {key: value})
