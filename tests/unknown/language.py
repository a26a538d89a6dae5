"""A made-up language in Cyrillic letters, whose names are spelt letter for letter."""

_LATIN, _CYRILLIC = "aeioubdgklmnprstvz", "аеиоубдгклмнпрствз"


def words(rng, count):
    """Distinct ones."""
    found = {}
    while len(found) < count:
        found["".join(rng.choices(_LATIN, k=rng.randint(5, 8)))] = None
    return list(found)


def cyrillic(word):
    """With every letter moved one place, so that romanising cannot undo it."""
    return word.translate(str.maketrans(_LATIN, _CYRILLIC[1:] + _CYRILLIC[0]))
