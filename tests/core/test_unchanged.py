from hypothesis import given
from hypothesis import strategies as st

from core.unchanged import ForEach, new_values

VERSIONS = {(key, version): object() for key in range(6) for version in range(2)}
states = st.dictionaries(st.integers(0, 5), st.integers(0, 1)).map(
    lambda chosen: {key: VERSIONS[key, version] for key, version in chosen.items()}
)


@given(states, states)
def test_new_values_are_found_in_any_order(now, was):
    assert new_values(now, was) == [value for value in now.values() if value not in was.values()]


@given(st.lists(states))
def test_for_each_gives_what_map_gives(in_turn):
    ids = ForEach(id)
    for state in in_turn:
        assert ids([*state.values()]) == [*map(id, state.values())]


def test_for_each_makes_only_what_changed():
    made = []
    each = ForEach(made.append)
    each(["a", "b", "c"])
    each(["a", "x", "c", "d"])
    assert made == ["a", "b", "c", "x", "d"]
