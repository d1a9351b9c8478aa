import pagenerator


def test_the_demo_shows_replies_side_by_side_and_what_to_try_next(
    cli, habits, tmp_path, monkeypatch
):
    def train_small(source, out, **options):
        assert source == "chitchat"
        return pagenerator.train(habits, out, **options | {"preset": "tiny", "steps": 2})

    monkeypatch.setattr("pagenerator.workflows.demo.train", train_small)
    for _ in range(2):  # the second time, the model is already there
        code, out, _ = cli("demo", "--out", tmp_path)
        assert code == 0
        assert all(name in out.splitlines()[1] for name in ("Query", "Ana", "Ben", "陈"))
        assert f"chat {tmp_path} --speaker" in out
