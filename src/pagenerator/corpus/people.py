"""From the speakers in the sources to those of a model: namesakes, pseudonyms, aliases."""

import hashlib
import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from pagenerator.corpus.masking import mask
from pagenerator.corpus.messages import Person, tidy
from pagenerator.corpus.reading import Reading
from pagenerator.errors import InputError
from pagenerator.speakers import Speaker, Speakers, folded

logger = logging.getLogger(__name__)

_SYLLABLES = [consonant + vowel for consonant in "bdfghjklmnprstvz" for vowel in "aeiou"]
# Labels for several people at once. Their lines are queries, but nobody's voice.
_CROWDS = {"#all#", "all", "both", "everyone", "everybody", "其他", "众", "众人", "大家", "所有人"}


def is_crowd(speaker: str) -> bool:
    """Whether a script or table uses this name for several people at once."""
    return speaker.casefold() in _CROWDS


def pseudonyms(names: Iterable[str]) -> dict[str, str]:
    """A stable, pronounceable name for each of `names`, however its digits are spaced.

    Three syllables hold 19 bits, so thousands of phone numbers share each pseudonym and trying
    every number does not single one out. Only a clash among `names` adds a syllable.
    """
    owners: dict[str, str] = {}
    chosen = {}
    for name in sorted(names, key=_essence):
        digest = hashlib.sha256(_essence(name).encode()).digest()
        syllables = (_SYLLABLES[byte % len(_SYLLABLES)] for byte in digest)
        pseudonym = (next(syllables) + next(syllables) + next(syllables)).capitalize()
        while owners.setdefault(pseudonym, _essence(name)) != _essence(name):
            pseudonym += next(syllables)
        chosen[name] = pseudonym
    return chosen


def public_name(name: str) -> str:
    """The name itself, or its pseudonym if it is a phone number or an address."""
    return pseudonyms([name])[name] if _is_private(name) else name


class Cast:
    """Decides what each speaker in the sources is called, or that they are left out.

    Attributes:
        ids: The final id of each speaker in the sources; None for an excluded one.
        people: The name and note of each final id.
        reading: The settings with every private name replaced by its pseudonym.
        hidden: How many speakers got a pseudonym.
    """

    def __init__(
        self,
        speakers: Iterable[str],
        people: Mapping[str, Person],
        reading: Reading,
        typed: Reading,
    ) -> None:
        """Apply `reading`. The names in its `typed` part must each match somebody."""
        found = {speaker: people.get(speaker) or Person(speaker) for speaker in speakers}
        private = [person.name for person in found.values() if _is_private(person.name)]
        self._pseudonyms = pseudonyms(private)
        self._keep_private = reading.keep_private
        self.hidden = 0 if reading.keep_private else len(private)
        self.ids: dict[str, str | None] = {}
        self.people: dict[str, Person] = {}
        self._spellings: defaultdict[str, set[str]] = defaultdict(set)
        namesakes = Counter(found.values())
        for speaker, person in found.items():
            self._introduce(speaker, person, namesakes[person] > 1)

        aliases = [self._alias(alias, alias in typed.alias) for alias in reading.alias]
        renamed = {old: new for olds, new, _ in aliases for old in olds if old != new}
        for _, new, _ in aliases:
            self.people.setdefault(new, Person(new))
            self._spellings[_essence(new)].add(new)
        excluded = [
            self._match(name, "--exclude", name in typed.exclude) for name in reading.exclude
        ]
        gone = {_follow(renamed, speaker) for speakers, _ in excluded for speaker in speakers}
        finals = {speaker: _follow(renamed, shown or "") for speaker, shown in self.ids.items()}
        self.ids = {speaker: None if final in gone else final for speaker, final in finals.items()}
        _warn_of_lookalikes(finals.values(), gone)
        self.reading = reading.model_copy(
            update={
                "alias": tuple(dict.fromkeys(stored for _, _, stored in aliases)),
                "exclude": tuple(dict.fromkeys(stored for _, stored in excluded)),
            }
        )

    def _introduce(self, speaker: str, person: Person, has_namesake: bool) -> None:
        name = self._shown(person.name)
        spellings = [person.name, self._pseudonyms.get(person.name, name)]
        if person.app:
            tagged = f"{name} #{hashlib.sha256(speaker.encode()).hexdigest()[:4]}"
            shown = tagged if has_namesake else name
            spellings.append(tagged)
        else:
            shown = name if speaker == person.name else self._shown(speaker)
        self.ids[speaker] = shown
        self.people[shown] = Person(name, person.note)
        for spelling in (shown, *spellings):
            self._spellings[_essence(spelling)].add(shown)

    def _shown(self, name: str) -> str:
        return unicodedata.normalize("NFC", name if self._keep_private else self._public(name))

    def _public(self, name: str) -> str:
        return self._pseudonyms.get(name) or public_name(name)

    def _alias(self, alias: str, typed: bool) -> tuple[set[str], str, str]:
        """Whom an alias renames, to what, and how it is stored."""
        old, _, new = map(tidy, alias.partition("="))
        olds, stored = self._match(old, "--alias", typed)
        targets = self._spellings.get(_essence(new), set()) - olds
        new = next(iter(targets)) if len(targets) == 1 else self._shown(new)
        self._spellings[_essence(new)].add(new)
        return olds, new, f"{stored}={new}"

    def _match(self, name: str, option: str, typed: bool) -> tuple[set[str], str]:
        """The speakers that a name in the settings means, and how that name is stored."""
        name = tidy(name)
        matches = self._spellings.get(_essence(name), set())
        if typed and (not matches or (len(matches) > 1 and name not in matches)):
            known = (Speaker(id, one.name, 0, one.note) for id, one in self.people.items())
            try:
                name = Speakers(known).find(name).id
            except InputError as error:
                raise InputError(f"{option}: {error}") from None
            matches = {name}
        if name in matches:
            matches = {name}
        if _is_private(name) and len(matches) == 1:
            name = next(iter(matches))
        return set(matches), self._public(name)


def _warn_of_lookalikes(speakers: Iterable[str], excluded: set[str]) -> None:
    """A typed table can spell one name in two ways, but two accounts can differ as little."""
    spellings: dict[str, str] = {}
    for speaker in speakers:
        first = spellings.setdefault(folded(speaker).rstrip("."), speaker)
        if first != speaker and not {first, speaker} <= excluded:
            logger.warning(
                f"{first!r} and {speaker!r} count as two speakers. "
                f'If they are one, give --alias "{speaker}={first}".'
            )
            return


def _follow(renamed: Mapping[str, str], speaker: str) -> str:
    passed = {speaker}
    while speaker in renamed:
        speaker = renamed[speaker]
        if speaker in passed:
            raise InputError(f"--alias: {speaker!r} is renamed in a circle. Remove one alias.")
        passed.add(speaker)
    return speaker


def _is_private(name: str) -> bool:
    return mask(name) != name


def _essence(name: str) -> str:
    """A name without what varies as people type it: case, and the spacing of a phone number."""
    if re.fullmatch(r"[\W\d]+", name) and len(digits := re.findall(r"\d", name)) >= 6:
        return "".join(str(int(digit)) for digit in digits).removeprefix("00")
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
