"""The ways to write a number or a time: in figures, and in English words."""

from decimal import Decimal

_SMALL = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_SMALL += ["thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"]
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_IRREGULAR = {"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth", "nine": "ninth"}
_IRREGULAR |= {"twelve": "twelfth"}
_LARGE = {"trillion": 10**12, "billion": 10**9, "million": 10**6}
_PAST = {15: "a quarter past", 30: "half past"}


def _in_words(number: int) -> str:
    """Below a hundred."""
    tens, units = divmod(number, 10)
    return _SMALL[number] if tens < 2 else _TENS[tens - 2] + (f"-{_SMALL[units]}" if units else "")


def cardinals(number: Decimal, english: bool) -> list[str]:
    if not english:
        return [f"{number:f}"]
    found = [f"{number:,f}", *([f"{number:f}"] if 1000 <= number < 10_000 else [])]
    if number in range(100):
        found.append(_in_words(int(number)))
    name = next((name for name, size in _LARGE.items() if number >= size), "")
    if name and number * 1000 % _LARGE[name] == 0:
        found.append(f"{(number / _LARGE[name]).normalize():f} {name}")
    return found


def ordinals(number: int, english: bool) -> list[str]:
    if not english:
        return [str(number)]
    ending = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    if number >= 100:
        return [f"{number}{ending}", str(number)]
    tens, hyphen, last = _in_words(number).rpartition("-")
    last = _IRREGULAR.get(last) or (f"{last[:-1]}ieth" if last.endswith("y") else f"{last}th")
    return [f"{number}{ending}", str(number), tens + hyphen + last]


def times(hour: int, minutes: int, english: bool) -> list[str]:
    found = [f"{hour}:{minutes:02}"]
    if english and 1 <= hour <= 12:
        found += [f"{_PAST[minutes]} {_SMALL[hour]}"] if minutes in _PAST else []
        found += [] if minutes else [f"{hour} o'clock", f"{_SMALL[hour]} o'clock"]
    return found
