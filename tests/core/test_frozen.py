import pytest
from pydantic import Field, ValidationError, model_validator

from engine.core.frozen import Frozen


class Box(Frozen):
    count: int = 0
    size: int = Field(1, gt=0)
    names: tuple[str, ...] = ()


class Even(Box):
    @model_validator(mode="after")
    def _is_even(self):
        assert self.count % 2 == 0
        return self


def test_a_changed_copy_is_what_the_constructor_would_make():
    box = Box(size=2)
    changed = box.but(count="3", names=["a"])
    assert changed == Box(size=2, count=3, names=("a",)) and len({changed, changed.but()}) == 1
    assert box.but(count=3).model_fields_set == {"size", "count"}
    assert (box.count, box.model_fields_set) == (0, {"size"})


@pytest.mark.parametrize(
    ("model", "change"),
    [
        (Box, {"count": "x"}),
        (Box, {"size": 0}),
        (Box, {"names": (1,)}),
        (Box, {"no": None}),
        (Even, {"count": 1}),
    ],
)
def test_a_change_is_validated(model, change):
    with pytest.raises(ValidationError):
        model().but(**change)
