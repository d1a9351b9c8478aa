import gzip
import math
import zipfile

import numpy as np
import pytest

from pagenerator.errors import InputError
from pagenerator.metrics.embedding import average, coverage, embedding_score, extrema, greedy
from pagenerator.metrics.vectors import read_vectors

VECTORS = {
    "a": np.array([1.0, 0]),
    "b": np.array([0, 1.0]),
    "c": np.array([-3.0, 4]),
    "0": np.zeros(2),
}
TEXT = "Paris 9 9\nparis 1 2\n你好 3 4\n. . . 7 7\n\nRome 5 -6e-1\nunwanted 0 0\n"


@pytest.mark.parametrize(
    ("similarity", "expected"),
    [
        (average, 3 / math.sqrt(2 * 29)),  # (1, 1) against (-2, 5)
        (extrema, 1 / math.sqrt(2 * 25)),  # (1, 1) against (-3, 4)
        (greedy, (1 + (1 + 1 + 0.8) / 3) / 2),
    ],
)
def test_by_hand(similarity, expected):
    assert embedding_score(similarity, ["a?b"], ["abc"], VECTORS).value == pytest.approx(expected)


@pytest.mark.parametrize("similarity", [average, extrema, greedy])
@pytest.mark.parametrize("reply", ["", "?", "0"])
def test_replies_without_vectors_score_zero(similarity, reply):
    assert embedding_score(similarity, [reply], ["ab"], VECTORS).value == 0


def test_against_naive_twins():
    def cosine(x, y):
        return sum(a * b for a, b in zip(x, y, strict=True)) / math.hypot(*x) / math.hypot(*y)

    def one_way(xs, ys):
        return sum(max(cosine(x, y) for y in ys) for x in xs) / len(xs)

    random = np.random.default_rng(0)
    for _ in range(20):
        sides = [random.normal(size=(random.integers(1, 6), 4)) for _ in range(2)]
        means = [[sum(column) / len(side) for column in side.T] for side in sides]
        extremes = [[max(column, key=abs) for column in side.T] for side in sides]
        assert average(*sides) == pytest.approx(cosine(*means))
        assert extrema(*sides) == pytest.approx(cosine(*extremes))
        assert greedy(*sides) == pytest.approx((one_way(*sides) + one_way(*sides[::-1])) / 2)


def test_coverage():
    assert coverage(["a??", "b", ""], VECTORS).value == pytest.approx(2 / 4)


def zipped(path, **members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)


@pytest.mark.parametrize(
    "save",
    [
        lambda path: path.write_text(TEXT, encoding="utf-8"),
        lambda path: path.write_text("6 2\n" + TEXT.replace("\n", " \n"), encoding="utf-8"),
        lambda path: path.write_text("6 2\n" + TEXT, encoding="utf-8-sig", newline="\r\n"),
        lambda path: path.write_text(TEXT.replace(" ", "\t"), encoding="utf-8"),
        lambda path: path.write_bytes(gzip.compress(TEXT.encode())),
        lambda path: zipped(path, only=TEXT),
    ],
)
def test_every_form_of_a_file_gives_the_same_vectors(tmp_path, save):
    save(tmp_path / "vectors")
    vectors = read_vectors(tmp_path / "vectors", {"paris", "rome", "你好", ".", "6", "absent"})
    expected = {"paris": [1, 2], "你好": [3, 4], "rome": [5, -0.6]}
    assert {word: list(vector) for word, vector in vectors.items()} == expected


def test_one_of_several_files_in_a_zip_must_be_named(tmp_path):
    zipped(tmp_path / "glove.zip", small="a 1 2", large="a 1 2 3")
    with pytest.raises(InputError, match=r"glove\.zip.small, .*glove\.zip.large"):
        read_vectors(tmp_path / "glove.zip", {"a"})
    assert list(read_vectors(tmp_path / "glove.zip" / "large", {"a"})["a"]) == [1, 2, 3]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no vectors"),
        (b"a 1 2\nb 1\n", "line 2: expected a word and 2 numbers"),
        (b"a 1 2\nb 1 2 3\n", "line 2"),
        (b"a 1 2\nb 1 nan\n", "line 2"),
        (b"just some prose\n", "line 1"),
        (b"a,1,2\n", "line 1"),
        (b"1 2\na \x00\x00\x80?\x00\x00\x00@\n", "line 2"),
        (gzip.compress(TEXT.encode())[:-12], "Cannot read"),
        (b"a " + b"1 " * 2**19, "over 1 MB"),
    ],
    ids=range(9),
)
def test_bad_files(tmp_path, content, message):
    (tmp_path / "vectors").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_vectors(tmp_path / "vectors", {"a", "b"})
