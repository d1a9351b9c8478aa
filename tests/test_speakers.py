import pytest

from pagenerator import InputError
from pagenerator.speakers import Speaker, Speakers

CAST = Speakers(
    [
        Speaker("u1", "JACK", 40, "first film"),
        Speaker("u2", "JACK", 30, "second film"),
        Speaker("Zoë Park", "Zoë Park", 20),
        Speaker("Unit:7", "Unit:7", 10),
        Speaker("Lee, Jo", "Lee, Jo", 5),
    ]
)


@pytest.mark.parametrize("typed", ["Zoë Park", "zoë  park ", "ZOE\u0308 PARK"])
def test_a_name_is_found_as_people_type_it(typed):
    assert CAST.find(typed).id == "Zoë Park"


@pytest.mark.parametrize("typed", ["Zoe Prak", "zoë"])
def test_a_near_miss_gets_a_suggestion(typed):
    with pytest.raises(InputError, match="Did you mean Zoë Park"):
        CAST.find(typed)


@pytest.mark.parametrize(("typed", "meant"), [("Zoe Prak", "Zoë Park"), ("佟香玉", "佟湘玉")])
def test_a_near_miss_is_found_in_a_large_cast(typed, meant):
    names = [*(f"{first} {n}" for first in ("Zoe", "Park", "佟") for n in range(1000)), meant]
    with pytest.raises(InputError, match=f"Did you mean {meant}"):
        Speakers(Speaker(name, name, 1) for name in names).find(typed)


def test_namesakes_are_listed_and_found_by_id():
    with pytest.raises(InputError, match=r"JACK \(u1, first film\), JACK \(u2, second film\)"):
        CAST.find("jack")
    assert CAST.find("U2").note == "second film"


@pytest.mark.parametrize(
    ("typed", "shares"),
    [
        ("u1:3, zoë park:1", {"u1": 0.75, "Zoë Park": 0.25}),
        ("Lee, Jo:.5,Unit:7:0.5", {"Lee, Jo": 0.5, "Unit:7": 0.5}),
        ("unit:7", {"Unit:7": 1.0}),
    ],
)
def test_blends(typed, shares):
    assert CAST.blend(typed) == shares


@pytest.mark.parametrize("typed", ["u1:0,u2:0", "u1:1,u2", "u1:-1", "u1:1,nobody:1"])
def test_a_bad_blend_is_an_error(typed):
    with pytest.raises(InputError):
        CAST.blend(typed)
