"""Applies each metric, and its control, to a system's replies."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pagenerator.evaluation.attribution import Attribution, AttributionTask, Evidence
from pagenerator.evaluation.examples import ELIGIBLE_REPLIES, Examples, Unmeasurable
from pagenerator.evaluation.probabilities import CONTROL_ROUNDS, ROUNDS, Probabilities
from pagenerator.evaluation.systems import REAL, System
from pagenerator.metrics import bigram, copies, embedding
from pagenerator.metrics.bleu import bleu1
from pagenerator.metrics.distinct import distinct, udistinct
from pagenerator.metrics.likelihood import mean_perplexity, perplexity
from pagenerator.metrics.shuffling import derangement
from pagenerator.metrics.statistics import Floats, Statistics, mean
from pagenerator.metrics.words import Words, encode_words, words
from pagenerator.responder import LanguageModel, Prompt, Scorer

logger = logging.getLogger(__name__)


class Measured(NamedTuple):
    """A metric's statistics, the held-out pair behind each row, and its settings.

    `grouped` says that the speakers were drawn for the queries, and are not the pairs' own.
    """

    statistics: Statistics
    positions: ArrayLike
    settings: str = ""
    grouped: bool = False
    attribution: Attribution | None = None


class Measures:
    """The metrics on one set of examples. What they learn from the corpus is built on first use."""

    def __init__(self, examples: Examples, probabilities: Probabilities) -> None:
        self._examples = examples
        self._probabilities = probabilities
        self._task = cache(partial(AttributionTask, examples))
        self._references = [words(pair.reply) for pair in examples.pairs]
        conversations = examples.conversations[examples.scored].tolist()
        labels = conversations if len(set(conversations)) > 1 else range(len(conversations))
        shuffled = derangement(labels, examples.random("references"))
        self._other_references = [self._references[i] for i in shuffled]

    def measure(
        self, metric: str, system: System, vectors: Mapping[str, Floats] | None
    ) -> list[Measured]:
        """The metric, and then its control where there is one.

        Raises:
            Unmeasurable: If the system or the data lacks what the metric needs.
        """
        match metric:
            case "bleu1":
                both = self._references, self._other_references
                return [self._own(bleu1(self._replies(system), side)) for side in both]
            case "average" | "extrema" | "greedy" | "vector_coverage":
                return self._embedding(metric, system, vectors)
            case "urank":
                return self._urank(system)
            case "uppl" | "uppl_pooled":
                return self._uppl(system, pooled=metric == "uppl_pooled")
            case "udistinct1" | "udistinct2":
                return self._udistinct(system, int(metric[-1]))
            case "attribution":
                return self._attribution(system, "words")
            case "attribution_chars":
                return self._attribution(system, "chars")
            case "attribution_nameless":
                return self._attribution(system, "nameless")
            case "perplexity" | "perplexity_unknown":
                return self._perplexity(system, unknown=metric == "perplexity_unknown")
            case "distinct1" | "distinct2":
                return [self._own(distinct(self._replies(system), int(metric[-1])))]
            case "speaker_distinct2":
                return self._speaker_distinct(system)
            case "copy_rate":
                rate = copies.copy_rate(self._replies(system), self._training_text)
                return [self._own(rate, f"min_words:{copies.LONGER}")]
            case "length":
                return [self._own(mean(list(map(len, self._replies(system)))))]
        raise KeyError(metric)

    def _own(self, statistics: Statistics, settings: str = "") -> Measured:
        return Measured(statistics, self._examples.scored, settings)

    def _replies(self, system: System) -> list[list[str]]:
        return [system.words[prompt] for prompt in self._examples.prompts]

    def _embedding(
        self, metric: str, system: System, vectors: Mapping[str, Floats] | None
    ) -> list[Measured]:
        if vectors is None:
            raise Unmeasurable("give --vectors a file of word vectors")
        if not embedding.coverage(self._references, vectors).value:
            raise Unmeasurable("no word of the real replies is in --vectors")
        replies = self._replies(system)
        if metric == "vector_coverage":
            return [self._own(embedding.coverage(replies, vectors))]
        return [
            self._own(embedding.embedding_score(getattr(embedding, metric), replies, side, vectors))
            for side in (self._references, self._other_references)
        ]

    def _urank(self, system: System) -> list[Measured]:
        model, probabilities = system.responder, self._probabilities
        if not isinstance(model, Scorer):
            raise Unmeasurable("only a model that scores given replies has it")
        speakers = [pair.speaker for pair in self._examples.pairs]
        probabilities.prepare_reference()
        logger.info("%s: ranking the real replies", system.name)
        return [
            self._own(*probabilities.urank(model, chosen, rounds))
            for chosen, rounds in ((speakers, ROUNDS), (probabilities.wrong, CONTROL_ROUNDS))
            if chosen
        ]

    def _perplexity(self, system: System, unknown: bool) -> list[Measured]:
        model, prompts = system.responder, self._examples.prompts
        if not isinstance(model, LanguageModel):
            raise Unmeasurable("only a model that gives likelihoods has it")
        logger.info("%s: perplexity%s", system.name, " of the unknown speaker" * unknown)
        own = [prompt.speaker for prompt in prompts]
        sides = [[None] * len(prompts)] if unknown else [own, self._probabilities.wrong]
        return [
            self._own(perplexity(self._probabilities.likelihoods(model, side), self._references))
            for side in sides
            if side
        ]

    def _uppl(self, system: System, pooled: bool) -> list[Measured]:
        examples = self._examples
        examples.require_eligible(1)
        kept = [i for i in examples.scored if examples.held_out[i].speaker in examples.real_replies]
        if not kept:
            raise Unmeasurable(f"no example's speaker has {ELIGIBLE_REPLIES} training replies")
        replies = [system.words[examples.prompt(i)] for i in kept]
        own = [examples.corpus.speakers.index(examples.held_out[i].speaker) for i in kept]
        others = [own[i] for i in derangement(own, examples.random("bigrams"))]
        settings = (
            f"min_replies:{ELIGIBLE_REPLIES}|kneser_ney:{bigram.DISCOUNT}"
            f"|unigram:{bigram.UNIGRAM_WEIGHT}|prior:{bigram.PRIOR_STRENGTH:g}"
        )
        formula = perplexity if pooled else mean_perplexity
        return [
            Measured(formula(self._bigrams.log_likelihood(replies, side), replies), kept, settings)
            for side in ([own] if others == own else [own, others])
        ]

    def _udistinct(self, system: System, n: int) -> list[Measured]:
        examples = self._examples
        examples.require_eligible(2)
        settings = f"m:{examples.group_size}|min_replies:{ELIGIBLE_REPLIES}"
        if system.name == REAL:
            return [
                Measured(udistinct(groups, n), positions, settings, grouped=True)
                for groups, positions in self._real_groups
            ]
        return [
            Measured(udistinct(_grouped(system, groups), n), examples.sample, settings, True)
            for groups in (examples.groups, examples.repeats)
        ]

    @cached_property
    def _real_groups(self) -> list[tuple[list[list[Words]], list[int]]]:
        """Real replies of different speakers, then of one. They answer different queries."""
        examples, size = self._examples, self._examples.group_size
        random = examples.random("real groups")
        said = list(examples.real_replies.values())
        if len(said) < size:
            raise Unmeasurable(f"fewer than {size} eligible speakers have a held-out reply")
        count = sum(map(len, said)) // size
        drawn = [random.choice(len(said), size, replace=False) for _ in range(count)]
        sides = [[[random.choice(said[s]) for s in group] for group in drawn]]
        if enough := [positions for positions in said if len(positions) >= size]:
            speakers = random.integers(len(enough), size=sum(map(len, enough)) // size)
            sides.append([list(random.choice(enough[s], size, replace=False)) for s in speakers])
        return [
            ([[words(examples.held_out[i].reply) for i in g] for g in side], [g[0] for g in side])
            for side in sides
        ]

    def _attribution(self, system: System, evidence: Evidence) -> list[Measured]:
        task = self._task(evidence)
        if system.name == REAL:
            attribution = task.real
        else:
            _require_answers(system, task.prompts)
            attribution = task.score([system.replies[prompt] for prompt in task.prompts])
        if attribution is None:
            raise Unmeasurable("no eligible speaker has a held-out reply")
        positions = attribution.positions
        settings = f"k:{self._examples.group_size}|min_replies:{ELIGIBLE_REPLIES}|bayes:{evidence}"
        chance = Statistics(np.ones((len(positions), 1)), lambda count: count * 0 + task.chance)
        return [
            Measured(attribution.statistics, positions, settings, True, attribution),
            Measured(chance, positions, settings, True),
        ]

    def _speaker_distinct(self, system: System) -> list[Measured]:
        examples = self._examples
        counts = Counter(pair.speaker for pair in examples.pairs)
        kept = [i for i in examples.scored if counts[examples.held_out[i].speaker] > 1]
        if not kept:
            raise Unmeasurable("no speaker has two examples")
        prompts = [examples.prompt(i) for i in kept]
        replies = [system.words[prompt] for prompt in prompts]
        return [Measured(distinct(replies, 2, [prompt.speaker for prompt in prompts]), kept)]

    @cached_property
    def _bigrams(self) -> bigram.SpeakerBigrams:
        training, number = self._examples.training, self._examples.corpus.speakers.index
        speakers = [number(pair.speaker) for pair in training]
        return bigram.SpeakerBigrams(*encode_words(pair.reply for pair in training), speakers)

    @cached_property
    def _training_text(self) -> copies.TrainingText:
        if not self._examples.training:
            raise Unmeasurable("the data has no training pairs")
        texts = {text for pair in self._examples.training for text in (pair.query, pair.reply)}
        return copies.TrainingText(*encode_words(texts))


def _grouped(system: System, groups: Sequence[Sequence[Prompt]]) -> list[list[list[str]]]:
    _require_answers(system, groups[0])
    return [[system.words[prompt] for prompt in group] for group in groups]


def _require_answers(system: System, prompts: Sequence[Prompt]) -> None:
    if prompts[-1] not in system.replies:
        raise Unmeasurable(
            "several speakers must answer each query; answer every line that --prompts FILE writes"
        )
