import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandera.errors import SchemaError

from biobank_assets.tables import count, declare, figure, share, text
from biobank_assets.tables.checks import SchemaViolation, is_plainly_valid, schema, validated

TABLE = declare(
    "toy.rows",
    "One row is a toy.",
    text("name", "Its name.", allowed=("a", "b", "c")),
    text("part", "Its part.", nullable=True),
    count("n", "A count."),
    share("share", "A share."),
    figure("value", "A figure.", low=-1),
    key=("name", "part"),
)
GOOD = ("a", None, 0, 1.0, None)
FAULTS = [("name", "d"), ("name", None), ("n", -1), ("n", None), ("share", 1.001)]
FAULTS += [("share", None), ("share", float("inf")), ("value", -1.5)]
ROWS = st.tuples(
    st.sampled_from("abc"),
    st.sampled_from([None, "", "x"]),
    st.integers(0, 3),
    st.floats(0, 1),
    st.none() | st.floats(min_value=-1),
)


def frame_of(rows):
    return pl.DataFrame(rows, schema=TABLE.empty().schema, orient="row")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(ROWS, max_size=4),
    st.none() | st.sampled_from(FAULTS),
    st.sampled_from([pl.Int64] * 5 + [pl.Int32]),
)
def test_the_screen_passes_just_what_pandera_passes(rows, fault, whole):
    frame = frame_of(rows).cast({"n": whole})
    if fault and rows:
        frame[0, fault[0]] = fault[1]
    try:
        schema(TABLE).validate(frame)
    except SchemaError:
        assert not is_plainly_valid(TABLE, frame)
    else:
        assert is_plainly_valid(TABLE, frame)


@pytest.mark.parametrize(("column", "value"), [*FAULTS, ("share", float("nan"))])
def test_a_fault_is_refused_by_its_columns_name(column, value):
    frame = frame_of([GOOD])
    frame[0, column] = value
    with pytest.raises(SchemaViolation, match=f"'{column}'"):
        validated(TABLE, frame)
