"""Text to a rule. Nothing is evaluated: the grammar below is all that can be said.

rule       := all ("or" all)*
all        := term ("and" term)*
term       := "not" term | "(" rule ")" | comparison
comparison := name relation value | number ordering name [ordering number]
            | name ["not"] "in" "[" value, ... "]" | name "is" ["not"] "missing"
"""

import json
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, NoReturn

from trialsift.core.errors import InputError
from trialsift.trial.rules import KEYWORDS, MIRRORED, Cut, Missing, OneOf, Rule, join, rewritten
from trialsift.trial.table import resolve

_TOKEN = re.compile(
    r"""(?P<number>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?![\w.]))
      | (?P<name>`(?:[^`]|``)*`|[^\W\d][\w.]*)
      | (?P<text>"(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"|'[^']*')
      | (?P<sign><=|>=|==|!=|&&|\|\||\S)""",
    re.VERBOSE,
)
_SYNONYMS = {"=": "==", "&": "and", "&&": "and", "|": "or", "||": "or", "≤": "<=", "≥": ">="}
_DEEPEST_NESTING = 50


class _Token(NamedTuple):
    kind: str
    text: str


def parse_rule(text: str, names: Sequence[str]) -> Rule:
    """Parse `text`, spelling each variable as it is spelled in `names`."""
    if not isinstance(text, str):
        raise InputError(f'A rule is text such as "age > 60"; got {text!r}.')
    parser = _Parser(text)
    rule = parser.rule(0)
    if parser.tokens:
        parser.fail('"and", "or" or the end')
    return rewritten(rule, lambda part: replace(part, variable=resolve(part.variable, names)))


class _Parser:
    def __init__(self, source: str) -> None:
        self.source = source
        self.tokens = [self._token(match) for match in _TOKEN.finditer(source)][::-1]

    @staticmethod
    def _token(match: re.Match[str]) -> _Token:
        kind, text = str(match.lastgroup), match.group()
        if kind == "sign" or text.casefold() in KEYWORDS:
            return _Token("sign", _SYNONYMS.get(text, text.casefold()))
        if text[0] == "`":
            return _Token(kind, text[1:-1].replace("``", "`"))
        if kind == "text":
            return _Token(kind, json.loads(text, strict=False) if text[0] == '"' else text[1:-1])
        return _Token(kind, text)

    def fail(self, expected: str) -> NoReturn:
        found = f'"{self.tokens[-1].text}"' if self.tokens else "the end"
        raise InputError(
            f"Cannot read the rule {self.source!r}: expected {expected}, found {found}. Write it "
            'like age > 60 and sex == "F", with backticks around names that hold spaces or signs.'
        )

    def accept(self, *signs: str) -> str | None:
        if self.at("sign") and self.tokens[-1].text in signs:
            return self.tokens.pop().text
        return None

    def expect(self, *signs: str) -> str:
        return self.accept(*signs) or self.fail(" or ".join(f'"{sign}"' for sign in signs))

    def at(self, kind: str) -> bool:
        return bool(self.tokens) and self.tokens[-1].kind == kind

    def name(self) -> str:
        return self.tokens.pop().text if self.at("name") else self.fail("a column name")

    def number(self) -> float:
        if not (self.at("number") and math.isfinite(float(self.tokens[-1].text))):
            self.fail("a number")
        return float(self.tokens.pop().text)

    def value(self) -> str | float:
        if self.at("text") or self.at("name"):
            return self.tokens.pop().text
        return self.number() if self.at("number") else self.fail("a value")

    def rule(self, depth: int) -> Rule:
        return self.joined("or", lambda: self.joined("and", lambda: self.term(depth)))

    def joined(self, word: str, part: Callable[[], Rule]) -> Rule:
        parts = [part()]
        while self.accept(word):
            parts.append(part())
        return join(word, *parts)

    def term(self, depth: int) -> Rule:
        if depth > _DEEPEST_NESTING:
            self.fail("less nesting")
        if self.accept("not"):
            return self.term(depth + 1).negated()
        if self.accept("("):
            rule = self.rule(depth + 1)
            self.expect(")")
            return rule
        return self.interval() if self.at("number") else self.comparison()

    def interval(self) -> Rule:
        value, relation = self.number(), self.expect(*MIRRORED)
        first = Cut(self.name(), MIRRORED[relation], value)
        second = self.accept(*MIRRORED)
        return join("and", first, Cut(first.variable, second, self.number())) if second else first

    def comparison(self) -> Rule:
        name = self.name()
        relation = self.expect(*MIRRORED, "==", "!=", "in", "not", "is")
        if relation in MIRRORED:
            return Cut(name, relation, self.number())
        if relation in ("==", "!="):
            return OneOf(name, (self.value(),), relation == "==")
        if relation == "is":
            absent = not self.accept("not")
            self.expect("missing")
            return Missing(name, absent)
        if relation == "not":
            self.expect("in")
        closing = {"[": "]", "(": ")"}[self.expect("[", "(")]
        values = [self.value()]
        while self.accept(","):
            values.append(self.value())
        self.expect(closing)
        return OneOf(name, tuple(values), relation == "in")
