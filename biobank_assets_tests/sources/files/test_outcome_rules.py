import pytest

from biobank_assets.errors import BiobankError

PEOPLE = "id,sex_0male_1female,h,t,e\n" + "".join(
    f"{n},{n % 2},{'Hyst' if n % 3 else 'No'},{n + 1},{n % 2}\n" for n in range(40)
)
OUTCOME = {"path": "a.csv", "time": "t", "event": "e", "unit": "years"}


def test_a_misspelt_level_in_an_outcomes_where_is_refused(read):
    with pytest.raises(BiobankError, match="'h' is never 'hyst'"):
        read({"a.csv": PEOPLE}, outcomes={"gout": OUTCOME | {"where": "h <> 'hyst'"}})


def test_a_name_with_both_sexes_does_not_say_which_is_which(read):
    outcomes = {"gout": OUTCOME | {"sex": "female"}}
    with pytest.raises(BiobankError, match="no column says who is male"):
        read({"a.csv": PEOPLE}, roles={"sex": "sex_0male_1female"}, outcomes=outcomes)
