"""What can be offered for a word, and the features by which tuning and the decoder choose."""

from typing import NamedTuple

FOLDER = "unknown"  # beside the packed grammar, with all that was learnt

# Each feature, with the weight that tuning starts from.
WEIGHTS = {
    "spelling": 3.0,  # the offer is a transliteration
    "spelling_score": 0.9,  # the letter model's score, less that of its best spelling
    "spelling_fit": 1.8,  # that best score, for each letter
    "spelling_length": -3.0,  # the log of the number of source letters
    "spelling_seen": -1.5,  # the target text has it
    "spelling_frequency": -0.3,  # the log of how often
    "spelling_is_name": 1.6,  # it mostly has a capital there
    "spelling_of_known": 4.5,  # the source word has rules too
    "spelling_known_count": -0.5,  # the log of that word's count in training
    "relative": -7.8,  # the offer translates a known word that is spelt nearly alike
    "relative_edit": 0.7,  # the log probability that words which differ so are translated so
    "relative_change": -1.0,  # the letters that differ, for each one that they share
    "relative_given_source": 0.6,  # the known word's lexical probabilities
    "relative_given_target": 0.4,
    "split": -7.0,  # the offer translates known words that were run together
    "romanized": -6.0,  # the offer is the word itself, in letters that the target has
    "dropped": -10.0,
}
NUMBER_WEIGHTS = {
    "number": 0.0,  # the offer is a number or a time
    "number_length": 1.0,  # the characters that it reads
    "number_in_words": -1.0,  # it does not start with a figure
}


class Offer(NamedTuple):
    words: tuple[str, ...]
    features: dict[str, float]
