from tests import reference


def test_the_reference_is_what_the_models_say():
    assert reference.PAGE.read_text() == reference.page(), "run `make reference`"
