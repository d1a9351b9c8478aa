from collections import Counter, defaultdict
from itertools import groupby

from hypothesis import given
from hypothesis import strategies as st

from pagenerator.study.protocol import Case, Plan, assign

CASES = st.lists(
    st.builds(
        Case,
        st.just("query"),
        st.sampled_from("xyz"),
        st.just(0),
        st.fixed_dictionaries(dict.fromkeys("abc", st.sampled_from("123"))),
    ),
    min_size=1,
    max_size=12,
)


@given(CASES, st.integers(11, 25), st.integers(0, 99))
def test_each_reply_gets_the_papers_raters(cases, people, seed):
    queues = assign(cases, Plan(raters=people, seed=seed))
    raters = defaultdict(list)
    for rater, queue in enumerate(queues):
        for question in queue:
            raters[question].append(rater)
        blocks = [cases[q.case].speaker if q.task == "persona" else "" for q in queue]
        order = [block for block, _ in groupby(blocks)]
        assert len(order) == len(set(order)) and "" not in order[1:]
    for task, count in (("relevance", 3), ("persona", 11)):
        loads = Counter()
        for number, case in enumerate(cases):
            [panel] = {tuple(raters[task, number, reply]) for reply in case.replies.values()}
            assert len(panel) == len(set(panel)) == count
            loads.update(panel)
        assert max(loads.values()) - min(loads[rater] for rater in range(people)) <= 1


def test_order_says_nothing_of_the_system():
    cases = [Case("query", str(n), n, {"a": "A", "b": "B"}) for n in range(200)]
    queues = assign(cases, Plan())
    assert len({tuple(queue[-400:]) for queue in queues}) == 11
    for task in ("relevance", "persona"):
        firsts = Counter()
        for queue in queues:
            firsts.update({q.case: q.reply for q in reversed(queue) if q.task == task}.values())
        assert 0.42 < firsts["A"] / firsts.total() < 0.58
