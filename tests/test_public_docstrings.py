"""The public functions and methods document themselves."""

import inspect
import re

import pytest

import longtail
from longtail.models.model import Model

FUNCTIONS = [getattr(longtail, name) for name in longtail.__all__ if name != "LongtailError"]
METHODS = [Model.predict, Model.predict_proba, Model.normalise, Model.with_threshold, Model.save]
pytestmark = pytest.mark.parametrize("function", FUNCTIONS + METHODS)


def section(function, title):
    match = re.search(rf"^{title}:\n((?:    .*\n?)+)", inspect.getdoc(function), re.M)
    return inspect.cleandoc(f"\n{match[1]}") if match else ""


def test_every_argument_is_documented_in_order(function):
    arguments = [name for name in inspect.signature(function).parameters if name != "self"]
    assert re.findall(r"^\**(\w+): \S", section(function, "Args"), re.M) == arguments


def test_a_result_is_described(function):
    returns = inspect.signature(function).return_annotation is not None
    assert bool(section(function, "Returns")) == returns


def test_the_example_is_python_that_calls_the_function(function):
    assert function.__name__ in compile(section(function, "Example"), "example", "exec").co_names
