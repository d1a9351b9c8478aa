"""Small untrained networks, and a plain computation of their output to test fast paths against."""

import torch

from pagenerator.corpus import Provenance, Reading
from pagenerator.decoding.model import Model
from pagenerator.model.folder import Description
from pagenerator.model.network import Network
from pagenerator.model.settings import Settings
from pagenerator.model.tokenizer import END, Tokenizer
from pagenerator.speakers import Speaker, Speakers

TEXTS = ["the quick brown fox jumps over the lazy dog", "你好，世界 😂", "Where were we?"] * 3


def random_network(model, vocabulary=300, speakers=3, **overrides):
    """Weights large enough that every part visibly changes the output."""
    settings = Settings.create(preset="tiny", model=model, **overrides)
    torch.manual_seed(0)
    network = Network(settings, range(vocabulary), speakers)
    with torch.no_grad():
        for name, parameter in network.named_parameters():
            parameter.normal_(0, 0.05 if "head" in name else 0.3)
    return network, settings


def random_model(model, guidance=0.0, **overrides):
    tokenizer = Tokenizer.train(TEXTS, 400)
    network, settings = random_network(model, len(tokenizer), **overrides)
    speakers = Speakers(Speaker(name, name, 50) for name in ("Ana", "Ben", "Cy"))
    provenance = Provenance.model_construct(fingerprint="", reading=Reading(), conversations={})
    description = Description(
        settings, tokenizer, speakers, provenance, guidance, 0.7, finished=True
    )
    return Model(model, description, network)


def plain_encode(network, tokens):
    """The summary and memory of one text, by torch's own bidirectional LSTM."""
    backbone = network.backbone
    size = backbone.rightward.hidden_size
    weights = dict(backbone.rightward.named_parameters())
    weights |= {f"{name}_reverse": value for name, value in backbone.leftward.named_parameters()}
    lstm = torch.nn.LSTM(backbone.words.shape[1], size, bidirectional=True)
    memory, (ends, _) = torch.func.functional_call(lstm, weights, backbone.words[tokens])
    return ends.flatten(), memory


def plain_logits(network, query, reply, z, voice):
    """The logits before each token of one reply, a step at a time, with no padding or fusing."""
    backbone, variant = network.backbone, network.variant
    summary, memory = plain_encode(network, query)
    state = backbone.bridge(summary)
    cell = torch.zeros_like(state)
    input_weight, state_weight, input_bias, state_bias = backbone.decoder.parameters()
    weight, bias = backbone.output_layer()
    logits = []
    for token in [END, *reply[:-1]]:
        inputs = torch.cat([backbone.words[token], z, *[voice] * variant.speaker_in_decoder])
        gates = input_weight @ inputs + input_bias + state_weight @ state + state_bias
        write, forget, candidate, show = gates.chunk(4)
        cell = forget.sigmoid() * cell + write.sigmoid() * candidate.tanh()
        state = show.sigmoid() * cell.tanh()
        attention = (backbone.key(memory) @ state / len(state) ** 0.5).softmax(0)
        features = backbone.combine(torch.cat([state, attention @ memory])).tanh()
        if variant.guided:
            features = features + network.voice_output(voice)
        speaker_bias = network.bias_basis @ voice if variant.speaker_bias else 0
        logits.append(weight @ features + bias + speaker_bias)
    return torch.stack(logits)


def plain_log_probability(network, query, reply, z, voice):
    return (
        plain_logits(network, query, reply, z, voice).log_softmax(1)[range(len(reply)), reply].sum()
    )
