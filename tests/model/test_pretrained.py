import pytest
import torch
from bases import ARCHITECTURES, byte_level_tokens, sentencepiece_tokens, write_base
from transformers import AutoModelForCausalLM

from pagenerator import InputError
from pagenerator.model.base import find_base
from pagenerator.model.kernels import FrozenLinear, half_linear
from pagenerator.model.network import Network
from pagenerator.model.sequences import Padded
from pagenerator.model.settings import Settings
from pagenerator.model.tokenizer import END, BaseTokenizer

CPU = torch.device("cpu")
QUERIES = [[50, 90, 70, END], [END], [80, 80, 10, 20, 30, 40, END]]
REPLIES = [[40, 41, 42, END], [60, 60, 70, 90, END], [30, 20, 10, 11]]


@pytest.fixture(scope="module", params=ARCHITECTURES)
def folder(request, tmp_path_factory):
    return write_base(tmp_path_factory.mktemp(request.param), request.param)


def backbone_of(folder):
    tokenizer = BaseTokenizer(find_base(str(folder)))
    settings = Settings.create(base=str(folder), base_layers=2, speaker_size=4, latent_size=2)
    return Network(settings, tokenizer, speakers=2).backbone, tokenizer


@torch.no_grad()
def test_an_untrained_backbone_gives_the_logits_of_the_whole_base(folder):
    backbone, tokenizer = backbone_of(folder)
    whole, ids = AutoModelForCausalLM.from_pretrained(folder), torch.tensor(tokenizer.read_as)
    expected = []
    for query, reply in zip(QUERIES, REPLIES, strict=True):
        text = ids[[*tokenizer.opening, *query, *tokenizer.turn, *reply[:-1]]]
        expected.append(whole(text[None]).logits[0, -len(reply) :, tokenizer.written_as])
    weight, bias = backbone.output_layer()
    queries = backbone.encode(Padded.of(QUERIES, CPU))
    for _ in ("computed", "remembered"):
        features = backbone.decode(queries, torch.randn(3, 6), Padded.of(REPLIES, CPU))
        found = features @ weight.T + bias
        torch.testing.assert_close(found, torch.cat(expected), atol=1e-4, rtol=1e-4)


@torch.no_grad()
@pytest.mark.parametrize(
    ("linear", "atol", "rtol"), [(FrozenLinear, 1e-4, 1e-4), (half_linear, 5e-3, 0)]
)
def test_steps_with_branches_and_beams_equal_teacher_forcing(
    folder, monkeypatch, linear, atol, rtol
):
    monkeypatch.setattr("pagenerator.model.layers.half_linear", linear)
    torch.manual_seed(0)
    backbone, _ = backbone_of(folder)
    for weight in backbone.parameters():
        if weight.requires_grad:
            weight.normal_(0, 0.2)
    queries = backbone.encode(Padded.of([*QUERIES, QUERIES[0]], CPU))
    conditions = torch.randn(4, 2, 6)
    decoder = backbone.start(queries, conditions)
    decoder.step(torch.full((4, 2), END))
    decoder.reorder(torch.tensor([0, 1, 0, 1]).expand(4, -1))
    decoder.step(torch.tensor([30, 30, 31, 31]).expand(4, -1))
    kept = torch.tensor([1, 3])
    decoder.keep(kept)
    decoder.reorder(torch.tensor([2, 3, 0, 1]).expand(2, -1))
    found = decoder.step(torch.tensor([40, 40, 41, 41]).expand(2, -1))

    for place, reply in enumerate([[31, 40, END]] * 2 + [[30, 41, END]] * 2):
        condition, replies = conditions[kept, place % 2], Padded.of([reply] * 2, CPU)
        expected = backbone.decode(queries.take(kept), condition, replies)[2::3]
        torch.testing.assert_close(found[:, place], expected, atol=atol, rtol=rtol)
    assert not torch.allclose(found[:, 0], found[:, 1], atol=0.1)


@pytest.mark.parametrize("tokens", [lambda: None, sentencepiece_tokens])
def test_a_bases_tokens_spell_any_text_but_never_a_placeholder(tmp_path, tokens):
    tokenizer = BaseTokenizer(find_base(str(write_base(tmp_path, bpe=tokens()))))
    texts = ["the quick Fox\n你好 😂", "<s> is text", "mail <email> or <link>", ""]
    spelt = [tokenizer.decode(ids) for ids in tokenizer.encode(texts)]
    assert spelt == [*texts[:2], "mail or", ""]
    line_end = tokenizer.read_as[END]
    assert tokenizer._bpe.decode([line_end]) == "\n"
    speech = [token for token, spelling in enumerate(tokenizer.spellings) if spelling]
    assert line_end not in [tokenizer.read_as[token] for token in speech]


def test_a_reply_cannot_hold_the_slash_that_stands_for_a_line_break(tmp_path):
    base = write_base(tmp_path, bpe=byte_level_tokens(["this / that, and/or"]))
    spellings = BaseTokenizer(find_base(str(base))).spellings
    assert b" /" not in spellings
    assert {b"/", b" that"} <= set(spellings)


def test_a_folder_that_is_no_base_is_an_error_with_a_remedy(tmp_path):
    with pytest.raises(InputError, match=r"no \.safetensors.*--preset small"):
        find_base(str(tmp_path))
    write_base(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"damaged")
    with pytest.raises(InputError, match=r"cannot serve as a base.*--preset small"):
        backbone_of(tmp_path)
