"""The paper's models, its ablations and ours: rows of one table of switches over one network."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Variant:
    """Which parts of the network and of the objective are switched on.

    Attributes:
        name: As `--model` takes it.
        latent: Has z, with its prior, posterior, KL term and BOW loss.
        speaker_in_prior: The prior sees the speaker's embedding.
        speaker_in_decoder: The decoder and the BOW head see the speaker's embedding.
        speaker_bias: The logits get a low-rank bias for each speaker.
        r1: The user information enhancing regulariser.
        r2: The variance controlling regulariser.
        guided: Trains the unknown speaker by speaker dropout, adds the speaker to the output
            features, and decodes with guidance against the unknown speaker.
    """

    name: str
    latent: bool
    speaker_in_prior: bool
    speaker_in_decoder: bool
    speaker_bias: bool
    r1: bool
    r2: bool
    guided: bool

    @property
    def has_speaker(self) -> bool:
        """Whether the speaker matters at all."""
        return self.speaker_in_prior or self.speaker_in_decoder or self.speaker_bias


# fmt: off
_TABLE = {
    #                     z  prior  decoder  bias  R1  R2  guided
    "s2sa":              (0,   0,      0,     0,   0,  0,    0),
    "fact-bias":         (0,   0,      0,     1,   0,  0,    0),
    "speaker":           (0,   0,      1,     0,   0,  0,    0),
    "vae":               (1,   0,      0,     0,   0,  0,    0),
    "cvae":              (1,   1,      1,     0,   0,  0,    0),
    "pagenerator":       (1,   1,      1,     0,   1,  1,    0),
    "pagenerator-no-r1": (1,   1,      1,     0,   0,  1,    0),
    "pagenerator-no-r2": (1,   1,      1,     0,   1,  0,    0),
    "pagenerator-no-ue": (1,   1,      0,     0,   1,  1,    0),
    "guided":            (1,   1,      1,     0,   1,  1,    1),
    "guided-speaker":    (0,   0,      1,     0,   0,  0,    1),
}
# fmt: on

VARIANTS = {name: Variant(name, *map(bool, switches)) for name, switches in _TABLE.items()}
