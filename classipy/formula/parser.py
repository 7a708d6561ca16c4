"""Text to expression trees, by R's grammar with Python's spellings allowed beside R's."""

import json
import re
from typing import NoReturn

from classipy.display import format_label
from classipy.errors import ClassipyError
from classipy.formula.limits import MAX_LENGTH, MAX_NESTING
from classipy.formula.syntax import (
    COMPARISONS,
    NAME,
    PRECEDENCE,
    SIGN_PRECEDENCE,
    WORDS,
    Call,
    Constant,
    Expression,
    Sum,
)

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?"
_TOKEN = re.compile(
    rf"""{NAME}(?:::{NAME})?|{_NUMBER}|\*\*|//|[<>=!]=|&&|\|\||%(?:in|/|)%"""
    r"""|`(?:[^`\\]|\\.)*`|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\S""",
    re.DOTALL,
)
_is_number = re.compile(_NUMBER).fullmatch
_starts_name = re.compile(NAME).match
_SPELLINGS = {"**": "^", "//": "%/%", "%": "%%", "&&": "&", "||": "|"}
_SPELLINGS |= {"and": "&", "or": "|", "in": "%in%"}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_HINTS = {
    "$": "Write the column's name alone; the frame is given as data.",
    "[": "Write the column's name alone, and choose rows with subset=.",
    "=": "Write == to compare.",
    "~": "A formula has one ~, and a condition has none.",
    "": "Something is missing at the end.",
    **dict.fromkeys("`\"'", "This quote is never closed."),
    **dict.fromkeys("\u2018\u2019\u201c\u201d", "Use straight quotes."),
    **dict.fromkeys("\u02dc\u223c\uff5e", "Type a plain ~ here."),
    **dict.fromkeys("\u2212\u2013", "Type a plain - here."),
    **dict.fromkeys(")]", "This bracket has no partner, or something is missing before it."),
}
_NAME_HINT = "Join terms with +, and put a name with spaces or symbols in back-ticks: `my var`."


class GeneratedFormula(str):
    """A formula written out from a design's own terms, and so of any length."""


def parse_formula(text: str) -> tuple[Expression | None, Expression]:
    """The response, if there is one, and the right side."""
    if not isinstance(text, str):
        raise ClassipyError(
            f'The formula must be a string such as "y ~ x + z", not {type(text).__name__}. '
            "It comes first, and the data second."
        )
    parser = _Parser(text, "formula")
    response = None if parser.token == "~" else parser.expression()
    if not parser.token:
        parser.fail('A formula needs a ~ after the response, as in "y ~ x + z".')
    parser.expect("~")
    right = parser.expression()
    parser.expect("")
    return response, right


def parse_condition(text: str) -> Expression:
    parser = _Parser(text, "condition")
    condition = parser.expression()
    parser.expect("")
    return condition


def _unquote(token: str) -> str:
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1], flags=re.S)


class _Parser:
    """Precedence climbing over tokens. The empty token marks the end."""

    def __init__(self, text: str, what: str) -> None:
        if len(text) > MAX_LENGTH and not isinstance(text, GeneratedFormula):
            raise ClassipyError(
                f"The {what} has {len(text):,} characters, and the limit is {MAX_LENGTH:,}. "
                'Write "y ~ ." for all the other columns.'
            )
        self.text, self.what = text, what
        self.tokens: list[str] = [*_TOKEN.findall(text), "", ""]
        self.position = 0
        self.token = self.tokens[0]
        self.depth = self.deepest = 0

    def advance(self) -> str:
        token = self.token
        self.position += 1
        self.token = self.tokens[self.position]
        return token

    def expect(self, token: str) -> None:
        if self.token != token:
            self.fail(f"A closing {token} is missing." if not self.token else None)
        self.advance()

    def fail(self, hint: str | None = None) -> NoReturn:
        starts = [found.start() for found in _TOKEN.finditer(self.text)]
        at = starts[self.position] if self.position < len(starts) else len(self.text)
        start = max(at - 50, 0)
        excerpt = re.sub(r"\s", " ", self.text[start : at + 25])
        raise ClassipyError(
            f"Cannot read the {self.what} at character {at + 1}:\n"
            f"    {excerpt}\n    {' ' * (at - start)}^\n"
            f"{hint or _HINTS.get(self.token, _NAME_HINT)}"
        )

    def reach(self, depth: int) -> None:
        self.deepest = max(self.deepest, depth)
        if depth > MAX_NESTING:
            self.fail(f"It is nested more than {MAX_NESTING} deep. Compute a column first.")

    def expression(self, above: int = 0) -> Expression:
        """Read on while operators bind more tightly than `above`."""
        outer, self.deepest = self.deepest, 0
        self.depth += 1
        self.reach(self.depth)
        left = self.operand()
        while True:
            operator = _SPELLINGS.get(self.token, self.token)
            precedence = PRECEDENCE.get(operator, 0)
            if precedence <= above or operator == "!":
                break
            self.reach(self.deepest + 1)  # all that was read so far sinks one level
            if operator in "+-":
                left = self.sum(left)
                continue
            self.advance()
            right = self.expression(precedence - 1 if operator == "^" else precedence)
            left = Call(operator, (left, right))
            if operator in COMPARISONS and self.token in COMPARISONS:
                self.fail("Join two comparisons with &, as in 0 < x & x < 1.")
        self.depth -= 1
        self.deepest = max(self.deepest, outer)
        return left

    def sum(self, first: Expression) -> Sum:
        arguments, signs = [first], ["+"]
        while self.token in ("+", "-"):
            signs.append(self.advance())
            arguments.append(self.expression(PRECEDENCE["+"]))
        return Sum(tuple(arguments), "".join(signs))

    def operand(self) -> Expression:
        token = self.token
        following = self.tokens[self.position + 1]
        if token == "!" or (token == "not" and (following == "(" or _starts_name(following))):
            self.advance()
            return Call("!", (self.expression(PRECEDENCE["!"]),))
        if _starts_name(token):
            if following == "(":
                self.advance()
                return self.call(token, ")")
            return WORDS.get(self.advance(), token)
        if token in ("+", "-"):
            return Call(self.advance(), (self.expression(SIGN_PRECEDENCE),))
        if token == "(":
            self.advance()
            inner = self.expression()
            self.expect(")")
            return Call("(", (inner,))
        if token == "[":
            return self.call("c", "]")
        if _is_number(token):
            number = float(self.advance().removesuffix("L"))
            return Constant(number, token if token.endswith("L") else format_label(number))
        if len(token) > 1 and token[0] in "`\"'":
            text = _unquote(self.advance())
            return text if token[0] == "`" else Constant(text, json.dumps(text, ensure_ascii=False))
        return self.fail(_HINTS.get(token, "A name or a number is expected here."))

    def call(self, function: str, closing: str) -> Call:
        self.advance()
        arguments: list[Expression] = []
        keywords: list[str] = []
        while self.token != closing:
            if arguments:
                self.expect("," if self.token else closing)
            keyword = ""
            if self.tokens[self.position + 1] == "=" and _starts_name(self.token):
                keyword = self.advance()
                self.advance()
            keywords.append(keyword)
            arguments.append(self.expression())
        self.advance()
        return Call(function, tuple(arguments), tuple(keywords))
