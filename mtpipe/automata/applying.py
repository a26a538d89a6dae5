"""Applying a cascade of transducers, one at a time."""

from mtpipe.automata.backward import backward as apply_backward
from mtpipe.automata.forward import forward
from mtpipe.automata.intersection import Acceptor, accepted
from mtpipe.automata.limits import RULES
from mtpipe.automata.objects import Grammar, Transducer, Tree, check_semirings, grammar_of
from mtpipe.core.errors import InputError


def check_cascade(transducers: tuple[Transducer, ...]) -> None:
    if not transducers:
        raise InputError("Give at least one transducer.")
    check_semirings(*transducers)
    if any(transducer.strings for transducer in transducers[:-1]):
        raise InputError("A tree-to-string transducer can only be the last: the next one would need a tree to read.")


def apply(given: Acceptor, *transducers: Transducer, backward: bool = False, limit: int = RULES) -> Grammar:
    """The grammar of the outputs for a tree or a grammar; or, backward, of the inputs for a tree, grammar or string.

    Either way, the transducers are given in the order in which they run forward.
    """
    check_cascade(transducers)
    if isinstance(given, Grammar):
        check_semirings(given, *transducers)
    result = accepted(given, backward and transducers[-1].strings)
    if backward:
        for transducer, before in reversed(list(zip(transducers, (None, *transducers), strict=False))):
            result = apply_backward(result, transducer, before, limit)
        assert isinstance(result, Grammar)
        return result
    if isinstance(result, tuple):
        raise InputError(
            "A transducer reads trees, and was given a string. To find a string's trees, apply it backward."
        )
    grammar = grammar_of(result, transducers[0].semiring) if isinstance(result, Tree) else result
    for transducer in transducers:
        grammar = forward(grammar, transducer, limit)
    return grammar
