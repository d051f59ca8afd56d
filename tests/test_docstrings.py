"""The examples in the docstrings of the public names run as they are written."""

import doctest
import inspect

import pytest

import pmsim

PUBLIC = {name: getattr(pmsim, name) for name in pmsim.__all__}
FUNCTIONS = {name for name, thing in PUBLIC.items() if inspect.isfunction(thing)}
WITH_EXAMPLES = {name for name, thing in PUBLIC.items() if ">>>" in (thing.__doc__ or "")}


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(FUNCTIONS | WITH_EXAMPLES))
def test_the_example_gives_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, dict(PUBLIC), name, None, 0)
    assert test.examples
    assert not doctest.DocTestRunner().run(test).failed
