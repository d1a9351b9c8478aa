import pytest

from pagenerator import Settings
from pagenerator.training.schedule import Schedule, State


def schedule(**options):
    return Schedule(Settings.create(**options), steps_an_epoch=1000, validation_batches=10)


def test_a_short_run_warms_up_anneals_and_decays():
    plan = schedule(steps=200, learning_rate=1, decay_share=0.5, anneal_share=0.25)
    rates = [plan.learning_rate(State(step=step)) for step in (0, 4, 9, 100, 150, 199)]
    assert rates == pytest.approx([0.1, 0.5, 1, 1, 0.5, 0.01])
    assert [plan.beta(State(step=step)) for step in (0, 25, 50, 199)] == [0, 0.5, 1, 1]
    assert [plan.is_over(State(step=step)) for step in (199, 200)] == [False, True]


def test_a_time_limit_does_the_same_by_the_clock():
    plan = schedule(minutes=1, learning_rate=1)
    assert plan.beta(State(step=70, seconds=30)) == 1
    assert 0 < plan.learning_rate(State(step=140, seconds=59)) < 0.05
    assert plan.is_over(State(step=141, seconds=60))


def test_the_clock_has_no_say_in_a_run_that_is_ahead_of_it():
    plan = schedule(minutes=15)
    assert plan.learning_rate(State(step=1, seconds=9)) == plan.learning_rate(State(step=1))


def test_the_papers_annealing_takes_100000_batches():
    assert schedule(preset="paper").beta(State(step=25_000)) == 0.25


@pytest.mark.parametrize(("options", "stops"), [({"epochs": 12}, True), ({"steps": 12_000}, False)])
def test_a_run_that_stops_gaining_winds_down_unless_its_steps_were_given(options, stops):
    plan, state = schedule(patience=2, **options), State()
    for step, loss in [(4000, 5.0), (5000, 4.0), (6000, 4.1), (7000, 4.05)]:
        state.step = step
        assert plan.record_validation(state, loss) == (step <= 5000)
    state.step = 7699
    assert not plan.is_over(state)
    assert (plan.learning_rate(state) < 1e-4) == stops
    state.step = 7700
    assert plan.is_over(state) == stops
